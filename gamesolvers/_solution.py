"""What a solve returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from os import PathLike
from typing import Any, NamedTuple

from gamesolvers._figures import at_least, at_most
from gamesolvers._solver import History
from gamesolvers._weight_sets import Objective
from mdp import MixedPolicy, Policy
from mdp._types import Floats, Ints


class Status(StrEnum):
    """Why a solve ended. The bounds are true in every case."""

    CONVERGED = "converged"
    ROUND_LIMIT = "round_limit"
    TIME_LIMIT = "time_limit"
    STALLED = "stalled"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"

    @property
    def advice(self) -> str:
        """What happened, and what to try."""
        return _ADVICE[self]


_ADVICE = {
    Status.CONVERGED: "The proven gap is within the tolerance.",
    Status.ROUND_LIMIT: (
        "The solver has finished with the gap still open. "
        "Give it more rounds if it takes any, or use 'auto' for the exact optimum."
    ),
    Status.TIME_LIMIT: "Time ran out. Raise the time limit or the tolerance, or try 'auto'.",
    Status.STALLED: (
        "Rounding keeps the gap open. Raise the tolerance, bring the features to similar units, "
        "or lower the discount."
    ),
    Status.STOPPED: "The callback stopped the solver. Let it run on for a smaller gap.",
    Status.INTERRUPTED: "The solver was interrupted. Let it run on for a smaller gap.",
}


class Progress(NamedTuple):
    """The state of a solve after a candidate. The bounds are the best so far, not yet certified."""

    solver: str
    round: int
    total_rounds: int | None
    seconds: float
    oracle_calls: int
    lower: float
    upper: float
    distance: float
    tolerance: float


class Trace(NamedTuple):
    """The bounds over rounds and time, thinned on long runs. The last entry is certified."""

    round: Ints
    seconds: Floats
    oracle_calls: Ints
    lower: Floats
    upper: Floats
    distance: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A policy and what is proven about it.

    `lower ≤ worst margin of the policy ≤ value of the game ≤ upper`, and `weights` prove `upper`.
    No policy is nearer to the expert than `distance_lower`. `gap` is that of the solver's
    objective. `possible_gain`, from exact solvers, bounds what each feature could gain with no
    loss in another. `claimed` is the solver's own opinion; `converged` is the verdict.
    """

    solver: str
    method: str
    objective: Objective
    status: Status
    claimed: bool
    lower: float
    upper: float
    gap: float
    tolerance: float
    names: tuple[str, ...]
    feature_expectations: Floats
    margins: Floats
    distance: float
    distance_lower: float
    weights: Floats
    possible_gain: Floats | None
    policy: Policy
    mixture: MixedPolicy | None
    seconds: float
    oracle_calls: int
    rounds: int
    trace: Trace
    history: History | None = field(default=None)

    @property
    def converged(self) -> bool:
        """Whether the proven gap is within the tolerance."""
        return self.status is Status.CONVERGED

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON, with vectors by feature name."""
        result: dict[str, Any] = {"solver": self.solver, "status": self.status.value}
        scalars = "converged lower upper gap tolerance distance distance_lower method objective"
        for name in (*scalars.split(), "claimed", "seconds", "oracle_calls", "rounds"):
            result[name] = getattr(self, name)
        for name in ("margins", "feature_expectations", "weights", "possible_gain"):
            vector = getattr(self, name)
            result[name] = (
                None if vector is None else dict(zip(self.names, vector.tolist(), strict=True))
            )
        return result | {"advice": self.status.advice}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the solution to one `.npz` file, atomically."""
        from gamesolvers._storage import save_solution

        save_solution(self, path)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Solution":
        """Read a solution that `save` wrote."""
        from gamesolvers._storage import load_solution

        return load_solution(path)

    def __repr__(self) -> str:
        advice = "" if self.converged else f" {self.status.advice}"
        bounds = f"[{at_least(self.lower, 9)}, {at_most(self.upper, 9)}]"
        return (
            f"<Solution by {self.solver}: {self.status.value}, value in {bounds}, "
            f"{self.rounds:,} rounds, {self.seconds:.3g} s.{advice}>"
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a solve. `solution` is the best certified answer up to then."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self.solution = solution
        self.finished: list[Solution] = []  # in a comparison, the solvers before this one
