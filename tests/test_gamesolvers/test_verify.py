"""`gs.verify`. That it catches a broken MWAL is shown beside the other broken solvers."""

from dataclasses import dataclass, replace

import pytest
from hypothesis import given

import gamesolvers as gs
import mdp
from gamesolvers import theory
from gamesolvers.testing import fork
from gamesolvers.testing.strategies import games
from tests.reference import Reference

GAME = fork((1, -1), (-1, 0.9), expert=(0.5, -0.525))


def test_each_row_has_the_loss_the_gap_and_the_bound():
    result, truth = gs.verify(GAME), Reference.of(GAME)
    assert result.passed
    assert [trial.rounds for trial in result.trials] == [10, 100, 1000, 10_000]
    for trial in result.trials:
        loss = truth.value - truth.margin(trial.solution.policy.probabilities)
        assert trial.loss == pytest.approx(loss, abs=1e-6)
        assert 0 < trial.loss <= trial.gap <= trial.bound == theory.mwal_bound(GAME, trial.rounds)
    assert result.worst_loss == pytest.approx(truth.value + 1.5, abs=1e-5)
    assert [trial.is_loose for trial in result.trials] == [True, False, False, False]
    assert str(result).count("holds") == result._repr_html_().count("holds") == 3
    assert "At T = 10, the theorem's bound says nothing" in str(result)


@dataclass(frozen=True)
class NeverUpdates(gs.MWAL):
    @staticmethod
    def beta(k, rounds):
        return 1.0


@dataclass(frozen=True)
class KeepsNoHistory(NeverUpdates):
    def candidates(self, game, oracle):
        return (replace(found, history=None) for found in super().candidates(game, oracle))


@dataclass(frozen=True)
class ReturnsTheExactAnswer(gs.MWAL):
    def candidates(self, game, oracle):
        best = gs.solve(game).policy
        return (replace(found, policy=best) for found in super().candidates(game, oracle))


@pytest.mark.parametrize(
    ("solver", "message"),
    [
        (NeverUpdates(), "round 2 gives"),
        (KeepsNoHistory(), "cannot be replayed"),
        (ReturnsTheExactAnswer(), "not the even mixture"),
    ],
)
def test_what_the_bound_lets_through_is_caught_by_the_replay(solver, message):
    result = gs.verify(GAME, 10, solver=solver)
    assert result.trials[0].loss < result.trials[0].bound
    assert message in result.broken[0]


def test_an_oracles_errors_are_measured():
    result = gs.verify(GAME, 1, oracle=lambda model, reward: mdp.plan(model, -reward).policy)
    (trial,) = result.trials  # even weights pay the two actions 0 and −0.05
    assert (trial.planning_error, trial.evaluation_error) == pytest.approx((0.05, 0))
    assert trial.bound == pytest.approx(theory.mwal_bound(GAME, 1) + 0.05)
    assert result.passed
    assert "ε_P" in result.table()[0]


def test_inexact_steps_enter_the_bound():
    (trial,) = gs.verify(GAME, solver=gs.MWAL(50, planning_error=0.5, evaluation_error=0.25)).trials
    assert trial.bound == pytest.approx(theory.mwal_bound(GAME, 50) + 1)


@given(games(extreme=True))
def test_a_sound_solver_is_never_accused(game):
    assert gs.verify(game, [1, 20]).broken == []
    assert gs.verify(game, 3, oracle="noisy").broken == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": []}, "at least one"),
        ({"rounds": [10, 0]}, "rounds must be a whole number"),
        ({"solver": "lp"}, "about MWAL"),
        ({"exact": "mwal"}, "does not find the exact optimum"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.verify(GAME, **options)
