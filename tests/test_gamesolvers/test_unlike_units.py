"""Sets of weights, and what is said of them, when the features differ widely in size."""

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from gamesolvers.analysis._weight_cuts import WeightCuts
from gamesolvers.testing import fork

BRANCHES = np.array([(1, 0), (0.8, 0.6), (0, 1)])
UNITS = np.array([1e5, 1e-3])


@pytest.mark.parametrize(
    "weights", [gs.RelativeGain(), gs.CVaR(np.eye(2) / [0.2, 0.4] / UNITS, 0.5)]
)
def test_consistent_weights_are_resolved_in_any_units(weights):
    game = fork(*BRANCHES * UNITS, expert=BRANCHES[1] * UNITS, weights=weights)
    found = gs.consistent_weights(game, max_calls=500)
    assert found.converged
    assert found.lower * UNITS == pytest.approx([1, 1], abs=1e-2)
    assert found.upper * UNITS == pytest.approx([3, 2], abs=1e-2)


def test_a_search_ends_and_says_why(monkeypatch):
    game = fork(*BRANCHES, expert=BRANCHES[1])
    for limit in ("max_calls", "time_limit"):
        found = gs.consistent_weights(game, **{limit: int(limit == "max_calls")})
        assert found.stopped_by == limit
        assert f"higher `{limit}`" in str(found)
    cut = WeightCuts.cut
    monkeypatch.setattr(WeightCuts, "cut", lambda self, *row: self._count > 5 or cut(self, *row))
    assert gs.consistent_weights(game, max_calls=2000).stopped_by == "rounding"


@pytest.mark.parametrize("seed", range(4))
def test_a_score_keeps_the_solution_and_every_weight_that_matters(seed):
    rng, units = np.random.default_rng(seed), np.array([1e5, 1e-4, 1e3, 10])
    samples = gs.CVaR(rng.lognormal(0, 0.6, (200, 4)) / units, 0.05)
    game = fork(*rng.random((12, 4)) * units, expert=0.5 * units, weights=samples)
    solution = gs.solve(game)
    score = gs.score(game, solution)
    assert score.solution is solution
    printed = [float(row[1].replace(",", "")) for row in score.table()[1:]]
    assert printed == pytest.approx(score.worst_weights(), rel=1e-2)
    assert (solution.final_weights()["weight"] == solution.weights).all()
    other = game.with_rules(gs.Box(*np.outer([0.5, 2], solution.weights * [10, 1, 1, 1])))
    assert gs.score(other, solution).solution is None


def test_standardized_figures_are_named_and_fronts_have_none():
    game = fork(*BRANCHES * UNITS, expert=BRANCHES[1] * UNITS, standardize=True)
    assert "standardized" in str(gs.score(game, gs.solve(game).policy))
    assert "standardized" in str(gs.consistent_weights(game))
    front = gs.pareto_front(game, 1e-3 * UNITS)
    assert front.points / UNITS == pytest.approx(BRANCHES[::-1])
    assert front.expert == pytest.approx(BRANCHES[1] * UNITS)
    assert front.converged


@pytest.mark.parametrize("steps", [None, 3])
def test_an_avoidable_penalty_leaves_relative_gains_alone(steps):
    def value(*more):
        plain = fork((2, 0), (1.4, 1.4), (0, 2), *more)
        model, share = plain.model.with_max_steps(steps), 0.75 if steps else 1
        expert = [2 * share, 0.6 * share]
        return gs.solve(gs.Game(model, plain.features.by_state, expert, weights=gs.RelativeGain()))

    assert value((-1e9, 0)).lower == pytest.approx(value().lower, abs=1e-5)


@pytest.mark.parametrize(
    ("names", "statement", "message"),
    [
        ("a b a-b", "a-b >= 0.1", "two ways"),
        ("a c a-b b-c", "a-b-c >= 0.1", "two ways"),
        ("a b 2*a", "2*a >= b", "two ways"),
        ("a 1", "a >= 1", "two ways"),
        ("a b", "a >= 1,000,000 * b", "no separators"),
        ("a b", "a >= 1_000 * b", "no separators"),
        ("a b", "a >= 2e13 * b", "factor of 2e.13.*other units"),
        ("a b", "a <= 1e10 * b", "the limit is 1e9"),
    ],
)
def test_preferences_that_are_unclear_or_too_wide(names, statement, message):
    names = names.split()
    with pytest.raises(gs.InputError, match=message):
        fork(*np.eye(len(names)), names=names, weights=gs.Preferences(statement))


def test_preferences_that_are_clear():
    statements = ['"a-b" >= 0.1', "a - b >= 0.1", '"2" >= 2 * b', "a <= 1e9 * b"]
    game = fork(*np.eye(4), names=["a", "b", "a-b", "2"], weights=gs.Preferences(statements))
    assert game.weights.A[:3].tolist() == [[0, 0, -1, 0], [-1, 1, 0, 0], [0, 2, 0, -1]]


def test_unknown_signs_refuse_other_sets_later_too(tmp_path):
    fork(*BRANCHES, unknown_sign="f1", weights=None).save(tmp_path / "game.npz")
    game = gs.Game.load(tmp_path / "game.npz")
    assert game.with_rules(gs.Simplex()).weights.is_simplex
    with pytest.raises(gs.InputError, match="unknown_sign needs the simplex"):
        game.with_rules(gs.Preferences("f0 >= f1"))


def test_floors_that_thin_logs_put_out_of_reach():
    model = mdp.MDP.from_arrays(np.ones((1, 2, 1)), layout="san", start=0, discount=0.5)
    logs = mdp.sample(model, mdp.Policy([[0.9, 0.1]]), 10, 10, seed=0)
    features, floors = np.array([[[0.0, 0], [1, 1]]]), {"f0": 1.5, "f1": 1.5}
    game = gs.game_from_logs(logs, features, discount=0.5, min_visits=50, at_least=floors)
    said = str(gs.compare(game, ["auto"]))
    assert "at least 50 times may be chosen freely: a lower `min_visits`" in said
    assert "The floors of 'f0', 'f1' rule out" in said
