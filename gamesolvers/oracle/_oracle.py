"""The oracle: weights in, a best response out. Every iterative solver stands on it."""

from collections import deque
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.game import Game
from gamesolvers.oracle._policy_store import PolicyStore, Response
from gamesolvers.oracle._response_cache import ResponseCache
from mdp.basics import Floats, as_vector, frozen
from mdp.dynamics import Planner

_FARTHEST_AHEAD = 2.0  # times the last step, beyond which values are not extrapolated


class Responder(Protocol):
    """All that an oracle is. Anything with this method can wrap another, or stand in for it."""

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> Response:
        """A policy that maximises `weights·μ`. The weights may have any sign and size.

        The policy loses at most `planning_error`, and its feature expectations are off by at most
        `evaluation_error`: the paper's ε_P and ε_F. None asks for all that rounding allows.
        """


class Oracle:
    """The exact oracle. It starts warm, and does only the work that the new weights require.

    With `remember`, a policy that keeps coming back is recognised without planning. A subclass
    that overrides `best_response` sees every call either way.
    """

    def __init__(self, game: Game, remember: bool = True) -> None:
        self.game = game = game.played
        self.cache = ResponseCache(game, remember)
        self._planner = Planner(game.model)
        self._store = PolicyStore(game)
        self._recent: deque[tuple[Floats, float, Floats]] = deque(maxlen=2)

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> Response:
        """A policy that maximises `weights·μ`, to within the two errors. See `Responder`."""
        w = frozen(as_vector(weights, "the weights", self.game.k).copy())
        size = float(np.abs(w).sum()) or 1.0
        planning, evaluation = planning_error or 0.0, evaluation_error or 0.0
        direction, error = w / size, min(planning / size, evaluation)
        if found := self.cache.find(direction, error):
            known, loss = found
            bound = float(w @ known.feature_expectations) + size * loss
            self._store.latest_exact = response = replace(known, weights=w, bound=bound)
            return response

        planner, store = self._planner, self._store
        self._extrapolate(direction, size)
        planner.run(self.game.features.planned_reward(w), planning)
        if planner.starts_warm:
            values = frozen(planner.values.copy())
            self._recent.append((direction, size, values))
            store.latest_values = w, values
        key = store.add(planner.rows, planner.chain, evaluation)
        store.latest_exact = response = store.response(key, w, planner.best_value)
        self.cache.notice(response, planner, direction, error)
        return response

    def _extrapolate(self, direction: Floats, size: float) -> None:
        """Guess the values from the last two calls: for one policy they are linear in w."""
        if not self._recent:
            return
        (before, its_size, older), (last, last_size, newer) = self._recent[0], self._recent[-1]
        step = last - before
        ahead = float(step @ (direction - last) / (step @ step + 1e-30))
        ahead = min(max(ahead, -_FARTHEST_AHEAD), _FARTHEST_AHEAD)
        np.multiply(newer, (1 + ahead) * size / last_size, out=self._planner.values)
        self._planner.values -= older * (ahead * size / its_size)


def cache_of(oracle: Responder) -> ResponseCache | None:
    """The cache that may answer in the oracle's place. A subclass or wrapper has none."""
    is_plain = getattr(oracle.best_response, "__func__", None) is Oracle.best_response
    return oracle.cache if isinstance(oracle, Oracle) and is_plain else None
