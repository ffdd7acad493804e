"""The paper's experiments, in their quick form."""

import csv

import pytest
from PIL import Image

from experiments.reproduce import _features, _remarks
from tests.test_experiments.test_cli import run


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    assert run("reproduce --quick --out", str(folder)).exit_code == 0
    return folder


def table(out, name):
    with open(out / f"{name}.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("expert", "driver", "habits"),
    [
        ("fast", "expert", [0, 0, 1, 10 / 9, 0]),
        ("fast", "MWAL, T = 500", [0, 0, 1, 0.505, 0]),
        ("bad", "expert", [1, 0, 0, 2, 25 / 3]),
        ("bad", "exact optimum", [0, 1, 0, 0, 0]),
        ("none", "exact optimum", [0, 1, 0, 0, 0]),
        ("none", "MWAL, T = 500", [0, 220 / 500, 280 / 500, 0.505 * 280 / 500, 0]),
    ],
)
def test_the_driving_table(out, expert, driver, habits):
    (row,) = (r for r in table(out, "driving") if (r["expert"], r["driver"]) == (expert, driver))
    found = [float(row[name]) for name in ("slow", "medium", "high", "collisions", "off_roads")]
    assert found == pytest.approx(habits, abs=1e-3)


def test_losses_lie_under_both_bounds(out):
    rows = table(out, "loss")
    assert len(rows) == 12
    for row in rows:
        assert 0 < float(row["loss"]) <= min(float(row["certified_gap"]), float(row["bound"]))


def test_projection_needs_fewer_rounds_as_the_page_says(out):
    rounds = {
        (r["method"], r["features"], r["seed"]): int(r["rounds"]) for r in table(out, "features")
    }
    assert len(rounds) == 12
    for _, *game in rounds:
        assert rounds["projection", *game] <= rounds["MWAL", *game]


def test_a_known_model_beats_cloning_on_one_trajectory(out):
    shares = {}
    for row in table(out, "trajectories"):
        assert 0 <= float(row["share_of_expert"]) <= 1 + 1e-6
        shares.setdefault((row["method"], row["trajectories"]), []).append(
            float(row["share_of_expert"])
        )
    assert sum(shares["projection, known transitions", "1"]) > sum(shares["behaviour cloning", "1"])
    assert min(shares["MWAL, unknown transitions", "100"]) > max(
        shares["MWAL, unknown transitions", "1"]
    )


def test_the_remarks_follow_the_rows(out):
    assert "does not appear: projection needs fewer rounds than MWAL at 2 of the 2" in (
        out / "report.html"
    ).read_text(encoding="utf-8")
    methods = {_features.MWAL: 1, _features.PROJECTION: 2}
    rows = [
        _features.Rounds(name, k, 0, k**power) for name, power in methods.items() for k in (4, 8)
    ]
    assert "suggest appears: " in _remarks.features(rows)
    assert "k to the power 2," in _remarks.features(rows)


def test_the_page_holds_every_picture_and_the_animation_moves(out):
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/') == page.count("<img") == 6
    assert len(list(out.glob("*.png"))) == len(list(out.glob("*.pdf"))) == 5
    with Image.open(out / "driving.gif") as animation:
        assert animation.n_frames == 10
