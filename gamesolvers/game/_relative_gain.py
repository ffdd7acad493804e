"""A set of weights that needs no units."""

from functools import cache

import numpy as np

from gamesolvers.game._extent import measure_extent
from gamesolvers.weights import Simplex, WeightSet
from mdp import Features, InputError
from mdp.basics import Floats
from mdp.dynamics import Planner
from mdp.model import Restriction, standard

_NO_GAIN = 1e-9  # of an expectation: a gain this small may be rounding
_GAIN_ERROR = 1e-9  # of a gain: the most that planning may add to it
_LIKELY_GAIN = 0.2  # of the largest total there could be; a smaller gain needs a second plan


class RelativeGain(WeightSet):
    """A set of weights under which each margin counts as a share of the most that it could be.

    The answer does not depend on the features' units. A value of 0.6 says that every feature gets
    60% of its own best margin over the expert. A feature that cannot gain is measured against the
    difference between its best and its worst instead, without avoidable penalties. If a loop makes
    the worst endless, its largest value in one step stands in.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> features = {"dollars": [[1000, 0]], "safety": [[0, 1]]}
        >>> round(gs.solve(gs.Game(model, features, weights=gs.RelativeGain())).lower, 3)
        0.5
    """

    def worst_weights(self, margins: Floats) -> Floats:
        raise InputError("relative gains have weights only in a game: use game.weights")

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        features = standard(features)
        every, scales = _Extremes(features), np.ones(features.k)
        ordinary = cache(lambda: _Extremes(_without_penalties(features, expert)))
        for feature in range(features.k):
            best, noise = every.most(feature, 1, expert[feature])
            if (scale := best - expert[feature]) <= noise:
                size = abs(best) if abs(best) > noise else 1.0
                scale = ordinary().range(feature) or every.range(feature) or size
            scales[feature] = scale
        return Simplex(scales)

    def __repr__(self) -> str:
        return "RelativeGain()"


class _Extremes:
    def __init__(self, features: Features) -> None:
        self._features, self._planner = features, Planner(features.model)

    def most(self, feature: int, sign: int, base: float = np.inf) -> tuple[float, float]:
        """The highest total of `sign` times the feature, and how much of it may be rounding.

        It is planned to rounding, unless it lies so far above `base` that less will do.
        """
        features, planner = self._features, self._planner
        planner.values[:] = 0
        reward, tol = features.reward(sign * np.eye(1, features.k, feature)[0]), 0.0
        if base < np.inf and not features.model.loops:  # with loops, errors are only estimates
            tol = _GAIN_ERROR * _LIKELY_GAIN * features.model.horizon * features.magnitudes[feature]
        planner.run(reward, tol)
        if tol:
            error = planner.high - planner.low
            if error > (needed := _GAIN_ERROR * max(planner.best_value - error - base, 0.0)):
                planner.run(reward, needed)
        most = planner.best_value - planner.rounding
        return most, 4 * planner.rounding + _NO_GAIN * abs(most)

    def range(self, feature: int) -> float:
        """The best total less the worst, or 0 if that may be rounding."""
        (best, noise), (worst, _) = self.most(feature, 1), self.most(feature, -1)
        if not np.isfinite(worst):
            return float(self._features.magnitudes[feature])
        return best + worst if best + worst > noise else 0.0


def _without_penalties(features: Features, expert: Floats) -> Features:
    extent = measure_extent(features, expert if expert.any() else None)
    if not extent.penalised.any():
        return features
    features = features.source if features.model.n_steps else features
    return standard(Restriction(features.model, extent.rows).features(features))
