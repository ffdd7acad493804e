"""What one job is: a recipe in plain data, from which any machine can build it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Choice:
    """A problem or a solver with its options. The label is only for people."""

    name: str
    options: dict[str, Any]
    label: str
    oracle: str | None = None  # of a solver whose own entry names one


@dataclass(frozen=True)
class Limits:
    tol: float | None
    time_limit: float  # the solver is asked to stop
    kill_after: float  # its process is ended
    build_limit: float  # the same, for building the problem
    threads: int
    oracle: str | None = None


@dataclass(frozen=True)
class Job:
    problem: Choice
    solver: Choice
    seed: int
    limits: Limits
    metrics: tuple[Choice, ...] = ()  # a label is the name of the metric's column
    keeps_policy: bool = False
