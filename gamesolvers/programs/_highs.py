"""The one adapter to HiGHS. It reports errors as return codes, so every code is checked here."""

import sys
import threading
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from gamesolvers.process import Process, ProcessDied, in_background
from mdp.basics import Floats, Sparse

Solved: TypeAlias = "tuple[Floats, Floats] | None"  # the variables and the rows' duals, if optimal
Change: TypeAlias = tuple[Any, ...]  # the name of a method of HiGHS, and its arguments

_EXACTING = {
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}

# For the small programs that run between two looks at the clock: a cycle must not hang them.
QUICK = {"presolve": "off", "simplex_iteration_limit": 100_000}
DUAL_SIMPLEX, PRIMAL_SIMPLEX = 1, 4  # values of simplex_strategy


class Refused(ArithmeticError):
    """HiGHS rejected a model or a change. Running it anyway could end the process."""


class LinearProgram:
    """Maximise `cost·x` subject to bounds on x and on `matrix @ x`. Changes keep the basis."""

    def __init__(self, **options: Any) -> None:
        self._start()
        self.set(**(_EXACTING | options))

    def set(self, **options: Any) -> None:
        """Set HiGHS options."""
        for name, value in options.items():
            self._change("setOptionValue", name, value)

    def add_rows(self, lower: Floats, upper: Floats) -> None:
        """Add empty rows."""
        none = np.empty(0, np.int32)
        self._change("addRows", len(lower), lower, upper, 0, none, none, np.empty(0))

    def add_columns(self, cost: Floats, matrix: Sparse, upper: float = np.inf) -> None:
        """Add variables from 0 to `upper`. `matrix` is CSR with a row for each."""
        size = len(cost)
        starts, indices = matrix.indptr[:-1].astype(np.int32), matrix.indices.astype(np.int32)
        bounds = np.zeros(size), np.full(size, upper)
        self._change("addCols", size, cost, *bounds, matrix.nnz, starts, indices, matrix.data)

    def add_column(self, cost: float, entries: Floats, lower: float = 0.0) -> None:
        """Add one variable with an entry in every row."""
        rows = np.arange(len(entries), dtype=np.int32)
        self._change("addCol", cost, lower, np.inf, len(entries), rows, entries)

    def set_costs(self, cost: Floats) -> None:
        """Replace the objective."""
        self._change("changeColsCost", len(cost), np.arange(len(cost), dtype=np.int32), cost)

    def set_limits(self, upper: Floats) -> None:
        """Make the first rows at most `upper`."""
        for row, limit in enumerate(upper):
            self._change("changeRowBounds", row, -np.inf, limit)

    def fix(self, columns: Any, value: float) -> None:
        """Hold one variable, or several, at a value."""
        indices = np.atleast_1d(columns).astype(np.int32)
        values = np.full(len(indices), value)
        self._change("changeColsBounds", len(indices), indices, values, values)

    def solve(self) -> Solved:
        """The variables and the rows' duals, if HiGHS calls them optimal."""
        return self._highs.solve()

    def solve_in_background(self) -> Generator[None, None, Solved]:
        """The same, yielding while it waits. Closing the generator stops HiGHS."""
        cancelled = threading.Event()
        self._highs.interrupt_when(cancelled.is_set)
        return in_background(self.solve, cancelled.set)

    def close(self) -> None:
        """Free what the program holds outside this process."""

    def _start(self) -> None:
        self._highs = _Highs()

    def _change(self, *change: Any) -> None:
        self._highs.change(*change)


class LargeProgram(LinearProgram):
    """One for `solve_in_background` alone, in a process of its own.

    In presolve and parts of its interior point method HiGHS ignores interrupts, on a large program
    for many seconds. Only a process can be stopped there.
    """

    _changes: list[Change]  # since the last solve
    _process: Process

    def solve_in_background(self) -> Generator[None, None, Solved]:
        changes, self._changes = self._changes, []
        solved: Solved = None
        with suppress(ProcessDied):  # out of memory, say: a failure like HiGHS's others
            solved = yield from self._process.wait_for(changes)
        return solved

    def close(self) -> None:
        self._process.close()

    def _start(self) -> None:
        import cloudpickle

        # So the child need not import this package, and with it numba and SciPy.
        cloudpickle.register_pickle_by_value(sys.modules[__name__])
        self._changes = []
        self._process = Process(_server, settings={"OPENBLAS_NUM_THREADS": "1"})

    def _change(self, *change: Any) -> None:
        self._changes.append(change)


def _server() -> "Callable[[list[Change]], Solved]":
    return _Highs().solve_after


class _Highs:
    def __init__(self) -> None:
        import highspy

        self._api: Any = highspy
        self._highs = self._api.Highs()
        self._highs.disableCallbacks()
        self.change("setOptionValue", "output_flag", False)
        self.change("changeObjectiveSense", highspy.ObjSense.kMaximize)

    def change(self, method: str, *arguments: Any) -> None:
        if getattr(self._highs, method)(*arguments) == self._api.HighsStatus.kError:
            raise Refused

    def interrupt_when(self, is_cancelled: Callable[[], bool]) -> None:
        def poll(_kind: Any, _message: Any, _output: Any, request: Any, _data: Any) -> None:
            request.user_interrupt = is_cancelled()

        kinds = self._api.cb.HighsCallbackType
        self.change("setCallback", poll, None)
        for kind in (kinds.kCallbackSimplexInterrupt, kinds.kCallbackIpmInterrupt):
            self.change("startCallback", kind)

    def solve_after(self, changes: list[Change]) -> Solved:
        while changes:
            self.change(*changes.pop(0))
        return self.solve()

    def solve(self) -> Solved:
        failed = self._highs.run() == self._api.HighsStatus.kError
        if failed or self._highs.getModelStatus() != self._api.HighsModelStatus.kOptimal:
            return None
        solution = self._highs.getSolution()
        primal, dual = np.array(solution.col_value), np.array(solution.row_dual)
        return (primal, dual) if np.isfinite(primal.sum() + dual.sum()) else None
