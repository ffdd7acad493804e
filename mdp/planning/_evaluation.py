"""What a given policy does: its values, occupancy and feature expectations, to rounding."""

from dataclasses import dataclass

import numpy as np

from mdp.basics import Floats, frozen
from mdp.dynamics import row_advantages
from mdp.model import (
    MDP,
    Features,
    FeatureValues,
    MixedPolicy,
    Policy,
    Reward,
    as_features,
    components,
    row_occupancy,
    row_reward,
)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's value from the start and from each state, each to within `error`."""

    value: float
    values: Floats
    error: float


def evaluate(model: MDP, policy: Policy | MixedPolicy, reward: Reward) -> Evaluation:
    """The values of a policy for a reward on states, pairs or transitions."""
    rewards = row_reward(model, reward)
    total, error, values = np.zeros(model.n_states), 0.0, None
    for weight, probabilities, chain in components(model, policy):
        values = chain.values(model.sum_by_state(probabilities * rewards), values)
        residual, rounding = (
            model.sum_by_state(probabilities * part)
            for part in row_advantages(model, rewards, values)
        )
        total += weight * values
        error += weight * model.horizon * float((np.abs(residual) + 2 * rounding).max())
    return Evaluation(float(model.start @ total), frozen(total), float(error))


def occupancy(model: MDP, policy: Policy | MixedPolicy) -> Floats:
    """The expected discounted number of times that each action is taken in each state, (S, A)."""
    by_row = row_occupancy(model, policy)
    table = np.zeros((model.n_states, model.n_actions))
    table[model.row_state, model.row_action] = by_row
    return table


def feature_expectations(
    model: MDP, policy: Policy | MixedPolicy, features: Features | FeatureValues
) -> Floats:
    """The expected discounted sum of each feature."""
    return as_features(model, features).expectations(row_occupancy(model, policy))
