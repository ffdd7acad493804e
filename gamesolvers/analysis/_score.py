"""What a given policy earns in a game beside the expert, as figures, a table and sentences."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gamesolvers.analysis._scored_floors import FloorCheck
from gamesolvers.analysis._section import Bar, Section, count, figure, label
from gamesolvers.driver import Solution, Tolerance
from gamesolvers.game import (
    Game,
    for_which_weights,
    is_fitted,
    legend,
    standardized_figures,
)
from gamesolvers.proof import Confidence
from gamesolvers.text import Tabular, at_least, at_most, discounted, shown_weights
from mdp import MixedPolicy, Policy
from mdp.basics import Floats

MOST_FEATURES = 15  # in a printed table
SAME_GAME = 1e-6  # of a feature's size: how nearly a solution's own margins must be found again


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
        is_reweighted: Whether `margins` differ from those in the model, so that the worst weights
            may differ too.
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
        return is_fitted(self.game)

    @property
    def is_reweighted(self) -> bool:
        """Whether the verdict's margins, and so its worst weights, are not those in the model."""
        return bool((np.abs(self.margins - self.in_model) > self.noise).any())

    @property
    def floors(self) -> FloorCheck:
        """How the policy stands to the game's floors, in the model."""
        return FloorCheck(self.game, self.totals_in_model, self.noise, self.solution)

    def worst_weights(self) -> Floats:
        """Weights under which the margin in the model is least. Among ties, a solution's own."""
        allowed, solution = self.game.weights, self.solution
        if solution is not None and solution.objective == "margin" and solution.converged:
            least = allowed.payoff(self.in_model)
            slack = SAME_GAME * abs(least) + 1e3 * np.abs(solution.weights) @ self.noise
            if abs(solution.weights @ self.in_model - least) <= slack:
                return solution.weights
        return allowed.worst_weights(self.in_model)

    def notes(self) -> list[str]:
        """What the figures show, with the sentence that matters most first."""
        notes = self._of_the_payoff()
        if self.floors.missed.size:
            notes = [self.floors.verdict(), *self.floors.misses(), *notes]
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
            if self.is_reweighted:
                weights = game.weights.worst_weights(self.margins)  # those of the verdict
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
        """Give the figures as plain values, ready for JSON.

        Returns:
            A dictionary with vectors by feature name, the `missed_floors` and the printed `notes`.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
            >>> round(gs.score(game, mdp.Policy([0])).to_dict()["margins"]["speed"], 3)
            1.5
        """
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
