"""The ledger: the driver's record of the oracle's calls, and of the bounds that they imply."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.driver import budget
from gamesolvers.driver._tolerance import Tolerance
from gamesolvers.game import Game
from gamesolvers.oracle import Answers, Batch, Blend, Responder, Response, ResponseCache, cache_of
from gamesolvers.weights import UNIT_BALL, Adversary
from mdp import InputError
from mdp.basics import Floats, as_count, as_vector, frozen
from mdp.linalg import effort
from mdp.planning import bound_value

DISTANCE = Adversary(UNIT_BALL)


class Dual(NamedTuple):
    """Weights, with the values of the states from which to prove a bound for them.

    A `Candidate` takes one as its `tangent` or its `refutation`.

    Args:
        weights: A weight for each feature.
        values: A value for each state. With the default, None, they are found by planning.
        prices: The part of the weights that is paid to floors, by default none.

    Examples:
        >>> gs.Dual(np.array([0.5, 0.5]), values=np.array([1.0]))
        Dual(weights=array([0.5, 0.5]), values=array([1.]), prices=None)
    """

    weights: Floats
    values: Floats | None = None
    prices: Floats | None = None

    def divided(self, size: float) -> "Dual":
        """The same dual on another scale."""
        return Dual(
            self.weights / size, *(None if part is None else part / size for part in self[1:])
        )


class Bound:
    """The least `upper` bound so far on the game against one adversary."""

    def __init__(self, adversary: Adversary, k: int) -> None:
        self.adversary, self.upper = adversary, np.inf
        self._dual, self._size = Dual(adversary.centre(k)), 1.0
        if adversary.tilt is None and adversary.weights.ceiling == 0:
            self.upper, self._dual = 0.0, Dual(np.zeros(k))

    @property
    def weights(self) -> Floats:
        """The weights that prove it, with any prices in them."""
        return self._dual.weights / self._size

    @property
    def prices(self) -> Floats | None:
        """Those prices."""
        return None if self._dual.prices is None else self._dual.prices / self._size

    @property
    def member(self) -> Floats:
        """The part of those weights that lies in the set."""
        return self.adversary.member(self.weights, self.prices)

    @property
    def dual(self) -> Dual:
        """Those weights, with their values."""
        return self._dual.divided(self._size)

    def take(self, other: "Bound") -> None:
        """Rest on another bound for the same adversary, even if it is a little higher."""
        self.upper, self._dual, self._size = other.upper, other._dual, other._size

    def note(self, dual: Dual, payoff: float, is_claimed: bool = False) -> None:
        """Take note that no policy has `weights·margins` above `payoff`.

        `is_claimed` says that the weights were chosen as this adversary's.
        """
        size = self.adversary.gauge(dual.weights, dual.prices, is_claimed)
        payoff -= self.adversary.charge(dual.prices)
        if size and payoff <= self.upper * size:
            self.upper, self._dual, self._size = payoff / size, dual, size


class Ledger:
    """The oracle that `solve` hands to a solver.

    It passes each call on to the real oracle, counts it, and keeps the bounds that it implies.

    Attributes:
        game: The game that is being played.
        tolerance: The gap that the driver wants.
        scales: The features' sizes, from which that tolerance comes.
        upper: The best upper bound so far on the game's value.
        weights: The weights that prove `upper`.
        distance_lower: The best lower bound so far on the distance from the expert to any policy.
        calls: The number of best responses so far.
        samples: The number of transitions drawn so far. A solver that draws from the model itself
            adds its own.

    Examples:
        >>> class Once(gs.Solver):
        ...     def candidates(self, game, oracle):
        ...         response = oracle.best_response([0.5, 0.5])
        ...         print(oracle.calls, round(oracle.upper, 3))
        ...         yield gs.Candidate(response)
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> solution = gs.solve(game, Once())
        1 1.0
    """

    def __init__(self, game: Game, oracle: Responder, scales: Tolerance) -> None:
        self.game, self.scales, self._oracle = game, scales, oracle
        self.calls = self.samples = 0
        self.is_trusted = True  # while every response is the exact oracle's own, unchanged
        self.adversary = game.adversary()
        self.bound, self.distance_bound = Bound(self.adversary, game.k), Bound(DISTANCE, game.k)
        self.tolerance = scales.aim(game.expert_expectations, self.weights)
        self._cache: ResponseCache | None = None
        self._is_plain = cache_of(oracle) is not None

    @property
    def upper(self) -> float:
        """The best bound on the game's value."""
        return self.bound.upper

    @property
    def weights(self) -> Floats:
        """The weights that prove `upper`."""
        return self.bound.weights

    @property
    def distance_lower(self) -> float:
        """The best bound on the distance from the expert to any policy."""
        return abs(self.distance_bound.upper)

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
        *,
        gap: float = 0.0,
    ) -> Response:
        """Find a policy that maximises `weights·μ`, where μ is its feature expectations.

        By default both errors are a small part of the tolerance.

        Args:
            weights: A weight for each feature, of any sign and size.
            planning_error: The most that the policy may lose.
            evaluation_error: The most that each feature expectation may be off by.
            gap: How far the solver still is from its goal. The default errors grow to a small part
                of it, which saves work.

        Returns:
            The oracle's response.

        Raises:
            InputError: If the weights do not fit the features, or the oracle returns anything but a
                `Response` for this game.

        Examples:
            >>> class Rough(gs.Solver):
            ...     def candidates(self, game, oracle):
            ...         yield gs.Candidate(oracle.best_response([0, 1], planning_error=0.1))
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.solve(game, Rough()).policy.actions.tolist()
            [1]
        """
        w = frozen(as_vector(weights, "the weights", self.game.k, finite=False).copy())
        errors = self._errors(w, planning_error, evaluation_error, gap)
        # Only the exact oracle knows how to answer when it is cut short.
        with nullcontext() if self._is_plain else effort.unlimited():
            response = self._oracle.best_response(w, *errors)
        if not isinstance(response, Response) or response.game is not self.game:
            raise InputError("the oracle must return a Response for the game that is being solved")
        self.calls += 1
        is_as_asked = response.weights.tobytes() == w.tobytes()
        if response is not response.store.latest_exact or not is_as_asked:
            return self._checked(response, w)
        self.note(Dual(response.weights, response.planned_values), response.bound)
        return response

    def _checked(self, response: Response, weights: Floats) -> Response:
        """A response on which nothing rests: its bound is proved again, from its values."""
        self.is_trusted = False
        self.samples += as_count(response.samples, "the oracle's samples", least=0)
        mu = as_vector(response.feature_expectations, "the oracle's expectations", self.game.k)
        dual = Dual(weights, response.values)
        bound = bound_value(self.game.features, dual.weights, np.asarray(dual.values), np.inf)
        self.note(dual, bound)
        return replace(response, weights=weights, bound=bound, feature_expectations=mu)

    def batch(
        self,
        loop: Callable[[Answers], object],
        weights: Floats,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> tuple[Response | Blend, int]:
        """Let a compiled loop make calls, the first of them for `weights`, in the simplex.

        Returns the even mixture of the responses, and their number.
        """
        errors = self._errors(weights, planning_error, evaluation_error, 0.0)
        first = self.best_response(weights, *errors)
        self._cache = self._cache or cache_of(self._oracle) or ResponseCache(self.game, False)
        batch = Batch(first, self._cache, min(errors))
        loop(batch.answers)
        mixture, recalled, hardest, payoff = batch.close()
        if recalled:
            self.calls += recalled
            self.note(Dual(hardest), payoff + float(hardest @ self.game.expert_expectations))
        return mixture, recalled + 1

    def offer(
        self,
        weights: ArrayLike,
        values: ArrayLike,
        prices: Floats | None = None,
        claimant: Bound | None = None,
    ) -> None:
        """Take the bounds that any weights and any values of the states imply. It is not a call."""
        w = frozen(as_vector(weights, "the weights", self.game.k).copy())
        V = frozen(as_vector(values, "the values", self.game.model.n_states).copy())
        self.note(Dual(w, V, prices), bound_value(self.game.features, w, V, np.inf), claimant)

    def evaluation_error(self, gap: float = 0.0) -> float:
        """The error that a response may have by default."""
        return budget.evaluation_error(self.game.model, self.tolerance, gap)

    def _errors(
        self, weights: Floats, planning: float | None, evaluation: float | None, gap: float
    ) -> tuple[float, float]:
        if planning is None:
            per_weight = budget.planning_error(self.game.model, self.tolerance, gap)
            planning = per_weight * float(np.abs(weights).sum())
        return planning, self.evaluation_error(gap) if evaluation is None else evaluation

    def note(self, dual: Dual, best_value: float, claimant: Bound | None = None) -> None:
        """Take note that no policy has `weights·μ` above `best_value`.

        `claimant` is the bound for whose adversary the weights were chosen.
        """
        payoff = best_value - float(dual.weights @ self.game.expert_expectations)
        self.bound.note(dual, payoff, claimant is self.bound)
        self.distance_bound.note(Dual(*dual[:2]), payoff)
        if claimant is not None and claimant is not self.bound:
            claimant.note(dual, payoff, is_claimed=True)
