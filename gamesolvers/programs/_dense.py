"""An interior point method for a linear program with few rows and many dense columns.

A simplex method needs several pivots for each row, and each reads the whole matrix. This reads it a
few times a step, and leaves the rest to one dense matrix product.

    maximise cost·x    subject to    A·x = b,    Σ x_j = 1 over each group,    x ≥ 0 unless free
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gamesolvers.programs._highs import Solved
from gamesolvers.programs._max_min import MaxMinBlock
from mdp.basics import Floats, Ints
from mdp.linalg import effort, interruptibly, kernel

_MOST_STEPS = 60
_TO_BOUNDARY = 0.99
_FEASIBLE = 1e-9
_FLOPS = 20  # of a dense product, in the time of one unit of work


class _Point(NamedTuple):
    primal: Floats  # the block's variables from 0 up, the slacks, the choices, the groups' slacks
    dual: Floats
    free: Floats
    rows: Floats  # the duals of the rows
    groups: Floats


class DenseChoices:
    """A max-min block, and choices from 0 up that add to at most 1 in each `group`.

    A whole choice adds its row of `moves` to the margins `offset`. `group` counts up from 0.
    """

    def __init__(self, block: MaxMinBlock, offset: Floats, moves: Floats, group: Ints) -> None:
        arrays, (lower, upper) = block.arrays(), block.limits(offset)
        own = sp.vstack([sp.csr_array(arrays.margin_rows), sp.csr_array(arrays.own_rows)]).toarray()
        self._is_free = is_free = arrays.lower == -np.inf
        self._bounded, self._free, self._entries = (
            own[:, ~is_free],
            own[:, is_free],
            block.entries(moves),
        )
        self._group, self._starts = group, np.flatnonzero(np.diff(group, prepend=-1, append=-1))
        self._limits = np.append(upper, arrays.own_limits)
        self._slack_rows = np.flatnonzero(np.append(lower < upper, np.ones(len(arrays.own_limits))))
        costs = (
            arrays.cost[~is_free],
            0 * self._slack_rows,
            block.costs(moves),
            0 * self._starts[1:],
        )
        self._cost, self._edges = np.concatenate(costs), np.cumsum(list(map(len, costs)))[:-1]
        self._step_work = (len(moves) + len(own)) * len(own) ** 2 / _FLOPS + 4 * moves.size
        self._free_cost = arrays.cost[is_free]
        self._scaled = np.empty((len(group) + (np.diff(self._starts) > 1).sum(), moves.shape[1]))

    def solve(self, gap: float) -> Solved:
        """The block's variables and then the choices, and the rows' duals, to within `gap`."""
        point = self._start()
        with np.errstate(all="ignore"):
            for _ in range(_MOST_STEPS):
                residuals = self._residuals(point)
                left = float(np.einsum("i,i", point.primal, point.dual))
                unmet = max(float(np.abs(part).max(initial=0)) for part in residuals)
                if not left + unmet < np.inf or effort.is_spent:
                    return None
                if left <= gap and unmet <= max(_FEASIBLE, gap / len(point.primal)):
                    break
                try:
                    point = interruptibly(partial(self._step, point, residuals), self._step_work)
                except np.linalg.LinAlgError:
                    return None
            else:
                return None
        bounded, _, choices, _ = np.split(point.primal, self._edges)
        own = np.empty(len(self._is_free))
        own[~self._is_free], own[self._is_free] = bounded, point.free
        return np.append(own, choices), point.rows

    def _start(self) -> _Point:
        size, rows = len(self._cost), len(self._limits)
        primal, dual = np.ones(size), np.ones(size)
        members = np.diff(self._starts) + 1
        primal[self._edges[1] :] = 1 / np.append(members[self._group], members)
        primal[: self._edges[1]] = max(float(np.abs(self._limits).max()), np.sqrt(len(self._group)))
        dual[: self._edges[1]] = 1 / rows
        dual[self._edges[1] :] = 1 / np.sqrt(rows)
        return _Point(
            primal, dual, np.zeros(self._free.shape[1]), np.zeros(rows), np.zeros(len(members))
        )

    def _times(self, primal: Floats) -> tuple[Floats, Floats]:
        """The left sides of the rows and of the groups."""
        bounded, slacks, choices, spare = np.split(primal, self._edges)
        rows = self._bounded @ bounded
        rows[self._slack_rows] += slacks
        rows[: self._entries.shape[1]] += choices @ self._entries
        return rows, spare + np.add.reduceat(choices, self._starts[:-1])

    def _transposed(self, rows: Floats, groups: Floats) -> Floats:
        choices = self._entries @ rows[: self._entries.shape[1]] + groups[self._group]
        return np.concatenate([rows @ self._bounded, rows[self._slack_rows], choices, groups])

    def _residuals(self, point: _Point) -> tuple[Floats, Floats, Floats, Floats]:
        rows, groups = self._times(point.primal)
        return (
            self._limits - rows - self._free @ point.free,
            1 - groups,
            self._cost + point.dual - self._transposed(point.rows, point.groups),
            self._free_cost - point.rows @ self._free,
        )

    @np.errstate(all="ignore")
    def _step(self, point: _Point, residuals: tuple[Floats, Floats, Floats, Floats]) -> _Point:
        """Mehrotra's predictor and corrector."""
        primal, dual, rows = point.primal, point.dual, len(self._limits)
        ratio = primal / dual
        _, _, of_choices, of_spare = np.split(ratio, self._edges)
        totals = of_spare + np.add.reduceat(of_choices, self._starts[:-1])
        # SciPy could keep the factors, but its BLAS threads and NumPy's would fight for the cores.
        matrix = self._normal_matrix(ratio)

        def less_groups(vector: Floats, given: Floats | float) -> Floats:
            """The groups' duals that make the groups' sums of `vector − ratio·duals` as given."""
            choices, spare = vector[self._edges[1] : self._edges[2]], vector[self._edges[2] :]
            return (spare + np.add.reduceat(choices, self._starts[:-1]) - given) / totals

        def spread(groups: Floats) -> Floats:
            return np.concatenate([np.zeros(self._edges[1]), groups[self._group], groups])

        def direction(products: Floats) -> tuple[_Point, float, float]:
            guess = products / dual - primal + ratio * residuals[2]
            groups = less_groups(guess, residuals[1])
            guess -= ratio * spread(groups)
            given = np.append(self._times(guess)[0] - residuals[0], -residuals[3])
            found = np.asarray(np.linalg.solve(matrix, given), np.float64)
            change = self._transposed(found[:rows], 0 * groups)
            more = less_groups(-ratio * change, 0.0)
            change += spread(more)
            dual_move = change + spread(groups) - residuals[2]
            move = _Point(
                guess - ratio * change, dual_move, found[rows:], found[:rows], groups + more
            )
            return move, reach(primal, move.primal), reach(dual, move.dual)

        move, a, b = direction(np.zeros(len(primal)))
        total = np.einsum("i,i", primal, dual)
        shrinkage = np.einsum("i,i", primal + a * move.primal, dual + b * move.dual) / total
        move, a, b = direction(shrinkage**2 * total / len(primal) - move.primal * move.dual)
        steps = a, b, a, b, b
        return _Point(
            *(part + step * change for part, step, change in zip(point, steps, move, strict=True))
        )

    def _normal_matrix(self, ratio: Floats) -> Floats:
        """With the groups eliminated, and a border for the free variables."""
        rows, k, free = len(self._limits), self._entries.shape[1], self._free
        of_bounded, of_slacks, of_choices, of_spare = np.split(ratio, self._edges)
        count = _centre(self._entries, self._starts, of_choices, of_spare, self._scaled)
        scaled = self._scaled[:count]
        matrix = np.zeros((rows + free.shape[1],) * 2)
        matrix[:rows, :rows] = (self._bounded * of_bounded) @ self._bounded.T
        matrix[:k, :k] += scaled.T @ scaled
        matrix[self._slack_rows, self._slack_rows] += of_slacks
        matrix[:rows, rows:], matrix[rows:, :rows] = -free, -free.T
        return matrix


@kernel
def reach(point: Floats, move: Floats) -> float:
    """The step, at most 1, that stops just short of the boundary."""
    fastest = _TO_BOUNDARY
    for i in range(len(point)):
        if move[i] < -fastest * point[i]:  # rare, so there is seldom a division
            fastest = -move[i] / point[i]
    return _TO_BOUNDARY / fastest


@kernel
def _centre(entries: Floats, starts: Ints, weights: Floats, spare: Floats, scaled: Floats) -> int:
    """Rows whose products add up to each group's weighted covariance, its slack counted as 0."""
    count, k = 0, entries.shape[1]
    for group in range(len(spare)):
        begin, end = starts[group], starts[group + 1]
        if end == begin + 1:
            root = np.sqrt(1 / (1 / weights[begin] + 1 / spare[group]))
            for i in range(k):
                scaled[count, i] = root * entries[begin, i]
            count += 1
            continue
        mean, total = scaled[count + end - begin], spare[group] + weights[begin:end].sum()
        mean[:] = 0.0
        for j in range(begin, end):
            for i in range(k):
                mean[i] += weights[j] / total * entries[j, i]
        for j in range(begin, end):
            root = np.sqrt(weights[j])
            for i in range(k):
                scaled[count, i] = root * (entries[j, i] - mean[i])
            count += 1
        mean *= np.sqrt(spare[group])
        count += 1
    return count
