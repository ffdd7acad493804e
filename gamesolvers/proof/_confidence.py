"""How far a policy's margin over logged episodes carries over to the true expert.

This is about the data, and has nothing to do with the solver's gap. It assumes that episodes are
independent, that they start as the model does, and that a model which was given is right.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

import mdp
from gamesolvers.game import EstimatedGame, Game, Support
from gamesolvers.text import at_least
from mdp import Demonstrations, InputError, MixedPolicy, Policy
from mdp.basics import Floats, as_chance, as_count
from mdp.logs import WELL_OBSERVED, Estimator, upper_bound

_MOST_RESAMPLES, _FEWEST_RESAMPLES = 100, 20
_BOOTSTRAP_WORK = 50_000_000  # logged steps and transitions, over all resamples


class HasPolicy(Protocol):
    """A solution, as far as it matters here."""

    @property
    def policy(self) -> Policy: ...


@dataclass(frozen=True, eq=False)
class Confidence:
    """With probability 1 − `delta`, the margins over the true expert are at least `margins`.

    They are the `estimates` less three allowances: for `sampling`, for the best that the expert
    could have done in the unlogged `tail`, and for the error of an estimated `model`.
    `interval` is an approximate one for the worst margin, from the bootstrap.
    `completed` is the part of the expert's estimate that lies after the cut, and `tail_share` the
    part of its discounted steps. `support` is there when the model was estimated.
    """

    delta: float
    episodes: int
    names: tuple[str, ...]
    margins: Floats
    estimates: Floats
    sampling: Floats
    tail: Floats
    model: Floats
    interval: tuple[float, float] | None
    completed: Floats
    tail_share: float
    support: Support | None
    standardized: bool = False

    @property
    def margin(self) -> float:
        """The proven worst margin: whatever the true weights, the policy gains at least this."""
        return float(self.margins.min())

    def notes(self) -> list[str]:
        """The statement, a sentence or two an item."""
        worst, level = int(self.margins.argmin()), f"{100 * (1 - self.delta):.10g}%"
        parts = {"sampling": self.sampling, "the cut-off tail": self.tail, "the model": self.model}
        costs = [f"{part[worst]:.3g} for {name}" for name, part in parts.items() if part[worst]]
        verdict = "prove" if self.margin >= 0 else "do not prove"
        notes = [
            f"With probability {level}, the worst margin over the true expert is at least "
            f"{at_least(self.margin, 4)}: these logs ({self.episodes:,} episodes) "
            f"{verdict} that the policy is as good as the expert."
        ]
        if costs:
            notes.append(
                f"That is the estimate for {self.names[worst]!r}, {self.estimates[worst]:.4g}, "
                f"less {', '.join(costs)}."
            )
        if self.interval is not None:
            low, high = self.interval
            notes.append(f"Approximate {level} interval, by bootstrap: {low:.4g} to {high:.4g}.")
        if self.tail_share:
            notes.append(
                f"{self.tail_share:.1%} of the expert's discounted steps lie after the logs were "
                "cut off, and are completed from the behaviour seen."
            )
        if self.support is not None:
            notes.append(
                f"The model was learnt from the logs. The policy spends "
                f"{self.support.well_observed:.1%} of its time on pairs seen at least "
                f"{WELL_OBSERVED} times, {self.support.thin:.1%} on rarer ones, and "
                f"{self.support.unobserved:.1%} outside the model, where the worst is assumed."
            )
        return notes + ["These figures are in standardized units."] * self.standardized

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON, with vectors by feature name."""
        vectors = ("margins", "estimates", "sampling", "tail", "model", "completed")
        return {
            "delta": self.delta,
            "episodes": self.episodes,
            "margin": self.margin,
            "approximate_interval": None if self.interval is None else list(self.interval),
            "tail_share": self.tail_share,
            "support": None if self.support is None else self.support._asdict(),
        } | {v: dict(zip(self.names, getattr(self, v).tolist(), strict=True)) for v in vectors}

    def __str__(self) -> str:
        return "\n".join(self.notes())


def has_logs(game: Game) -> bool:
    """Whether the game's expert is a sample, so that `confidence` applies."""
    return isinstance(game, EstimatedGame) or isinstance(game.expert, Demonstrations)


def confidence(
    game: Game,
    solution: HasPolicy | Policy | MixedPolicy,
    delta: float = 0.05,
    *,
    resamples: int | None = None,
    seed: int = 0,
) -> Confidence:
    """The margin over the true expert that holds with probability 1 − `delta`.

    The bound holds for all policies at once, so it may be used on one fitted to the same logs.
    `resamples` is 100, or down to 20 for large logs; 0 leaves the bootstrap out.
    """
    delta = as_chance(delta, "delta")
    policy: Any = getattr(solution, "policy", solution)
    occupancy = mdp.row_occupancy(game.model, policy)
    own = game.features.expectations(occupancy)
    if isinstance(game, EstimatedGame):
        estimator, support = game.evidence.expert("complete"), game.support(policy)
        model_error = _model_error(game, occupancy, own, delta / 2)
    elif isinstance(game.expert, Demonstrations):
        estimator, support = Estimator(game.expert, game.features), None
        model_error = np.zeros(game.k)
    else:
        raise InputError("a statement of confidence needs a game whose expert is demonstrations")
    expert = estimator.estimate()
    bound = upper_bound(estimator, delta if support is None else delta / 2)

    if resamples is None:
        work = estimator.logs.n_steps + 10 * game.model.transitions.nnz
        resamples = max(min(_BOOTSTRAP_WORK // work, _MOST_RESAMPLES), _FEWEST_RESAMPLES)
    interval = None
    if min(as_count(resamples, "resamples", 0), estimator.logs.n_episodes) > 1:
        rng = np.random.default_rng(as_count(seed, "seed", 0))
        draws = np.array([_resample(game, estimator, policy, own, rng) for _ in range(resamples)])
        interval = _interval(own - expert.total, draws, estimator.logs.n_episodes, delta)
    allowance = bound.value - expert.total
    sampling = np.minimum(bound.sampling, allowance)  # less, if no policy could do so well
    tail = allowance - sampling
    return Confidence(
        delta=delta,
        episodes=estimator.logs.n_episodes,
        names=game.names,
        margins=own - model_error - bound.value,
        estimates=own - expert.total,
        sampling=sampling,
        tail=np.where(np.abs(tail) > 1e-12 * np.abs(bound.value), tail, 0.0),
        model=model_error,
        interval=interval,
        completed=expert.tail,
        tail_share=expert.tail_share,
        support=support,
        standardized=game.standardized,
    )


def _model_error(game: EstimatedGame, occupancy: Floats, own: Floats, delta: float) -> Floats:
    """The simulation lemma: each row's error counts as often as the policy takes that row."""
    evidence, horizon = game.evidence, game.horizon
    rows, start = evidence.row_errors(delta)
    moved = (game.model.discount * occupancy[: len(rows)] @ rows + start) / 2
    span = (evidence.ceiling - evidence.floor) * horizon
    return np.minimum(moved * span, np.maximum(own - evidence.floor * horizon, 0))


def _resample(
    game: Game,
    estimator: Estimator,
    policy: Policy | MixedPolicy,
    own: Floats,
    rng: np.random.Generator,
) -> Floats:
    """The margins under Rubin's random weights, which never empty a rarely seen pair."""
    weights = rng.exponential(size=estimator.logs.n_episodes)
    if isinstance(game, EstimatedGame):
        features = game.evidence.induced(weights)
        own = mdp.feature_expectations(features.model, policy, features)
        estimator = game.evidence.expert("complete", weights)
    return own - estimator.estimate(weights).total


def _interval(margins: Floats, draws: Floats, episodes: int, delta: float) -> tuple[float, float]:
    """Student intervals for all margins at once, since at an optimum several tie for worst."""
    from scipy.special import stdtrit

    quantile = -stdtrit(min(len(draws), episodes) - 1, delta / (2 * len(margins)))
    width = quantile * draws.std(axis=0, ddof=1) * np.sqrt((episodes + 1) / (episodes - 1))
    return float((margins - width).min()), float((margins + width).min())
