"""What a given policy does: its values, occupancy and feature expectations, to rounding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mdp._arrays import frozen
from mdp._axes import Reward
from mdp._bounds import row_advantages
from mdp._chain import Chain
from mdp._features import Features, FeatureValues, as_features, row_reward
from mdp._model import MDP, check_model
from mdp._policy import MixedPolicy, Policy
from mdp._types import Floats


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's value from the start and from each state, each to within `error`."""

    value: float
    values: Floats
    error: float


def _components(model: MDP, policy: Policy | MixedPolicy) -> Iterator[tuple[float, Floats, Chain]]:
    """Each stationary component's weight, row probabilities and chain."""
    mixture = policy if isinstance(policy, MixedPolicy) else MixedPolicy([policy], [1.0])
    chain = Chain(model)
    for component, weight in zip(mixture.policies, mixture.weights, strict=True):
        probabilities = component.row_probabilities(model)
        chain.use(probabilities)
        yield weight, probabilities, chain


def evaluate(model: MDP, policy: Policy | MixedPolicy, reward: Reward) -> Evaluation:
    """The values of a policy for a reward on states, pairs or transitions."""
    rewards = row_reward(model, reward)
    total, error, values = np.zeros(model.n_states), 0.0, None
    for weight, probabilities, chain in _components(model, policy):
        values = chain.values(model.sum_by_state(probabilities * rewards), values)
        residual, rounding = (
            model.sum_by_state(probabilities * part)
            for part in row_advantages(model, rewards, values)
        )
        total += weight * values
        error += weight * model.horizon * float((np.abs(residual) + 2 * rounding).max())
    return Evaluation(float(model.start @ total), frozen(total), float(error))


def row_occupancy(model: MDP, policy: Policy | MixedPolicy) -> Floats:
    """The expected discounted number of times that each of the model's rows is taken."""
    check_model(model)
    total, visits = np.zeros(model.n_rows), None
    for weight, probabilities, chain in _components(model, policy):
        visits = chain.visits()
        total += weight * visits[model.row_state] * probabilities
    return total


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
