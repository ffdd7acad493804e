"""Sparse Cholesky of `AᵀdA + diag(e)`, analysed once and redone for any positive d and e.

A has sparse columns and a few dense ones. The dense columns and one *border* form a small *tail*,
whose own block is left to the caller.
"""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Sparse
from mdp.linalg import _frontal
from mdp.linalg._dissection import dissect
from mdp.linalg._frontal import (
    FACTOR,
    FIRST,
    MEMBERS,
    OWN,
    ROWS_FROM,
    ROWS_TO,
    SIZE,
    STRIDE,
    UPDATE,
)
from mdp.linalg._threads import threads_for, together
from mdp.linalg._tiles import HEIGHT, WIDTH

TILE_SPEEDUP = 25  # of a multiply-add in a tile over one in a sparse sweep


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
        if np.power(own, 3.0).sum() / 6 / TILE_SPEEDUP > most:
            return
        self.position = np.argsort(np.argsort(front_of, kind="stable")).astype(np.int32)

        # Each row is assembled in the front of its first column, and an empty one in the last.
        ordered = sp.csr_array(
            (matrix.data.copy(), self.position[matrix.indices], matrix.indptr), shape=matrix.shape
        )
        ordered.sort_indices()
        home, filled = np.full(matrix.shape[0], front_of.max()), np.diff(ordered.indptr) > 0
        home[filled] = np.sort(front_of)[ordered.indices[ordered.indptr[:-1][filled]]]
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
        self.work = (size**3 - (size - own) ** 3) / 6 / TILE_SPEEDUP + size**2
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


class Cholesky:
    """The factor for a `Structure`. Vectors are in the order of its `position`, then the tail.

    Row r of A has the dense entries `dense[group[r]]`. `border` is a last column of the product.
    """

    def __init__(self, structure: Structure, dense: Floats, group: Ints, border: Floats) -> None:
        self._structure, self._border, self._tail = structure, border, dense.shape[1] + 1
        fronts, tail = structure.fronts, self._tail
        self._in_parent = np.empty(len(structure.members), np.uint32)
        place = np.empty(len(border), np.uint32)
        _frontal.localise(
            fronts, structure.members, structure.ptr, structure.columns, place, self._in_parent
        )
        self.dense = np.zeros((len(dense), _padded(tail - 1)))
        self.dense[:, : tail - 1] = dense
        self._dense_at = group[structure.source_row].astype(np.int64) * self.dense.shape[1]
        self._inverse = np.empty(len(structure.position))

        self._subtrees = subtrees = _independent_subtrees(structure, threads_for(structure.cost))
        edges = [0, *(edge for subtree in subtrees for edge in subtree), len(fronts)]
        self._above = list(zip(edges[::2], edges[1::2], strict=True))
        # The tail's padding may overhang a row by up to a tile.
        fronts[:, STRIDE] = _padded(fronts[:, SIZE] - tail + max(self.dense.shape[1], tail))
        self._store = np.zeros(_lay_out(structure, subtrees) + WIDTH)
        skip = -self._store.ctypes.data % (8 * WIDTH) // 8  # to a cache line
        self._store, self._local = self._store[skip:], np.zeros(fronts[:, STRIDE].max())

    def factorise(self, row_weights: Floats, diagonal: Floats) -> Floats:
        """Eliminate the sparse columns. Returns what that adds to the tail's block."""
        structure, tail = self._structure, self._tail
        arguments: tuple[Any, ...] = (
            *(structure.fronts, self._in_parent, structure.ptr, structure.columns),
            *(structure.rows.data, structure.source_row, self.dense.ravel(), self._dense_at, tail),
            *(row_weights, diagonal, self._border, self._inverse, self._store),
        )
        together([partial(_frontal.factorise, *subtree, *arguments) for subtree in self._subtrees])
        for begin, end in self._above:
            _frontal.factorise(begin, end, *arguments)
        update, stride = structure.fronts[-1, [UPDATE, STRIDE]]
        block = np.triu(
            self._store[update : update + tail * stride].reshape(tail, stride)[:, :tail]
        )
        return block + np.triu(block, 1).T

    def substitute(self, x: Floats, backward: bool) -> None:
        """Half a solve, in place. Between the two halves, the caller solves for the tail."""
        factor = self._structure.fronts, self._structure.members, self._inverse, self._store
        _frontal.substitute(*factor, backward, self._local, x)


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
