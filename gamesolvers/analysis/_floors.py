"""Floors and their prices, as tables and sentences. They are in the features' own units."""

from collections.abc import Mapping

import numpy as np

from gamesolvers.driver import Solution
from gamesolvers.game import FittedGame, Game, expert_in_words
from gamesolvers.text import (
    DIGITS,
    MOST_FEATURES_SHOWN,
    Rows,
    at_least,
    at_most,
    feature_table,
    quoted,
)
from mdp.basics import Floats, Ints
from mdp.model import feature_ranges


def floor_table(game: Game, answers: Mapping[str, tuple[Floats, Floats | None]]) -> Rows:
    """Each floor, with the totals and any prices of each labelled answer."""
    floored = np.flatnonzero(game.floors > -np.inf)
    columns = {"at least": game.floors * game.units}
    room, priced = np.full(game.k, np.inf), np.zeros(game.k, bool)
    for label, (totals, prices) in answers.items():
        suffix = f": {label}" * bool(label)
        if not np.isnan(totals).any():  # or else there was no time to evaluate the policy
            columns[f"total{suffix}"] = totals * game.units
            room = np.minimum(room, totals - game.floors)
        if prices is not None:
            columns[f"price{suffix}"] = prices / game.units
            priced |= prices > 0
    first = np.lexsort((room[floored], ~priced[floored]))[:MOST_FEATURES_SHOWN]
    names = [game.names[i] for i in floored]
    columns = {title: column[floored] for title, column in columns.items()}
    return feature_table(names, columns, sorted(first.tolist()), "floor")


def unmet_floors(game: Game, solution: Solution, upper: float) -> str:
    """What is known when the solution's policy is not proven to meet the floors."""
    if solution.shortfall is None or solution.prices is None:
        return (
            "No policy that meets the floors has been found, nor a proof that there is none. "
            f"The game's value is at most {at_most(upper)}."
        )
    priced = np.flatnonzero(solution.prices > 0)
    # The proof is that `prices·(floors − totals) ≥ shortfall`, in the game's units.
    least = solution.shortfall / float((solution.prices / game.units).sum())
    if len(priced) == 1:
        missed = f"the floor of {game.names[priced[0]]!r}"
    else:
        missed = "one of those that have a price"
    allowed = " that follows the expert where the logs are thin" * (
        game.played is not game.standard
    )
    return (
        f"No policy{allowed} meets the floors: each misses {missed} by a shortfall of at least "
        f"{at_least(least, DIGITS)}.{_wrong_sign(game) or _thin_pairs(game)}"
    )


def _wrong_sign(game: Game) -> str:
    """A cost is negated, so a budget for it is a floor below 0."""
    features = game.given if isinstance(game, FittedGame) else game.features
    highest = feature_ranges(features, np.ones(features.model.n_rows, bool)).high
    if not (wrong := np.flatnonzero((game.floors > 0) & (highest <= 0))).size:
        return ""
    name, floor = game.names[wrong[0]], f"{game.floors[wrong[0]] * game.units[wrong[0]]:.{DIGITS}g}"
    return (
        f" {name!r} is never above 0. To allow a loss of up to {floor} in it, give the floor as "
        f"{name}=-{floor}."
    )


def _thin_pairs(game: Game) -> str:
    if not isinstance(game, FittedGame) or game.min_visits <= 1:
        return ""
    return (
        f" Only pairs logged at least {game.min_visits:,} times may be chosen freely: a lower "
        "`min_visits` may bring the floors within reach, on less evidence."
    )


def floor_remarks(game: Game, solution: Solution | None) -> list[str]:
    """How to read the prices, and whether the expert is below a floor itself."""
    remarks = []
    if solution is not None and solution.shortfall is not None:
        remarks.append("The margins and totals are those of a policy that misses the floors.")
    elif solution is not None and solution.converged:
        remarks.append(
            "To within the gap, raising a floor loses at least its price for each unit, and "
            "lowering it gains at most that."
        )
    elif solution is not None:
        remarks.append("The gap is still open, so the prices are not final.")
    rounding = game.extent.rounding(game.expert_expectations)
    below = np.flatnonzero(game.expert_expectations + rounding < game.floors)
    if game.has_expert and below.size:
        verb = "rules" if below.size == 1 else "rule"
        remarks.append(f"The {floors_of(game, below)} {verb} out {expert_in_words(game)}.")
    return remarks


def floors_of(game: Game, features: Ints) -> str:
    """The words for some features' floors, with the first few names."""
    return f"floor{'s' * (len(features) > 1)} of {quoted([game.names[i] for i in features])}"
