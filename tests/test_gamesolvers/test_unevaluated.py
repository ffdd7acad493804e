"""Totals that there was no time to evaluate reach no consumer as results."""

import json

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from experiments.problems import load_problem
from experiments.results import Outcome
from gamesolvers.driver._record import Record
from mdp.linalg import effort


@pytest.fixture
def game(monkeypatch):
    monkeypatch.setattr(Record, "certifying", lambda _: effort.limited(seconds=0))
    whole = load_problem("smooth-grid:suboptimal")
    return gs.Game(whole.model, whole.features, whole.expert_expectations)


@pytest.mark.parametrize("solver", ["auto", "mwal:rounds=3"])
@pytest.mark.parametrize("options", [{"time_limit": 0}, {"callback": lambda _: True}])
def test_under_any_status(game, solver, options, tmp_path):
    with effort.limited(seconds=0):
        cut = gs.solve(game, solver, **options)
    cut.save(tmp_path / "cut.npz")
    for solution in (cut, gs.Solution.load(tmp_path / "cut.npz")):
        assert not solution.is_evaluated
        assert np.isnan(
            [*solution.margins, *solution.feature_expectations, solution.distance]
        ).all()
        figures = json.loads(json.dumps(solution.to_dict(), allow_nan=False))
        assert figures["margins"] is figures["feature_expectations"] is figures["distance"] is None
        assert (Outcome.of(solution).margins, Outcome.of(solution).distance) == ({}, None)
        for text in (repr(solution), solution._repr_html_(), str(gs.Comparison(game, [solution]))):
            assert "unknown" in text and "nan" not in text
    truth = mdp.feature_expectations(game.model, cut.policy, game.features)
    assert gs.explain(game, cut).score.totals == pytest.approx(truth)
    assert cut.trace.distance[-1] >= np.linalg.norm(truth - game.expert_expectations)


def test_with_floors_and_another_set(game):
    floors = {game.names[0]: game.expert_expectations[0] / 2}
    for ruled in (game.with_rules(at_least=floors), game.with_rules(gs.Ball(np.ones(game.k), 0.5))):
        with effort.limited(seconds=0):
            cut = gs.solve(ruled, time_limit=0)
        comparison = gs.Comparison(ruled, [cut])
        assert not cut.is_evaluated and "nan" not in str(comparison)
        assert not any("total" in table[0] for table in comparison.tables())


def test_consistent_weights_with_no_time(game):
    with effort.limited(seconds=0):
        found = gs.consistent_weights(game, time_limit=0)
    assert np.isfinite([found.lower, found.upper, found.best]).all()
