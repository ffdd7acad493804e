"""Bounds that are computed from the model alone. Nothing here trusts, or imports, a solver.

- `lower` is the policy's worst margin, less the error of evaluating it afresh.
- `upper` holds for any weights w in the simplex and any V:
  `v* ≤ D·V + h·max(Bellman_w V − V) − w·μ_E`.
- For any direction u, the distance from the expert to every policy is at least
  `(u·μ_E − max u·μ) / |u|`.
- For positive u, a policy that is no worse in any feature gains at most `(max u·μ − u·μ) / u_i`.

Each allows for the rounding in its own arithmetic.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

import mdp
from gamesolvers._game import Game
from mdp import InputError, MixedPolicy, Policy
from mdp._arrays import as_distribution, as_vector, frozen
from mdp._bounds import bound_expectations, bound_value
from mdp._planner import Planner
from mdp._types import EPS, Floats


@dataclass(frozen=True, eq=False)
class Certificate:
    """`lower ≤ worst margin of the policy ≤ value of the game ≤ upper`.

    `error` bounds the error of each feature expectation, and `usage` is the expectation of |φ|.
    """

    lower: float
    upper: float
    feature_expectations: Floats
    margins: Floats
    error: Floats
    usage: Floats


def certify(
    game: Game,
    policy: Policy | MixedPolicy,
    weights: Any,
    values: Any = None,
    *,
    visits: Floats | None = None,
    slack: float = 0.0,
) -> Certificate:
    """Prove bounds on the game from any policy and any weights in the simplex.

    `values` and `visits` are guesses, per state, that save work; wrong ones cannot give a false
    bound. `slack` is the looseness that is not worth more work.
    """
    weights = as_distribution(weights, "the vector of weights", game.k)
    if isinstance(policy, MixedPolicy):
        policy = policy.stationary(game.model)
    elif not isinstance(policy, mdp.Policy):
        policy = Policy(policy)
    visits = None if visits is None else as_vector(visits, "the visits", game.model.n_states)
    probabilities = policy.row_probabilities(game.model)
    expectations, error, usage = bound_expectations(game.features, probabilities, visits, slack)
    margins = expectations - game.expert_expectations
    return Certificate(
        lower=float((margins - error - EPS * np.abs(margins)).min()),
        upper=best_payoff(game, weights, values, slack),
        feature_expectations=frozen(expectations),
        margins=frozen(margins),
        error=frozen(error),
        usage=frozen(usage),
    )


def best_payoff(game: Game, weights: Floats, values: Any, slack: float) -> float:
    """An upper bound on `weights·(μ − μ_E)` over all policies."""
    if values is None:
        planner = Planner(game.model)
        planner.run(game.features.reward(weights), slack)
        values = planner.values
    values = as_vector(values, "the values", game.model.n_states)
    best = bound_value(game.features, weights, values, slack)
    terms = weights * game.expert_expectations
    # Also covers weights that sum to 1 only up to rounding.
    rounding = (np.count_nonzero(weights) + 8) * EPS * (np.abs(terms).sum() + abs(best))
    return float(best - terms.sum() + rounding)


def least_distance(game: Game, direction: Floats, values: Any, slack: float) -> float:
    """A lower bound on the distance from the expert to any policy."""
    length = float(np.linalg.norm(direction)) * (1 + game.k * EPS)
    return max(0.0, -best_payoff(game, direction, values, slack * length) / length)


def possible_gain(
    game: Game, certificate: Certificate, weights: Floats, values: Any, slack: float
) -> Floats:
    """Per feature, the most that a policy can add while it gives up nothing in any other."""
    weights = as_vector(weights, "the weights", game.k)
    if not (weights > 0).all():
        raise InputError("weights that prove efficiency must all be positive")
    attained = float(weights @ (certificate.margins - certificate.error))
    return frozen(max(best_payoff(game, weights, values, slack) - attained, 0.0) / weights)
