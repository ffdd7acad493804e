"""`gs.verify`. That it catches a broken MWAL is shown beside the other broken solvers."""

import pytest
from hypothesis import given

import gamesolvers as gs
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
    assert str(result).count("holds") == result._repr_html_().count("holds") == 4


def test_inexact_steps_enter_the_bound():
    (trial,) = gs.verify(GAME, solver=gs.MWAL(50, planning_error=0.5, evaluation_error=0.25)).trials
    assert trial.bound == pytest.approx(theory.mwal_bound(GAME, 50) + 1)


@given(games(extreme=True))
def test_a_sound_solver_is_never_accused(game):
    assert gs.verify(game, [1, 20]).broken == []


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
