"""The adversary is a set of weights W, and a policy's payoff is `min w·g` over W for its margins g.

The paper's set is the simplex, whose payoff is the worst margin. Projection's is the unit ball,
whose payoff is minus the distance to the expert. Other code asks the set what it needs to know.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from copy import copy
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.programs import MaxMin, least_squares_shares
from mdp import Features, InputError, limits, suggestion
from mdp.basics import EPS, Bools, Floats, as_distribution, as_floats, as_vector, frozen

ByFeature: TypeAlias = ArrayLike | Mapping[str, float]
Learner: TypeAlias = Generator[Floats, Floats, None]  # yields weights, and is sent margins

Objective = Literal["margin", "distance"]

ON_THE_EDGE = 1e-9  # how far a solver's weights may be off a set and still guide the search
_ARRIVED = 1e-13  # the relative distance at which a search for the nearest member ends
_MOST_SEARCH_STEPS = 500
_NO_WEIGHT = 1e-12  # what is left of weights that an iteration drives to 0
_CANCELLED = 1 / 64  # of its largest, the least size at which an average's rounding is reckoned
_LEAST_WEIGHT = 0.1  # of its largest, at which some feature counts in the tolerance


class WeightSet(ABC):
    """The base of all sets of weights. A set is closed, bounded and convex.

    To add a set of your own, subclass this and write `worst_weights`. The bounds are proven from
    what that method returns, so it must be right.

    Attributes:
        is_monotone: Set this to True if no member has a negative weight, so that exact solvers
            return a policy that no other dominates. The default is False.

    Examples:
        >>> class Corners(gs.WeightSet):
        ...     def worst_weights(self, margins):
        ...         corners = np.array([[0.8, 0.2], [0.3, 0.7]])
        ...         return corners[(corners @ margins).argmin()]
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> round(gs.solve(game.with_rules(Corners())).lower, 3)
        1.0
    """

    is_monotone = False  # more of every feature is better
    is_simplex = False  # it is the paper's set
    is_polyhedral = False  # `whole_form` describes it exactly
    statements: tuple[str, ...] = ()  # that define it, in the user's words
    ceiling = np.inf  # on every payoff; it is 0 if the set holds the zero weights
    rounding = 256 * EPS  # of a member's weights, by which they may lie outside
    _averages = True  # `nearest` gives a mean of members, in which signs may cancel
    _members: list[Floats] | None = None  # found so far, in a copy that serves one solve

    def __init_subclass__(cls) -> None:
        """A subclass of a built-in set would contradict that set's own proof and program."""
        built_in = [base for base in cls.__mro__[1:] if base.__module__.startswith(__package__)]
        if built_in != [WeightSet] and not cls.__module__.startswith(__package__):
            raise TypeError(f"subclass WeightSet, not {built_in[0].__name__}")

    @abstractmethod
    def worst_weights(self, margins: Floats) -> Floats:
        """Find the member of the set that suits some margins least.

        Call it on `game.weights`, since a set may need a game's features first.

        Args:
            margins: A margin for each feature.

        Returns:
            A member w with the least `w·margins`.

        Examples:
            >>> gs.Simplex().worst_weights(np.array([0.4, -0.1]))
            array([0., 1.])
        """

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        """Find the least weighted sum of some margins over the set, rounded down.

        Call it on `game.weights`, since a set may need a game's features first.

        Args:
            margins: A margin for each feature.
            error: How far each margin may be off, as one number or one for each feature.

        Returns:
            The least payoff of any margins within `error` of these.

        Examples:
            >>> gs.Simplex().payoff(np.array([0.4, -0.1]))
            -0.1
        """
        if self.is_monotone:
            margins, error = margins - error, 0.0
        weights = self._worst(margins)
        rounding = (len(margins) + 2) * EPS * float(np.abs(weights) @ np.abs(margins))
        return float(weights @ margins) - rounding - self._cost_of(error + 0 * margins)

    def as_member(self, weights: ArrayLike, k: int) -> Floats:
        """Weights that are said to be in the set, as weights that are."""
        return self.nearest(as_vector(weights, "the vector of weights", k))

    def nearest(self, weights: Floats) -> Floats:
        """The nearest member, here by Wolfe's method. The certificate takes no other weights."""
        members = np.array([*(self._members or ()), self._worst(-weights)])
        nearest, least = members[-1], np.inf
        for _ in range(_MOST_SEARCH_STEPS):
            if (shares := least_squares_shares(members - weights)) is None:
                return members[np.abs(members - weights).sum(axis=1).argmin()]  # type: ignore[no-any-return]
            point = shares @ members
            if (distance := float(np.linalg.norm(point - weights))) >= least:
                break
            nearest, least = point, distance
            if distance <= _ARRIVED * np.linalg.norm(weights):
                break
            members = np.vstack([members[shares > 0], self._worst(point - weights)])
        return nearest  # type: ignore[no-any-return]

    def slip(self, member: Floats) -> Floats:
        """How far rounding may have put each weight that `nearest` gave outside the set."""
        sizes = np.abs(member)
        if self._averages and not self.is_monotone:
            sizes = np.maximum(sizes, _CANCELLED * self._largest_weights(len(member)))
        return self.rounding * sizes

    def describe(self) -> str:
        """The words that end "the policy beats the expert by this much, ..."."""
        return f"for all weights in {type(self).__name__}"

    @property
    def payoff_name(self) -> str:
        """Only on the simplex is the payoff the least of the margins."""
        return "worst margin" if self.is_simplex else "payoff"

    def fitted(self, features: Features, expert: Floats) -> "WeightSet":
        """The set for these features, once it is known to fit them."""
        check_features(features.k)
        self._worst(np.ones(features.k))
        return copy(self)

    def stored(self) -> dict[str, Any]:
        """The arguments from which a saved game builds the set again."""
        return {}

    # The rest serves the solvers. The built-in sets do each in a way of their own.

    def for_one_solve(self) -> Self:
        """A copy that may remember its work."""
        own = copy(self)
        own._members = []
        return own

    def ranges(self, k: int) -> Floats:
        """Two rows, between which every member lies."""
        if "_ranges" not in vars(self):
            self._ranges = np.array([[self._worst(s * u) @ u for u in np.eye(k)] for s in (1, -1)])
        return self._ranges

    def centre(self, k: int) -> Floats:
        """A member to start from."""
        return self._worst(np.ones(k))

    def gauge(self, weights: Floats, is_claimed: bool = False) -> float:
        """What to divide the weights by to bring them into the set, or 0 if that is not known."""
        return float(is_claimed)

    def likely_payoff(self, margins: Floats, doubt: Floats) -> float:
        """About what the certificate will prove of margins with this doubt."""
        return self.payoff(margins, doubt)

    def unit(self, amounts: Floats) -> float:
        """A typical change of the payoff, when the margins change by these positive amounts."""
        return float(np.abs(self._worst(amounts)) @ amounts) or self._cost_of(amounts) or 1.0

    def spread(self, weights: Floats, errors: Floats) -> Floats | float:
        """The error in each feature that would matter as much as these do under `weights`."""
        return float(np.abs(weights) @ errors / (np.abs(weights).sum() or 1.0))

    def in_question(self, least_margins: Floats, upper: float) -> Bools:
        """The features that may bear on a payoff of at most `upper`, given their least margins."""
        return np.ones(len(least_margins), bool)

    def resolution(self, tolerances: Floats, matters: Bools, weights: Floats) -> float:
        """The gap that resolves each feature that `matters` to its tolerance, near `weights`."""
        gap = float(np.abs(weights) @ tolerances)
        if self.is_monotone and gap > _NO_WEIGHT * tolerances.min():
            return gap
        costs = self._largest_weights(len(weights)) * tolerances  # the set may hold zero weights
        return max(gap, _LEAST_WEIGHT * float(costs[costs > 0].min())) if costs.any() else 1e-300

    def allowed_gap(
        self, upper: float, margins: Floats, tolerances: Floats, weights: Floats
    ) -> float:
        """The gap below `upper` that is acceptable for these margins, given their tolerances."""
        if self.is_monotone:  # it is enough if the margins would do once raised by those
            slack = self.payoff(margins + tolerances) - self.payoff(margins)
        else:  # a margin that is about 0 may meet any of its weights
            slack = self._cost_of(tolerances * (np.abs(margins) <= tolerances))
        return max(self.resolution(tolerances, tolerances > 0, weights), slack)

    def form(self, k: int) -> MaxMin:
        """The payoff as a linear program, or an estimate from above that `cuts` can improve."""
        members = np.array(self._members or [self._noted(self.centre(k))])
        return MaxMin(np.zeros(k), np.ones((len(members), 1)), np.ones(1), lift=members)

    def cuts(self, margins: Floats) -> tuple[Floats, Floats]:
        """Rows of `lift` and `uses` that make an estimate right at these margins."""
        return self._noted(self._worst(margins))[None], np.ones((1, 1))

    def whole_form(self, k: int) -> MaxMin:
        """The form that suits one large program."""
        return self.form(k)

    def interior_form(self, k: int) -> MaxMin | None:
        """The form for the interior point method, if it can take this set."""
        return self.whole_form(k) if self.is_polyhedral else None

    def note_duals(self, duals: Floats) -> None:  # noqa: B027 - most sets have no use for them
        """Hear of the duals of the whole form's rows, which may prove weights to be a member."""

    def learner(self, k: int) -> Learner:
        """Online steps: dual averaging with the nearest member, and a step that adapts."""
        centre = weights = self.centre(k)
        total, squares, radius = np.zeros(k), 0.0, 0.0
        while True:
            margins = yield weights
            total, squares = total + margins, squares + float(margins @ margins)
            radius = max(radius, float(np.linalg.norm(self._worst(total) - centre)))
            weights = self.nearest(centre - radius * total / (math.sqrt(squares) or 1.0))

    def _worst(self, margins: Floats) -> Floats:
        return as_vector(self.worst_weights(margins), "the set's worst weights", len(margins))

    def _noted(self, member: Floats) -> Floats:
        if self._members is not None:
            self._members.append(member)
        return member

    def _cost_of(self, error: Floats) -> float:
        """The most that errors of these sizes can take from a payoff."""
        return float(self._largest_weights(len(error)) @ error) if error.any() else 0.0

    def _largest_weights(self, k: int) -> Floats:
        return np.abs(self.ranges(k)).max(axis=0)  # type: ignore[no-any-return]


class Simplex(WeightSet):
    """The weights from 0 up that sum to 1. This is the paper's set, and the default.

    It says only that more of each feature is better, so the payoff is the worst margin.

    Args:
        scales: A positive number for each feature, by which its margin is first divided. By default
            the margins count as they are. A game refuses scales that do not fit it.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.solve(game.with_rules(gs.Simplex([3, 1]))).margins.round(3)
        array([1.5, 0.5])
    """

    is_monotone = is_polyhedral = True
    rounding = 0.0  # beyond that of one division, for which every bound allows

    def __init__(self, scales: ArrayLike | None = None) -> None:
        self.is_simplex = scales is None
        self._scales: Any = 1.0 if scales is None else frozen(as_floats(scales, "scales").copy())

    def worst_weights(self, margins: Floats) -> Floats:
        return np.eye(1, len(margins), int((margins / self._scales).argmin()))[0] / self._scales  # type: ignore[no-any-return]

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        if self.is_simplex:
            return float((margins - error).min())
        least = float(((margins - error) / self._scales).min())
        return least - 2 * EPS * abs(least)

    def as_member(self, weights: ArrayLike, k: int) -> Floats:
        if self.is_simplex:
            return as_distribution(weights, "the vector of weights", k)
        return super().as_member(weights, k)

    def nearest(self, weights: Floats) -> Floats:
        """A member in the same direction, as far as the weights are not negative."""
        weights = np.maximum(weights, 0)
        return weights / size if (size := self.gauge(weights)) else self.centre(len(weights))

    def describe(self) -> str:
        if self.is_simplex:
            return "however the features are weighted"
        return (
            "in every feature, each in units of its own scale (such as the most that it could gain)"
        )

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        if not self.is_simplex and not (as_vector(self._scales, "scales", features.k) > 0).all():
            raise InputError("the scales of a simplex must be above 0")
        return SIMPLEX if self.is_simplex else self

    def stored(self) -> dict[str, Any]:
        return {} if self.is_simplex else {"scales": self._scales}

    def for_one_solve(self) -> Self:
        return self

    def centre(self, k: int) -> Floats:
        return np.full(k, 1 / k) / self._scales  # type: ignore[no-any-return]

    def gauge(self, weights: Floats, is_claimed: bool = False) -> float:
        if (least := weights.min()) >= 0 or (is_claimed and least >= -ON_THE_EDGE * weights.max()):
            return max(float(weights.sum() if self.is_simplex else weights @ self._scales), 0.0)
        return 0.0

    def unit(self, amounts: Floats) -> float:
        return self.payoff(amounts)

    def spread(self, weights: Floats, errors: Floats) -> Floats | float:
        return self._scales * float(np.abs(weights) @ errors)  # type: ignore[no-any-return]

    def in_question(self, least_margins: Floats, upper: float) -> Bools:
        return least_margins <= upper * self._scales  # type: ignore[no-any-return]

    def resolution(self, tolerances: Floats, matters: Bools, weights: Floats) -> float:
        return float((tolerances / self._scales)[matters].min())

    def allowed_gap(
        self, upper: float, margins: Floats, tolerances: Floats, weights: Floats
    ) -> float:
        """Every margin must be within its own tolerance of the bound."""
        margins, tolerances = margins / self._scales, tolerances / self._scales
        short = upper - margins > tolerances
        return float(tolerances[short].min() if short.any() else tolerances[margins.argmin()])

    def form(self, k: int) -> MaxMin:
        return MaxMin(
            np.zeros(k), (np.ones(k) * self._scales)[:, None], np.ones(1), inner=self.centre(k)
        )

    def learner(self, k: int) -> Learner:
        """Multiplicative weights, with a step that adapts."""
        total, squares = np.zeros(k), 0.0
        while True:
            odds = np.exp((total.min() - total) * math.sqrt(8 * math.log(k) / (squares or 1.0)))
            margins = (yield odds / odds.sum() / self._scales) / self._scales
            total, squares = total + margins, squares + float(np.ptp(margins)) ** 2

    def __reduce__(self) -> Any:
        return "SIMPLEX" if self is SIMPLEX else (Simplex, tuple(self.stored().values()))

    def __repr__(self) -> str:
        return "Simplex()" if self.is_simplex else f"Simplex({self._scales.tolist()})"


SIMPLEX = Simplex()


def check_features(k: int) -> None:
    """Refuse too many features for a set whose programs are dense in them."""
    limits.check("features under this set of weights", k, limits.MAX_WEIGHTED_FEATURES)


def by_feature(
    values: ByFeature, what: str, names: Sequence[str], missing: float | None = None
) -> Floats:
    """A number for each feature, from one for all, a vector, or a mapping by name."""
    is_by_position = not isinstance(values, Mapping) and list(
        getattr(values, "keys", list)()
    ) == list(range(len(names)))
    if hasattr(values, "keys") and not (
        is_by_position and set(names) != set(map(str, range(len(names))))
    ):
        given = {str(name): value for name, value in values.items()}  # type: ignore[union-attr]
        if unknown := sorted(given.keys() - set(names)):
            raise InputError(
                f"{what} has {unknown[0]!r}, which is no feature: {suggestion(unknown[0], names)}"
            )
        if missing is None and (absent := [name for name in names if name not in given]):
            raise InputError(f"{what} has no value for feature {absent[0]!r}")
        values = np.array([given.get(name, missing) for name in names], object)
    array = as_floats(values, what)
    vector = as_vector(
        np.full(len(names), array) if not array.ndim else array, what, len(names), False
    )
    if (bad := np.flatnonzero(~(np.abs(vector) < 1e120) & (vector != missing))).size:
        raise InputError(f"{what} is {vector[bad[0]]} for feature {names[bad[0]]!r}")
    return frozen(vector.copy())
