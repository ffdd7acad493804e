"""The Markov chain of one policy, and warm solves of its two linear systems.

Values solve `V = r + γ·P·V` and visits solve `x = D + γ·Pᵀ·x`. Both are refined from a guess by
corrections, which come from a band LU if the band is narrow, from elimination if every strongly
connected component is small, and otherwise from sweeps. Once those prove slow, a sparse LU takes
over if it fits.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from mdp.basics import EPS, Floats, Ints, Rows, Sparse, freeze_matrix
from mdp.dynamics._components import block_workspace, small_components, solve_by_components
from mdp.dynamics._dynamics import Dynamics, flow_matrix
from mdp.dynamics._residuals import imbalance
from mdp.linalg import Stall, Structure, band, split, sweeps

_SLOW_SWEEPS = 300  # about what a sparse LU of a chain or a small grid costs
_ALWAYS_FACTORABLE = 3_000  # states; even a full factor is then small
_MOST_FACTOR_SWEEPS = 1_000  # a costlier factorisation may not fit in memory
_BAND_COST = 40  # multiply-adds of a band factorisation that are worth one of a sweep
_STALE_ORDER = 0.05  # the share of states whose row may change before they are reordered
_PATIENCE = 20  # corrections without progress, short of rounding
_BEST_REDUCTION = 1e-12  # of one correction; the next starts from a true residual


class Chain:
    """Holds one policy at a time, and the workspace to solve it. Not shared between threads.

    A model may name a kind of its own in its `backend`, and `Chain(model)` is then one of those.
    """

    def __new__(cls, model: Any, horizon: float | None = None) -> Self:
        kind = model.backend.chain if cls is Chain and horizon is None else None
        return super().__new__(kind or cls)

    def __init__(self, model: Dynamics, horizon: float | None = None) -> None:
        size = model.n_states
        self.model = model
        self._horizon = horizon or model.horizon  # given while the model is still finding its own
        self.sweeps = 0
        self._order, self._position, self._likeliest = np.empty((3, size), np.uint32)
        self._packed = Rows(np.empty(size + 1, np.uint32), np.empty(0, np.uint32), np.empty(0))
        self._stay, self._work = np.empty(size), np.empty((7, size))
        self._changes = float(size)
        self._uses_lu = self._is_prepared = False
        self._factors: Any = None
        self._square: Sparse = None
        if "band" not in model.analyses:
            model.analyses["band"] = band.widths(model.first_row, *model.successors[:2])
        self._down, up = model.analyses["band"]
        is_narrow = self._down * up + 4 * (self._down + up) <= _BAND_COST * (
            model.transitions.nnz / model.n_rows + 4
        )
        self._band = np.empty((size, self._down + up + 1)) if is_narrow else None
        # Below a discount of 1, no component's equations are singular.
        self.components = None if is_narrow or model.discount == 1 else small_components(model)

    def use_rows(self, rows: Ints, changes: int | None = None) -> None:
        """Take one row in each state. `changes` counts the states that differ from before."""
        self._hold(self.model.transitions, self.model.successors, rows, changes)

    def use(self, row_probabilities: Floats) -> None:
        """Take each row with the given probability."""
        model = self.model
        rows = np.flatnonzero(row_probabilities)
        if len(rows) == model.n_states and (row_probabilities[rows] == 1).all():
            self.use_rows(rows.astype(np.uint32))
            return
        matrix = self._mixed(row_probabilities)
        self._hold(matrix, freeze_matrix(matrix), np.arange(model.n_states, dtype=np.uint32), None)

    def _mixed(self, row_probabilities: Floats) -> Sparse:
        model, rows = self.model, np.flatnonzero(row_probabilities)
        parts = (
            row_probabilities[rows],
            rows.astype(np.int32),
            np.searchsorted(rows, model.state_ptr).astype(np.int32),
        )
        return sp.csr_array(parts, shape=(model.n_states, model.n_rows)) @ model.transitions

    def values(self, reward: Floats, guess: Floats | None = None, tol: float = 0.0) -> Floats:
        """The values of a reward per state, to within `tol` in every state or else to rounding."""
        matrix = self.square()

        def measure(values: Floats, residual: Floats) -> tuple[float, float]:
            residual[:] = reward + self.model.discount * (matrix @ values) - values
            return float(np.abs(residual).max()), float(np.abs(values).max())

        return self._refine(measure, guess, tol, forward=False)[0]

    def visits(
        self, guess: Floats | None = None, tol: float = 0.0, source: Floats | None = None
    ) -> Floats:
        """Each state's discounted visits, to within `tol` in total or else to rounding."""
        return self.visits_and_error(guess, tol, source)[0]

    def visits_and_error(
        self, guess: Floats | None, tol: float, source: Floats | None = None
    ) -> tuple[Floats, float]:
        """The visits from `source`, by default the start, and a bound on their total error."""
        start = self.model.start if source is None else source.view()
        start.flags.writeable = False  # one compiled signature serves both

        def measure(visits: Floats, residual: Floats) -> tuple[float, float]:
            return imbalance(
                *self._source, self._rows, self.model.discount, start, visits, residual
            )

        return self._refine(measure, guess, tol, forward=True)

    def correct(self, solution: Floats, residual: Floats, reduction: float, forward: bool) -> None:
        """Add to `solution` a correction that shrinks its residual by about `reduction`.

        `forward` is for visits, and otherwise it is for values. The residual is overwritten.
        """
        if not (forward or self.model.may_end or self.model.discount == 1):
            sweeps.remove_mean(residual, self._horizon, solution)
        if self._band is not None:
            down = self._down
            if not self._is_prepared:
                band.factorise(*self._source, self._rows, self.model.discount, down, self._band)
            band.solve(self._band, down, forward, residual)
            solution += residual
        elif self.components is not None:
            policy = *self._source, self._rows, self.model.discount
            solve_by_components(self.components, *policy, forward, block_workspace(), residual)
            solution += residual
        elif self._uses_lu:
            if not self._is_prepared:
                from scipy.sparse.linalg import splu

                system = sp.eye_array(len(residual)) - self.model.discount * self.square()
                try:
                    self._factors = splu(system.T.tocsc(), diag_pivot_thresh=0)
                except RuntimeError:  # singular to working precision; the residual will show it
                    return
            solution += self._factors.solve(residual, "N" if forward else "T")
        else:
            self._sweep(solution, residual, reduction, forward)
            return
        self._is_prepared = True

    def _sweep(self, solution: Floats, residual: Floats, reduction: float, forward: bool) -> None:
        if not self._is_prepared:
            self._pack()
        count, reached = sweeps.solve(
            *self._packed,
            self._stay,
            self._position,
            forward,
            residual,
            max(reduction, _BEST_REDUCTION),
            _SLOW_SWEEPS,
            self._work,
            solution,
        )
        self.sweeps += count
        if reached > max(reduction, min(1e-6, 0.01 / self._horizon), _BEST_REDUCTION):
            self._uses_lu = self._factors_fit()
            self._is_prepared = not self._uses_lu
            if not reached < 1:
                solution += residual  # a plain step always contracts

    def _hold(self, matrix: Sparse, source: Rows, rows: Ints, changes: int | None) -> None:
        self._matrix, self._source, self._rows = matrix, source, rows
        self._changes += len(rows) if changes is None else changes
        self._is_prepared, self._square = False, None

    def square(self) -> Sparse:
        """The (S, S) transition matrix."""
        if self._square is None:
            is_square = self._matrix.shape[0] == len(self._rows)
            self._square = self._matrix if is_square else self._matrix[self._rows.view(np.int32)]
        return self._square

    def _pack(self) -> None:
        source, rows, size = self._source, self._rows, len(self._rows)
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
        split(sweeps.gather, size, work, *source, rows, self.model.discount, *layout)
        self._is_prepared = True

    def _factors_fit(self) -> bool:
        model = self.model
        if model.n_states <= _ALWAYS_FACTORABLE:
            return True
        most = float(_MOST_FACTOR_SWEEPS * (model.transitions.nnz + model.n_rows))
        if "factor cost" not in model.analyses:  # of all rows together, so of any policy or more
            structure = Structure(flow_matrix(model), np.zeros(model.n_states, bool), 0, most)
            model.analyses["factor cost"] = structure.cost
        return float(model.analyses["factor cost"]) < most

    def _refine(
        self,
        measure: Callable[[Floats, Floats], tuple[float, float]],
        guess: Floats | None,
        tol: float,
        forward: bool,
    ) -> tuple[Floats, float]:
        size, horizon = self.model.n_states, self._horizon
        solution = np.zeros(size) if guess is None else np.array(guess, dtype=np.float64)
        residual, stall = np.empty(size), Stall()
        while True:
            norm, magnitude = measure(solution, residual)
            goal = max(tol / horizon, 2 * EPS * magnitude)
            at_rounding = norm < 1e3 * EPS * magnitude
            if norm <= goal or stall.after(norm) > (0 if at_rounding else _PATIENCE):
                return solution, horizon * (norm + 4 * EPS * magnitude)
            self.correct(solution, residual, 0.5 * goal / norm, forward)
