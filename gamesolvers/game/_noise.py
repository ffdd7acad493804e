"""Drop the probabilities that are only a solver's rounding, such as 4.6e-28.

Size alone does not tell: where units differ, a probability of 1e-12 can be the whole answer. So
small probabilities go only if every feature's total stays the same to within rounding.
"""

import numpy as np

from gamesolvers.game._game import Game
from mdp import Policy
from mdp.basics import Floats
from mdp.planning import bound_expectations

_THRESHOLDS = (1e-6, 1e-9, 1e-12, 1e-15, 1e-20, 1e-40)
_ROUNDING = 1e-12  # of a feature's size
_MOST_ROUNDING = 1e-9  # more is never put down to the error of evaluation


def without_noise(game: Game, policy: Policy, resolution: float = _ROUNDING) -> Policy:
    """The policy less the tiny probabilities that move no total by `resolution` of its size."""
    model, features = game.standard.model, game.standard.features
    chances = policy.row_probabilities(model)
    tiny = chances[(chances > 0) & (chances < _THRESHOLDS[0])]
    if not tiny.size:
        return policy
    before = bound_expectations(features, chances, None, 0.0)
    # Thresholds that drop the same entries are tried once.
    for count, threshold in {int((tiny < t).sum()): t for t in _THRESHOLDS}.items():
        if not count:
            break
        cleaned = Policy.from_rows(model, chances * (chances >= threshold))
        after = bound_expectations(features, cleaned.row_probabilities(model), None, 0.0)
        sizes = _sizes(game, after.usage)
        allowed = resolution * sizes + np.minimum(
            before.error + after.error, _MOST_ROUNDING * sizes
        )
        if (np.abs(after.value - before.value) <= allowed).all():
            return cleaned
    return policy


def _sizes(game: Game, usage: Floats) -> Floats:
    """A feature that neither the policy nor the expert meets counts as the smallest of the rest."""
    sizes = np.maximum(usage, np.abs(game.expert_expectations))
    smallest = sizes[sizes > 0].min() if sizes.any() else 0.0
    return np.where(sizes > 0, sizes, np.minimum(smallest, game.features.magnitudes))
