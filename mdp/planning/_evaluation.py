"""What a given policy does: its values, occupancy and feature expectations, to rounding."""

from dataclasses import dataclass

import numpy as np

from mdp.basics import EPS, Floats, frozen
from mdp.dynamics import Chain, LoopChain, check_length, row_advantages
from mdp.model import (
    MDP,
    Features,
    FeatureValues,
    MixedPolicy,
    Policy,
    Reward,
    as_features,
    components,
    occupancy_by_step,
    row_reward,
    unrolled,
)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's value from the start and from each state, each to within `error`.

    Under `max_steps`, `values` is (H, S). With a discount of 1, it is NaN in any state from which
    the policy may never end.
    """

    value: float
    values: Floats
    error: float


def evaluate(model: MDP, policy: Policy | MixedPolicy, reward: Reward) -> Evaluation:
    """The values of a policy for a reward on states, pairs or transitions.

    With a discount of 1, `InputError` is raised unless the policy is sure to end from the start.
    """
    rewards, steps = row_reward(model, reward), unrolled(model)
    total, error, values = np.zeros(steps.n_states), 0.0, None
    for weight, probabilities, chain, ends in components(steps, policy, rewards != 0):
        paid = (probabilities.reshape(-1, model.n_rows) * rewards).ravel()
        values = chain.values(steps.sum_by_state(paid), values)
        total += weight * (values if ends is None else np.where(ends, values, np.nan))
        if model.max_steps:
            terms = np.diff(model.transitions.indptr[model.state_ptr]).max() + model.n_actions + 3
            size = steps.sum_by_state(np.abs(paid, out=paid)).max() + np.abs(values).max()
            error += weight * model.horizon * terms * EPS * size
        else:
            error += weight * policy_error(model, chain, probabilities, rewards, values)
    return Evaluation(*by_step(model, total), float(error))


def policy_error(
    model: MDP, chain: Chain, probabilities: Floats, rewards: Floats, values: Floats
) -> float:
    """How far `values` may be from those of the policy that `chain` holds."""
    residual, rounding = (
        model.sum_by_state(probabilities * part) for part in row_advantages(model, rewards, values)
    )
    horizon = model.horizon
    if isinstance(chain, LoopChain):
        horizon, rounding = check_length(chain.longest(np.ones(model.n_states, bool))), 4 * rounding
    return horizon * float((np.abs(residual) + 2 * rounding).max())


def by_step(model: MDP, values: Floats) -> tuple[float, Floats]:
    """The value from the start, and the values as users get them: (H, S) under `max_steps`."""
    first = np.where(model.start > 0, values[: model.n_states], 0)
    shaped = values.reshape(model.max_steps, -1) if model.max_steps else values
    return float(np.einsum("i,i", model.start, first)), frozen(shaped)


def occupancy(model: MDP, policy: Policy | MixedPolicy) -> Floats:
    """The expected discounted number of times that each action is taken in each state.

    It is (S, A), or (H, S, A) under `max_steps`.
    """
    by_row = occupancy_by_step(model, policy)
    table = np.zeros((len(by_row), model.n_states, model.n_actions))
    table[:, model.row_state, model.row_action] = by_row
    return table if model.max_steps else table[0]


def feature_expectations(
    model: MDP, policy: Policy | MixedPolicy, features: Features | FeatureValues
) -> Floats:
    """The expected discounted sum of each feature."""
    table = as_features(model, features)
    paying = table.reward(np.ones(table.k), absolute=True) > 0 if model.loops else None
    return table.expectations(occupancy_by_step(model, policy, paying).sum(axis=0))
