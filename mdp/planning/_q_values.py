"""Tables by state and action, for planners and solvers that are written outside the library."""

import numpy as np
from numpy.typing import ArrayLike

from mdp.basics import Floats
from mdp.errors import InputError
from mdp.linalg import effort
from mdp.model import MDP, Features, Policy, Reward, row_reward
from mdp.planning._evaluation import evaluate
from mdp.planning._plan import plan


def q_values(model: MDP, policy: Policy | None, reward: Reward) -> Floats:
    """Find the value of taking each action in each state, and then following a policy.

    Args:
        model: The model.
        policy: The policy to follow, or None for an optimal one.
        reward: A reward on states (S,), pairs (S, A) or transitions (S, A, S), dense or sparse.

    Returns:
        An (S, A) array, or (H, S, A) under `max_steps`. A pair that is not available has −∞, and
        one after which the episode may never end has NaN.

    Raises:
        InputError: If the reward or the policy does not fit the model, or the policy is mixed.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
        >>> mdp.q_values(model, None, reward=[0, 1]).round(3).tolist()
        [[0.5, 1.0], [2.0, 1.5]]
    """
    if not isinstance(policy, Policy | None):
        raise InputError(f"Q-values need a Policy or None, not {type(policy).__name__}")
    values = (plan(model, reward) if policy is None else evaluate(model, policy, reward)).values
    effort.check()
    table = np.full((*values.shape, model.n_actions), -np.inf)
    if model.max_steps:
        values = np.vstack([values[1:], np.zeros(model.n_states)])
    ahead = model.discount * (model.transitions @ values.T).T
    table[..., model.row_state, model.row_action] = row_reward(model, reward) + ahead
    return table


def reward_table(features: Features, weights: ArrayLike) -> Floats:
    """Weigh the features into a reward for each state and action.

    No action is taken in a terminal state, so its reward is paid to the pairs that lead there.

    Args:
        features: The features of a model, such as `game.features`.
        weights: A weight for each feature.

    Returns:
        The (S, A) reward `weights·φ`, with 0 for unavailable pairs.

    Raises:
        InputError: Unless there is one weight for each feature.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> features = mdp.Features(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> mdp.reward_table(features, [0.3, 0.7])
        array([[0.3, 0.7]])
    """
    model, by_row = features.model, features.reward(weights)
    if model.terminal.any():
        ended = model.terminal[model.row_state]
        on_arrival = model.discount * (model.transitions @ model.sum_by_state(by_row * ended))
        by_row = np.where(ended, 0.0, by_row + on_arrival)
    table = np.zeros((model.n_states, model.n_actions))
    table[model.row_state, model.row_action] = by_row
    return table
