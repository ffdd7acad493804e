"""Proven bounds from residuals, rounding included. They hold whatever the inputs' accuracy.

The first bound charges the worst residual at every step. Where that is too coarse, as when a rare
state has huge features, one more solve weighs each residual by how often it is met.
"""

from typing import NamedTuple

import numpy as np

from mdp.basics import Floats
from mdp.dynamics import (
    ROUNDOFF,
    Chain,
    LoopChain,
    Planner,
    arrival_roundings,
    arrivals,
    reachable,
    residual_range,
    row_advantages,
)
from mdp.linalg import effort
from mdp.model import MDP, Features, UnrolledFeatures, feature_ranges
from mdp.planning import _loop_bounds as loop_bounds
from mdp.planning import _step_bounds as step_bounds

_SQRT_ROUNDOFF = ROUNDOFF**0.5
_SECOND_PLAN, _VISITS = 0.1, 0.5  # shares of the slack; the rest is left for rounding
_SECOND_PLAN_ITERATIONS = 50  # it only tightens a bound that holds already
_PLAIN_STEPS = 2  # they add without cancelling, so rare states get all their digits
_WORTH_POLISHING, _POLISH = 8 * ROUNDOFF, 1e-3  # a relative residual, and the share to leave of it
_UNDERFLOW = 1e-270  # far more than all the flows that a pass may drop
_NO_BOUND = 1e150  # an error beyond any expectation, whose square is still finite
_ROUNDED_UP = 1.001  # far more than the rounding in a sum of errors


class Expectations(NamedTuple):
    """A policy's feature expectations, each to within `error`. `usage` is the same of |φ|."""

    value: Floats
    error: Floats
    usage: Floats


def bound_value(features: Features, weights: Floats, values: Floats | None, slack: float) -> float:
    """An upper bound on `w·μ` over all policies, from any V. More work is done above `slack`."""
    model = features.model
    if isinstance(features, UnrolledFeatures):
        return _from_start(model.source, step_bounds.highest_values(features, weights))
    if values is None:
        planner = Planner(model)
        planner.run(features.reward(weights), slack)
        values = planner.values
    if model.loops:
        rows = reachable(model)[model.row_state]
        highest = loop_bounds.highest_values(features, weights, values, rows, slack)
        return _from_start(model, np.where(model.start > 0, highest, 0))
    reward, values, reached = features.reward(weights), np.array(values), reachable(model)
    # The reward's own rounding counts as a residual too.
    per_reward = (np.count_nonzero(weights) + 2) * ROUNDOFF
    coarse = float(per_reward * (np.abs(weights) @ features.magnitudes))
    if _accumulated(model, coarse) > slack:
        reward += per_reward * features.reward(np.abs(weights), absolute=True)
        coarse = 0.0
    low, high = residual_range(model, reward, values, reached)
    excess = _accumulated(model, high + coarse)
    # Where nothing ends, what all residuals share is truly earned.
    earned = 0.0 if model.may_end else max(model.horizon * low, 0.0)
    if excess - earned > max(slack, 0) and not effort.is_spent:
        advantage, rounding = row_advantages(model, reward, values)
        advantage += rounding
        advantage[~reached[model.row_state]] = -np.inf
        # Raising a reward keeps the bound true, and spares this plan the rounding of huge losses.
        np.maximum(advantage + coarse, -excess / _SQRT_ROUNDOFF, out=advantage)
        planner = Planner(model)
        planner.run(advantage, _SECOND_PLAN * slack, most_iterations=_SECOND_PLAN_ITERATIONS)
        second = residual_range(model, advantage, planner.values, reached)[1]
        excess = min(excess, _from_start(model, planner.values) + _accumulated(model, second))
    bound = _from_start(model, values) + excess
    if (
        effort.is_spent and values.any()
    ):  # those of a plan that was cut short may be worse than none
        return min(bound, bound_value(features, weights, 0 * values, np.inf))
    return bound


def bound_expectations(
    features: Features, row_probabilities: Floats, guess: Floats | None, slack: float
) -> Expectations:
    """Evaluate a policy, aiming for errors within `slack`. `guess` is of its visits."""
    model = features.model
    if isinstance(features, UnrolledFeatures):
        occupancy = step_bounds.total_occupancy(features.model, row_probabilities)
        usage = features.source.expectations(occupancy, absolute=True)
        error = _ROUNDED_UP * summation_error(features, usage) + _UNDERFLOW * features.magnitudes
        return Expectations(features.source.expectations(occupancy), error, usage)
    chain, horizon = Chain(model), model.horizon
    if isinstance(chain, LoopChain):  # the policy's own horizon stands in for the model's
        reached = reachable(model, row_probabilities > 0)
        row_probabilities = row_probabilities * reached[model.row_state]
        chain.use(row_probabilities)
        horizon, guess = chain.longest(reached), None if guess is None else guess * reached
        if horizon == np.inf:
            return Expectations(np.zeros(features.k), *np.full((2, features.k), _NO_BOUND))
    chain.use(row_probabilities)
    visits = chain.visits(guess, _VISITS * slack / max(features.largest, 1e-300))
    misflow = _misflow(model, model.start, visits, row_probabilities)
    error = _accumulated(model, misflow.sum(), horizon) * features.magnitudes
    if error.max() > slack and not effort.is_spent:
        # What the policy can never reach has no visits and no error, however large its features.
        reached = reachable(model, row_probabilities > 0)
        met = feature_ranges(features, reached[model.row_state] & (row_probabilities > 0))
        visits = _polished(chain, visits, row_probabilities) * reached
        for _ in range(_PLAIN_STEPS):
            visits = arrivals(model, model.start, visits, row_probabilities)
        misflow = _misflow(model, model.start, visits, row_probabilities)
        spread = chain.visits(source=misflow) * reached
        rest = _accumulated(
            model, _misflow(model, misflow, spread, row_probabilities).sum(), horizon
        )
        error = features.expectations(spread[model.row_state] * row_probabilities, absolute=True)
        error = _ROUNDED_UP * (error + rest * np.maximum(met.high, -met.low))
    occupancy = visits[model.row_state] * row_probabilities
    usage = features.expectations(occupancy, absolute=True)
    if slack and error.any() and not usage.any():  # the slack came from values that it never meets
        return bound_expectations(features, row_probabilities, visits, 0.0)
    error += summation_error(features, usage)
    expectations, most = (
        features.expectations(occupancy),
        _ROUNDED_UP * horizon * features.magnitudes,
    )
    is_lost = ~(error <= most)  # the solve was cut short, and says less than the features' sizes
    return Expectations(np.where(is_lost, 0.0, expectations), np.where(is_lost, most, error), usage)


def summation_error(features: Features, usage: Floats) -> Floats:
    """A bound on the error of `features.expectations`, where the same sum of |φ| is `usage`.

    Under `max_steps` it also covers the forward pass that gives the occupancy.
    """
    roundings: Floats = features.summation_depth * usage
    if isinstance(features, UnrolledFeatures):
        # Step t carries the rounding of t + 1 steps, and Σ (t + 1)·γᵗ is at most h².
        steps, horizon = features.model.n_steps, features.model.horizon
        carried = np.minimum(steps * usage, horizon**2 * features.magnitudes)
        roundings += features.flow_depth * carried
    return ROUNDOFF * roundings


def _misflow(model: MDP, source: Floats, visits: Floats, probabilities: Floats) -> Floats:
    """A bound on each state's flow residual."""
    arriving = arrivals(model, source, visits, probabilities)
    # A state's probabilities sum to 1 up to one rounding each, and this arithmetic has its own.
    roundings = arrival_roundings(model) + 1 + np.diff(model.state_ptr)
    if model.loops:  # the upper bound takes each row to sum to exactly 1, so this one must too
        roundings += np.diff(model.transitions.indptr).max() + 20
    bound: Floats = np.abs(arriving - visits) + ROUNDOFF * roundings * np.maximum(arriving, visits)
    return bound


def _polished(chain: Chain, visits: Floats, probabilities: Floats) -> Floats:
    """The visits, without the rounding of the chain's own sums where many rows lead to a state."""
    residual = arrivals(chain.model, chain.model.start, visits, probabilities) - visits
    if np.abs(residual).sum() > _WORTH_POLISHING * visits.sum():
        chain.correct(visits, residual, _POLISH, forward=True)
    return np.maximum(visits, 0)


def _accumulated(model: MDP, per_step: float, horizon: float | None = None) -> float:
    """The most that a gain of `per_step` adds up to. Rows sum to 1 only up to rounding."""
    if model.may_end:
        per_step = max(per_step, 0.0)
    horizon = horizon or model.horizon
    total = float(per_step) * horizon
    return total + abs(total) * 32 * ROUNDOFF * horizon


def _from_start(model: MDP, values: Floats) -> float:
    """`D·V`, rounded up. numpy adds in pairs, so the error grows with the logarithm of S."""
    terms = model.start * values
    return float(terms.sum() + 64 * ROUNDOFF * np.abs(terms).sum())
