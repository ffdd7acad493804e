"""The divisors of relative gains."""

import numpy as np
import pytest

import gamesolvers as gs
from experiments.environments import gridworld_task


@pytest.mark.parametrize("share", [0.9, 1e-2, 1e-4])
def test_a_gain_is_right_to_nine_digits_however_small_it_is(share):
    task = gridworld_task(24, regions=4, discount=0.95)
    oracle = gs.Oracle(gs.Game(task.model, task.features))
    best = np.array([oracle.best_response(axis).value for axis in np.eye(4)])
    game = gs.Game(task.model, task.features, (1 - share) * best, weights=gs.RelativeGain())
    np.testing.assert_allclose(game.weights.stored()["scales"], share * best, rtol=2e-9)
