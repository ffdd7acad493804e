"""The one adapter to HiGHS. It reports errors as return codes, so every code is checked here."""

import threading
from collections.abc import Generator
from typing import Any

import numpy as np

from mdp._types import Floats, Sparse

_EXACTING = {
    "output_flag": False,
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}


# For the small programs that run between two looks at the clock: a cycle must not hang them.
QUICK = {"presolve": "off", "simplex_iteration_limit": 100_000}


class Refused(ArithmeticError):
    """HiGHS rejected a model or a change. Running it anyway could end the process."""


class LinearProgram:
    """Maximise `cost·x` subject to bounds on x and on `matrix @ x`. Changes keep the basis."""

    def __init__(self, **options: Any) -> None:
        import highspy

        self._api: Any = highspy
        self._highs: Any = highspy._core._Highs()
        self.set(**(_EXACTING | options))
        self._check(self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize))

    def set(self, **options: Any) -> None:
        """Set HiGHS options."""
        for name, value in options.items():
            self._check(self._highs.setOptionValue(name, value))

    def add_rows(self, lower: Floats, upper: Floats) -> None:
        """Add empty rows."""
        none = np.empty(0, np.int32)
        self._check(self._highs.addRows(len(lower), lower, upper, 0, none, none, np.empty(0)))

    def add_columns(self, cost: Floats, matrix: Sparse, upper: float = np.inf) -> None:
        """Add variables from 0 to `upper`. `matrix` is CSR with a row for each."""
        size = len(cost)
        starts, indices = matrix.indptr[:-1].astype(np.int32), matrix.indices.astype(np.int32)
        bounds = np.zeros(size), np.full(size, upper)
        self._check(
            self._highs.addCols(size, cost, *bounds, matrix.nnz, starts, indices, matrix.data)
        )

    def add_column(self, cost: float, entries: Floats, lower: float = 0.0) -> None:
        """Add one variable with an entry in every row."""
        rows = np.arange(len(entries), dtype=np.int32)
        self._check(self._highs.addCol(cost, lower, np.inf, len(entries), rows, entries))

    def set_costs(self, cost: Floats) -> None:
        """Replace the objective."""
        self._check(
            self._highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
        )

    def set_limits(self, upper: Floats) -> None:
        """Make the first rows at most `upper`."""
        for row, limit in enumerate(upper):
            self._check(self._highs.changeRowBounds(row, -np.inf, limit))

    def fix(self, columns: Any, value: float) -> None:
        """Hold one variable, or several, at a value."""
        indices = np.atleast_1d(columns).astype(np.int32)
        values = np.full(len(indices), value)
        self._check(self._highs.changeColsBounds(len(indices), indices, values, values))

    def solve(self) -> tuple[Floats, Floats] | None:
        """The variables and the rows' duals, if HiGHS calls them optimal."""
        failed = self._highs.run() == self._api.HighsStatus.kError
        if failed or self._highs.getModelStatus() != self._api.HighsModelStatus.kOptimal:
            return None
        solution = self._highs.getSolution()
        primal, dual = np.array(solution.col_value), np.array(solution.row_dual)
        return (primal, dual) if np.isfinite(primal.sum() + dual.sum()) else None

    def solve_in_background(self) -> Generator[None, None, tuple[Floats, Floats] | None]:
        """The same on a thread, yielding while it waits. Closing the generator stops HiGHS."""
        cancelled, results = threading.Event(), []

        def poll(_kind: Any, _message: Any, _output: Any, request: Any, _data: Any) -> None:
            request.user_interrupt = cancelled.is_set()

        kinds = self._api.cb.HighsCallbackType
        self._check(self._highs.setCallback(poll, None))
        for kind in (kinds.kCallbackSimplexInterrupt, kinds.kCallbackIpmInterrupt):
            self._check(self._highs.startCallback(kind))
        thread = threading.Thread(target=lambda: results.append(self.solve()), name="highs")
        thread.start()
        try:
            thread.join(0.05)
            while thread.is_alive():
                yield
                thread.join(0.05)
        finally:
            cancelled.set()
        return results[0] if results else None

    def _check(self, status: Any) -> None:
        if status == self._api.HighsStatus.kError:
            raise Refused
