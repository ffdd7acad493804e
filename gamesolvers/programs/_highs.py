"""The one adapter to HiGHS. It reports errors as return codes, so every code is checked here."""

import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gamesolvers.process import Process, ProcessDied, in_background
from gamesolvers.programs import _general
from gamesolvers.programs._general import GeneralProgram, LPAnswer
from mdp import InputError
from mdp.basics import Floats, Sparse
from mdp.interrupts import imported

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

    def load(self, program: GeneralProgram) -> None:
        """Fill an empty program."""
        for change in _loading(program):
            self._change(*change)

    def add_rows(self, lower: Floats, upper: Floats) -> None:
        """Add empty rows."""
        none = np.empty(0, np.int32)
        self._change("addRows", len(lower), lower, upper, 0, none, none, np.empty(0))

    def add_columns(
        self,
        cost: Floats,
        matrix: Sparse | Floats,
        upper: Floats | float = np.inf,
        lower: Floats | float = 0.0,
    ) -> None:
        """Add variables from `lower` to `upper`. `matrix` has a row for each."""
        size = len(cost)
        bounds = np.full(size, lower, float), np.full(size, upper, float)
        self._change("addCols", size, cost, *bounds, *_compressed(matrix))

    def add_sparse_rows(self, matrix: Sparse | Floats, upper: Floats) -> None:
        """Add the rows `matrix @ x ≤ upper`, over the first variables."""
        self._change(
            "addRows", len(upper), np.full(len(upper), -np.inf), upper, *_compressed(matrix)
        )

    def add_column(self, cost: float, entries: Floats, lower: float = 0.0) -> None:
        """Add one variable with an entry in every row."""
        rows = np.arange(len(entries), dtype=np.int32)
        self._change("addCol", cost, lower, np.inf, len(entries), rows, entries)

    def set_costs(self, cost: Floats) -> None:
        """Replace the objective."""
        self._change("changeColsCost", len(cost), np.arange(len(cost), dtype=np.int32), cost)

    def set_limits(self, lower: Floats, upper: Floats) -> None:
        """Change the limits of the first rows."""
        for row, limits in enumerate(zip(lower.tolist(), upper.tolist(), strict=True)):
            self._change("changeRowBounds", row, *limits)

    def fix(self, columns: Any, value: float) -> None:
        """Hold one variable, or several, at a value."""
        indices = np.atleast_1d(columns).astype(np.int32)
        values = np.full(len(indices), value)
        self._change("changeColsBounds", len(indices), indices, values, values)

    def solve(self) -> Solved:
        """The variables and the rows' duals, if HiGHS calls them optimal."""
        answer = self._highs.solve()
        return answer.point if answer.claimed else None

    def solve_in_background(self) -> Generator[None, None, LPAnswer]:
        """HiGHS's answer, yielding while it waits. Closing the generator stops HiGHS."""
        cancelled = threading.Event()
        self._highs.interrupt_when(cancelled.is_set)
        return in_background(self._highs.solve, cancelled.set)

    def close(self) -> None:
        """Free what the program holds outside this process."""

    def _start(self) -> None:
        self._highs = _Highs()

    def _change(self, *change: Any) -> None:
        self._highs.change(*change)


def _compressed(matrix: Sparse | Floats) -> tuple[Any, ...]:
    if isinstance(matrix, np.ndarray):  # making it sparse would cost more than a small solve
        lines, columns = matrix.nonzero()
        starts = lines.searchsorted(np.arange(len(matrix))).astype(np.int32)
        return len(lines), starts, columns.astype(np.int32), matrix[lines, columns]
    matrix = matrix.tocsr()
    return (
        matrix.nnz,
        matrix.indptr[:-1].astype(np.int32),
        matrix.indices.astype(np.int32),
        matrix.data,
    )


class LargeProgram(LinearProgram):
    """One for `solve_in_background` alone, in a process of its own.

    In presolve and parts of its interior point method HiGHS ignores interrupts, on a large program
    for many seconds. Only a process can be stopped there.
    """

    _changes: list[Change]  # since the last solve
    _process: Process

    def solve_in_background(self) -> Generator[None, None, LPAnswer]:
        changes, self._changes = self._changes, []
        try:
            answer: LPAnswer = yield from self._process.wait_for(changes)
        except ProcessDied as error:  # out of memory, say: a failure like HiGHS's others
            return LPAnswer(str(error))
        return answer

    def close(self) -> None:
        self._process.close()

    def _start(self) -> None:
        import cloudpickle

        # So the child need not import this package, and with it numba and SciPy.
        cloudpickle.register_pickle_by_value(sys.modules[__name__])
        cloudpickle.register_pickle_by_value(_general)
        self._changes = []
        self._process = Process(_server, settings={"OPENBLAS_NUM_THREADS": "1"})

    def _change(self, *change: Any) -> None:
        self._changes.append(change)


def through_highs(program: GeneralProgram, options: Mapping[str, object]) -> Callable[[], LPAnswer]:
    """Load a program, with HiGHS's own defaults, and return the function that solves it."""
    return _loaded(program, options).solve


def as_mps(
    program: GeneralProgram, rows: Sequence[str], columns: Sequence[str], constant: float
) -> bytes:
    """The program as a file in MPS format, with these names and a constant in its objective."""
    highs = _loaded(program, _EXACTING)
    highs.change("changeObjectiveOffset", constant)
    for method, names in (("passRowName", rows), ("passColName", columns)):
        for index, name in enumerate(names):
            highs.change(method, index, name)
    with tempfile.TemporaryDirectory() as folder:
        highs.change("writeModel", str(path := Path(folder, "program.mps")))
        text = path.read_bytes()
    if not text.rstrip().endswith(b"ENDATA"):  # HiGHS does not notice a full disk
        raise InputError(f"there is no room for the program in {tempfile.gettempdir()}")
    return text


def _loaded(program: GeneralProgram, options: Mapping[str, object]) -> "_Highs":
    highs = _Highs()
    for change in (*(("setOptionValue", *item) for item in options.items()), *_loading(program)):
        highs.change(*change)
    return highs


def _loading(program: GeneralProgram) -> list[Change]:
    matrix, none = program.matrix.tocsc(), np.empty(0, np.int32)
    entries = matrix.indptr[:-1].astype(np.int32), matrix.indices.astype(np.int32), matrix.data
    limits, bounds = (program.row_lower, program.row_upper), (program.lower, program.upper)
    return [
        ("addRows", matrix.shape[0], *limits, 0, none, none, np.empty(0)),
        ("addCols", matrix.shape[1], program.cost, *bounds, matrix.nnz, *entries),
    ]


def _server() -> "Callable[[list[Change]], LPAnswer]":
    return _Highs().solve_after


class _Highs:
    def __init__(self) -> None:
        self._api: Any = imported("highspy")
        self._highs = self._api.Highs()
        self._highs.disableCallbacks()
        self.change("setOptionValue", "output_flag", False)
        self.change("changeObjectiveSense", self._api.ObjSense.kMaximize)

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

    def solve_after(self, changes: list[Change]) -> LPAnswer:
        while changes:
            self.change(*changes.pop(0))
        return self.solve()

    def solve(self) -> LPAnswer:
        failed = self._highs.run() == self._api.HighsStatus.kError
        status, solution = self._highs.getModelStatus().name[1:], self._highs.getSolution()
        if failed or not solution.value_valid:
            return LPAnswer("Error" if status == "Notset" else status)
        primal, dual = np.array(solution.col_value), np.array(solution.row_dual)
        return LPAnswer.of(status, status == "Optimal", primal, dual)
