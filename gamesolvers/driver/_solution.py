"""What a solve returns."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any, get_args

import numpy as np

from gamesolvers.driver._record import Trace
from gamesolvers.driver._registry import BUILT_IN
from gamesolvers.driver._solver import History
from gamesolvers.driver._status import Status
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
from mdp.basics import Floats, as_names, frozen

# A solution's plain fields, by their type in the header.
_SCALARS = {
    str: ("solver", "method", "objective"),
    bool: ("claimed",),
    int: ("oracle_calls", "rounds"),
    float: ("lower", "upper", "gap", "tolerance", "distance", "distance_lower", "seconds"),
}
_VECTORS = ("feature_expectations", "margins", "weights")
_OPTIONAL_VECTORS = ("possible_gain", "reward", "prices", "margin_error")


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A policy and what is proven about it, as `solve` returns them.

    Under every status, `lower` ≤ the policy's payoff ≤ the game's value ≤ `upper`. By default the
    payoff is the worst margin over the expert. Vectors have an entry for each feature. In a
    standardized game all figures are standardized, and multiplying a vector by `game.units` gives
    the features' own units.

    Attributes:
        policy: The policy. It is stationary unless the model has `max_steps`.
        mixture: The mixture of policies behind it, or None if the solver has none.
        status: Why the solve ended.
        converged: Whether the proven gap is within the tolerance.
        claimed: The solver's own opinion that its answer is optimal. `converged` is the verdict.
        lower: A proven lower bound on the policy's payoff. With floors, it is −inf until a policy
            is proven to meet them.
        upper: A proven upper bound on the game's value. If no policy can meet the floors, both
            bounds are −inf.
        objective: What the solver optimises: the worst `"margin"`, or the `"distance"` to the
            expert.
        gap: The proven gap of that objective.
        tolerance: The gap that counted as closed.
        names: The features' names.
        feature_expectations: The policy's expected discounted sum of each feature.
        margins: Those sums, less the expert's.
        is_evaluated: Whether there was time to evaluate the policy. If not, `feature_expectations`,
            `margins` and `distance` are NaN, and `gs.score` can still measure the policy.
        margin_error: A proven bound on the error of each margin, which is infinite if the policy
            was not evaluated. Older files have None.
        weights: The adversary's weights, which prove `upper`.
        distance: The Euclidean distance from the policy's feature expectations to the expert's.
        distance_lower: A proven bound: no policy is nearer to the expert than this.
        possible_gain: The most that each feature could gain with no loss in another. Exact solvers
            prove it, and otherwise it is None.
        reward: The weights of the reward that the solver fitted, or None if it fits none.
        meets_floors: Whether the policy is proven to meet the game's floors, if it has any.
        prices: The price of each floor, or None without floors. To within the gap, raising a floor
            by a unit loses at least its price, and lowering it gains at most that. If no policy can
            meet the floors, the prices prove `shortfall`.
        shortfall: If no policy can meet the floors, every policy misses one of them by this much or
            more. Otherwise it is None.
        caveat: A sentence that says that the figures are no guarantee, if the model was learnt
            from logs, or the logs contradict it or seem to have unmarked ends. Otherwise empty.
        labels_digest: A digest of the names of the model's states, and one of its actions', by
            which `score` notices a model that numbers them otherwise. Old files have none.
        solver: The solver's name.
        method: The method that the solver used.
        seconds: The time spent, the certificate included.
        oracle_calls: The number of best responses asked for.
        uses_oracle: Whether the solver works through the oracle, so that its calls measure its
            work.
        samples: The number of transitions drawn from the model.
        rounds: The number of rounds played.
        trace: The bounds over rounds and time.
        history: Every round's weights and response if the solver had `record=True`, or else None.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> solution = gs.solve(game)
        >>> solution.margins.round(3)
        array([0.25, 0.25])
        >>> solution.policy.probabilities.round(3)
        array([[0.375, 0.625]])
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
    caveat: str = ""
    margin_error: Floats | None = None
    labels_digest: tuple[str, str] = ("", "")

    @property
    def converged(self) -> bool:
        """Whether the proven gap is within the tolerance."""
        return self.status is Status.CONVERGED

    @property
    def is_evaluated(self) -> bool:
        """Whether there was time to evaluate the policy, so that its totals are known."""
        return not np.isnan(self.margins).any()

    @property
    def outcome(self) -> str:
        """The status as it is printed. Where a distance converged, the bounds may be far apart."""
        return "distance " * (self.converged and self.objective == "distance") + self.status.value

    @property
    def meets_floors(self) -> bool:
        """Whether the policy is proven to meet the game's floors, if it has any."""
        return self.prices is None or self.lower > -np.inf

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, ready for JSON.

        Returns:
            A dictionary of the figures and the status's `advice`, without the policy, the trace or
            the history. Each vector is a dictionary by feature name, and a figure that is
            infinite or unknown is None, as is a vector of such figures.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> figures = gs.solve(game).to_dict()
            >>> figures["status"], round(figures["margins"]["speed"], 3)
            ('converged', 1.0)
        """
        result: dict[str, Any] = {"solver": self.solver, "status": self.status.value}
        scalars = "converged lower upper gap tolerance distance distance_lower method objective"
        for name in (*scalars.split(), "claimed", "seconds", "oracle_calls", "samples", "rounds"):
            value = getattr(self, name)
            result[name] = None if isinstance(value, float) and not np.isfinite(value) else value
        result["shortfall"] = self.shortfall
        for name in ("margins", "feature_expectations", "weights", *_OPTIONAL_VECTORS):
            vector = getattr(self, name)
            is_known = vector is not None and np.isfinite(vector).all()
            result[name] = dict(zip(self.names, vector.tolist(), strict=True)) if is_known else None
        return result | {"advice": self.status.advice, "caveat": self.caveat}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole solution to one `.npz` file, which is never left half written.

        Args:
            path: The file to write or replace.

        Raises:
            InputError: If the file cannot be written.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.solve(game).save("solution.npz")
        """
        draft = Draft("solution")
        for kind, fields in _SCALARS.items():
            draft.header |= {field: kind(getattr(self, field)) for field in fields}
        draft.header |= {"shortfall": self.shortfall, "caveat": self.caveat}
        draft.header["labels_digest"] = self.labels_digest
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
        """Read a solution that `save` wrote.

        Args:
            path: The file to read.

        Returns:
            The solution as it was saved.

        Raises:
            InputError: If the file cannot be read, is damaged or holds no solution.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.solve(game).save("solution.npz")
            >>> gs.Solution.load("solution.npz").converged
            True
        """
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
            if "caveat" in archive.header:
                fields["caveat"] = archive.value("caveat", str)
            if "labels_digest" in archive.header:
                states, actions = map(str, archive.value("labels_digest", list))
                fields["labels_digest"] = states, actions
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
        margins = margins if self.is_evaluated else "unknown"
        return f"<{printable(self._headline())}\n margins: {margins}>"

    def _repr_html_(self) -> str:
        columns = {"total": self.feature_expectations, "margin": self.margins}
        columns = columns if self.is_evaluated else {}
        columns |= self.final_weights() | ({} if self.prices is None else {"price": self.prices})
        table = feature_table(self.names, columns, self._worst_features())
        return as_html([table], [self._headline()])

    def margin_warning(self) -> str:
        """Say whether time ran out before the policy was evaluated.

        Returns:
            A sentence that says that the margins are unknown, or else an empty string.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
            >>> gs.solve(game).margin_warning()
            ''
        """
        if self.is_evaluated:
            return ""
        return "The policy was not fully evaluated in time, so its totals and margins are unknown."

    def final_weights(self) -> dict[str, Floats]:
        """The weights to show, by title. Those that bound the game mean nothing to imitation."""
        bound_it = self.objective == "margin" and self.shortfall is None
        sizes = np.nan_to_num(np.abs(self.feature_expectations) + np.abs(self.margins), nan=1.0)
        shown = {"weight": shown_weights(self.weights, sizes)} if bound_it else {}
        return shown if self.reward is None else shown | {"fitted reward": self.reward}

    def _worst_features(self) -> list[int]:
        return sorted(np.argsort(self.margins, kind="stable")[:MOST_FEATURES_SHOWN].tolist())

    def _headline(self) -> str:
        sentences = ("" if self.converged else self.status.advice, self.margin_warning())
        advice = "".join(f" {sentence}" for sentence in sentences if sentence)
        bounds = f"[{at_least(self.lower, 9)}, {at_most(self.upper, 9)}]"
        found = f"value in {bounds}"
        if self.shortfall is not None:
            found = f"shortfall at least {at_least(self.shortfall)}"
        elif not self.meets_floors:
            found += ", floors not met"
        return (
            f"Solution by {self.solver}: {self.outcome}, {found}, "
            f"{self.rounds:,} rounds, {self.seconds:.3g} s.{advice} {self.caveat}"
        ).rstrip()


class Interrupted(KeyboardInterrupt):
    """The `KeyboardInterrupt` that Ctrl-C raises during a solve.

    Args:
        solution: The best certified answer up to then.

    Attributes:
        solution: That answer, whose bounds are true.
        finished: In a comparison, the solutions of the solvers that ran before this one.
        declined: In a comparison, the reasons of those that declined the game, by label.

    Examples:
        >>> def press_ctrl_c(progress):
        ...     raise KeyboardInterrupt
        >>> from experiments.problems import load_problem
        >>> game = load_problem("driving:bad")
        >>> try:
        ...     gs.solve(game, "mwal", callback=press_ctrl_c)
        ... except gs.Interrupted as interruption:
        ...     print(interruption.solution.status)
        interrupted
    """

    def __init__(self, solution: Solution) -> None:
        super().__init__(solution)
        self.solution = solution
        self.finished: list[Solution] = []  # in a comparison, the solvers before this one
        self.declined: dict[str, str] = {}  # and why others declined, by label
