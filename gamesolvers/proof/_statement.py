"""What logs show of a policy's margin over the true expert, in figures and in words."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gamesolvers.game import Support
from gamesolvers.text import at_least, at_most, discounted, quoted
from gamesolvers.weights import SIMPLEX, WeightSet
from mdp.basics import Floats
from mdp.logs import WELL_OBSERVED

_GROWTHS = 2 ** (np.arange(1, 161) / 8)  # of the number of episodes
_SHOWN_SHARE = 5e-4  # a smaller one would be printed as 0
_MARK_THE_ENDS = (
    "An episode with no mark is taken to go on, so the figures ignore the risk of ending. Mark "
    "those that really ended as `terminated`, or name the states that end one as `terminal`."
)


class Totals(NamedTuple):
    """Feature expectations, and the half-widths of their intervals if there are any."""

    value: Floats
    error: Floats | None


@dataclass(frozen=True, eq=False)
class Confidence:
    """A policy's margins over the true expert, as `confidence` returns them.

    It prints as a statement in words. Vectors have an entry for each feature.

    Attributes:
        delta: The chance that the statement is false.
        episodes: The number of logged episodes.
        names: The features' names.
        estimate: The estimate of the payoff, which by default is the worst margin.
        estimates: The totals of the policy less those of the expert. With no model they come from
            the held-out episodes alone, if there are any.
        policy: The policy's totals as `value`, with their `error`.
        expert: The same for the expert.
        interval: An approximate interval for the payoff, or None if the logs cannot support one.
        errors: The approximate half-width of each estimate, or None likewise.
        reason: Why there is no interval, if there is none.
        margin: The payoff that is proven with probability 1 − `delta`. It is −inf with a discount
            of 1, no model and no limit on the steps, and if there is a misfit or an unmarked end.
        margins: The least that the true margins can be, with that probability.
        ceilings: The most that they can be. It is None unless a weight may be negative.
        sampling: What `margins` allow for sampling error.
        tail: What they allow for the best that the expert could have done after the logs were cut
            off.
        model: What they allow for a learnt model.
        episodes_needed: About how many episodes would show a gain that these do not, if the
            estimates hold, or else None. With a model that is for the proof, and with none for the
            interval.
        completed: The part of the expert's estimate that lies after the cut.
        tail_share: The share of the expert's discounted steps that lies after the cut.
        held_out: The number of episodes that judged the policy, where there is no model.
        is_assumed_unseen: Whether only the caller knows that the policy was not fitted to those.
        misfit: Sentences on how the logs contradict a given model. If there are any, nothing is
            claimed about the true expert.
        has_unmarked_ends: Whether the logs stop after some actions or states far more often than
            chance allows. If so, nothing is claimed, and the estimates may be far off.
        support: With a learnt model, the shares of the policy's time on pairs that are
            `well_observed`, `thin` and `unobserved`.
        fitting: How a learnt model was fitted, in words.
        weights: The game's set of weights.
        standardized: Whether the figures are in standardized units.
        floors: The game's floors, or None.
        unproven_floors: The names of the floors that are not proven. The others hold with
            probability 1 − `delta`.
        discount: The game's discount.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> logs = mdp.sample(model, mdp.Policy([[0.5, 0.5]]), episodes=40, horizon=10, seed=0)
        >>> found = gs.confidence(gs.Game(model, {"speed": [[1, 0]]}, logs), mdp.Policy([0]))
        >>> low, high = found.interval
        >>> low < 1 < high  # the true margin is 1
        True
    """

    delta: float
    episodes: int
    names: tuple[str, ...]
    margins: Floats
    estimates: Floats
    sampling: Floats
    tail: Floats
    model: Floats
    completed: Floats
    tail_share: float
    expert: Totals
    policy: Totals
    errors: Floats | None = None
    reason: str = ""
    held_out: int = 0
    is_assumed_unseen: bool = False
    misfit: tuple[str, ...] = ()
    support: Support | None = None
    fitting: str = ""
    ceilings: Floats | None = None
    weights: WeightSet = SIMPLEX
    standardized: bool = False
    floors: Floats | None = None
    unproven_floors: tuple[str, ...] = ()
    discount: float = 1.0
    has_unmarked_ends: bool = False

    @property
    def margin(self) -> float:
        """The proven payoff: on the simplex, the worst margin."""
        if np.isinf(self.margins).any():
            return -np.inf
        return self._least(self.margins, self.ceilings)

    @property
    def estimate(self) -> float:
        """The estimate of the worst margin."""
        return self.weights.payoff(self.estimates)

    @property
    def interval(self) -> tuple[float, float] | None:
        """An approximate interval for the worst margin, or None if the logs cannot support one."""
        if self.errors is None:
            return None
        low = self.weights.payoff(self.estimates, self.errors)
        if self.ceilings is None:
            return low, self.weights.payoff(self.estimates + self.errors)
        return low, 2 * self.estimate - low  # a payoff is concave, so it rises less than it falls

    @property
    def episodes_needed(self) -> int | None:
        """About how many episodes would show a gain that these do not, if the estimates hold.

        With a model that is for the proof, and with none for the interval.
        """
        if self.has_unmarked_ends:
            return None
        if self.support is None and not self.misfit and self.margin < 0:
            centre, width = self.estimates - self.tail, self.sampling
        elif (
            self.held_out
            and self.errors is not None
            and self.weights.payoff(self.estimates, self.errors) <= 0
        ):
            centre, width = self.estimates, self.errors
        else:
            return None
        if self.weights.payoff(centre) <= 0:
            return None
        enough = (g for g in _GROWTHS if self.weights.payoff(centre, width / np.sqrt(g)) > 0)
        growth = next(enough, None)
        return None if growth is None else int(np.ceil(float(at_most(growth * self.episodes, 2))))

    def notes(self) -> list[str]:
        """The statement, a sentence or two an item. The first is the one to lead with."""
        if self.has_unmarked_ends:
            return [
                f"These logs cannot show how the policy compares with the expert: {self.reason}. "
                "It may be worse.",
                _MARK_THE_ENDS,
                *self.misfit,
            ]
        if self.misfit:
            notes = [
                "The logs contradict the model, so nothing is claimed about the true expert.",
                *self.misfit,
                f"In the model, the policy's {self._payoff} over the logged frequencies of actions "
                f"is {self.estimate:.4g}.",
            ]
        else:
            notes = self._with_model() if self.support is None else self._with_no_model()
            notes += self._of_the_floors()
        if not self.weights.is_simplex:
            notes.append(f"The payoff is the margin {self.weights.describe()}.")
        if (needed := self.episodes_needed) is not None:
            notes.append(f"If the estimate holds, about {needed:,} episodes would show a gain.")
        return notes + ["These figures are in standardized units."] * self.standardized

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, ready for JSON.

        Returns:
            A dictionary with vectors by feature name. The interval is `approximate_interval`, and
            an infinite figure is None.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> logs = mdp.sample(model, mdp.Policy([[0.5, 0.5]]), episodes=40, horizon=10, seed=0)
            >>> game = gs.Game(model, {"speed": [[1, 0]]}, logs)
            >>> gs.confidence(game, mdp.Policy([0])).to_dict()["episodes"]
            40
        """

        def by_name(vector: Floats | None) -> dict[str, float] | None:
            if vector is None or np.isinf(vector).any():
                return None
            return dict(zip(self.names, vector.tolist(), strict=True))

        plain = "delta episodes held_out estimate reason episodes_needed tail_share fitting"
        plain += " is_assumed_unseen has_unmarked_ends"
        vectors = ("margins", "estimates", "errors", "sampling", "tail", "model", "completed")
        return {
            **{name: getattr(self, name) for name in plain.split()},
            "margin": self.margin if self.margin > -np.inf else None,
            "approximate_interval": None if (interval := self.interval) is None else list(interval),
            "misfit": list(self.misfit),
            "unproven_floors": list(self.unproven_floors),
            "support": None if self.support is None else self.support._asdict(),
            **{name: by_name(getattr(self, name)) for name in vectors},
            **{
                name: {"value": by_name(totals.value), "error": by_name(totals.error)}
                for name, totals in (("expert", self.expert), ("policy", self.policy))
            },
        }

    def __str__(self) -> str:
        return "\n".join(self.notes())

    def _least(self, low: Floats, high: Floats | None) -> float:
        if high is None:
            return self.weights.payoff(low)
        return self.weights.payoff((low + high) / 2, np.abs(high - low) / 2)

    @property
    def _level(self) -> str:
        return f"{100 * (1 - self.delta):.10g}%"

    @property
    def _payoff(self) -> str:
        return self.weights.payoff_name

    def _of_the_floors(self) -> list[str]:
        if self.floors is None:
            return []
        unproven = quoted(self.unproven_floors)
        floors = f"floor{'s' * (len(self.unproven_floors) > 1)} of {unproven}"
        if self.support is None:
            found = f"misses the {floors}" if unproven else "meets them"
            return [f"The floors depend on the model alone, in which the policy {found}."]
        if not unproven:
            return ["With the same probability, the policy meets the floors."]
        note = f"The logs do not prove that the policy meets the {floors}."
        if (error := self.policy.error) is None:
            return [note]
        if (below := np.flatnonzero(self.policy.value + error < self.floors)).size:
            found = f"point to a miss for {quoted([self.names[i] for i in below])}"
        elif (self.policy.value - error >= self.floors).all():
            found = "are above every floor"
        else:
            found = "leave that open"
        return [f"{note} The approximate intervals of its held-out totals {found}."]

    def _proof(self) -> str:
        return (
            f"With probability {self._level}, the {self._payoff} over the true expert is at least "
            f"{at_least(self.margin, 4)}"
        )

    def _span(self, interval: tuple[float, float]) -> str:
        return f"{at_least(interval[0], 4)} to {at_most(interval[1], 4)}"

    def _with_model(self) -> list[str]:
        worst, interval = int(self.margins.argmin()), self.interval
        parts = {"sampling": self.sampling, "the cut-off tail": self.tail}
        costs = [f"{part[worst]:.3g} for {name}" for name, part in parts.items() if part[worst]]
        verdict = "prove" if self.margin >= 0 else "do not prove"
        notes = [
            f"{self._proof()}: these logs ({self.episodes:,} episodes) {verdict} that the policy "
            "is as good as the expert."
        ]
        if costs and self.weights.is_simplex:
            notes.append(
                f"That is the estimate for {self.names[worst]!r}, {self.estimates[worst]:.4g}, "
                f"less {', '.join(costs)}."
            )
        if interval is None:
            notes.append(f"There is no interval: {self.reason}.")
        else:
            notes.append(
                f"Approximate {self._level} interval, by bootstrap: {self._span(interval)}."
            )
        return notes + self._of_the_tail()

    def _of_the_tail(self) -> list[str]:
        if self.tail_share < _SHOWN_SHARE:
            return []
        return [
            f"{self.tail_share:.1%} of the expert's {discounted('steps', self.discount)} lie after "
            "the logs were cut off, and are completed from the behaviour seen. The figures hold "
            "only if every episode that is not marked as ended would have gone on."
        ]

    def _with_no_model(self) -> list[str]:
        assert self.support is not None
        if (interval := self.interval) is None:
            lead = (
                f"These logs cannot show how the policy compares with the expert: {self.reason}. "
                "It may be worse."
            )
        else:
            verdict = "They do not show which of the two is better."
            if interval[0] > 0 or interval[1] < 0:
                verdict = f"That points to a {'gain' if interval[0] > 0 else 'loss'}."
            basis = f"On {self.held_out:,} held-out episodes,"
            if self.is_assumed_unseen:
                basis = f"Provided that it was fitted to none of these {self.held_out:,} episodes,"
            lead = (
                f"{basis} the policy's {self._payoff} over the "
                f"expert is about {self.estimate:.4g} (approximate {self._level} interval: "
                f"{self._span(interval)}). {verdict}"
            )
        return [
            lead,
            *[self.fitting] * bool(self.fitting),
            f"The policy spends {self.support.well_observed:.1%} of its time on pairs seen at "
            f"least {WELL_OBSERVED} times, {self.support.thin:.1%} on rarer ones, and "
            f"{self.support.unobserved:.1%} on or after those of which nothing is known.",
            *self._of_the_tail(),
            f"{self._proof()}; this proof allows for the worst model that fits the logs."
            if self.margin > -np.inf
            else "No bound is proven: with a discount of 1 and no limit on the steps, an outcome "
            "that was never logged could cost any amount.",
        ]
