"""Plots and the report, on rows whose right pictures are known."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

import gamesolvers as gs
import mdp
from experiments import plots
from experiments.environments import driving, gridworld_task
from experiments.intervals import cost_interval, mean_interval
from experiments.plots.style import new_figure
from experiments.report import _sweep, write_report
from experiments.results import Outcome, Results, Row

HOSTILE = '_<script>"$\\bad{$\x1b 名'


def row(solver, seconds, gap, *, problem="p", seed=0, margins=None, claimed=False):
    """A job whose gap falls from 1 to `gap` at the end."""
    return Row(
        problem=problem,
        solver=solver,
        seed=seed,
        status="converged" if gap <= 1e-6 else "round_limit",
        converged=gap <= 1e-6,
        claimed=claimed,
        lower=2.0,
        upper=2 + gap,
        tolerance=1e-6,
        seconds=seconds,
        oracle_calls=10,
        margins=margins or {"a": 2.0},
        trace={
            "seconds": [seconds / 10, seconds],
            "oracle_calls": [0, 10],
            "lower": [1.0, 2.0],
            "upper": [2.0, 2 + gap],
        },
    )


@pytest.fixture
def ax():
    return new_figure(4, 3)[1][0]


def test_intervals_are_students():
    values = [1.0, 4.0, 2.5, 3.0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx((2.625, *expected))
    assert cost_interval(np.exp(values)) == pytest.approx(np.exp([2.625, *expected]))
    assert mean_interval([3.0]) == (3, 3, 3)
    assert cost_interval([0, 4]).low == 0


def test_the_gap_is_the_median_over_seeds(ax):
    rows = [row("s", 10.0**seed, 10.0**-seed, seed=seed) for seed in (1, 2, 3)]
    x, y = plots.plot_gap(rows, ax=ax).lines[0].get_data()
    assert (x[0], y[0], x[-1], y[-1]) == pytest.approx((10, 1, 100, 0.01))


def test_a_gap_that_the_certificate_denies_is_not_drawn(ax):
    boastful = row("s", 1.0, 0.5)
    boastful.trace["lower"][0] = 2.0
    assert plots.plot_gap([boastful], ax=ax).lines[0].get_ydata().min() == 0.5


def test_the_profile_counts_unsolved_and_failed_jobs_against_a_solver(ax):
    rows = [
        row("a", 1.0, 0),
        row("b", 4.0, 0),
        row("a", 1.0, 0.1, seed=1),
        row("b", 9.0, 0, seed=1),
    ]
    rows += [Row(problem="q", solver=name, seed=0, status="error") for name in "ab"]
    a, b = plots.plot_profile(rows, ax=ax).lines
    assert np.allclose(a.get_data(), [[1, 1, 10], [1 / 3] * 3])
    assert np.allclose(b.get_data(), [[1, 1, 4, 10], [1 / 3, 1 / 3, 2 / 3, 2 / 3]])


def test_claims_stand_beside_verdicts(ax):
    rows = [row("s", 1.0, 0, claimed=True), row("s", 1.0, 0.1, claimed=True, seed=1)]
    assert [bar.get_width() for bar in plots.plot_claims(rows, ax=ax).patches] == [1, 0.5]


def test_plots_take_a_comparison(ax):
    comparison = gs.compare(driving("bad"), ["auto", "cloning"])
    heights = [bar.get_height() for bar in plots.plot_margins(comparison, ax=ax).patches]
    assert heights == pytest.approx([2.25, 0.7915, 2.156, 0, 0, 0], abs=1e-3)


def test_rows_of_several_problems_are_not_averaged(ax):
    with pytest.raises(gs.InputError, match="one problem"):
        plots.plot_margins([row("s", 1.0, 0), row("s", 1.0, 0, problem="q")], ax=ax)


def test_a_long_trace_is_thinned_and_keeps_its_ends():
    game = driving("bad")
    solution = gs.solve(game, gs.MWAL(rounds=150), oracle=gs.Oracle(game, remember=False))
    rounds = Outcome.of(solution).trace["round"]
    assert len(solution.trace.round) > 100 >= len(rounds)
    assert (rounds[0], rounds[-1]) == (1, 150)


def test_maps_show_where_a_policy_goes():
    model = gridworld_task(5, 4, 0.9).model
    down = mdp.Policy(np.full(25, model.action_names.index("down")), 4)
    _, (left, right) = new_figure(6, 3, columns=2)
    arrows = plots.plot_policy(model, down, ax=left).collections[0]
    assert (arrows.U[12], arrows.V[12] > 0) == (pytest.approx(0), True)
    assert left.yaxis_inverted()
    visits = plots.plot_occupancy(model, down, ax=right).images[0].get_array()
    assert visits.sum() == pytest.approx(10)
    assert (np.diff(visits.sum(axis=1)) > 0).all()
    with pytest.raises(gs.InputError, match="do not fill"):
        plots.plot_policy(model, down, (4, 6), ax=left)


def test_the_report_stands_alone_and_names_stay_text(tmp_path):
    rows = [
        row(HOSTILE, 1.0 + seed, 0.1, problem=HOSTILE, seed=seed, margins={HOSTILE: 1.0 * seed})
        for seed in range(3)
    ]
    rows += [
        row("wide", 1.0, 0, margins={str(i): 1.0 * i for i in range(40)}),
        Row(
            problem="lost", solver="wide", seed=0, status="error", reason=HOSTILE, traceback=HOSTILE
        ),
    ]
    write_report(Results(HOSTILE, rows), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "0.46 to 7.2" in page  # the interval of 1, 2 and 3 seconds
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("#", "data:image/svg+xml;base64,")) for link in links)
    pictures = [base64.b64decode(link.partition(",")[2]) for link in links if link[0] != "#"]
    texts = ["".join(ElementTree.fromstring(picture).itertext()) for picture in pictures]
    assert [text.count('_<script>"$\\bad{$  名') for text in texts] == [1, 1, 3, 0]


def test_without_matplotlib_the_report_has_tables_and_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(_sweep, "find_spec", lambda name: None)
    write_report(Results("t", [row("s", 1.0, 0)]), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ".[plot]" in page
    assert "<table" in page
    assert "<img" not in page
