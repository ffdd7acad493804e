"""Measurements as plain data: what sweeps store, and all that plots and reports are built from."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gamesolvers import Comparison, Solution
from mdp import InputError

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

# The statuses that a sweep adds to a solution's own.
DECLINED, ERROR, HUNG, CRASHED = "declined", "error", "hung", "crashed"

TRACE_COLUMNS = ("round", "seconds", "oracle_calls", "lower", "upper", "distance", "samples")
COSTS = ("seconds", "oracle_calls", "samples", "rounds")
FIGURES = ("lower", "upper", "gap", "distance", "true_return", "best_return", "true_loss", *COSTS)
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
    samples: int | None = None
    uses_oracle: bool = True
    true_return: float | None = None
    best_return: float | None = None  # of any policy, under the true reward
    caveat: str = field(default="", repr=False)  # why the bounds are no guarantee, if they are not
    legend: str = field(default="", repr=False)  # what more of a feature means, if the game says
    metrics: dict[str, float] = field(default_factory=dict, repr=False)
    solution_file: bytes = field(default=b"", repr=False)  # only on its way from a worker
    traceback: str = field(default="", repr=False)
    margins: dict[str, float] = field(default_factory=dict, repr=False)
    trace: dict[str, list[float]] = field(default_factory=dict, repr=False)
    machine: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def failed(self) -> bool:
        return self.status in (ERROR, HUNG, CRASHED)

    @property
    def true_loss(self) -> float | None:
        """How far the true return is below the best. Unlike those, it compares across seeds."""
        if self.true_return is None or self.best_return is None:
            return None
        return self.best_return - self.true_return

    @property
    def has_failure(self) -> bool:
        """Whether the job failed, or one of its metrics did."""
        return self.failed or (bool(self.reason) and self.status != DECLINED)

    @classmethod
    def of(cls, solution: Solution) -> "Outcome":
        kept = _thinned(len(solution.trace.round))
        margins = dict(zip(solution.names, solution.margins.tolist(), strict=True))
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
            distance=float(solution.distance) if solution.is_evaluated else None,
            method=solution.method,
            samples=int(solution.samples),
            uses_oracle=bool(solution.uses_oracle),
            margins=margins if solution.meets_floors and solution.is_evaluated else {},
            trace={name: getattr(solution.trace, name)[kept].tolist() for name in TRACE_COLUMNS},
        )


@dataclass(frozen=True, kw_only=True)
class Row(Outcome):
    """One job of a sweep: what was run, and what was measured.

    A figure is None if the job gave no answer.

    Attributes:
        problem: The problem's label.
        solver: The solver's label.
        seed: The seed.
        options: The job's settings, under keys such as `"solver.rounds"`.
        key: The name under which the job is stored.
        status: The solution's status, or `"declined"`, `"error"`, `"hung"` or `"crashed"`.
        failed: Whether the status is one of the last three.
        reason: Why the job was declined, or why it or a metric failed.
        traceback: The traceback of a failure.
        lower: The proven lower bound on the policy's payoff.
        upper: The proven upper bound on the game's value.
        objective: What the solver optimises, `"margin"` or `"distance"`.
        gap: The proven gap of that objective.
        tolerance: The gap that counted as closed.
        converged: Whether the gap is closed.
        claimed: The solver's own opinion of that.
        distance: The distance to the expert, or None if there was no time to evaluate the policy.
        margins: The margins by feature name. It is empty in that case, or if floors are not met.
        method: The method that the solver used.
        seconds: The time of the solve.
        oracle_calls: The number of best responses asked for.
        uses_oracle: Whether those calls measure the solver's work.
        samples: The number of transitions drawn from the model.
        rounds: The number of rounds played.
        trace: The solution's trace, thinned, as a list for each of its columns.
        true_return: The policy's value under the problem's hidden weights, if it has any.
        best_return: That of an optimal policy.
        true_loss: The second less the first.
        metrics: The values of your own metrics, by name.
        caveat: What limits the meaning of the bounds, such as a model that was learnt from logs.
        legend: A sentence on how to read the problem's features, if it has one.
        machine: The hardware and the libraries' versions.
        solution_file: The saved solution on its way from a worker. Use `Results.solution` to read
            it.

    Examples:
        >>> from experiments.results import Row
        >>> Row(problem="queue", solver="lp", seed=0, status="hung").failed
        True
    """

    problem: str
    solver: str
    seed: int
    options: dict[str, Any] = field(default_factory=dict)
    key: str = field(default="", repr=False)

    def figure(self, name: str) -> float | None:
        """One of `FIGURES`, or else a metric. None if this row has none."""
        if name == "oracle_calls" and not self.uses_oracle:
            return None
        if name in FIGURES:
            value: float | None = getattr(self, name)
            return value
        return self.metrics.get(name.removeprefix("metric."))


@dataclass(frozen=True)
class Results:
    """The rows of a sweep, as `sweeps.run` and `sweeps.load` return them.

    Attributes:
        title: The sweep's title.
        rows: A `Row` for each job, in the order of the spec.
        reused: How many of them had been stored earlier.
        jobs: The folder in which the jobs are stored.
        metrics: The names of your own metrics that any row has.
        machines: The hardware and versions that the rows were measured with, each once.

    Examples:
        >>> from experiments.results import Results, Row
        >>> row = Row(problem="queue", solver="lp", seed=0, status="finished", metrics={"size": 2})
        >>> Results("A sweep", [row]).metrics
        ['size']
    """

    title: str
    rows: list[Row] = field(repr=False)
    reused: int = 0
    jobs: Path | None = field(default=None, repr=False, compare=False)  # the folder of those

    def select(self, *, problem: str | None = None, solver: str | None = None) -> list[Row]:
        return [r for r in self.rows if problem in (None, r.problem) and solver in (None, r.solver)]

    def solution(self, row: Row) -> Solution:
        """Load a row's whole solution, with its policy.

        Args:
            row: One of `rows`.

        Returns:
            The solution.

        Raises:
            InputError: If the job gave no answer, or the spec lacked `keep_policies = true`.

        Examples:
            >>> from experiments import sweeps
            >>> spec = {"problems": [{"name": "queue", "states": 5}], "solvers": ["auto"]}
            >>> results = sweeps.run(spec | {"keep_policies": True}, "kept", report=False)
            >>> results.solution(results.rows[0]).policy.n_states
            5
        """
        if row.lower is None:
            raise InputError(f"this job has no solution: {row.reason}")
        if self.jobs is None or not (path := self.jobs / f"{row.key}.npz").is_file():
            raise InputError("this job's policy was not kept: run with keep_policies = true")
        return Solution.load(path)

    @property
    def metrics(self) -> list[str]:
        """The names of the user's metrics that any row has."""
        return list({name: None for row in self.rows for name in row.metrics})

    @property
    def machines(self) -> list[dict[str, str]]:
        """The hardware and versions that the rows were measured with, each once."""
        return list({tuple(r.machine.items()): r.machine for r in self.rows if r.machine}.values())


def as_rows(runs: Iterable[Row | Solution]) -> list[Row]:
    """Let the plots take a comparison, or any solutions, as well as the rows of a sweep."""
    labels = iter(runs.labels if isinstance(runs, Comparison) else ())
    return [
        run
        if isinstance(run, Row)
        else Row(problem="", solver=next(labels, run.solver), seed=0, **vars(Outcome.of(run)))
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
