"""Bounds that are computed from the model alone. Nothing here trusts, or imports, a solver.

- A policy's payoff, less the error of evaluating it afresh, is a lower bound.
- Any weights w in the adversary's set and any V give `v* ≤ D·V + h·max(Bellman_w V − V) − w·μ_E`.
  For the unit ball, that is a lower bound on the distance from the expert to every policy.
- With prices λ ≥ 0 on floors f, the same holds for `w + λ`, less `λ·(f − μ_E)`. If that is below 0
  for λ alone, no policy meets the floors.
- For positive u, a policy that is no worse in any feature gains at most `(max u·μ − u·μ) / u_i`.

Each allows for the rounding in its own arithmetic.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.game import Game
from gamesolvers.weights import UNIT_BALL, WeightSet
from mdp import InputError, MixedPolicy, Policy
from mdp.basics import EPS, Bools, Floats, as_vector, frozen
from mdp.linalg import effort
from mdp.planning import bound_expectations, bound_value

_FLOOR_SOLVING = 4  # times the rounding of solving for a policy's visits, which is an estimate
_FLOOR_ADDING = 2  # times that of adding up its totals, which is a bound
_MOST_FLOOR_ROUNDING = 1e-10  # of a feature's usage, in long episodes
_UNDERFLOW = 1e-260  # of a feature's largest value: more than a bound allows for dropped flows
_FLOOR_OF_SPAN = 32 * EPS  # so that a floor of 0 can be proven too


@dataclass(frozen=True, eq=False)
class Certificate:
    """Bounds that were computed from the model alone, as `certify` returns them.

    They prove `lower` ≤ the policy's payoff ≤ the game's value ≤ `upper`.

    Attributes:
        lower: A lower bound on the policy's payoff. It is −inf unless the policy is proven to meet
            any floors, to within rounding.
        upper: An upper bound on the game's value.
        weights: The member of the game's set that proves `upper`.
        feature_expectations: The policy's expected discounted sum of each feature.
        margins: Those sums, less the expert's.
        error: A bound on the error of each feature expectation and margin.
        usage: The policy's expected discounted sum of each feature's magnitude.
        is_cut_short: Whether time ran out before the policy's evaluation ended. `error` still
            holds, but may be as large as any total.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> proof = gs.certify(game, mdp.Policy([[0.25, 0.75]]), [0.5, 0.5])
        >>> proof.margins.round(3), round(proof.lower, 3), round(proof.upper, 3)
        (array([0.5, 1.5]), 0.5, 1.0)
    """

    lower: float
    upper: float
    feature_expectations: Floats
    margins: Floats
    error: Floats
    usage: Floats
    weights: Floats
    is_cut_short: bool = False

    def for_policy(self, game: Game, policy: Policy, visits: Floats | None) -> "Certificate":
        """The same upper bound, with the lower bound of another policy."""
        return _evaluated(
            game.standard, policy, visits, 0.0, self.upper, self.weights, game.weights
        )


def certify(
    game: Game,
    policy: Policy | MixedPolicy | ArrayLike,
    weights: ArrayLike,
    values: ArrayLike | None = None,
    prices: ArrayLike | None = None,
    *,
    within: WeightSet | None = None,
    visits: ArrayLike | None = None,
    slack: float = 0.0,
    evaluation_slack: float | None = None,
) -> Certificate:
    """Prove bounds on a game from any policy and any weights, with no solver.

    Args:
        game: The game.
        policy: The policy that gives the lower bound, or a table that `mdp.Policy` takes.
        weights: The weights that give the upper bound. If they lie outside the game's set they are
            replaced by the nearest inside, or for the simplex refused.
        values: A guess at each state's value under the weights, by default none. It saves work, and
            a wrong one cannot give a false bound.
        prices: The prices of the floors, by feature. By default they are 0.
        within: A copy of the game's set that remembers its members, to use in its place.
        visits: A guess at the policy's discounted visits to each state, which is as safe as
            `values`.
        slack: The looseness in the bounds that is not worth more work.
        evaluation_slack: The same for the policy's side alone, by default `slack`.

    Returns:
        The bounds, with the policy's feature expectations.

    Raises:
        InputError: If the policy, the weights or another vector does not fit the game.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> solution = gs.solve(game)
        >>> proof = gs.certify(game, solution.policy, solution.weights)
        >>> proof.upper - proof.lower < 1e-6
        True
    """
    game, within = game.standard, within or game.weights
    w = within.as_member(weights, game.k)
    if isinstance(policy, MixedPolicy):
        policy = policy.stationary(game.model)
    elif not isinstance(policy, Policy):
        policy = Policy(policy)
    guess = None if visits is None else as_vector(visits, "the visits", game.model.n_states)
    with effort.sparing():  # the policy's side matters more
        upper = _priced_payoff(game, w, _as_prices(game, prices), values, slack)
    if within.rounding:
        reach = game.horizon * game.extent.largest
        upper += float(within.slip(w) @ (reach + np.abs(game.expert_expectations)))
    finest = slack if evaluation_slack is None else evaluation_slack
    proof = _evaluated(game, policy, guess, finest * (not game.has_floors), upper, w, within)
    if within.rounding and game.model.loops:  # a good policy may far outlast the horizon
        return replace(proof, upper=proof.upper + float(within.slip(w) @ proof.usage))
    return proof


def floor_leeway(game: Game, expectations: Floats) -> Floats:
    """How far below its floor an expectation may be by rounding alone."""
    of_span = _FLOOR_OF_SPAN * game.standard.horizon * game.extent.spread
    of_span += _UNDERFLOW * game.features.magnitudes
    solving, adding = game.extent.roundings(expectations)
    return _FLOOR_SOLVING * solving + _FLOOR_ADDING * adding + of_span


def meets_floors(game: Game, totals: Floats, sizes: Floats) -> Bools:
    """Which totals reach their floors, with the leeway that expectations of these `sizes` have."""
    return totals + floor_leeway(game, sizes) >= game.floors


def proven_upper(game: Game, member: Floats, prices: ArrayLike | None) -> float:
    """The bound on the game's value from a member of its set, and prices on its floors."""
    return _priced_payoff(game, member, _as_prices(game, prices), None, 0.0)


def proven_shortfall(game: Game, prices: ArrayLike, values: ArrayLike | None) -> float:
    """Every policy misses some floor by at least this. It proves nothing unless it is above 0."""
    on_floors = _as_prices(game, prices)
    return -_priced_payoff(game, 0 * on_floors, on_floors, values, 0.0) / (
        on_floors.sum() or np.inf
    )


def _as_prices(game: Game, prices: ArrayLike | None) -> Floats:
    given = np.zeros(game.k) if prices is None else as_vector(prices, "the prices", game.k)
    return np.where(game.floors > -np.inf, np.maximum(given, 0), 0)


def _priced_payoff(
    game: Game, weights: Floats, prices: Floats, values: ArrayLike | None, slack: float
) -> float:
    best = best_payoff(game, weights + prices, values, slack)
    if not prices.any():
        return best
    priced = prices > 0
    floors, expert = game.floors[priced], game.expert_expectations[priced]
    rounding = (game.k + 8) * EPS * float(prices[priced] @ (np.abs(floors) + np.abs(expert)))
    return best - float(prices[priced] @ (floors - expert)) + rounding


def _evaluated(
    game: Game,
    policy: Policy,
    visits: Floats | None,
    slack: float,
    upper: float,
    weights: Floats,
    within: WeightSet,
) -> Certificate:
    probabilities = policy.row_probabilities(game.model)
    expectations, error, usage = bound_expectations(game.features, probabilities, visits, slack)
    least = expectations - error
    if game.model.loops:  # the leeway is for a direct policy, and a longer one has more rounding
        least += np.minimum(2 * error, _MOST_FLOOR_ROUNDING * usage)
    is_short = game.has_floors and not meets_floors(game, least, usage).all()
    margins = expectations - game.expert_expectations
    error += EPS * np.abs(margins)
    lower = -np.inf if is_short else within.payoff(margins, error)
    vectors = expectations, margins, error, usage, np.array(weights)
    totals, margins, error, usage, weights = map(frozen, vectors)
    # A policy within the leeway of a floor may be paid a little more than any that meets it.
    upper = max(upper, lower) if game.has_floors else upper
    return Certificate(lower, upper, totals, margins, error, usage, weights, effort.is_spent)


def least_distance(game: Game, direction: Floats, values: ArrayLike | None, slack: float) -> float:
    """A lower bound on the distance from the expert to any policy."""
    size = UNIT_BALL.gauge(direction)
    return max(0.0, -best_payoff(game, direction, values, slack * size) / size) if size else 0.0


def best_payoff(game: Game, weights: Floats, values: ArrayLike | None, slack: float) -> float:
    """An upper bound on `weights·(μ − μ_E)` over all policies."""
    features = game.standard.features
    guess = None if values is None else as_vector(values, "the values", features.model.n_states)
    best = bound_value(features, weights, guess, slack)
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
