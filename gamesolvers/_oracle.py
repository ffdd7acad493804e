"""The oracle: weights in, best response out. Every iterative solver stands on it."""

from collections import deque
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gamesolvers._blend import Response
from gamesolvers._cones import Cones
from gamesolvers._game import Game
from gamesolvers._library import Library
from gamesolvers._tolerance import default_tolerance
from mdp import InputError, Policy
from mdp._arrays import as_vector, frozen
from mdp._bounds import bound_value
from mdp._planner import Planner
from mdp._types import Floats

_SHARE_OF_GAP = 0.1  # that the error of evaluation may take; that of planning takes twice that
_SMALL = 100  # states; up to here, working to rounding costs next to nothing more
_CHEAP = 10_000  # transitions; up to here, a loose call saves less than its errors cost


class Dual(NamedTuple):
    """Weights, and values from which to prove a bound for them. Without values, one plans."""

    weights: Floats
    values: Floats | None = None


class Oracle:
    """Answers best-response calls, doing only the work that the change of weights requires.

    It keeps the best bounds that the calls imply: `upper` on the game's value, and
    `distance_lower` on the distance to the expert. `tolerance` is the gap that the driver wants.
    A subclass that alters responses passes `remember=False`, so that it sees every call.
    """

    def __init__(self, game: Game, remember: bool = True) -> None:
        self.game = game
        self.calls = 0
        self.tolerance = default_tolerance(game, game.expert_expectations)
        self.upper, self.distance_lower = np.inf, 0.0
        self.dual = Dual(np.full(game.k, 1 / game.k))
        self.separator: Dual | None = None  # the direction that proves `distance_lower`
        self.is_small = game.model.n_states <= _SMALL
        self.cones = Cones(game, remember)
        self.planner = Planner(game.model)
        self._library = Library(game)
        self._recent: deque[tuple[Floats, float, Floats]] = deque(maxlen=2)

    @property
    def weights(self) -> Floats:
        """The weights that prove `upper`."""
        return self.dual.weights

    def best_response(
        self,
        weights: Any,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
        *,
        gap: float = 0.0,
    ) -> Response:
        """A policy that maximises `weights·μ`. The weights may have any sign and size.

        The policy loses at most `planning_error`, and its feature expectations are off by at most
        `evaluation_error`. By default both are a small part of the tolerance, or of `gap` for a
        solver that is still that far from its goal.
        """
        weights = self._checked(weights)
        size = float(np.abs(weights).sum()) or 1.0
        default = self.default_error(gap)
        planning = 2 * default * size if planning_error is None else planning_error
        evaluation = default if evaluation_error is None else evaluation_error
        self.calls += 1

        is_plain = planning_error is None and evaluation_error is None
        if is_plain and (known := self.cones.find(weights / size)):
            bound = float(weights @ known.feature_expectations) + size * (
                self.cones.error + known.error
            )
            self._note(Dual(weights), bound)
            return replace(known, weights=weights, bound=bound)

        self._extrapolate(weights / size, size)
        bound = self._plan(weights, planning)
        values = frozen(self.planner.values.copy())
        self._recent.append((weights / size, size, values))
        self._library.latest_values = weights, values
        self._note(Dual(weights, values), bound)
        key = self._library.file(self.planner.rows, self.planner.chain, evaluation)
        response = self._response(weights, key, bound)
        if is_plain and not gap and self.cones.is_worth_building(response, self.tolerance):
            self.cones.build(
                response, self.planner, weights / size, default or 1e-4 * self.tolerance
            )
        return response

    def response_to(self, weights: Any, actions: Any) -> Response:
        """A response made of the given action in each state, whether or not it is best."""
        model = self.game.model
        chosen = Policy(actions, model.n_actions).row_probabilities(model)
        rows = np.flatnonzero(chosen).astype(np.uint32)
        if len(rows) != model.n_states:
            raise InputError("a response takes one action in each state")
        key = self._library.file(rows, self._library.chain(rows), self.default_error())
        return self._response(self._checked(weights), key, np.inf)

    def sharpened(self, response: Response, gap: float = 0.0) -> Response:
        """The same response, evaluated as exactly as a new call with this `gap` would be."""
        self._library.sharpen(response.key, self.default_error(gap))
        return self._response(response.weights, response.key, response.bound)

    def offer(self, weights: Any, values: Any) -> None:
        """Take the bounds that any weights and any values of the states imply."""
        weights = self._checked(weights)
        values = as_vector(values, "the values", self.game.model.n_states)
        bound = bound_value(self.game.features, weights, values, np.inf)
        self._note(Dual(weights, frozen(values.copy())), bound)

    def planned(self, dual: Dual, error: float) -> Dual:
        """The dual with optimal values, leaving their policy in `planner`. It is not a call."""
        if dual.values is not None:
            self.planner.values[:] = dual.values
        self.planner.chain.use_rows(self.planner.rows, 0)  # Ctrl-C may have left it behind
        bound = self._plan(dual.weights, 0.0 if self.is_small else error)
        result = Dual(dual.weights, frozen(self.planner.values.copy()))
        self._note(result, bound)
        return result

    def default_error(self, gap: float = 0.0) -> float:
        """The error allowed in a call with weights of L1 norm 1."""
        if self.is_small:
            return 0.0
        is_cheap = self.game.model.transitions.nnz < _CHEAP
        return _SHARE_OF_GAP * max(self.tolerance, 0.0 if is_cheap else 0.5 * gap)

    def note_recalled(self, calls: int, weights: Floats, payoff: float) -> None:
        """Count the calls that a compiled loop answered, and take their least payoff."""
        self.calls += calls
        self.cones.was_used = True
        bound = payoff + float(weights @ self.game.expert_expectations) + 2 * self.cones.error
        self._note(Dual(weights), bound)

    def _checked(self, weights: Any) -> Floats:
        return frozen(as_vector(weights, "the weights", self.game.k).copy())

    def _extrapolate(self, direction: Floats, size: float) -> None:
        """Guess the values from the last two calls: for one policy they are linear in w."""
        if not self._recent:
            return
        (before, its_size, older), (last, last_size, newer) = self._recent[0], self._recent[-1]
        step = last - before
        ahead = min(max(float(step @ (direction - last) / (step @ step + 1e-30)), -2.0), 2.0)
        np.multiply(newer, (1 + ahead) * size / last_size, out=self.planner.values)
        self.planner.values -= older * (ahead * size / its_size)

    def _plan(self, weights: Floats, error: float) -> float:
        planner = self.planner
        planner.run(self.game.features.reward(weights), error)
        from_start = np.einsum("i,i", self.game.model.start, planner.values)
        return float(from_start) + planner.high + planner.rounding

    def _response(self, weights: Floats, key: int, bound: float) -> Response:
        library = self._library
        return Response(
            weights, library.expectations[key], bound, library.errors[key], key, library
        )

    def _note(self, dual: Dual, bound: float) -> None:
        weights, values = dual
        payoff, length = bound - weights @ self.game.expert_expectations, np.sqrt(weights @ weights)
        if not length:
            return
        if -payoff / length > self.distance_lower:
            self.distance_lower, self.separator = float(-payoff / length), dual
        if weights.min() >= 0 and payoff <= self.upper * (total := weights.sum()):
            self.upper = float(payoff / total)
            unscaled = values is None or abs(total - 1) < 1e-15
            self.dual = Dual(weights / total, values if unscaled else values / total)
