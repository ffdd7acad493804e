"""Whether weights lie in a set, when each weight has a scale of its own."""

import numpy as np

from gamesolvers.weights import WeightSet
from mdp.basics import Floats

_DEEP_ENOUGH = 0.5  # of the distance to a member, by which a cut must clear the weights


def nearby_member(allowed: WeightSet, weights: Floats, units: Floats, close: float) -> Floats:
    """A member within `close` of the weights, or else about the nearest. Lengths are in `units`.

    In the second case, `(member − weights) / units²` is the normal of a plane that parts the
    weights from the set. A set's own `nearest` is quicker, but knows no units and need not project.
    """
    member = allowed.nearest(weights)
    step = (member - weights) / units
    if np.linalg.norm(step) <= close:
        return member
    if allowed.payoff(step / units) - step @ (weights / units) >= _DEEP_ENOUGH * step @ step:
        return member
    return _InUnits(allowed, units).nearest(weights / units) * units


class _InUnits(WeightSet):
    def __init__(self, allowed: WeightSet, units: Floats) -> None:
        self._allowed, self._units = allowed.for_one_solve(), units

    def worst_weights(self, margins: Floats) -> Floats:
        return self._allowed.worst_weights(margins / self._units) / self._units
