"""A set of weights that needs no units."""

import numpy as np

from gamesolvers.weights._sets import Simplex, WeightSet
from mdp import Features, InputError
from mdp.basics import Floats
from mdp.dynamics import Planner
from mdp.model import standard

_NO_GAIN = 1e-9  # of an expectation: a gain this small may be rounding


class RelativeGain(WeightSet):
    """Each margin counts as a share of the most that its feature could gain over the expert.

    The answer does not depend on the features' units. A value of 0.6 says that every feature gets
    60% of its own best margin. A feature that cannot gain is measured against the difference
    between its best and its worst instead. If a loop makes the worst endless, its largest value
    in one step stands in.
    """

    def worst_weights(self, margins: Floats) -> Floats:
        raise InputError("relative gains have weights only in a game: use game.weights")

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        features = standard(features)
        planner, scales = Planner(features.model), np.ones(features.k)

        def most(feature: int, sign: int) -> float:
            planner.values[:] = 0
            planner.run(features.reward(sign * np.eye(1, features.k, feature)[0]), 0.0)
            return planner.best_value - planner.rounding

        for feature in range(features.k):
            best = most(feature, 1)
            noise = 4 * planner.rounding + _NO_GAIN * abs(best)
            if (scale := best - expert[feature]) <= noise:
                scale = best + most(feature, -1)
            if not np.isfinite(scale):
                scale, noise = features.magnitudes[feature], 0.0
            scales[feature] = scale if scale > noise else abs(best) or 1.0
        return Simplex(scales)

    def __repr__(self) -> str:
        return "RelativeGain()"
