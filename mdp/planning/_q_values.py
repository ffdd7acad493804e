"""Tables by state and action, for planners and solvers that are written outside the library."""

import numpy as np
from numpy.typing import ArrayLike

from mdp.basics import Floats
from mdp.errors import InputError
from mdp.model import MDP, Features, Policy, Reward, row_reward
from mdp.planning._evaluation import evaluate
from mdp.planning._plan import plan


def q_values(model: MDP, policy: Policy | None, reward: Reward) -> Floats:
    """The value of taking each action in each state and then following `policy`, (S, A).

    With None for the policy these are the optimal values. A pair that is not available has −∞,
    and one after which the episode may never end has NaN. Under `max_steps` they are (H, S, A).
    `reward` is on states, pairs or transitions. Raises `InputError` if it or the policy does not
    fit the model.
    """
    if not isinstance(policy, Policy | None):
        raise InputError(f"Q-values need a Policy or None, not {type(policy).__name__}")
    values = (plan(model, reward) if policy is None else evaluate(model, policy, reward)).values
    table = np.full((*values.shape, model.n_actions), -np.inf)
    if model.max_steps:
        values = np.vstack([values[1:], np.zeros(model.n_states)])
    ahead = model.discount * (model.transitions @ values.T).T
    table[..., model.row_state, model.row_action] = row_reward(model, reward) + ahead
    return table


def reward_table(features: Features, weights: ArrayLike) -> Floats:
    """The reward `weights·φ` of each state and action, (S, A), with 0 for unavailable pairs.

    No action is taken in a terminal state, so its reward is paid to the pairs that lead there.
    Raises `InputError` unless there is one weight for each feature.
    """
    model, by_row = features.model, features.reward(weights)
    if model.terminal.any():
        ended = model.terminal[model.row_state]
        on_arrival = model.discount * (model.transitions @ model.sum_by_state(by_row * ended))
        by_row = np.where(ended, 0.0, by_row + on_arrival)
    table = np.zeros((model.n_states, model.n_actions))
    table[model.row_state, model.row_action] = by_row
    return table
