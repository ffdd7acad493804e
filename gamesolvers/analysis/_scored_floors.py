"""How a given policy, or a solution from elsewhere, stands to the game's set and floors."""

import numpy as np

from gamesolvers.analysis._floors import floor_remarks, floor_table, floors_of, unmet_floors
from gamesolvers.analysis._membership import nearby_member
from gamesolvers.analysis._section import Section
from gamesolvers.driver import Solution, Tolerance
from gamesolvers.game import Game, is_fitted
from gamesolvers.proof import meets_floors, proven_shortfall, proven_upper
from gamesolvers.text import DIGITS, MOST_FEATURES_SHOWN
from mdp.basics import Floats

_SAME = 1e-9  # relative
_OFF_THE_SET = 0.1  # of the tolerance


class FloorCheck:
    """`missed` has the features whose `totals` in the model are more than `noise` below a floor."""

    def __init__(self, game: Game, totals: Floats, noise: Floats, solution: Solution | None):
        self._game, self._totals, self._solution = game, totals, solution
        self.missed = np.flatnonzero(~meets_floors(game, totals + noise, totals))

    def verdict(self) -> str:
        """Whether the policy meets the floors, in a sentence or two."""
        game, solution = self._game, self._solution
        where = "In the model learnt from the logs, the" if is_fitted(game) else "The"
        if not self.missed.size:
            return f"{where} policy meets the floors."
        missed = f"{where} policy misses the {floors_of(game, self.missed)}."
        if solution is None or solution.meets_floors:
            return missed
        return f"{missed} {unmet_floors(game, solution, solution.upper)}"

    def misses(self) -> list[str]:
        """The first few totals that miss their floors, in the features' own units."""
        game = self._game
        totals, floors = self._totals * game.units, game.floors * game.units
        return [
            f"Its total of {game.names[i]!r} is {totals[i]:.{DIGITS}g}, which is "
            f"{floors[i] - totals[i]:.3g} below its floor of {floors[i]:.{DIGITS}g}."
            for i in self.missed[:MOST_FEATURES_SHOWN]
        ]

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
    # A weight is off the set by as much as that could change a payoff.
    sizes = Tolerance(game.played, game.weights).units(solution.feature_expectations)
    close = _SAME * float(np.abs(weights) @ sizes) + _OFF_THE_SET * solution.tolerance
    member = nearby_member(game.weights, weights, 1 / sizes, close)
    is_member = np.linalg.norm((member - weights) * sizes) <= close
    if not is_member or game.weights.payoff(solution.margins) < solution.lower - slack:
        return False
    if prices is None:
        return True
    upper = proven_upper(game.played, weights, prices)
    totals = solution.feature_expectations
    is_short = not meets_floors(game, totals + _SAME * np.abs(totals), totals).all()
    return upper <= solution.upper + slack and not (is_short and solution.meets_floors)
