"""What a given policy earns in a game, beside the expert."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gamesolvers.analysis._scored_floors import FloorCheck, holds_for
from gamesolvers.analysis._section import Bar, Section, count, figure, label
from gamesolvers.driver import Solution, Tolerance, solve
from gamesolvers.game import (
    Columns,
    EstimatedGame,
    Game,
    LearntGame,
    caveat_of,
    for_which_weights,
    legend,
    logs_of,
    read_policy_and_visits,
    standardized_figures,
)
from gamesolvers.proof import Confidence, confidence, has_logs, judge
from gamesolvers.text import Tabular, at_least, at_most, discounted, shown_weights
from mdp import Demonstrations, InputError, MixedPolicy, Policy
from mdp.basics import EPS, Floats, as_chance, frozen
from mdp.logs import is_part_of
from mdp.model import unrolled
from mdp.planning import bound_expectations

if TYPE_CHECKING:
    from mdp.tables import TableSource

GivenPolicy: TypeAlias = "Solution | Policy | MixedPolicy | TableSource"

MOST_FEATURES = 15  # in a printed table
_MOSTLY = 0.9
_ROUNDING = 1e-12  # of a feature's size
_SAME_GAME = 1e-6  # of a feature's size: how nearly a solution's own margins must be found again


def score(
    game: Game,
    policy: GivenPolicy,
    logs: Demonstrations | Game | None = None,
    *,
    delta: float = 0.05,
    columns: Columns = None,
    decimal: str | None = None,
) -> "Score":
    """Measure a given policy against the game's expert, or against the expert of fresh logs.

    Args:
        game: The game.
        policy: A policy, a solution, the path of a saved solution, or a table of `state`, `action`
            and optionally `probability`.
        logs: Fresh demonstrations to judge the policy on. Logs in a table are given as the game
            that is made of them. By default the game's own expert is used. If the game has no
            model, its own logs are then the judge, so the policy must not have been fitted to them.
        delta: With logs, the chance that an interval is false.
        columns: Other headers for the roles in a policy's table, as in `game_from_tables`. By
            default a state may also be in the columns that the game's own tables had it in.
        decimal: The decimal mark of a policy's table, where that is in doubt.

    Returns:
        The policy's totals and margins.

    Raises:
        InputError: If the policy or the logs do not fit the game's states and actions.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> gs.score(game, mdp.Policy([[0.5, 0.5]])).margins.round(3).tolist()
        [0.5, 0.0]
    """
    logs = _logs_for(game, logs) if isinstance(logs, Game) else logs
    return measure(game, policy, delta, logs, is_unfitted=True, columns=columns, decimal=decimal)


def _logs_for(game: Game, other: Game) -> Demonstrations:
    """The other game's logs, which must number the states and actions as this one does."""
    if (logs := logs_of(other)) is None:
        raise InputError("the game that is given for fresh logs has none")
    if isinstance(game, Game) and game.model.axes[:4] != other.model.axes[:4]:
        raise InputError(
            "the fresh logs and the earlier ones have different states or actions: list them all "
            "in the features"
        )
    return logs


def measure(
    game: Game,
    policy: GivenPolicy,
    delta: float,
    logs: Demonstrations | None = None,
    is_unfitted: bool = False,
    columns: Columns = None,
    decimal: str | None = None,
) -> "Score":
    """`is_unfitted` is the caller's word that the policy owes nothing to the game's logs."""
    if not isinstance(game, Game):
        raise InputError(f"the first argument must be a game, not {type(game).__name__}")
    delta, (given, visits) = as_chance(delta, "delta"), _opened(game, policy, columns, decimal)
    own = given.policy if isinstance(given, Solution) else given
    features = game.standard.features
    stationary = own.stationary(features.model) if isinstance(own, MixedPolicy) else own
    if isinstance(game, EstimatedGame) and stationary.n_states == game.n_states:
        rows = stationary.row_probabilities(game.evidence.placeholder)  # add the dead state
        stationary = Policy.from_rows(game.model, np.pad(rows, (0, game.model.n_rows - len(rows))))
    chances = stationary.row_probabilities(features.model)
    totals, error, usage = bound_expectations(features, chances, None, 0.0)
    margins = totals - game.expert_expectations
    error += EPS * np.abs(margins)
    sizes = np.maximum(usage, np.abs(game.expert_expectations))

    solution = None
    if isinstance(given, Solution) and given.names == game.names:
        is_its_own = (np.abs(given.margins - margins) <= error + _SAME_GAME * sizes).all()
        solution = given if is_its_own else None
    judged: Solution | Policy | _Fitted = solution or stationary
    if solution is None and isinstance(game, LearntGame):
        seen = _has_seen(game, stationary, visits)
        if seen == "fitted" or (seen == "others" and logs is not None):
            judged = _Fitted(stationary, totals)
        # Another game's solution may have come from these logs, split in another way.
        elif logs is None and is_unfitted and seen == "none" and not isinstance(given, Solution):
            logs = game.logs
    trust = None
    if logs is not None:
        trust = judge(game, judged, logs, delta)
    elif has_logs(game):
        trust = confidence(game, judged, delta)
    mixture = own if isinstance(own, MixedPolicy) else None
    solution = solution if solution and holds_for(game, solution) else None
    vectors = map(frozen, (totals, margins, error, error + _ROUNDING * sizes))
    return Score(game, stationary, mixture, solution, trust, *vectors)


class _Fitted(NamedTuple):
    """A policy that came from the game's logs, in the form in which a solution shows that."""

    policy: Policy
    feature_expectations: Floats


def _has_seen(
    game: LearntGame, policy: Policy, visits: Floats | None
) -> Literal["fitted", "others", "none"]:
    """Which of the game's episodes a policy shows that it has seen: the fitted ones, or others too.

    A saved table has the visits that it came from. Failing those, a policy of this game repeats
    its frequencies where they are thin, or is its solution.
    """
    fitted, logged = game.learnt.tally.visits, game.behaviour
    if visits is not None:  # a table may repeat them at each step
        visits = np.fmax.reduce(visits.reshape(-1, len(fitted)))
    if visits is not None and (listed := visits >= 0).any():
        if (visits == np.round(fitted))[listed].all():
            return "fitted"
        whole = np.round(game.moves.counts()[1])
        if is_part_of(visits[listed], whole[listed]) or (visits == game.moves.visits)[listed].all():
            return "others"
    # Rare pairs agree in other splits too.
    weights = np.resize(fitted * ~game.free, len(logged)) * ((logged > 0) & (logged < 1))
    chances = policy.row_probabilities(unrolled(game.model))
    repeated = np.isclose(chances, logged, rtol=_SAME_GAME, atol=0)
    if weights @ repeated > _MOSTLY * weights.sum() or game.produced(policy):
        return "fitted"
    return "fitted" if game.produced(policy, solve(game).feature_expectations) else "none"


def _opened(
    game: Game, given: Any, columns: Columns, decimal: str | None
) -> tuple[Solution | Policy | MixedPolicy, Floats | None]:
    if isinstance(given, Solution | Policy | MixedPolicy):
        return given, None
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".npz":
        return Solution.load(given), None
    if isinstance(given, np.ndarray | list | tuple):
        return Policy(given), None
    return read_policy_and_visits(game, given, columns, decimal)


@dataclass(frozen=True, eq=False, repr=False)
class Score(Tabular):
    """What a policy earns in a game beside the expert, as `score` returns it.

    Vectors have an entry for each feature. It prints as a table, and has `to_dict`, `to_markdown`
    and `to_latex`.

    Attributes:
        totals: The policy's feature expectations. With logs, these and the next two are the
            estimates of `confidence`.
        expert_totals: The expert's feature expectations, or None with no expert.
        margins: The policy's totals less the expert's.
        margin: The least weighted margin over the game's set of weights.
        confidence: What the logs show of the margins, or None with no logs.
        totals_in_model: The policy's feature expectations in the game's own model.
        in_model: The margins in that model.
        error: A bound on the error of each of those.
        noise: How near to 0 a margin must be to be shown as 0.
        is_fitted: Whether the model was learnt from logs, so that figures in it prove nothing.
        is_only_fitted: Whether the logs could not judge the policy, which leaves only those
            figures.
        game: The game.
        policy: The policy that was measured.
        mixture: The mixture behind it, if it was given as one.
        solution: Its solution, if it came from solving this game.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> found = gs.score(game, mdp.Policy([0]))
        >>> found.totals.round(3).tolist(), round(found.margin, 3)
        ([2.0, 0.0], -1.0)
    """

    game: Game
    policy: Policy
    mixture: MixedPolicy | None
    solution: Solution | None
    confidence: Confidence | None
    totals_in_model: Floats
    in_model: Floats
    error: Floats
    noise: Floats

    @property
    def is_only_fitted(self) -> bool:
        """Whether the logs could not judge the policy, which leaves a learnt model's figures."""
        return self.is_fitted and (self.confidence is None or self.confidence.errors is None)

    @property
    def _estimate(self) -> Confidence | None:
        return None if self.is_only_fitted else self.confidence

    @property
    def totals(self) -> Floats:
        """The policy's feature expectations."""
        return self._estimate.policy.value if self._estimate else self.totals_in_model

    @property
    def expert_totals(self) -> Floats | None:
        """The expert's feature expectations, if there is an expert."""
        if self._estimate:
            return self._estimate.expert.value
        return self.game.expert_expectations if self.game.has_expert else None

    @property
    def margins(self) -> Floats:
        """The policy's totals less the expert's."""
        return self._estimate.estimates if self._estimate else self.in_model

    @property
    def margin(self) -> float:
        """The least weighted margin over the game's weights."""
        return self.game.weights.payoff(self.margins)

    @property
    def is_fitted(self) -> bool:
        """Whether the model was learnt from logs, so that figures in it prove nothing."""
        return bool(caveat_of(self.game))

    @property
    def floors(self) -> FloorCheck:
        """How the policy stands to the game's floors, in the model."""
        return FloorCheck(self.game, self.totals_in_model, self.noise, self.solution)

    def worst_weights(self) -> Floats:
        """Weights under which the margin in the model is least. Among ties, a solution's own."""
        allowed, solution = self.game.weights, self.solution
        if solution is not None and solution.objective == "margin" and solution.converged:
            least = allowed.payoff(self.in_model)
            slack = _SAME_GAME * abs(least) + 1e3 * np.abs(solution.weights) @ self.noise
            if abs(solution.weights @ self.in_model - least) <= slack:
                return solution.weights
        return allowed.worst_weights(self.in_model)

    def notes(self) -> list[str]:
        """What the figures show, with the sentence that matters most first."""
        notes = self._of_the_payoff()
        if self.floors.missed.size:
            notes.insert(0, self.floors.verdict())
        elif self.game.has_floors and self.confidence is None:
            notes.insert(1, self.floors.verdict())
        return (
            notes + legend(self.game) + [standardized_figures(self.game)] * self.game.standardized
        )

    def _of_the_payoff(self) -> list[str]:
        if self.confidence is not None:
            return self.confidence.notes()
        game, weights = self.game, self.game.weights
        lower = weights.payoff(self.in_model, self.error)
        if not game.has_expert:
            meaning = f"earns at least {at_least(lower, 4)}"
        elif weights.payoff(self.in_model, self.noise) > 0:
            meaning = f"beats the expert by at least {at_least(lower, 4)}"
        elif weights.payoff(self.in_model * (np.abs(self.in_model) > self.noise)) >= 0:
            meaning = "does at least as well as the expert, to within rounding"
        elif weights.is_simplex:
            meaning = f"trails the expert by {figure(-self.margin)}"
        else:
            meaning = f"trails the expert by at most {at_most(-lower, 4)}"
        if weights.is_simplex:
            who = "Under the weights that suit it least, the" if game.k > 1 else "The"
            notes = [f"{who} policy {meaning}."]
        else:
            notes = [f"The policy {meaning}, {for_which_weights(game)}."]
        if (solution := self.solution) is not None and np.isfinite(solution.upper):
            room = at_most(max(solution.upper - lower, 0), 2)
            rival = "policy that meets the floors" if game.has_floors else "policy"
            notes.append(
                f"By that measure, no {rival} is better than this one by more than {room}."
            )
        return notes

    def table(self) -> list[list[str]]:
        """Rows of text: both totals and the margin, for the features with the least margins."""
        return self.section(MOST_FEATURES, self.worst_weights()).rows

    def section(self, most_features: int, weights: Floats) -> Section:
        """The table of totals, with its remarks."""
        game, trust = self.game, self._estimate
        shown = np.sort(np.argsort(self.margins, kind="stable")[:most_features])

        def column(values: Floats, errors: Floats | None = None, sign: str = "") -> list[str]:
            digits = 4 if sign or errors is not None else 5
            return [
                figure(values[i], self.noise[i], digits, sign)
                + (f" ± {at_most(errors[i], 2)}" if errors is not None and errors[i] else "")
                for i in shown
            ]

        columns = {"feature": [label(game.names[i]) for i in shown]}
        if game.k > 1:
            sizes = Tolerance(game.played, game.weights).units(self.totals_in_model)
            columns["weight"] = [figure(w, digits=3) for w in shown_weights(weights, sizes)[shown]]
        if (theirs := self.expert_totals) is not None:
            columns["expert"] = column(theirs, trust.expert.error if trust else None)
        columns["policy"] = column(self.totals, trust.policy.error if trust else None)
        bars, errors = [], trust.errors if trust else None
        if self.is_only_fitted:
            columns = {
                f"fitted {n}" if n in ("expert", "policy") else n: c for n, c in columns.items()
            }
        if self.is_fitted:
            columns["fitted margin"] = column(self.in_model, sign="+")
        if theirs is not None and not self.is_only_fitted:
            is_held_out = self.is_fitted and trust is not None and not trust.is_assumed_unseen
            columns["held-out margin" if is_held_out else "margin"] = column(
                self.margins, errors, "+"
            )
            bars = [
                Bar(m * (abs(m) > self.noise[i]), None if errors is None else errors[i])
                for i, m in zip(shown, self.margins[shown], strict=True)
            ]
        rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
        return Section("totals", "Totals", rows, self._remarks(len(shown)), bars=bars)

    def _remarks(self, shown: int) -> list[str]:
        game, trust = self.game, self.confidence
        remarks = [
            f"A total is a feature's expected {discounted('sum', game.model.discount)} over an "
            "episode."
            + " The weights are those that suit the policy least." * (game.k > 1)
            + f" These are the {shown:,} least margins of {count(game.k, 'feature')}."
            * (shown < game.k)
        ]
        if trust is None:
            bound = at_most(self.error.max(), 1)
            remarks.append(f"The policy's totals are exact in the model, to within {bound}.")
        elif trust.misfit:
            remarks.append("These figures are those of a model that the logs contradict.")
        elif trust.errors is None:
            remarks.append("These figures rest on the logs, and their error is unknown.")
        else:
            remarks.append(f"± gives approximate {100 * (1 - trust.delta):.10g}% intervals.")
        if self.is_fitted:
            remarks.append(
                "A fitted figure holds only in the model learnt from the logs. It is no guarantee, "
                "and flatters a policy that was chosen in that model."
            )
        return remarks

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON, with vectors by feature name."""
        vectors = {name: getattr(self, name) for name in ("margins", "totals", "expert_totals")}
        return (
            {"margin": self.margin, "is_only_fitted": self.is_only_fitted}
            | {
                name: None if v is None else dict(zip(self.game.names, v.tolist(), strict=True))
                for name, v in vectors.items()
            }
            | {"missed_floors": [self.game.names[i] for i in self.floors.missed]}
            | {"confidence": self.confidence and self.confidence.to_dict(), "notes": self.notes()}
        )
