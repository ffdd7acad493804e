"""The two polyhedra between which a front lies, kept exactly.

Everything is in units of the features' tolerances, on a grid far finer than those. Points are
rounded down to it and bounds up, so what the polyhedra say is proven.

The inner hull is of the points found, and all below them. It is held by its *facets*, each a
vector of weights and the most that any point earns under them. The outer hull is what the bounds
leave possible. The *gap* of a facet is how far the outer hull reaches past it, in tolerances. The
gap is convex in the weights wherever one point is best, so no weights have a larger one.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from gamesolvers.analysis._cone import Cone, Ray, Vector, dot
from mdp.basics import Floats

_BITS = 30  # of the grid, within a tolerance


class Grid:
    """Turns floats into integers without error. Each feature's step is a power of two."""

    def __init__(self, tolerances: Floats) -> None:
        self._powers = np.frexp(tolerances)[1] - _BITS
        self.tolerances = self.below(tolerances)

    def below(self, point: Floats) -> list[int]:
        """The point, rounded down."""
        return [math.floor(x) for x in np.ldexp(point, -self._powers).tolist()]

    def weights(self, facet: Vector) -> Floats:
        """A facet's weights for the features themselves, with a sum near 1."""
        largest = max(facet[:-1])
        weights = np.ldexp([x / largest for x in facet[:-1]], self._powers.min() - self._powers)
        return weights / weights.sum()  # type: ignore[no-any-return]

    def half_space(self, weights: Floats, bound: float) -> list[int]:
        """`weights·μ ≤ bound` as a form on (μ, 1)."""
        ratios = [x.as_integer_ratio() for x in (*(-weights).tolist(), float(bound))]
        powers = [*self._powers.tolist(), 0]
        powers = [power - d.bit_length() for power, (_, d) in zip(powers, ratios, strict=True)]
        least = min(powers)
        return [n << (power - least) for power, (n, _) in zip(powers, ratios, strict=True)]


class InnerHull:
    """The hull of `points`, by their numbers. It starts with one."""

    def __init__(self, grid: Grid, number: int, point: Vector) -> None:
        k, self._grid, self.points = len(point), grid, {number: point}
        axes = [[*(int(i == j) for j in range(k)), point[i]] for i in range(k)]
        self._cone = Cone([*axes, [0] * k + [1]], [*grid.tolerances, 0])
        self.facets = self._cone.vertices
        for ray in self.facets:
            ray.faces[-1] = number

    def excess(self, point: Vector) -> float:
        """How far a point reaches past the hull, in tolerances."""
        facet, value = self._cone.lowest(_above(point))
        return -value / facet.size

    def add(self, number: int, point: Vector, near: Ray | None = None) -> list[Ray]:
        """Take in a point, and return the new facets. One that is inside makes none."""
        form = _above(point)
        facet, value = self._cone.lowest(form, near)
        if value >= 0:
            return []
        self.points[number] = point
        return self._cone.cut(form, number, facet)

    def facets_by_point(self) -> dict[int, list[Ray]]:
        """The facets that meet at each point which is still on the hull."""
        meeting = defaultdict(list)
        for facet in self.facets:
            for number in facet.faces:
                if number >= 0:
                    meeting[number].append(facet)
        return meeting

    def middle(self, number: int, facets: list[Ray]) -> Vector:
        """The mean of the weights of a point's facets, and what the point earns under it."""
        mean = [sum(f.vector[i] / f.size for f in facets) for i in range(len(facets[0].faces))]
        shift = _BITS - min(math.frexp(x)[1] for x in mean if x)
        weights = [int(math.ldexp(x, shift)) for x in mean]
        return [*weights, dot(weights, self.points[number])]

    def without_flat_points(self, least: float) -> "InnerHull":
        """The hull of the points that stand out from the others by `least` tolerances."""
        sharp: list[int] = []
        doubtful: list[int] = []
        for number, facets in self.facets_by_point().items():
            *weights, earned = self.middle(number, facets)
            rivals = {n for facet in facets for n in facet.faces if n >= 0} - {number}
            lead = min((earned - dot(weights, self.points[n]) for n in rivals), default=math.inf)
            is_sharp = lead > least * dot(weights, self._grid.tolerances)
            (sharp if is_sharp else doubtful).append(number)
        if not doubtful:
            return self
        doubtful.sort(key=lambda number: -sum(self.points[number]))
        first, *rest = sorted(sharp, key=lambda n: tuple(self.points[n])) or doubtful[:1]
        hull = InnerHull(self._grid, first, self.points[first])
        for number in rest:
            hull.add(number, self.points[number])
        for number in doubtful:
            if hull.excess(self.points[number]) > least:
                hull.add(number, self.points[number])
        return hull


class OuterHull:
    """What the bounds leave possible. It starts with the `most` of each feature."""

    def __init__(self, grid: Grid, most: Floats) -> None:
        k, self._grid, self._cuts = len(most), grid, 0
        downwards = [[-int(i == j) for j in range(k + 1)] for i in range(k)]
        self._cone = Cone([*downwards, [*(-x for x in grid.below(-most)), 1]], [0] * k + [1])

    def add(self, weights: Floats, bound: float) -> None:
        """No policy earns more than `bound` under `weights`."""
        form = self._grid.half_space(weights, bound)
        vertex, value = self._cone.lowest(form)
        if value < 0:
            self._cone.cut(form, self._cuts, vertex)
            self._cuts += 1

    def gap(self, facet: Ray) -> float:
        """How far this hull reaches past a facet of the inner one."""
        vertex, value = self._cone.lowest(_above(facet.vector[:-1], facet.vector[-1]))
        return -value / (vertex.size * facet.size)

    def largest_gap(self, facets: Iterable[Ray]) -> float:
        """The largest gap of any of the facets, rounded up."""
        return math.nextafter(max(0.0, *map(self.gap, facets)), math.inf)


def _above(vector: Vector, last: int = 1) -> list[int]:
    return [*(-x for x in vector), last]
