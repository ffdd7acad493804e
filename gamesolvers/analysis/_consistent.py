"""The weights that explain an expert."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gamesolvers.analysis._affine import tied_features
from gamesolvers.analysis._consistent_search import RESOLUTION, ConsistentSearch, Stop
from gamesolvers.analysis._membership import nearby_member
from gamesolvers.analysis._probe import Probe
from gamesolvers.driver import Solution, Tolerance, solve
from gamesolvers.game import (
    Game,
    caveat_of,
    check_game,
    expert_in_words,
    is_fitted,
)
from gamesolvers.proof import confidence, has_logs
from gamesolvers.text import Tabular, at_least, at_most
from mdp import InputError, limits
from mdp.basics import Floats, as_amount, as_chance, as_count, frozen

_LONGEST_WITH_LOOPS = 1e6  # steps on average, beyond which rounding keeps gaps open
_SAME = 1e-3  # of the tolerance
MOST_CONSISTENT_FEATURES = 200
_MOST_NAMED = 6
_STOPS = {
    "time_limit": "The time ran out: give gs.consistent_weights a higher `time_limit`.",
    "max_calls": "The search used all its plans: give gs.consistent_weights a higher `max_calls`.",
    "rounding": "Rounding stopped the search: raise `slack`, or bring the features to like sizes.",
}


@dataclass(frozen=True, eq=False, repr=False)
class ConsistentWeights(Tabular):
    """The range of each weight that explains an expert, as `consistent_weights` returns them.

    It prints as a table, and has `to_dict`, `to_markdown` and `to_latex`.

    Attributes:
        names: The features' names.
        lower: For each feature, no weights that explain the expert lie below this.
        upper: No such weights lie above this.
        best: The weights that explain the expert best.
        regret: The most by which the expert falls short of the optimum at those weights.
        slack: How much more the expert was allowed to lose.
        delta: With logs, about the chance that the ranges are wrong. Otherwise it is None.
        inseparable: Groups of features of which some weighted sum is the same under every policy.
        converged: Whether every end is within a thousandth of its weight's scale of the true one.
        stopped_by: None if it converged, and otherwise `"time_limit"`, `"max_calls"` or
            `"rounding"`.
        seconds: The time spent.
        oracle_calls: The number of plans made.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, mdp.Policy([0]))
        >>> found = gs.consistent_weights(game)
        >>> found.converged, round(found.regret, 3)
        (True, 0.0)
    """

    names: tuple[str, ...]
    lower: Floats
    upper: Floats
    best: Floats
    regret: float
    slack: float
    delta: float | None
    inseparable: tuple[tuple[str, ...], ...]
    stopped_by: Stop | None
    seconds: float
    oracle_calls: int
    _remarks: tuple[str, ...]

    @property
    def converged(self) -> bool:
        """Whether every end is resolved."""
        return self.stopped_by is None

    def table(self) -> list[list[str]]:
        """Each feature's range, rounded outwards."""
        rows = zip(self.names, self.lower, self.upper, self.best, strict=True)
        return [["feature", "least weight", "greatest weight", "best fit"]] + [
            [name, at_least(low, 4), at_most(high, 4), f"{best + 0.0:.4g}"]
            for name, low, high, best in rows
        ]

    def notes(self) -> list[str]:
        """What the ranges mean, and what limits them."""
        notes = list(self._remarks)
        for group in self.inseparable:
            named = ", ".join(map(repr, group[:_MOST_NAMED]))
            if len(group) > _MOST_NAMED:
                named += f" and {len(group) - _MOST_NAMED} more"
            notes.append(
                f"The features {named} cannot be told apart: some weighted sum of them is the same "
                "under every policy, so different weights give the same behaviour."
                if group[1:]
                else f"The feature {named} is the same under every policy, so behaviour says "
                "nothing of its weight."
            )
        if self.stopped_by:
            notes.append(
                f"The ranges hold, but may be wider than need be. {_STOPS[self.stopped_by]}"
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, ready for JSON.

        Returns:
            A dictionary with vectors by feature name.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, mdp.Policy([0]))
            >>> round(gs.consistent_weights(game).to_dict()["lower"]["speed"], 2)
            0.5
        """
        plain = ("regret", "slack", "delta", "converged", "stopped_by", "seconds", "oracle_calls")
        return (
            {
                name: dict(zip(self.names, getattr(self, name).tolist(), strict=True))
                for name in ("lower", "upper", "best")
            }
            | {name: getattr(self, name) for name in plain}
            | {"inseparable": list(map(list, self.inseparable))}
        )


def consistent_weights(
    game: Game,
    *,
    slack: float = 0.0,
    delta: float | None = 0.05,
    time_limit: float | None = None,
    max_calls: int | None = None,
) -> ConsistentWeights:
    """Find each weight's range, among those in the game's set under which the expert is optimal.

    If there are none, the range is among the weights under which the expert comes nearest to that.
    Floors play no part. A search that is stopped early gives ranges that are wider but still true.

    Args:
        game: A game with an expert.
        slack: How much more the expert may lose than it must. The ranges hold the expert's own
            weights if its mistakes cost no more than `regret + slack` under them.
        delta: With logs, the ranges allow for sampling error, and this is about the chance that
            they are wrong. None takes the logs' estimate as exact.
        time_limit: The most seconds to spend, by default unlimited.
        max_calls: About the most plans to make, by default unlimited.

    Returns:
        The ranges, and the weights that fit best.

    Raises:
        InputError: If the game has no expert or more than 200 features, or a setting is invalid.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, mdp.Policy([0]))
        >>> found = gs.consistent_weights(game)
        >>> print(f"speed weighs from {found.lower[0]:.2f} to {found.upper[0]:.2f}")
        speed weighs from 0.50 to 1.00
    """
    check_game(game)
    probe, slack = Probe(game.played, time_limit), as_amount(slack, "slack")
    delta = None if delta is None else as_chance(delta, "delta")
    most_calls = np.inf if max_calls is None else as_count(max_calls, "max_calls")
    if not game.has_expert:
        raise InputError("consistent weights explain an expert, and this game has none")
    limits.check("features for consistent weights", game.k, MOST_CONSISTENT_FEATURES)
    played, delta = game.played, delta if has_logs(game) else None
    free = Game(played.model, played.features, played.expert_expectations, weights=game.weights)
    solution = solve(free, time_limit=probe.time_left, progress=False)
    totals = [solution.feature_expectations] * solution.is_evaluated
    sizes = Tolerance(free, free.weights).units(totals[0] if totals else free.expert_expectations)
    centre = nearby_member(free.weights, solution.weights, 1 / sizes, _SAME * solution.tolerance)
    expert, remarks = _expert_range(game, solution, delta)
    search = ConsistentSearch(free, probe, expert, centre, sizes, solution.tolerance, slack)
    stop = search.run(most_calls) or (None if solution.converged else "rounding")
    known = [*totals, *search.points]
    groups = tied_features(probe, np.array(known), sizes) if known else []
    stop = "time_limit" if probe.is_late else stop
    if not stop and (search.whole - search.ends <= RESOLUTION * search.whole.sum(axis=0)).all():
        remarks.append("The expert's behaviour narrows none of the ranges.")
    caveat = is_fitted(game) * "All of this takes the model fitted to the logs as right."
    units = "The weights and gains are those of the standardized features." * game.standardized
    warning = caveat_of(game) if game.unmarked_ends or not is_fitted(game) else ""
    remarks = [warning, _meaning(game, solution, slack), units, *remarks, caveat]
    return ConsistentWeights(
        names=game.names,
        lower=frozen(0.0 - search.ends[0]),
        upper=frozen(search.ends[1] + 0.0),
        best=frozen(centre),
        regret=max(solution.upper, 0.0),
        slack=slack,
        delta=delta,
        inseparable=tuple(tuple(game.names[i] for i in group) for group in groups),
        stopped_by=stop,
        seconds=probe.seconds,
        oracle_calls=probe.calls,
        _remarks=tuple(filter(None, remarks)),
    )


def _expert_range(
    game: Game, solution: Solution, delta: float | None
) -> tuple[tuple[Floats, Floats], list[str]]:
    """The least and the most that the expert's feature expectations can be, and what that means."""
    estimate = game.expert_expectations
    if delta is None:
        return (estimate, estimate), ["The ranges do not allow for sampling error."] * has_logs(
            game
        )
    trust = confidence(game, game.lift(solution.policy), delta)
    value, error = trust.expert
    if error is None:
        steps = _LONGEST_WITH_LOOPS if game.played.model.loops else game.played.horizon
        extent = steps * game.features.magnitudes
        remark = "The logs support no interval for the expert's totals, so they rule nothing out."
        return (-extent, extent), [remark]
    level = f"{100 * (1 - delta):.10g}%"
    return (np.minimum(value - error, estimate), np.maximum(value + error, estimate)), [
        f"The ranges allow for sampling error in the logs, at about {level} confidence."
    ]


def _meaning(game: Game, solution: Solution, slack: float) -> str:
    expert = expert_in_words(game)
    more = f", or falls short of that by up to {slack:g}" * bool(slack)
    if solution.lower > solution.tolerance:
        return (
            f"No allowed weights make {expert} optimal: under each, some policy gains at least "
            f"{at_least(solution.lower, 4)}. The ranges hold only the weights under which the "
            f"expert comes nearest{more}. Those may be far from the expert's own, however narrow "
            "the ranges are. To cover an expert who makes mistakes, give gs.consistent_weights "
            "a `slack` as large as what the mistakes may cost."
        )
    return (
        f"The ranges hold all allowed weights under which the expert is optimal{more}. At the best "
        f"fit, no policy gains more than {at_most(max(solution.upper, 0.0), 2)} on {expert}."
    )
