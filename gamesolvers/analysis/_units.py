"""Notice an answer that the features' units decided."""

import numpy as np

from gamesolvers.driver import Solution
from gamesolvers.game import Game

_NEARLY_ALL = 0.99  # of the weight
_UNLIKE = 100  # times


def units_hint(game: Game, solution: Solution | None) -> list[str]:
    """A note if nearly all the weight is on features with far smaller ranges than another's."""
    if solution is None or solution.objective != "margin" or not solution.meets_floors:
        return []
    if game.standardized or not game.weights.is_simplex or not solution.converged:
        return []
    if solution.lower <= solution.tolerance and solution.upper >= -solution.tolerance:
        return []  # a value of 0, and the policies that reach it, are the same in any units
    spread = game.played.extent.spread
    small = (spread > 0) & (spread * _UNLIKE <= spread.max())
    if solution.weights[small].sum() < _NEARLY_ALL:
        return []
    least, most = game.names[np.argmax(solution.weights * small)], game.names[spread.argmax()]
    return [
        f"Nearly all the weight is on features in small units, such as {least!r}, so {most!r} "
        "hardly counts. If the units are not comparable, use `gs.RelativeGain()`."
    ]
