"""What `verify` sees of MWAL's rounds: its update rule replayed, and its oracle's errors."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from gamesolvers.driver import History, Solution
from gamesolvers.game import Game
from gamesolvers.oracle import Oracle, Responder, Response
from gamesolvers.theory import mwal_step
from mdp.basics import EPS

_SAME_WEIGHT = 1e-9


class MeasuredOracle:
    """Passes each call on, and keeps the largest errors: the paper's ε_P and ε_F."""

    def __init__(self, game: Game, oracle: Responder) -> None:
        self.game, self._oracle, self._exact = game, oracle, Oracle(game)
        self.planning_error = self.evaluation_error = 0.0

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> Response:
        response = self._oracle.best_response(weights, planning_error, evaluation_error)
        if isinstance(response, Response) and response.game is self.game:  # or it is refused
            best, true = self._exact.best_response(weights), response.refined(0.0)
            loss = best.value - float(best.weights @ true.feature_expectations)
            off = float(np.abs(response.feature_expectations - true.feature_expectations).max())
            self.planning_error = max(self.planning_error, loss)
            self.evaluation_error = max(self.evaluation_error, off)
        return response


def departure(game: Game, solution: Solution, rounds: int, error: float) -> str | None:
    """Where a recorded run leaves Algorithm 1, if it does. Its estimates may be off by `error`."""
    if solution.history is None:
        return "it keeps no history with record=True, so its rounds cannot be replayed"
    if wrong := wrong_update(game, solution.history, rounds):
        return wrong
    mean = solution.history.feature_expectations.mean(axis=0)
    if (off := float(np.abs(solution.feature_expectations - mean).max())) > error:
        return f"the policy is not the even mixture of the rounds: a feature is off by {off:.4g}"
    return None


def wrong_update(game: Game, history: History, rounds: int) -> str | None:
    """The first round whose weights are not those of Algorithm 1, if there is one."""
    played, expectations = history
    if len(played) != rounds:
        return f"it plays {len(played):,} rounds"
    # The step is worked out from the paper, and not asked of the solver.
    step = mwal_step(game.k, rounds, game.scale * game.horizon)
    losses = step * (expectations - game.expert_expectations)
    wanted = softmax(losses - losses.cumsum(axis=0), axis=1)
    rounding = 8 * EPS * rounds * (1 + np.abs(losses).sum(axis=0).max())
    wrong = ~(np.abs(played - wanted).max(axis=1) <= _SAME_WEIGHT + rounding)
    if not wrong.any():
        return None
    t = int(wrong.argmax())
    i = int(np.abs(played[t] - wanted[t]).argmax())
    return (
        f"round {t + 1:,} gives {game.names[i]!r} the weight {played[t, i]:.9g}, "
        f"where the update rule gives {wanted[t, i]:.9g}"
    )
