"""Bounds that are computed from the model alone. Nothing here trusts, or imports, a solver.

- A policy's payoff, less the error of evaluating it afresh, is a lower bound.
- Any weights w in the adversary's set and any V give `v* ≤ D·V + h·max(Bellman_w V − V) − w·μ_E`.
  For the unit ball, that is a lower bound on the distance from the expert to every policy.
- For positive u, a policy that is no worse in any feature gains at most `(max u·μ − u·μ) / u_i`.

Each allows for the rounding in its own arithmetic.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.game import SIMPLEX, Game, WeightSet
from mdp import InputError, MixedPolicy, Policy
from mdp.basics import EPS, Floats, as_distribution, as_vector, frozen
from mdp.dynamics import Planner
from mdp.planning import bound_expectations, bound_value


@dataclass(frozen=True, eq=False)
class Certificate:
    """`lower ≤ worst margin of the policy ≤ value of the game ≤ upper`.

    `error` bounds the error of each feature expectation and margin, and `usage` is the expectation
    of |φ|.
    """

    lower: float
    upper: float
    feature_expectations: Floats
    margins: Floats
    error: Floats
    usage: Floats

    def for_policy(self, game: Game, policy: Policy) -> "Certificate":
        """The same upper bound, with the lower bound of another policy."""
        return _evaluated(game, policy, None, 0.0, self.upper)


def certify(
    game: Game,
    policy: Policy | MixedPolicy | ArrayLike,
    weights: ArrayLike,
    values: ArrayLike | None = None,
    *,
    visits: ArrayLike | None = None,
    slack: float = 0.0,
    evaluation_slack: float | None = None,
) -> Certificate:
    """Prove bounds on the game from any policy and any weights in the simplex.

    `values` and `visits` are guesses, per state, that save work; wrong ones cannot give a false
    bound. `slack` is the looseness that is not worth more work, and `evaluation_slack` another for
    the policy's side.
    """
    w = as_distribution(weights, "the vector of weights", game.k)
    if isinstance(policy, MixedPolicy):
        policy = policy.stationary(game.model)
    elif not isinstance(policy, Policy):
        policy = Policy(policy)
    guess = None if visits is None else as_vector(visits, "the visits", game.model.n_states)
    upper = upper_bound(game, SIMPLEX, w, values, slack)
    return _evaluated(
        game, policy, guess, slack if evaluation_slack is None else evaluation_slack, upper
    )


def _evaluated(
    game: Game, policy: Policy, visits: Floats | None, slack: float, upper: float
) -> Certificate:
    probabilities = policy.row_probabilities(game.model)
    expectations, error, usage = bound_expectations(game.features, probabilities, visits, slack)
    margins = expectations - game.expert_expectations
    error += EPS * np.abs(margins)
    vectors = map(frozen, (expectations, margins, error, usage))
    return Certificate(SIMPLEX.payoff(margins, error), upper, *vectors)


def upper_bound(
    game: Game, adversary: WeightSet, weights: Floats, values: ArrayLike | None, slack: float
) -> float:
    """An upper bound on every policy's payoff. The weights are first scaled into the set."""
    if not (size := adversary.gauge(weights)):
        return adversary.ceiling
    return min(best_payoff(game, weights, values, slack * size) / size, adversary.ceiling)


def best_payoff(game: Game, weights: Floats, values: ArrayLike | None, slack: float) -> float:
    """An upper bound on `weights·(μ − μ_E)` over all policies."""
    if values is None:
        planner = Planner(game.model)
        planner.run(game.features.reward(weights), slack)
        values = planner.values
    best = bound_value(
        game.features, weights, as_vector(values, "the values", game.model.n_states), slack
    )
    terms = weights * game.expert_expectations
    # Also covers the rounding in scaling the weights into their set.
    rounding = (np.count_nonzero(weights) + 8) * EPS * (np.abs(terms).sum() + abs(best))
    return float(best - terms.sum() + rounding)


def possible_gain(
    game: Game, certificate: Certificate, weights: ArrayLike, values: ArrayLike | None, slack: float
) -> Floats:
    """Per feature, the most that a policy can add while it gives up nothing in any other."""
    u = as_vector(weights, "the weights", game.k)
    if not (u > 0).all():
        raise InputError("weights that prove efficiency must all be positive")
    attained = float(u @ (certificate.margins - certificate.error))
    return frozen(max(best_payoff(game, u, values, slack) - attained, 0.0) / u)
