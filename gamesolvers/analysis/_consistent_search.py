"""Close in on the weights under which the expert's regret is no more than it must be.

The regret `max w·(μ − μ_E)` is convex in w, so those weights are a convex set, and every policy
gives a half-space that holds it. The bounds come from outside, and are true at every moment.
"""

from typing import Literal

import numpy as np

from gamesolvers.analysis._membership import nearby_member
from gamesolvers.analysis._probe import Probe
from gamesolvers.analysis._weight_cuts import WeightCuts
from gamesolvers.driver import budget
from gamesolvers.game import Game
from mdp.basics import EPS, Floats
from mdp.linalg import Stall

RESOLUTION = 1e-3  # of a weight's scale: how far an end may lie outside the true one
_REACH = 0.3  # of the way from consistent weights to the outer bound, where the next are tried
_PROGRESS = 0.99  # to this share an end's doubt must fall, within its patience
_PATIENCE = 20  # steps, for each feature

Stop = Literal["time_limit", "max_calls", "rounding"]


class ConsistentSearch:
    """Ranges of the weights in the game's set, given that μ_E lies from `least` to `most`.

    The regret is least at `centre`, to within `tolerance`, and may be `slack` above that. `sizes`
    are the features' own. `ends` (2, k) bound −w and w from above.
    """

    def __init__(
        self,
        game: Game,
        probe: Probe,
        expert: tuple[Floats, Floats],
        centre: Floats,
        sizes: Floats,
        tolerance: float,
        slack: float,
    ) -> None:
        self._set, self._probe, (self._least, self._most) = game.weights, probe, expert
        self._centre, self._tolerance = centre, tolerance
        axes = np.eye(game.k)
        self.ends = -np.array([[self._set.payoff(s * axis) for axis in axes] for s in (1, -1)])
        self.whole = self.ends.copy()
        widths = np.maximum(self.ends.sum(axis=0), 1e-9 * np.abs(self.ends).max() or 1.0)
        # A feature in large units has a small weight, which must be resolved on its own scale.
        self._units = np.minimum(widths, _scales(centre, sizes, widths))
        self._cuts = WeightCuts(-self.ends[0], self.ends[1], self._units)
        self._stalls = [[Stall(_PROGRESS) for _ in range(game.k)] for _ in range(2)]
        # A simplex lies in the plane across one of these, whatever its scales.
        for direction in (np.ones(game.k), 1 / widths):
            self._cut_to_set(direction)
            self._cut_to_set(-direction)
        response = probe.respond(centre, budget.PROBE * tolerance)
        owed = np.minimum(centre * self._least, centre * self._most)
        best = probe.most(response, budget.PROBE * tolerance)
        rounding = (game.k + 2) * EPS * (np.abs(owed).sum() + abs(best))
        self._level = max(float(best - owed.sum() + rounding), 0.0) + slack
        self._inside = [centre]  # weights that are consistent, to within the tolerance
        self.points: list[Floats] = []  # the feature expectations of the policies met
        self._cut_by(*probe.expectations(response, self._evaluation_error(centre)))

    def run(self, most_calls: float) -> Stop | None:
        """Resolve every end, or say what stopped that."""
        open_ends = [(side, i) for i in range(len(self._centre)) for side in (0, 1)]
        is_resolved, steps = True, 1
        # Every end gets a turn before any gets a long one, since each one's cuts help the others.
        while open_ends:
            left = []
            for end in open_ends:
                for _ in range(steps):
                    if self._probe.is_late or self._probe.calls >= most_calls:
                        for other in open_ends:
                            self._bound(*other)
                        return "time_limit" if self._probe.is_late else "max_calls"
                    if (outcome := self._step(*end)) is not None:
                        is_resolved &= outcome
                        break
                else:
                    left.append(end)
            open_ends, steps = left, 2 * steps
        return None if is_resolved else "rounding"

    def _bound(self, side: int, index: int) -> Floats | None:
        bound, weights = self._cuts.farthest(index, 2 * side - 1)
        self.ends[side, index] = min(self.ends[side, index], bound)
        return weights

    def _step(self, side: int, index: int) -> bool | None:
        """Work on one end. Once no more can be done, say whether it is resolved."""
        sign, allowed = 2 * side - 1, RESOLUTION * self._units[index]
        outer = self._bound(side, index)
        inner = max(self._inside, key=lambda weights: sign * weights[index])
        open_by = self.ends[side, index] - sign * inner[index]
        if open_by <= allowed or outer is None:
            return bool(open_by <= allowed)
        if sign * (outer - inner)[index] <= allowed / 2 or self._is_stuck(side, index, open_by):
            return False
        # Cuts from just beyond the known weights are deeper than those from far away.
        for share in (max(_REACH, 0.9 * allowed / open_by), 1.0):
            trial = inner + share * (outer - inner)
            member = nearby_member(self._set, trial, self._units, 1e-3 * RESOLUTION)
            if np.linalg.norm(step := (member - trial) / self._units) > 1e-3 * RESOLUTION:
                self._cut_to_set(step / self._units)
                if not self._is_cut_off(member):
                    self._inside.append(member)
                return None
            if self._is_cut_off(member):
                return None
            self._inside.append(member)
        return None

    def _is_stuck(self, side: int, index: int, doubt: float) -> bool:
        """Whether cuts have long been too fine for the linear program to see."""
        return self._stalls[side][index].after(doubt) > _PATIENCE * len(self._centre)

    def _is_cut_off(self, weights: Floats) -> bool:
        response = self._probe.respond(weights, budget.PROBE * self._tolerance)
        if response.bound - self._paid(weights) <= self._level + self._tolerance:
            return False
        point, error = self._probe.expectations(response, self._evaluation_error(weights))
        normal, limit = self._cut_by(point, error)
        return bool(normal @ weights > limit + budget.PROBE * self._tolerance)

    def _paid(self, weights: Floats) -> float:
        return float(np.maximum(weights * self._least, weights * self._most).sum())

    def _evaluation_error(self, weights: Floats) -> float:
        return budget.PROBE * self._tolerance / (float(np.abs(weights).sum()) or 1.0)

    def _cut_by(self, point: Floats, error: Floats) -> tuple[Floats, float]:
        """The policy's gain is concave in each weight, by its sign, so the chord lies below it."""
        self.points.append(point)
        lower, upper = -self.ends[0], self.ends[1]
        low, high = point - error - self._most, point + error - self._least
        low, high = low - 2 * EPS * np.abs(low), high + 2 * EPS * np.abs(high)
        above, below = np.maximum(upper, 0), np.maximum(-lower, 0)
        share = below / np.maximum(above + below, 1e-300)  # of the range that is negative
        normal = low + share * (high - low)
        limit = self._level + float((share * (high - low)) @ above)
        self._cuts.cut(normal, limit)
        return normal, limit

    def _cut_to_set(self, direction: Floats) -> None:
        self._cuts.cut(-direction, -self._set.payoff(direction))


def _scales(centre: Floats, sizes: Floats, widths: Floats) -> Floats:
    """For each feature, the weight with which it would count as much as all do at `centre`.

    The centre may be about 0, so they count at least as much as the least feature can.
    """
    return max(float(np.abs(centre) @ sizes), float((widths * sizes).min())) / sizes
