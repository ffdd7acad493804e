"""What a given policy does: its values, occupancy and feature expectations, to rounding."""

from dataclasses import dataclass

import numpy as np

from mdp.basics import EPS, Floats, frozen
from mdp.dynamics import Chain, LoopChain, check_length, row_advantages
from mdp.linalg import effort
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
    """A policy's values for one reward, as `evaluate` returns them.

    Attributes:
        value: The expected discounted reward from the start.
        values: The same from each state: (S,), or (H, S) under `max_steps`. With a discount of 1,
            it is NaN in any state from which the policy may never end.
        error: A proven bound on the error of `value` and of each of `values`.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
        >>> found = mdp.evaluate(model, mdp.Policy([1, 0]), [0, 1])
        >>> found.values.round(3), found.error < 1e-9
        (array([1., 2.]), True)
    """

    value: float
    values: Floats
    error: float


def evaluate(model: MDP, policy: Policy | MixedPolicy, reward: Reward) -> Evaluation:
    """Find the values of a policy for a reward, as exactly as rounding allows.

    Args:
        model: The model.
        policy: The policy, which may be mixed.
        reward: A reward on states (S,), pairs (S, A) or transitions (S, A, S), dense or sparse.

    Returns:
        The value from the start and from each state, with a proven error.

    Raises:
        InputError: If the policy or the reward does not fit the model, or if the discount is 1 and
            the policy is not sure to end from the start.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
        >>> round(mdp.evaluate(model, mdp.Policy([1, 0]), reward=[0, 1]).value, 3)
        1.0
    """
    rewards, steps = row_reward(model, reward), unrolled(model)
    total, error, values = np.zeros(steps.n_states), 0.0, None
    for weight, probabilities, chain, ends in components(steps, policy, rewards != 0):
        paid = (probabilities.reshape(-1, model.n_rows) * rewards).ravel()
        values = chain.values(steps.sum_by_state(paid), values)
        effort.check()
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
    first = values[: model.n_states]
    if model.discount == 1:  # a state that is never the start may have no value
        first = np.where(model.start > 0, first, 0)
    shaped = values.reshape(model.max_steps, -1) if model.max_steps else values
    return float(np.einsum("i,i", model.start, first)), frozen(shaped)


def occupancy(model: MDP, policy: Policy | MixedPolicy) -> Floats:
    """Find the expected discounted number of times that each action is taken in each state.

    Args:
        model: The model.
        policy: The policy, which may be mixed.

    Returns:
        An (S, A) array, or (H, S, A) under `max_steps`.

    Raises:
        InputError: If the policy does not fit the model, or if the discount is 1 and the policy is
            not sure to end from the start.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
        >>> mdp.occupancy(model, mdp.Policy([1, 0])).round(3).tolist()
        [[0.0, 1.0], [1.0, 0.0]]
    """
    by_row = occupancy_by_step(model, policy)
    table = np.zeros((len(by_row), model.n_states, model.n_actions))
    table[:, model.row_state, model.row_action] = by_row
    return table if model.max_steps else table[0]


def feature_expectations(
    model: MDP, policy: Policy | MixedPolicy, features: Features | FeatureValues
) -> Floats:
    """Find the expected discounted sum of each feature under a policy.

    Args:
        model: The model.
        policy: The policy, which may be mixed.
        features: A `Features`, or values in any form that it takes.

    Returns:
        A (k,) array.

    Raises:
        InputError: If the policy or the features do not fit the model, or if the discount is 1 and
            the policy is not sure to end from the start.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> features = {"speed": [[1, 0]], "safety": [[0, 1]]}
        >>> mdp.feature_expectations(model, mdp.Policy([[0.25, 0.75]]), features).round(3)
        array([0.5, 1.5])
    """
    table = as_features(model, features)
    paying = table.reward(np.ones(table.k), absolute=True) > 0 if model.loops else None
    return table.expectations(occupancy_by_step(model, policy, paying).sum(axis=0))
