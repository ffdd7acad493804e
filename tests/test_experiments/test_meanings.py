"""Wherever a feature's name could mislead, the output says what more of it means."""

import json

import pytest

import gamesolvers as gs
from experiments.environments import driving
from experiments.report import Summary, write_report
from experiments.sweeps import run as run_sweep
from tests.small_games import three_ways
from tests.test_experiments.test_cli import run

LEGEND = "for 'collision' means fewer collisions, and for 'off-road' means less time off the road."


def test_solve_and_its_report_say_so_of_a_saved_game(tmp_path):
    driving().save(saved := tmp_path / "game.npz")
    assert LEGEND in run(f"solve {saved} --report {tmp_path / 'page.html'}").stdout
    assert "means fewer collisions" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_front_speaks_only_of_its_own_features():
    front = gs.pareto_front(driving(), features=["speed", "collision"])
    assert front.notes()[-1] == "A higher figure for 'collision' means fewer collisions."


def test_a_sweeps_report_says_so(tmp_path, monkeypatch):
    results = run_sweep({"problems": ["driving"], "solvers": ["cloning"]}, tmp_path, report=False)
    monkeypatch.setattr("experiments.report._sweep.find_spec", lambda name: None)  # no figures
    write_report(results, tmp_path / "page.html")
    assert "means fewer collisions" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("meanings", "message"),
    [
        ({"safty": "fewer crashes"}, "'safty', which is no feature.*safety"),
        ({"safety": 1}, "text by feature"),
        (["safety"], "text by feature"),
    ],
)
def test_bad_meanings_are_refused(meanings, message):
    game = three_ways()
    with pytest.raises(gs.InputError, match=message):
        gs.Game(game.model, game.features, meanings=meanings)


def test_json_and_a_sweeps_summary_say_so(tmp_path):
    figures = json.loads(run("solve driving --solver cloning --json").stdout)
    assert figures["meanings"]["collision"] == "fewer collisions"
    results = run_sweep({"problems": ["driving"], "solvers": ["cloning"]}, tmp_path, report=False)
    assert LEGEND in Summary(results).to_markdown()
