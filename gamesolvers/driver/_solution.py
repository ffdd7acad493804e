"""What a solve returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from os import PathLike
from typing import Any, NamedTuple, get_args

import numpy as np

from gamesolvers.driver._registry import BUILT_IN
from gamesolvers.driver._solver import History
from gamesolvers.storage import Draft, add_mixture, add_policy, opened, read_mixture, read_policy
from gamesolvers.text import (
    MOST_FEATURES_SHOWN,
    as_html,
    at_least,
    at_most,
    feature_table,
    printable,
    shown_weights,
)
from gamesolvers.weights import Objective
from mdp import MixedPolicy, Policy
from mdp.basics import Floats, Ints, as_names, frozen

# A solution's plain fields, by their type in the header.
_SCALARS = {
    str: ("solver", "method", "objective"),
    bool: ("claimed",),
    int: ("oracle_calls", "rounds"),
    float: ("lower", "upper", "gap", "tolerance", "distance", "distance_lower", "seconds"),
}
_VECTORS = ("feature_expectations", "margins", "weights")
_OPTIONAL_VECTORS = ("possible_gain", "reward", "prices")


class Status(StrEnum):
    """Why a solve ended. The bounds are true in every case."""

    CONVERGED = "converged"
    FINISHED = "finished"
    ROUND_LIMIT = "round_limit"
    TIME_LIMIT = "time_limit"
    STALLED = "stalled"
    INFEASIBLE = "infeasible"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"

    @property
    def advice(self) -> str:
        """What happened, and what to try."""
        return _ADVICE[self]


_ADVICE = {
    Status.CONVERGED: "The proven gap is within the tolerance.",
    Status.ROUND_LIMIT: (
        "The rounds ran out with the gap still open. "
        "Give the solver more rounds, or use 'auto' for the exact optimum."
    ),
    Status.FINISHED: (
        "The solver has done all that it does, and the gap is still open. "
        "Use 'auto' for the exact optimum."
    ),
    Status.TIME_LIMIT: "Time ran out. Raise the time limit or the tolerance, or try 'auto'.",
    Status.STALLED: (
        "Rounding keeps the gap open. Raise the tolerance, bring the features to similar units, "
        "or lower the discount."
    ),
    Status.INFEASIBLE: (
        "No policy that the game allows meets the floors. Lower one or more of those that have a "
        "price or, if the model was learnt from logs, allow more with a lower `min_visits`."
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
    samples: int = 0


class Trace(NamedTuple):
    """The bounds over rounds and time, thinned on long runs. The last entry is certified."""

    round: Ints
    seconds: Floats
    oracle_calls: Ints
    lower: Floats
    upper: Floats
    distance: Floats
    samples: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A policy and what is proven about it.

    `lower ≤ worst margin of the policy ≤ value of the game ≤ upper`, and `weights` prove `upper`.
    No policy is nearer to the expert than `distance_lower`. `gap` is that of the solver's
    objective. `possible_gain`, from exact solvers, bounds what each feature could gain with no
    loss in another. `claimed` is the solver's own opinion; `converged` is the verdict.
    `samples` counts the transitions drawn from the model, and `uses_oracle` says whether
    `oracle_calls` measures the solver's work. `reward` holds the weights that the solver fitted.

    With floors, `lower` is −inf until a policy is proven to meet them. To within the gap, raising
    a floor loses at least its entry of `prices` for each unit, and lowering it gains at most that.
    If no policy can meet them, both bounds are −inf, and `prices` prove that every policy misses
    some floor by `shortfall` or more. In a standardized game, all figures are standardized.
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
    samples: int = 0
    uses_oracle: bool = True
    reward: Floats | None = None
    prices: Floats | None = None
    shortfall: float | None = None

    @property
    def converged(self) -> bool:
        """Whether the proven gap is within the tolerance."""
        return self.status is Status.CONVERGED

    @property
    def meets_floors(self) -> bool:
        """Whether the policy is proven to meet the game's floors, if it has any."""
        return self.prices is None or self.lower > -np.inf

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON, with vectors by feature name."""
        result: dict[str, Any] = {"solver": self.solver, "status": self.status.value}
        scalars = "converged lower upper gap tolerance distance distance_lower method objective"
        for name in (*scalars.split(), "claimed", "seconds", "oracle_calls", "samples", "rounds"):
            value = getattr(self, name)
            result[name] = None if value in (np.inf, -np.inf) else value
        result["shortfall"] = self.shortfall
        for name in ("margins", "feature_expectations", "weights", *_OPTIONAL_VECTORS):
            vector = getattr(self, name)
            result[name] = (
                None if vector is None else dict(zip(self.names, vector.tolist(), strict=True))
            )
        return result | {"advice": self.status.advice}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the solution to one `.npz` file, atomically."""
        draft = Draft("solution")
        for kind, fields in _SCALARS.items():
            draft.header |= {field: kind(getattr(self, field)) for field in fields}
        draft.header["shortfall"] = self.shortfall
        draft.header |= {"status": self.status.value, "names": self.names}
        draft.header |= {"samples": int(self.samples), "uses_oracle": bool(self.uses_oracle)}
        draft.arrays |= {field: getattr(self, field) for field in (*_VECTORS, *_OPTIONAL_VECTORS)}
        for name, record in (("trace", self.trace), ("history", self.history)):
            if record is not None:
                draft.arrays |= {
                    f"{name}.{field}": part for field, part in record._asdict().items()
                }
        add_policy(draft, self.policy)
        if self.mixture is not None:
            add_mixture(draft, self.mixture)
        draft.write(path)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Solution":
        """Read a solution that `save` wrote."""
        with opened(path, "solution") as archive:
            fields = {
                f: archive.value(f, kind) for kind, listed in _SCALARS.items() for f in listed
            }
            k = len(archive.value("names", list))
            fields["names"] = as_names(archive.header["names"], "feature", k)
            fields |= {field: frozen(archive.array(field, "f", k)) for field in _VECTORS}
            for name in _OPTIONAL_VECTORS:
                fields[name] = archive.array(name, "f", k) if name in archive else None
            if "shortfall" in archive.header:
                fields["shortfall"] = archive.value("shortfall", float, type(None))
            length = len(archive.array("trace.round", "if", None))
            columns: dict[str, Any] = {"samples": np.zeros(length, np.int64)}
            if "samples" in archive.header:
                fields["samples"] = archive.value("samples", int)
                fields["uses_oracle"] = archive.value("uses_oracle", bool)
                columns.clear()
            else:  # the first release stored neither
                is_declared = getattr(BUILT_IN.get(fields["solver"]), "uses_oracle", True)
                fields["uses_oracle"] = is_declared and fields["oracle_calls"] > 0
            stored = [name for name in Trace._fields if name not in columns]
            columns |= {name: archive.array(f"trace.{name}", "if", length) for name in stored}
            trace = Trace(*(columns[name] for name in Trace._fields))
            if "history.weights" in archive:
                parts = (
                    archive.array(f"history.{field}", "f", None, k) for field in History._fields
                )
                fields["history"] = History(*parts)
            policy, status = read_policy(archive), Status(archive.value("status", str))
            if policy is None or fields["objective"] not in get_args(Objective):
                raise ValueError("it has no policy, or no known objective")
            return Solution(
                status=status, policy=policy, mixture=read_mixture(archive), trace=trace, **fields
            )

    def __repr__(self) -> str:
        _, *rows = feature_table(self.names, {"margin": self.margins}, self._worst_features())
        margins = ", ".join(" ".join(map(printable, row)) for row in rows)
        return f"<{printable(self._headline())}\n margins: {margins}>"

    def _repr_html_(self) -> str:
        columns = {"total": self.feature_expectations, "margin": self.margins}
        columns |= self.final_weights() | ({} if self.prices is None else {"price": self.prices})
        table = feature_table(self.names, columns, self._worst_features())
        return as_html([table], [self._headline()])

    def final_weights(self) -> dict[str, Floats]:
        """The weights to show, by title. Those that bound the game mean nothing to imitation."""
        bound_it = self.objective == "margin" and self.shortfall is None
        sizes = np.abs(self.feature_expectations) + np.abs(self.margins)
        shown = {"weight": shown_weights(self.weights, sizes)} if bound_it else {}
        return shown if self.reward is None else shown | {"fitted reward": self.reward}

    def _worst_features(self) -> list[int]:
        return sorted(np.argsort(self.margins, kind="stable")[:MOST_FEATURES_SHOWN].tolist())

    def _headline(self) -> str:
        advice = "" if self.converged else f" {self.status.advice}"
        bounds = f"[{at_least(self.lower, 9)}, {at_most(self.upper, 9)}]"
        found = f"value in {bounds}"
        if self.shortfall is not None:
            found = f"shortfall at least {at_least(self.shortfall)}"
        elif not self.meets_floors:
            found += ", floors not met"
        return (
            f"Solution by {self.solver}: {self.status.value}, {found}, "
            f"{self.rounds:,} rounds, {self.seconds:.3g} s.{advice}"
        )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a solve. `solution` is the best certified answer up to then."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self.solution = solution
        self.finished: list[Solution] = []  # in a comparison, the solvers before this one
        self.declined: dict[str, str] = {}  # and why others declined, by label
