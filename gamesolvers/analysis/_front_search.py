"""Find a front's corners: plan for the weights of every facet that the bounds leave open."""

from typing import NamedTuple

import numpy as np

from gamesolvers.analysis._cone import Ray
from gamesolvers.analysis._front_replies import Ask, Reply
from gamesolvers.analysis._hulls import Grid, InnerHull, OuterHull
from gamesolvers.analysis._probe import Probe
from gamesolvers.game import Game
from mdp.basics import Floats

# The default tolerance for k features, as a share of each one's range on the front. A smooth front
# needs about share^(−(k−1)/2) corners, which these keep to a thousand or so.
_RELATIVE = {2: 1e-4, 3: 1e-3, 4: 1e-2}
_AXES_ERROR = 1e-9  # of a feature's span: the planning error while the ranges are not yet known
_ABOVE_ROUNDING = 4

# Shares of the tolerance.
_CLOSED = 0.97  # a facet's gap that needs no more work
_FLAT = 0.02  # a point that stands out by less is no corner
_PLANNING = 0.05
_EVALUATION = 0.005

_LEVEL = 16  # a pass takes the gaps down by this factor, so that a time limit leaves none wide


class Corner(NamedTuple):
    """A policy, and its feature expectations to within `error`."""

    reply: Reply
    point: Floats
    error: Floats

    @property
    def least(self) -> Floats:
        """The least that the expectations can be."""
        return np.nextafter(self.point - self.error, -np.inf)


class FrontSearch:
    """Closes in on a front from both sides. It starts with each feature's own optimum.

    `asked` are the tolerances by feature, and `tolerances` those that rounding lets it work to.
    """

    def __init__(self, game: Game, probe: Probe, ask: Ask, asked: Floats | None) -> None:
        self._probe, self._ask, extent = probe, ask, game.extent
        spans = game.horizon * extent.spread
        fine = _AXES_ERROR * spans if asked is None else asked
        self._found: list[Corner] = []
        most = np.empty(game.k)
        for i, axis in enumerate(np.eye(game.k)):
            reply = ask(axis, _PLANNING * fine[i])
            most[i] = reply.most(_PLANNING * fine[i])
            self._found.append(self._evaluated(reply, fine))
        points = np.array([corner.point for corner in self._found])
        doubt = most - np.array([corner.least for corner in self._found]).diagonal()
        if probe.is_late:  # doubt that is left for lack of time must not loosen the tolerance
            doubt = np.minimum(doubt, fine)
        rounding = _ABOVE_ROUNDING * extent.rounding(most)
        if asked is None:
            share, ranges = _RELATIVE[game.k], np.minimum(most - points.min(axis=0), spans)
            # Where the optima agree on a feature, the points between them may still differ in it.
            ranges = np.where(share * ranges > doubt, ranges, spans)
            asked = np.maximum(share * ranges, np.maximum(rounding, _ABOVE_ROUNDING * doubt))
            asked = np.where(asked > 1e-100, asked, asked.max() if asked.max() > 1e-100 else 1e-100)
        self.asked: Floats = asked
        self.tolerances: Floats = np.maximum(asked, np.maximum(rounding, 1e-100))
        self._grid = Grid(self.tolerances)
        self._outer = OuterHull(self._grid, most)
        self._inner = InnerHull(self._grid, 0, self._grid.below(self._found[0].least))
        for number in range(1, game.k):
            self._inner.add(number, self._grid.below(self._found[number].least))

    def close_gaps(self) -> None:
        """Work until every facet is closed or has been planned for, or the time is up."""
        waiting = list(self._inner.facets)
        level = max(map(self._outer.gap, waiting))
        while waiting:
            # The newest facet is next to the last weights, so its plan starts warm.
            stack, waiting, level = waiting, [], level / _LEVEL
            while stack:
                if self._probe.is_late:
                    return
                facet = stack.pop()
                if facet.heir or (gap := self._outer.gap(facet)) <= _CLOSED:
                    continue
                if gap < level:
                    waiting.append(facet)
                else:
                    stack += self._examine(facet)

    def break_ties(self) -> None:
        """Replace points that were found with some weight at 0, and so may be dominated."""
        for number, facets in self._inner.facets_by_point().items():
            corner = self._found[number]
            if corner.reply.weights.all() or any(map(self._shows_efficiency, facets)):
                continue
            weights = self._grid.weights(self._inner.middle(number, facets))
            if self._probe.is_late or not weights.all():
                continue
            least = float((weights * self.tolerances).min())
            reply = self._ask(weights, _PLANNING * least)
            if reply.bound > weights @ corner.point + least:
                self._add(self._evaluated(reply, self.tolerances), None)

    def finish(self) -> tuple[list[Corner], float]:
        """The corners, and the proven gap between them and the front, in `tolerances`."""
        hull = self._inner.without_flat_points(_FLAT)
        corners = [self._found[number] for number in hull.facets_by_point()]
        return corners, self._outer.largest_gap(hull.facets)

    def _examine(self, facet: Ray) -> list[Ray]:
        weights = self._grid.weights(facet.vector)
        stakes = weights * self.tolerances
        # A loss is as large in each feature as it is beside that feature's own stake.
        reply = self._ask(weights, _PLANNING * float(stakes[weights > 0].min()))
        self._outer.add(weights, reply.most(_PLANNING * float(stakes.sum())))
        if self._outer.gap(facet) <= _CLOSED:
            return []
        corner = self._evaluated(reply, self.tolerances)
        known = self._found[max(facet.faces)]
        gain = weights @ (corner.least - known.point - known.error)
        return self._add(corner, facet) if gain > _FLAT * stakes.sum() else []

    def _shows_efficiency(self, facet: Ray) -> bool:
        """Whether no feature can gain a tolerance on this facet's points at no loss."""
        pairs = zip(facet.vector, self._grid.tolerances, strict=False)
        least = min(weight * tolerance for weight, tolerance in pairs) / facet.size
        return least > 0 and self._outer.gap(facet) <= least

    def _evaluated(self, reply: Reply, tolerances: Floats) -> Corner:
        slack = _EVALUATION * float(tolerances.min())
        return Corner(reply, *reply.expectations(slack))

    def _add(self, corner: Corner, near: Ray | None) -> list[Ray]:
        self._found.append(corner)
        return self._inner.add(len(self._found) - 1, self._grid.below(corner.least), near)
