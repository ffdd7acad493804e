"""Boxes and balls of weights, which may have any sign and any sum."""

import math
import reprlib
from collections import deque
from typing import Any, Self

import numpy as np

from gamesolvers.programs import MaxMin
from gamesolvers.weights._sets import ON_THE_EDGE, ByFeature, WeightSet, by_feature, check_features
from mdp import Features, InputError
from mdp.basics import EPS, Bools, Floats, as_amount

_FINEST_COORDINATE = 1e-2  # a length cannot resolve one coordinate much finer than the largest
_CUTS_KEPT = 8  # rounds of a ball's cuts, for the next program to start from


class Box(WeightSet):
    """The weights that each lie between two ends. They may have any sign and any sum.

    Args:
        lower: The least weights, as one number for all features, a vector, or `{name: value}`.
        upper: The greatest weights, in any of the same forms.

    Raises:
        InputError: When a game takes the box, if it is empty or does not fit the features.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> box = gs.Box({"speed": 0.1, "safety": 1}, {"speed": 0.5, "safety": 3})
        >>> round(gs.solve(game.with_rules(box)).lower, 3)
        2.0
    """

    is_polyhedral = True
    _averages = False

    def __init__(self, lower: ByFeature, upper: ByFeature) -> None:
        self.lower: Any = lower
        self.upper: Any = upper

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        names = features.names
        lower = by_feature(self.lower, "the box's lower end", names)
        upper = by_feature(self.upper, "the box's upper end", names)
        if (wrong := np.flatnonzero(lower > upper)).size:
            i = wrong[0]
            raise InputError(
                f"the box is empty: the weight of {names[i]!r} is from {lower[i]:g} to {upper[i]:g}"
            )
        box = Box(lower, upper)
        box.is_monotone = bool(lower.min() >= 0)
        box.ceiling = 0.0 if lower.max() <= 0 <= upper.min() else np.inf
        return box

    def worst_weights(self, margins: Floats) -> Floats:
        return np.where(margins > 0, self.lower, self.upper)  # type: ignore[no-any-return]

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        ends = np.array([margins - error, margins + error])
        terms = np.minimum(self.lower * ends, self.upper * ends).min(axis=0)
        return float(terms.sum() - (len(terms) + 2) * EPS * np.abs(terms).sum())

    def nearest(self, weights: Floats) -> Floats:
        return np.clip(weights, self.lower, self.upper)

    def describe(self) -> str:
        return "for all weights in the box"

    def stored(self) -> dict[str, Any]:
        return {"lower": self.lower, "upper": self.upper}

    def centre(self, k: int) -> Floats:
        return (self.lower + self.upper) / 2  # type: ignore[no-any-return]

    def gauge(self, weights: Floats, is_claimed: bool = False) -> float:
        return _is_near(weights, self.nearest(weights))

    def form(self, k: int) -> MaxMin:
        width = self.upper - self.lower
        return MaxMin(self.lower, np.empty((k, 0)), np.empty(0), False, caps=width, inner=width / 2)

    def ranges(self, k: int) -> Floats:
        return np.array([self.lower, self.upper])

    def __repr__(self) -> str:
        return f"Box({_brief(self.lower)}, {_brief(self.upper)})"


class Ball(WeightSet):
    """The weights within a Euclidean distance of a centre. They may have any sign and any sum.

    With `gs.Ball(0, 1)` the payoff is minus the distance to the expert.

    Args:
        centre: The centre, as one number for all features, a vector, or `{name: value}`.
        radius: The distance, from 0 up.

    Raises:
        InputError: If the radius is negative. A game also raises it if the centre does not fit.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> round(gs.solve(game.with_rules(gs.Ball([1, 0], 0.1))).lower, 3)
        1.8
    """

    _averages = False

    def __init__(self, centre: ByFeature, radius: float) -> None:
        self.middle: Any = centre
        self.radius = as_amount(radius, "the ball's radius")
        self._slopes: deque[Floats] = deque()

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        middle = by_feature(self.middle, "the ball's centre", features.names)
        if not self.radius:
            return Box(middle, middle).fitted(features, expert)
        check_features(features.k)
        ball = Ball(middle, self.radius)
        ball.is_monotone = bool(middle.min() >= self.radius)
        ball.ceiling = 0.0 if _length(middle) <= self.radius else np.inf
        return ball

    def worst_weights(self, margins: Floats) -> Floats:
        return self.middle - self.radius * margins / (_length(margins) or 1.0)  # type: ignore[no-any-return]

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        terms = np.append(
            self.middle * margins - np.abs(self.middle) * error,
            -self.radius * _length(np.abs(margins) + error),
        )
        return float(terms.sum() - (len(terms) + 2) * EPS * np.abs(terms).sum())

    def nearest(self, weights: Floats) -> Floats:
        # Rounding on the scale of the radius could exceed a weight near 0, so stay inside.
        radius = self.radius * (1 - (len(weights) / 2 + 4) * EPS)
        length = _length(weights - self.middle)
        if length <= radius or (self.ceiling == 0 and not weights.any()):
            return weights
        return self.middle + (weights - self.middle) * (radius / length)  # type: ignore[no-any-return]

    def describe(self) -> str:
        return "for all weights in the ball"

    def stored(self) -> dict[str, Any]:
        return {"centre": self.middle, "radius": self.radius}

    def for_one_solve(self) -> Self:
        own = super().for_one_solve()
        own._slopes = deque(maxlen=_CUTS_KEPT)
        return own

    def centre(self, k: int) -> Floats:
        return np.zeros(k) + self.middle  # type: ignore[no-any-return]

    def gauge(self, weights: Floats, is_claimed: bool = False) -> float:
        return _is_near(weights, self.nearest(weights))

    def form(self, k: int) -> MaxMin:
        """`|g| ≤ t` is `Σ r ≤ t` with `r_i ≥ g_i²/t`. Cuts on single features converge quickly."""
        total = np.zeros((1, k)), np.append(-1.0, np.ones(k))[None]
        first = [np.full(k, slope) for slope in (1, -1, k**-0.5, -(k**-0.5))]
        lift, uses = map(
            np.vstack, zip(total, *map(_tangents, [*first, *self._slopes]), strict=True)
        )
        return MaxMin(self.centre(k), uses, np.append(-self.radius, np.zeros(k)), False, lift)

    def interior_form(self, k: int) -> MaxMin:
        return Box(*self.ranges(k)).form(k)._replace(radius=self.radius)

    def cuts(self, margins: Floats) -> tuple[Floats, Floats]:
        self._slopes.append(margins / (_length(margins) or 1.0))
        return _tangents(self._slopes[-1])

    def ranges(self, k: int) -> Floats:
        return np.add.outer([-self.radius, self.radius], self.centre(k))

    def _cost_of(self, error: Floats) -> float:
        return float(np.abs(self.centre(len(error))) @ error) + self.radius * _length(error)

    def __repr__(self) -> str:
        return f"Ball({_brief(self.middle)}, {self.radius:g})"


class _UnitBall(Ball):
    """The adversary of solvers that match the expert. Any direction can be scaled into it."""

    ceiling = rounding = 0.0

    def likely_payoff(self, margins: Floats, doubt: Floats) -> float:
        return -_length(margins) - float(doubt.max())  # the errors have one cause

    def nearest(self, weights: Floats) -> Floats:
        return weights / (self.gauge(weights) or 1.0)

    def gauge(self, weights: Floats, is_claimed: bool = False) -> float:
        return _length(weights) * (1 + len(weights) * EPS)

    def allowed_gap(
        self, upper: float, margins: Floats, tolerances: Floats, weights: Floats
    ) -> float:
        return self.resolution(tolerances, tolerances > 0, weights)

    def resolution(self, tolerances: Floats, matters: Bools, weights: Floats) -> float:
        return float(max(tolerances[matters].min(), _FINEST_COORDINATE * tolerances.max()))


UNIT_BALL: WeightSet = _UnitBall(0.0, 1.0)


def _brief(values: object) -> str:
    """One number if all are the same, and otherwise the first few."""
    if not (isinstance(values, np.ndarray) and values.dtype == np.float64 and values.ndim == 1):
        return reprlib.repr(values)
    if len(set(values.tolist())) == 1:
        return f"{values[0]:g}"
    return f"[{', '.join(f'{value:g}' for value in values[:6])}{', ...' * (len(values) > 6)}]"


def _length(vector: Floats) -> float:
    return math.sqrt(vector @ vector)


def _is_near(weights: Floats, member: Floats) -> float:
    return float(np.abs(weights - member).sum() <= ON_THE_EDGE * np.abs(member).sum())


def _tangents(slopes: Floats) -> tuple[Floats, Floats]:
    """The rows `−a²·t − r_i ≤ −2a·g_i`, for each feature's slope a."""
    return np.diag(-2 * slopes), np.column_stack([-(slopes**2), -np.eye(len(slopes))])
