"""Solve `(I − γ·P)·x = b`, or its transpose, for a P with no structure to use.

Sweeps come first. Once they have cost as much as a sparse LU would, that takes over.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdp.basics import Floats, Ints, Rows, Sparse
from mdp.linalg import sweeps
from mdp.linalg._cholesky import Structure
from mdp.linalg._effort import Abandoned, effort, interruptibly
from mdp.linalg._threads import split

_SLOW_SWEEPS = 300  # in one correction; about what a sparse LU of a chain or a small grid costs
_LONGEST_CALL = 2e8  # work between returns to Python, unless that leaves under _FEWEST_SWEEPS
_FEWEST_SWEEPS = 12
_PER_STATE = 4  # work in a sweep, beside the entries
_ALWAYS_FACTORABLE = 3_000  # states; even a full factor is then small
_LU_PER_CHOLESKY, _LU_PER_STATE = 4.5, 3_200  # SuperLU's work, fitted on lattices of 2 to 4 axes
_MOST_LU_WORK = 2e10  # a costlier factor may not fit in memory
_MOST_IN_A_ROW = 4
_STALE_ORDER = 0.05  # the share of states whose row may change before they are reordered
_BEST_REDUCTION = 1e-12  # of one correction; the next starts from a true residual


class Sweeper:
    """Holds one P at a time: some `rows` of a matrix, one for each state."""

    def __init__(self, size: int, discount: float, horizon: float) -> None:
        self._size, self._discount, self._horizon = size, discount, horizon
        self._order, self._position, self._likeliest = np.empty((3, size), np.uint32)
        self._packed = Rows(np.empty(size + 1, np.uint32), np.empty(0, np.uint32), np.empty(0))
        self._stay, self._work = np.empty(size), np.empty((7, size))
        self._changes = float(size)
        self._lu_work = float(_LU_PER_STATE * size)  # of the last P that was analysed
        self._worth = 0.0  # the most that a factorisation may cost
        self._spent = 0.0  # on the latest corrections that fell short, whichever P they were for

    def hold(self, source: Rows, rows: Ints, changes: float) -> None:
        """Take the next P. `changes` counts the states whose row differs from before."""
        self._source, self._rows = source, rows
        self._changes += changes
        self._is_packed = False
        self._factors: tuple[Any, Ints] | None = None

    def correct(self, solution: Floats, residual: Floats, reduction: float, forward: bool) -> None:
        """Add to `solution` a correction that shrinks its residual by about `reduction`."""
        if self._factors is None and self._is_lu_due():
            self._factorise(np.inf if self._size <= _ALWAYS_FACTORABLE else self._worth)
        if self._factors is not None:
            factors, order = self._factors
            solution[order] += factors.solve(residual[order], "N" if forward else "T")
            effort.add(2 * factors.nnz)
            return
        if not self._is_packed:
            self._pack()
        per_sweep = int(self._packed.ptr[-1]) + _PER_STATE * self._size
        most = int(min(max(_LONGEST_CALL / per_sweep, _FEWEST_SWEEPS), _SLOW_SWEEPS))
        layout, reduction = (
            (*self._packed, self._stay, self._position),
            max(reduction, _BEST_REDUCTION),
        )
        count, reached = sweeps.solve(
            *layout, forward, residual, reduction, most, self._work, solution
        )
        effort.add(count * per_sweep)
        if reached <= max(reduction, min(1e-6, 0.01 / self._horizon)):
            self._spent = 0.0
            return
        if not reached < 1:
            solution += residual  # a plain step always contracts
        self._spent += count * per_sweep
        is_stuck = not reached < 0.5 and self._spent > 2 * _SLOW_SWEEPS * per_sweep
        self._worth = _MOST_LU_WORK if is_stuck else min(2 * self._spent, _MOST_LU_WORK)

    def _is_lu_due(self) -> bool:
        """Sweeps that have fallen short buy a few factorisations, and are then tried again."""
        if self._size <= _ALWAYS_FACTORABLE:
            return self._worth > 0
        return self._lu_work <= self._worth and not effort.is_spent

    def _pack(self) -> None:
        source, rows, size = self._source, self._rows, self._size
        work = len(source.value) * size // (len(source.ptr) - 1) + 2 * size
        if self._changes > _STALE_ORDER * size:
            split(sweeps.find_likeliest, size, work, *source, rows, self._likeliest)
            sweeps.order_by_flow(self._likeliest, self._order, self._position)
            self._changes = 0
        ptr = self._packed.ptr
        sweeps.lay_out(source.ptr, rows, self._position, ptr)
        if ptr[-1] > len(self._packed.value):
            room = int(ptr[-1]) * 9 // 8
            self._packed = Rows(ptr, np.empty(room, np.uint32), np.empty(room))
        layout = (self._position, *self._packed, self._stay)
        split(sweeps.gather, size, work, *source, rows, self._discount, *layout)
        self._is_packed = True

    def _factorise(self, most: float) -> None:
        """Factorise if that costs at most this, in the order for which the cost was worked out."""
        from scipy.sparse.linalg import splu

        moves = self._source.as_matrix(self._size)[self._rows.view(np.int32)]
        system = (sp.eye_array(self._size) - self._discount * moves).tocsr()
        order, options = np.arange(self._size), dict[str, Any]()
        work = min(self._size**3 / 20, 3.0 * self._size * moves.nnz)
        if self._size > _ALWAYS_FACTORABLE:
            structure = _structure(moves, _MOST_LU_WORK / _LU_PER_CHOLESKY)
            self._lu_work = work = _LU_PER_CHOLESKY * structure.cost + _LU_PER_STATE * self._size
            if work > most:
                return
            self._worth = min(self._worth - work / 2, _MOST_IN_A_ROW * work / 2)
            order = np.argsort(structure.position)
            system = system[order][:, order]
            options = {"permc_spec": "NATURAL", "options": {"SymmetricMode": True}}
        with suppress(RuntimeError, Abandoned):  # one that is singular is left to the sweeps
            factors = interruptibly(lambda: splu(system.T, diag_pivot_thresh=0, **options), work)
            self._factors = factors, order


def _structure(moves: Sparse, most: float) -> Structure:
    """Nested dissection, where two states are neighbours if one leads to the other."""
    edges = sp.triu(moves + moves.T, 1, format="coo")
    ends = np.column_stack([edges.row, edges.col]).ravel()
    parts = np.ones(len(ends)), ends, np.arange(0, len(ends) + 1, 2)
    incidence = sp.csr_array(parts, shape=(edges.nnz, moves.shape[0]))
    return Structure(incidence, np.zeros(moves.shape[0], bool), 0, most)
