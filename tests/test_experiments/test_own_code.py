"""The user's own solvers and planners on the command line."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.test_experiments.test_cli import run


@pytest.fixture(autouse=True)
def beside_a_module(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("sweep_code.py"), tmp_path / "mine.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("mine", None)


def test_a_planner_and_a_solver_are_found_in_the_current_folder():
    own = "--solver mine:Short:rounds=3 --oracle mine:always_first --json"
    solved = json.loads(run(f"solve driving {own}").stdout)
    (compared,) = json.loads(run(f"compare driving {own}").stdout)
    assert (solved["solver"], solved["oracle_calls"]) == ("short", 3)
    assert (compared["label"], compared["lower"]) == ("mine:Short:rounds=3", solved["lower"])
    (trial,) = json.loads(run(f"verify driving {own}").stdout)["trials"]
    assert trial["planning_error"] > 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--solver lp --oracle q-learning", "'lp' works on the model"),
        ("--solver mirror-descent --oracle mine:always_first", "works on the model"),
        ("--oracle noisy", "'auto' works on the model"),
        ("--solver mine:Shrot", "did you mean 'Short'"),
        ("--solver mine:Short:round=3", "did you mean 'rounds'"),
        ("--solver mwal:rounds", "KEY=VALUE"),
        ("--solver mwal --oracle absent:plan", "in the current folder"),
        ("--solver mwal --oracle mine:not_a_game", "must take (model, reward)"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(options, message):
    result = run(f"solve driving {options}")
    assert result.exit_code == 2
    assert message in " ".join(result.stderr.split())
