"""How near each algorithm comes to its own optimum, against the expert that it was given."""

import math

import numpy as np

from gamesolvers.game import NO_HORIZON, Game, check_simplex
from gamesolvers.theory._setting import as_any_count
from mdp import InputError
from mdp.basics import as_amount


def mwal_bound(
    game: Game, rounds: int, *, planning_error: float = 0.0, evaluation_error: float = 0.0
) -> float:
    """Bound how far MWAL's worst margin can fall short of the game's value.

    The bound holds with no expert, with one that is out of reach, and with a discount of 1.

    Args:
        game: The game.
        rounds: The number of rounds, T.
        planning_error: The most that each round's policy loses, which is the paper's ε_P.
        evaluation_error: The most that each feature expectation is off by, which is the paper's
            ε_F.

    Returns:
        The largest possible loss, in the features' units.

    Raises:
        InputError: If the game has loops, floors or another set than the simplex, or a number is
            out of range.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> round(gs.theory.mwal_bound(game, rounds=10_000), 3)
        0.05
    """
    check_simplex(game)
    as_any_count(rounds, "rounds")
    as_amount(planning_error, "planning_error")
    as_amount(evaluation_error, "evaluation_error")
    if game.played.model.loops:
        raise InputError(NO_HORIZON)
    reach = game.scale * game.played.horizon
    of_expert = max(2 * reach, float(np.ptp(game.expert_expectations))) if game.has_expert else 0
    regret = mwal_regret(game.k, rounds, reach, 2 * reach + of_expert)
    return regret + planning_error + 2 * evaluation_error


def mwal_step(k: int, rounds: int, reach: float) -> float:
    """Find the step a of Algorithm 1, whose weights are `softmax(−a·Σ margins)`.

    Args:
        k: The number of features.
        rounds: The number of rounds, T.
        reach: The largest size of a feature expectation, which is `game.scale * game.horizon`.

    Returns:
        The step.

    Examples:
        >>> round(gs.theory.mwal_step(k=2, rounds=100, reach=2.0), 4)
        0.0139
    """
    return math.log1p(math.sqrt(2 * math.log(k) / rounds)) / (4 * reach)


def mwal_regret(k: int, rounds: int, reach: float, spread: float) -> float:
    """Algorithm 1's average regret, when one round's margins differ by at most `spread`."""
    if k == 1:
        return 0.0
    step = mwal_step(k, rounds, reach)
    return math.log(k) / (step * rounds) + step * spread * spread / 8


def projection_bound(rounds: int, *, diameter: float, least_distance: float = 0.0) -> float:
    """Bound how far projection can be from the expert after so many oracle calls.

    Args:
        rounds: The number of calls.
        diameter: A bound on the distance between any two policies' feature expectations. If
            `least_distance` is 0, the distance from the expert to the farthest policy will do.
        least_distance: The distance from the expert to the nearest policy.

    Returns:
        The largest possible Euclidean distance.

    Raises:
        InputError: If `rounds` is no whole number from 1 up, or a distance is negative.

    Examples:
        >>> gs.theory.projection_bound(100, diameter=2.0)
        0.2
    """
    as_any_count(rounds, "rounds")
    as_amount(diameter, "diameter")
    as_amount(least_distance, "least_distance")
    if not least_distance:
        return diameter / math.sqrt(rounds)
    if rounds == 1:  # the first point is arbitrary, and the rate starts with the first step
        return least_distance + diameter
    return math.hypot(least_distance, projection_excess(rounds, diameter))


def projection_excess(rounds: int, diameter: float) -> float:
    """How far projection's point can be from the achievable point that is nearest the expert."""
    return diameter * min(1.0, 2 / math.sqrt(rounds + 1))
