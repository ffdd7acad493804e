"""Measurements as plain data: what sweeps store, and all that plots and reports are built from."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

if TYPE_CHECKING:
    from gamesolvers import Solution

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# The statuses that a sweep adds to a solution's own.
DECLINED, ERROR, HUNG, CRASHED = "declined", "error", "hung", "crashed"

TRACE_COLUMNS = ("round", "seconds", "oracle_calls", "lower", "upper", "distance")
_TRACE_POINTS = 100


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A job's measurements, under the names that `Solution` gives them, or why there are none."""

    status: str
    lower: float | None = None
    upper: float | None = None
    seconds: float | None = None
    oracle_calls: int | None = None
    rounds: int | None = None
    converged: bool = False
    claimed: bool = False
    objective: str = ""
    gap: float | None = None
    tolerance: float | None = None
    distance: float | None = None
    method: str = ""
    reason: str = ""
    traceback: str = field(default="", repr=False)
    margins: dict[str, float] = field(default_factory=dict, repr=False)
    trace: dict[str, list[float]] = field(default_factory=dict, repr=False)
    machine: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def failed(self) -> bool:
        return self.status in (ERROR, HUNG, CRASHED)

    @classmethod
    def of(cls, solution: "Solution") -> "Outcome":
        kept = _thinned(len(solution.trace.round))
        return cls(
            status=str(solution.status),
            lower=float(solution.lower),
            upper=float(solution.upper),
            seconds=float(solution.seconds),
            oracle_calls=int(solution.oracle_calls),
            rounds=int(solution.rounds),
            converged=bool(solution.converged),
            claimed=bool(solution.claimed),
            objective=solution.objective,
            gap=float(solution.gap),
            tolerance=float(solution.tolerance),
            distance=float(solution.distance),
            method=solution.method,
            margins=dict(zip(solution.names, solution.margins.tolist(), strict=True)),
            trace={name: getattr(solution.trace, name)[kept].tolist() for name in TRACE_COLUMNS},
        )


@dataclass(frozen=True, kw_only=True)
class Row(Outcome):
    """An outcome with its place in a sweep. `options` has keys such as "solver.rounds"."""

    problem: str
    solver: str
    seed: int
    options: dict[str, Any] = field(default_factory=dict)
    key: str = field(default="", repr=False)


@dataclass(frozen=True)
class Results:
    """The rows of a sweep, in the order of its spec. `reused` of them had been stored earlier."""

    title: str
    rows: list[Row] = field(repr=False)
    reused: int = 0

    def select(self, *, problem: str | None = None, solver: str | None = None) -> list[Row]:
        return [r for r in self.rows if problem in (None, r.problem) and solver in (None, r.solver)]

    @property
    def machines(self) -> list[dict[str, str]]:
        """The hardware and versions that the rows were measured with, each once."""
        return list({tuple(r.machine.items()): r.machine for r in self.rows if r.machine}.values())


def as_rows(runs: Iterable["Row | Solution"]) -> list[Row]:
    """Let the plots take a comparison, or any solutions, as well as the rows of a sweep."""
    return [
        run
        if isinstance(run, Row)
        else Row(problem="", solver=run.solver, seed=0, **vars(Outcome.of(run)))
        for run in runs
    ]


def grouped(rows: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _thinned(length: int) -> Any:
    """Positions that are evenly spread on a logarithmic axis, with the first and the last."""
    if length <= _TRACE_POINTS:
        return slice(None)
    return np.unique(np.rint(np.geomspace(1, length, _TRACE_POINTS)).astype(int) - 1)
