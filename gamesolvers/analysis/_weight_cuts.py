"""A polytope around some weights, which linear cuts close in on, and proven bounds over it."""

import numpy as np

from gamesolvers.programs import QUICK, LinearProgram
from mdp.basics import EPS, Floats


class WeightCuts:
    """The box from `lower` to `upper`, less what is cut off. Its `units` are by weight.

    HiGHS holds the dual, with a row for each weight and a column for each cut. Any multipliers
    give a true bound, so its errors can only loosen one.
    """

    def __init__(self, lower: Floats, upper: Floats, units: Floats) -> None:
        self._lower, self._upper, self._units, k = lower.copy(), upper.copy(), units, len(lower)
        self._cuts, self._count = np.empty((4 * k, k + 1)), 0
        self._program = LinearProgram(**QUICK)
        self._program.add_rows(np.full(k, -np.inf), np.zeros(k))
        for axis, limit in zip(np.eye(k), upper, strict=True):
            self.cut(axis, limit)

    def cut(self, normal: Floats, limit: float) -> None:
        """Keep the weights with `normal·w ≤ limit`."""
        if not (size := float(np.abs(normal * self._units).max())):
            return
        if self._count == len(self._cuts):
            self._cuts = np.vstack([self._cuts, np.empty_like(self._cuts)])
        self._cuts[self._count] = row = np.append(normal, limit) / size
        self._count += 1
        self._program.add_column(float(row[:-1] @ self._lower - row[-1]), -row[:-1] * self._units)

    def farthest(self, index: int, sign: int) -> tuple[float, Floats | None]:
        """A proven bound on `sign·w[index]`, and weights that about reach it if any are found."""
        aim = sign * np.eye(1, len(self._units), index)[0]
        self._program.set_limits(np.full(len(aim), -np.inf), -aim)
        if (solved := self._program.solve()) is None:
            return np.inf, None
        used = np.flatnonzero(solved[0] > 0)
        multipliers, cuts = solved[0][used] * self._units[index], self._cuts[used]
        rest = aim - multipliers @ cuts[:, :-1]
        bound = multipliers @ cuts[:, -1] + np.maximum(rest * self._lower, rest * self._upper).sum()
        largest = np.append(np.maximum(-self._lower, self._upper), 1.0)
        size = multipliers @ np.abs(cuts) @ largest + largest[index]
        weights = self._lower + solved[1] * self._units
        rounding = (len(used) + len(aim) + 8) * EPS * size
        return float(bound + rounding), np.clip(weights, self._lower, self._upper)
