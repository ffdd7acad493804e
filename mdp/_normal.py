"""The normal equations of a linear program over occupancies, by sparse Cholesky.

With F the flow matrix and Φ the rows' features, let `A = [F, −Φ]`. For weights d on the rows and
e on the features, this solves

    (AᵀdA + diag(0, e))·(V, w) + (0, 1)·b = (flow, feature)        Σ w = total

The analysis is done once, and only the numbers are redone. Sparse features are eliminated among
the states that they touch. Dense ones and b form a small *tail* that LAPACK solves.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdp import _frontal
from mdp._dissection import dissect
from mdp._features import Features
from mdp._flow import flow_matrix
from mdp._frontal import FACTOR, FIRST, MEMBERS, OWN, ROWS_FROM, ROWS_TO, SIZE, STRIDE, UPDATE
from mdp._model import MDP
from mdp._threads import threads_for, together
from mdp._tiles import HEIGHT, WIDTH
from mdp._types import Bools, Floats, Sparse

_DENSE = 0.2  # the share of non-zeros from which a feature joins the tail
_TILE_SPEEDUP = 25  # of a multiply-add in a tile over one in a sparse sweep


class Structure:
    """The fronts of `AᵀA` for a sparse A with `tail` further dense columns.

    `cost` is one factorisation's time, in multiply-adds of a sparse sweep. If it must be above
    `most`, it is infinite and the analysis is left unfinished.
    """

    def __init__(self, matrix: Sparse, deferred: Bools, tail: int, most: float) -> None:
        self.cost = np.inf
        assembly = float(np.square(np.diff(matrix.indptr) + 0.0).sum() / 2 + matrix.nnz * tail / 4)
        if assembly > most:
            return
        front_of, self.parent = dissect(matrix, deferred)
        own = np.bincount(front_of, minlength=len(self.parent))
        if np.power(own, 3.0).sum() / 6 / _TILE_SPEEDUP > most:
            return
        self.position = np.argsort(np.argsort(front_of, kind="stable")).astype(np.int32)

        # Each row is assembled in the front of its first column.
        ordered = sp.csr_array(
            (matrix.data.copy(), self.position[matrix.indices], matrix.indptr), shape=matrix.shape
        )
        ordered.sort_indices()
        home = np.sort(front_of)[ordered.indices[ordered.indptr[:-1]]]
        self.source_row = np.argsort(home, kind="stable").astype(np.uint32)
        self.rows = ordered[self.source_row.view(np.int32)]
        self.fronts = fronts = np.full((len(own), _frontal.FIELDS), -1, np.int64)
        homes = np.bincount(home, minlength=len(own))
        fronts[:, OWN], fronts[:, FIRST] = own, np.cumsum(own) - own
        fronts[:, ROWS_TO], fronts[:, ROWS_FROM] = np.cumsum(homes), np.cumsum(homes) - homes
        self.ptr = self.rows.indptr.astype(np.int64)
        self.columns = self.rows.indices.astype(np.uint32)
        self._list_members(matrix.shape[1], tail)

        size = fronts[:, SIZE].astype(np.float64)
        self.work = (size**3 - (size - own) ** 3) / 6 / _TILE_SPEEDUP + size**2
        self.cost = assembly + float(self.work.sum())

    def _list_members(self, size: int, tail: int) -> None:
        blank, used, room = self.fronts.copy(), -1, 4 * (size + tail * len(self.fronts))
        while used < 0:
            self.fronts[:], room = blank, 4 * room
            members = np.empty(room, np.uint32)
            seen = np.full(size, -1, np.int32)
            used = _frontal.find_members(
                self.fronts, self.parent, self.ptr, self.columns, tail, seen, members
            )
        starts = np.append(self.fronts[:, MEMBERS], used)
        lists = sp.csr_array(
            (np.empty(used, bool), members[:used].view(np.int32), starts),
            shape=(len(blank), size + tail),
        )
        lists.sort_indices()
        self.members = lists.indices.astype(np.uint32)


def factor_cost(model: MDP, most: float) -> float:
    """The cost of factorising a policy's equations, or more; infinite if it is above `most`."""
    if "factor cost" not in model.analyses:
        structure = Structure(flow_matrix(model), np.zeros(model.n_states, bool), 0, most)
        model.analyses["factor cost"] = structure.cost
    return float(model.analyses["factor cost"])


class NormalEquations:
    """Check `cost` first: the memory for the factor is taken at the first `factorise`."""

    def __init__(self, features: Features, most: float = np.inf) -> None:
        self._features, self.flow = features, flow_matrix(features.model)
        table, self._group = features.distinct_rows()
        density = np.bincount(table.indices, minlength=features.k) / table.shape[0]
        # With one feature in the tail, features that sum to a constant leave the rest regular.
        self._is_dense = (density >= _DENSE) | (np.arange(features.k) == density.argmax())
        self._table, self._tail = table, int(self._is_dense.sum()) + 1
        matrix = self.flow
        if not self._is_dense.all():
            matrix = sp.hstack([matrix, -table[:, ~self._is_dense][self._group]], format="csr")
        deferred = np.arange(matrix.shape[1]) >= features.model.n_states
        self._structure = Structure(matrix, deferred, self._tail, most)
        self.cost = self._structure.cost + table.shape[0] * self._tail**2 / _TILE_SPEEDUP

    @cached_property
    def _plan(self) -> list[list[tuple[int, int]]]:
        """Lay out the memory. Returns independent ranges of fronts, and those that follow them."""
        structure, size = self._structure, self._features.model.n_states
        fronts, columns = structure.fronts, len(structure.position)
        self._in_parent = np.empty(len(structure.members), np.uint32)
        place = np.empty(columns + self._tail, np.uint32)
        _frontal.localise(
            fronts, structure.members, structure.ptr, structure.columns, place, self._in_parent
        )
        self._place = np.empty(size + self._features.k + 1, np.intp)  # of V, w and b in a solve
        in_tail = np.concatenate([np.zeros(size, bool), self._is_dense, [True]])
        self._place[~in_tail], self._place[in_tail] = (
            structure.position,
            np.arange(columns, len(in_tail)),
        )

        self._dense = np.zeros((self._table.shape[0], _padded(self._tail - 1)))
        self._dense[:, : self._tail - 1] = -self._table[:, self._is_dense].toarray()
        self._dense_at = self._group[structure.source_row].astype(np.int64) * self._dense.shape[1]
        self._border = np.zeros(len(in_tail))
        self._border[self._place[size:-1]] = 1
        self._inverse = np.empty(columns)

        subtrees = _independent_subtrees(structure, threads_for(structure.cost))
        # The tail's padding may overhang a row by up to a tile.
        fronts[:, STRIDE] = _padded(
            fronts[:, SIZE] - self._tail + max(self._dense.shape[1], self._tail)
        )
        self._store = np.zeros(_lay_out(structure, subtrees) + WIDTH)
        skip = -self._store.ctypes.data % (8 * WIDTH) // 8  # to a cache line
        self._store, self._local = self._store[skip:], np.zeros(fronts[:, STRIDE].max())
        edges = [0, *(edge for subtree in subtrees for edge in subtree), len(fronts)]
        return [subtrees, list(zip(edges[::2], edges[1::2], strict=True))]

    def factorise(self, row_weights: Floats, feature_weights: Floats) -> None:
        """Redo the numbers for new positive weights."""
        subtrees, rest = self._plan
        structure, tail = self._structure, self._tail
        diagonal = np.zeros(len(self._place))
        diagonal[self._place[-1 - len(feature_weights) : -1]] = feature_weights
        arguments: tuple[Any, ...] = (
            *(structure.fronts, self._in_parent, structure.ptr, structure.columns),
            *(structure.rows.data, structure.source_row, self._dense.ravel(), self._dense_at, tail),
            *(row_weights, diagonal, self._border, self._inverse, self._store),
        )
        together([partial(_frontal.factorise, *subtree, *arguments) for subtree in subtrees])
        for begin, end in rest:
            _frontal.factorise(begin, end, *arguments)

        update, stride = structure.fronts[-1, [UPDATE, STRIDE]]
        corner = np.triu(
            self._store[update : update + tail * stride].reshape(tail, stride)[:, :tail]
        )
        corner += np.triu(corner, 1).T + np.diag(diagonal[-tail:])
        scaled = self._dense * np.sqrt(np.bincount(self._group, row_weights))[:, None]
        gram = (scaled.T @ scaled)[: tail - 1, : tail - 1]
        corner[:-1, :-1] += gram + np.diag(1e-15 * gram.diagonal())
        corner[-1, :-1] += 1
        corner[:-1, -1] += 1
        self._corner = corner

    def solve(self, flow: Floats, feature: Floats, total: float) -> tuple[Floats, Floats, float]:
        """V, w and b for one right-hand side."""
        x = np.empty(len(self._place))
        x[self._place] = np.concatenate([flow, feature, [total]])
        factor = self._structure.fronts, self._structure.members, self._inverse, self._store
        _frontal.substitute(*factor, False, self._local, x)
        x[-self._tail :] = np.linalg.solve(self._corner, x[-self._tail :])
        _frontal.substitute(*factor, True, self._local, x)
        x = x[self._place]
        return x[: len(flow)], x[len(flow) : -1], float(x[-1])


def _padded(count: Any) -> Any:
    return (count + WIDTH - 1) // WIDTH * WIDTH


def _independent_subtrees(structure: Structure, count: int) -> list[tuple[int, int]]:
    """Split the costliest subtree until there is one for each thread. Each is a range of fronts."""
    spent = np.append(0, np.cumsum(structure.work))
    subtrees = [(0, len(structure.parent))]
    while len(subtrees) < count:
        begin, end = max(subtrees, key=lambda edges: spent[edges[1]] - spent[edges[0]])
        ends = (np.flatnonzero(structure.parent == end - 1) + 1).tolist()
        if not ends:
            break
        subtrees.remove((begin, end))
        subtrees += zip([begin, *ends[:-1]], ends, strict=True)
    return sorted(subtrees)


def _lay_out(structure: Structure, subtrees: list[tuple[int, int]]) -> int:
    """Give each front its room, and return the total.

    An update is dead once its parent is done. With at most two children a front, two slots for
    each depth of each subtree are enough. Fronts above the subtrees, and their roots, share none.
    """
    fronts, parent = structure.fronts, structure.parent
    count = len(fronts)
    factor = (fronts[:, OWN] + HEIGHT - 1) // HEIGHT * HEIGHT * fronts[:, STRIDE]
    fronts[:, FACTOR] = np.cumsum(factor) - factor
    depth, above = np.zeros(count, np.int64), np.arange(count)
    while (climbing := above < count - 1).any():
        depth += climbing
        above[climbing] = parent[above[climbing]]
    slot = np.arange(count)
    is_last_child = parent == slot + 1
    for index, (begin, end) in enumerate(subtrees, start=1):
        inner = slice(begin, end - 1)
        slot[inner] = 2 * (index * count + depth[inner]) + is_last_child[inner]
    slot = np.unique(slot, return_inverse=True)[1]
    room = np.zeros(slot.max() + 1, np.int64)
    np.maximum.at(room, slot, (fronts[:, SIZE] - fronts[:, OWN] + HEIGHT) * fronts[:, STRIDE])
    fronts[:, UPDATE] = factor.sum() + (np.cumsum(room) - room)[slot]
    return int(factor.sum() + room.sum())
