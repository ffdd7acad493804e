"""An oracle with a chosen error in planning and in evaluation: the paper's ε_P and ε_F."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.game import Game
from gamesolvers.oracle._oracle import Oracle, Responder
from gamesolvers.oracle._policy_store import Response
from gamesolvers.oracle._recipe import OracleRecipe
from mdp.basics import as_amount, as_count, check_settings
from mdp.dynamics import Planner

_MOST_TRIES = 8  # at a policy that loses little enough, before the best one is given


@dataclass(frozen=True)
class Noisy(OracleRecipe):
    """An oracle that errs at random, by at most a chosen amount. Its name is `"noisy"`.

    It plans for a reward with random noise, and adds uniform noise to the feature expectations.

    Args:
        error: The default of both errors below.
        planning_error: The most that a policy loses, for weights whose magnitudes sum to 1.
        evaluation_error: The most that each feature expectation is off by.
        seed: The seed of the noise.

    Raises:
        InputError: If an error is negative, or the seed is no whole number from 0 up.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> solution = gs.solve(game, "mwal:rounds=20", oracle=gs.Noisy(error=0.1))
        >>> solution.lower <= 1 <= solution.upper  # the bounds are still true
        True
    """

    name = "noisy"
    summary = "errs at random, by at most a chosen amount in planning and in evaluation"

    error: float = 0.01
    planning_error: float | None = None
    evaluation_error: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        errors = dict.fromkeys(("error", "planning_error", "evaluation_error"), as_amount)
        check_settings(self, seed=partial(as_count, least=0), **errors)

    def build(self, game: Game) -> Responder:
        planning, evaluation = (
            self.error if own is None else own
            for own in (self.planning_error, self.evaluation_error)
        )
        return _NoisyOracle(game, planning, evaluation, self.seed)


class _NoisyOracle:
    def __init__(self, game: Game, planning: float, evaluation: float, seed: int) -> None:
        self.game, self._planning, self._evaluation = game, planning, evaluation
        self._exact, self._planner = Oracle(game), Planner(game.model)
        self._rng = np.random.default_rng(seed)
        self._noise = planning / game.horizon

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> Response:
        response = self._exact.best_response(weights)
        if self._planning:
            response = self._worse_than(response)
        noise = self._evaluation * self._rng.uniform(-1, 1, self.game.k)
        return replace(
            response,
            feature_expectations=response.feature_expectations + noise,
            error=response.error + self._evaluation,
        )

    def _worse_than(self, best: Response) -> Response:
        """Noise that is sure to be harmless seldom costs anything, so it grows until it does."""
        game, planner, store, w = self.game, self._planner, best.store, best.weights
        size, reward = float(np.abs(w).sum()), game.features.reward(w)
        for _ in range(_MOST_TRIES):
            noise = size * self._noise * self._rng.uniform(-1, 1, len(reward))
            planner.run(reward + noise, 0.0)
            found = store.response(store.add(planner.rows, planner.chain, 0.0), w, best.bound)
            if best.bound - found.value <= size * self._planning:
                self._noise = min(1.5 * self._noise, 4 * game.scale * game.horizon)
                return found
            self._noise /= 2
        return best
