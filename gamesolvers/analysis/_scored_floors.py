"""How a given policy, or a solution from elsewhere, stands to the game's set and floors."""

import numpy as np

from gamesolvers.analysis._floors import floor_remarks, floor_table, listed, unmet_floors
from gamesolvers.analysis._section import Section
from gamesolvers.driver import Solution
from gamesolvers.game import Game, wording
from gamesolvers.proof import floor_leeway, proven_shortfall, proven_upper
from mdp.basics import Floats

_SAME = 1e-9  # relative


class FloorCheck:
    """`missed` has the features whose `totals` in the model are more than `noise` below a floor."""

    def __init__(self, game: Game, totals: Floats, noise: Floats, solution: Solution | None):
        self._game, self._totals, self._solution = game, totals, solution
        self.missed = np.flatnonzero(totals + noise + floor_leeway(game, totals) < game.floors)

    def verdict(self) -> str:
        """Whether the policy meets the floors, in a sentence or two."""
        game, solution = self._game, self._solution
        where = "In the model learnt from the logs, the" if wording(game).caveat else "The"
        if not self.missed.size:
            return f"{where} policy meets the floors."
        missed = f"{where} policy misses the floor of {listed(game, self.missed)}."
        if solution is None or solution.meets_floors:
            return missed
        return f"{missed} {unmet_floors(game, solution, solution.upper)}"

    def section(self) -> Section:
        """The floors beside the policy's totals, with a solution's prices."""
        game, solution = self._game, self._solution
        rows = floor_table(game, {"": (self._totals, solution.prices if solution else None)})
        remarks = [self.verdict(), *floor_remarks(game, solution)]
        remarks += ["This table is in the features' own units."] * game.standardized
        return Section("floors", "Floors", rows, remarks)


def holds_for(game: Game, solution: Solution) -> bool:
    """Whether a solution's bounds are true here, as it may have had another set or other floors."""
    weights, prices = solution.weights, solution.prices
    if (prices is not None) != game.has_floors:
        return False
    if prices is not None and solution.shortfall is not None:
        least = proven_shortfall(game.played, prices, None)
        return (
            least >= (1 - _SAME) * solution.shortfall and not prices[game.floors == -np.inf].any()
        )
    slack = solution.tolerance + _SAME * float(np.abs(weights) @ np.abs(solution.margins))
    is_member = (
        np.abs(game.weights.nearest(weights) - weights).sum() <= _SAME * np.abs(weights).sum()
    )
    if not is_member or game.weights.payoff(solution.margins) < solution.lower - slack:
        return False
    if prices is None:
        return True
    upper = proven_upper(game.played, weights, prices)
    totals = solution.feature_expectations
    is_short = (totals + _SAME * np.abs(totals) + floor_leeway(game, totals) < game.floors).any()
    return upper <= solution.upper + slack and not (is_short and solution.meets_floors)
