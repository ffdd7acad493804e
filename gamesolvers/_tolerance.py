"""The default tolerance: a millionth of the feature expectations in play, small ones included."""

import numpy as np

from gamesolvers._game import Game
from mdp._types import Floats

_RELATIVE = 1e-6
# A feature that is hardly met would ask for more digits than there are. So each counts as met at
# least this often relative to all of them, and at least this often per step.
_LEAST_OF_ALL = 1e-2
_LEAST_PER_STEP = 1e-7


def sizes_in_play(game: Game, expectations: Floats) -> Floats:
    """Each feature's size, given a policy's expectations. All are positive."""
    magnitudes = game.features.magnitudes
    sizes = np.maximum(np.abs(expectations), np.abs(game.expert_expectations))
    present = magnitudes > 0
    met = min((sizes[present] / magnitudes[present]).sum(), game.horizon)
    floor = max(_LEAST_OF_ALL * met, _LEAST_PER_STEP * game.horizon)
    sizes = np.maximum(sizes, floor * magnitudes)
    return np.where(sizes > 0, sizes, sizes.max() or 1.0)


def default_tolerance(game: Game, expectations: Floats, objective: str = "margin") -> float:
    """The gap that counts as closed. A distance cannot be finer than its largest coordinate."""
    sizes = sizes_in_play(game, expectations)
    margin = _RELATIVE * float(sizes.min())
    if objective == "distance":
        return max(margin, 1e-2 * _RELATIVE * float(sizes.max()))
    # An expert far out of reach makes the value itself large.
    return max(margin, 1e-12 * abs(float((expectations - game.expert_expectations).min())))
