"""The adversary is a set of weights W, and a policy's payoff is `min w·g` over W for its margins g.

The paper's set is the simplex, whose payoff is the worst margin. Projection's is the unit ball,
whose payoff is minus the distance to the expert. Other code asks the set, and never which it is.
"""

import math
from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np

from mdp.basics import EPS, Bools, Floats

Objective = Literal["margin", "distance"]

_FINEST_COORDINATE = 1e-2  # a length cannot resolve one coordinate much finer than the largest
_ON_THE_EDGE = 1e-9  # how far weights may be off a set by rounding


class MaxMin(NamedTuple):
    """A payoff as a linear program: the greatest `B + tilt·g` with `B ≤ g_i` for every i.

    The duals of those rows, plus `tilt`, are the adversary's weights.
    """

    tilt: Floats


class WeightSet(ABC):
    """A convex set of weights. No payoff is above `ceiling`."""

    ceiling = np.inf

    @abstractmethod
    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        """The least payoff of any margins within `error` of these."""

    def worst_weights(self, margins: Floats) -> Floats:
        """A member w with the least `w·margins`."""
        return np.eye(1, len(margins), int(margins.argmin()))[0]

    def likely_payoff(self, margins: Floats, doubt: Floats) -> float:
        """About what the certificate will prove of margins with this doubt."""
        return self.payoff(margins, doubt)

    @abstractmethod
    def gauge(self, weights: Floats) -> float:
        """What to divide the weights by to bring them into the set, or 0 if nothing does."""

    @abstractmethod
    def resolution(self, tolerances: Floats, matters: Bools) -> float:
        """The gap in the payoff that resolves each feature that `matters` to its tolerance."""

    def allowed_gap(self, upper: float, margins: Floats, tolerances: Floats) -> float:
        """The gap below `upper` that is acceptable for these margins, given their tolerances."""
        return self.resolution(tolerances, tolerances > 0)


class Simplex(WeightSet):
    """Weights from 0 up that sum to 1, each then raised by its `tilt`."""

    def __init__(self, tilt: Floats | None = None) -> None:
        self._tilt = tilt

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        least = margins - error
        return float(least.min() if self._tilt is None else least.min() + self._tilt @ least)

    def gauge(self, weights: Floats) -> float:
        if self._tilt is None:
            return float(weights.sum()) if weights.min() >= 0 else 0.0
        size = float(weights.sum() / (1 + self._tilt.sum()))
        return size if size > 0 and (weights >= (1 - _ON_THE_EDGE) * size * self._tilt).all() else 0

    def resolution(self, tolerances: Floats, matters: Bools) -> float:
        return float(tolerances[matters].min())

    def allowed_gap(self, upper: float, margins: Floats, tolerances: Floats) -> float:
        """Every margin must be within its own tolerance of the bound."""
        short = upper - margins > tolerances
        return float(tolerances[short].min() if short.any() else tolerances[margins.argmin()])

    def max_min(self, k: int) -> MaxMin:
        """The payoff as a linear program."""
        return MaxMin(np.zeros(k) if self._tilt is None else self._tilt)


class UnitBall(WeightSet):
    """Weights of any sign and of length at most 1."""

    ceiling = 0.0

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        farthest = np.abs(margins) + error
        return -float(np.sqrt(farthest @ farthest)) * (1 + len(margins) * EPS)

    def likely_payoff(self, margins: Floats, doubt: Floats) -> float:
        return -math.sqrt(margins @ margins) - float(doubt.max())  # the errors have one cause

    def gauge(self, weights: Floats) -> float:
        return math.sqrt(weights @ weights) * (1 + len(weights) * EPS)

    def resolution(self, tolerances: Floats, matters: Bools) -> float:
        return float(max(tolerances[matters].min(), _FINEST_COORDINATE * tolerances.max()))


SIMPLEX, UNIT_BALL = Simplex(), UnitBall()
ADVERSARIES: dict[Objective, WeightSet] = {"margin": SIMPLEX, "distance": UNIT_BALL}
