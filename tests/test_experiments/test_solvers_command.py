"""`gamesolvers solvers`."""

import json

import gamesolvers as gs
from tests.test_experiments.test_cli import run

PLUG_IN = """
from dataclasses import dataclass
import gamesolvers as gs

@dataclass(frozen=True)
class Mine(gs.Solver):
    summary = "[red]luck"
    tries: int = 3

    def candidates(self, game, oracle):
        yield gs.Candidate(oracle.best_response(oracle.weights))
"""


def test_every_solver_is_listed_with_what_it_optimises():
    entries = json.loads(run("solvers --json").stdout)
    assert [entry["name"] for entry in entries] == gs.solver_names()
    assert all(entry["summary"] == gs.get_solver(entry["name"]).summary for entry in entries)


def test_plug_ins_are_listed_and_a_broken_one_hides_nothing(tmp_path, monkeypatch):
    (tmp_path / "listed_plug_in.py").write_text(PLUG_IN)
    info = tmp_path / "listed_plug_in-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: listed-plug-in\nVersion: 1.0\n")
    points = "broken = listed_plug_in:Absent\nmine = listed_plug_in:Mine\n"
    (info / "entry_points.txt").write_text(f"[gamesolvers.solvers]\n{points}")
    monkeypatch.syspath_prepend(tmp_path)
    listing = run("solvers").stdout
    assert "mine (plug-in)\n    Optimises [red]luck.\n    Options: tries=3\n" in listing
    assert "broken\n    Unusable:" in listing
