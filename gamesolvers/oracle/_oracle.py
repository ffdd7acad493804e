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
from mdp.linalg import effort

_PLANNING_SHARE = 0.6  # of any limit on the work, so that some is left for evaluation
_FARTHEST_AHEAD = 2.0  # times the last step, beyond which values are not extrapolated


class Responder(Protocol):
    """The protocol of an oracle, which is the one method `best_response`.

    Any object with that method can wrap another oracle, or stand in for it. It serves one game.

    Examples:
        >>> class Sloppy:
        ...     def __init__(self, game):
        ...         self.exact = gs.Oracle(game)
        ...     def best_response(self, weights, planning_error=None, evaluation_error=None):
        ...         return self.exact.best_response(weights, 0.1, 0.1)
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.solve(game, "mwal:rounds=20", oracle=Sloppy(game)).oracle_calls
        20
    """

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> Response:
        """Find a policy that maximises `weights·μ`, where μ is its feature expectations.

        Solvers pass all three arguments by position. An error of None, the default, asks for all
        that rounding allows.

        Args:
            weights: A weight for each feature, of any sign and size.
            planning_error: The most that the policy may lose, which is the paper's ε_P.
            evaluation_error: The most that each feature expectation may be off by, which is the
                paper's ε_F.

        Returns:
            The policy with its feature expectations.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.Noisy().build(game).best_response([0, 1]).policy.actions.tolist()
            [1]
        """


class Oracle:
    """The exact oracle, which plans and evaluates on the model.

    It starts from its last answer, and does only the work that the new weights require.

    Args:
        game: The game whose best responses it finds.
        remember: Whether to recognise a policy that keeps coming back, with no planning. A subclass
            that overrides `best_response` sees every call either way.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.Oracle(game).best_response([0.2, 0.8]).feature_expectations.round(3)
        array([0., 2.])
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
        """Find a policy that maximises `weights·μ`, where μ is its feature expectations.

        An error of None, the default, asks for all that rounding allows.

        Args:
            weights: A weight for each feature, of any sign and size.
            planning_error: The most that the policy may lose.
            evaluation_error: The most that each feature expectation may be off by.

        Returns:
            A deterministic policy with its feature expectations.

        Raises:
            InputError: Unless there is one finite weight for each feature.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> round(gs.Oracle(game).best_response([3, -1]).value, 3)
            6.0
        """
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
        with effort.limited(work=_PLANNING_SHARE * (effort.most_work - effort.work)):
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
