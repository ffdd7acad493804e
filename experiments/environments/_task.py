"""A model with a hidden true reward, and the experts that can be made from it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import scipy.sparse as sp

import gamesolvers as gs
import mdp
from mdp.basics import Floats, Ints, as_choice, as_count

Expert = Literal["optimal", "suboptimal", "sampled", "none"]

_MISTAKE_RATE = 0.3
_LONGEST_LOG = 10_000


def generator(seed: int) -> np.random.Generator:
    """The random numbers of one task."""
    return np.random.default_rng(as_count(seed, "seed", least=0))


@dataclass(frozen=True, eq=False)
class Task:
    """A model and features with a hidden true reward, from which experts can be made.

    Args:
        model: The true model.
        features: Its features.
        true_weights: The weights of the features in the true reward.
        coordinates: Each state's row and column, if the states form a grid.

    Attributes:
        true_reward: The (S, A) reward that the optimal expert maximises.
        expert_policy: An optimal policy for that reward.

    Examples:
        >>> from experiments.environments import Task
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> features = mdp.Features(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> Task(model, features, np.array([0.3, 0.7])).expert_policy.actions.tolist()
        [1]
    """

    model: mdp.MDP
    features: mdp.Features
    true_weights: Floats
    coordinates: Ints | None = None

    @cached_property
    def true_reward(self) -> Floats:
        """The (S, A) reward that the optimal expert maximises."""
        reward = np.zeros((self.model.n_states, self.model.n_actions))
        reward[self.model.available] = self.features.reward(self.true_weights)
        return reward

    @cached_property
    def expert_policy(self) -> mdp.Policy:
        """An optimal policy for the true reward."""
        return mdp.plan(self.model, self.true_reward).policy

    def true_value(self, policy: mdp.Policy | mdp.MixedPolicy) -> float:
        """Find a policy's value under the true reward.

        Args:
            policy: The policy, which may be mixed.

        Returns:
            Its expected discounted reward from the start.

        Raises:
            InputError: If the policy does not fit the model.

        Examples:
            >>> from experiments.environments import queue_task
            >>> task = queue_task(states=5)
            >>> task.true_value(task.expert_policy) >= task.true_value(mdp.Policy([3] * 5))
            True
        """
        return mdp.evaluate(self.model, policy, self.true_reward).value

    def game(self, expert: Expert = "optimal", episodes: int = 100, seed: int = 0) -> gs.Game:
        """Build the game against one kind of expert.

        Args:
            expert: `"optimal"` makes the game's value 0. `"suboptimal"` takes a random action 30%
                of the time, which usually makes it positive. `"sampled"` is logs of the optimal
                expert, which no policy need match. `"none"` gives the game with no expert.
            episodes: The number of logged episodes, for `"sampled"`.
            seed: The seed of those logs.

        Returns:
            The game, whose `task` is this task.

        Raises:
            InputError: If the expert is unknown.

        Examples:
            >>> from experiments.environments import queue_task
            >>> queue_task(states=5, discount=0.5).game("sampled", episodes=10).expert.n_episodes
            10
        """
        as_choice(expert, "expert", get_args(Expert))
        if expert == "none":
            return TaskGame(self, None)
        if expert == "sampled":
            steps = min(math.ceil(7 * self.model.horizon), _LONGEST_LOG)  # γ^steps < 0.001
            logs = mdp.sample(self.model, self.expert_policy, episodes, steps, seed=seed)
            return TaskGame(self, logs)
        policy = self.expert_policy if expert == "optimal" else self._careless_policy()
        return TaskGame(self, policy)

    def _careless_policy(self) -> mdp.Policy:
        model = self.model
        uniform = 1 / np.diff(model.state_ptr)[model.row_state]
        optimal = self.expert_policy.row_probabilities(model)
        return mdp.Policy.from_rows(model, (1 - _MISTAKE_RATE) * optimal + _MISTAKE_RATE * uniform)


class TaskGame(gs.Game):
    """A game that remembers its task, so that a sweep can score policies on the true reward."""

    def __init__(self, task: Task, expert: mdp.Policy | mdp.Demonstrations | None) -> None:
        self.task = task
        super().__init__(task.model, task.features, expert)


def check_size(states: int, actions: int, successors: int, features: int) -> None:
    """Refuse a task that is past the limits, before any of it is built."""
    mdp.limits.check("states", states, mdp.limits.MAX_STATES)
    mdp.limits.check("state-action pairs", states * actions, mdp.limits.MAX_PAIRS)
    mdp.limits.check("transitions", states * actions * successors, mdp.limits.MAX_NONZEROS)
    mdp.limits.check("feature values", states * actions * features, mdp.limits.MAX_NONZEROS)


def model_of_successors(
    successors: Ints, probabilities: Floats, *, discount: float, actions: list[str] | None = None
) -> mdp.MDP:
    """A model with a uniform start from the (S, A, n) next states and their probabilities."""
    n_states, n_actions, width = successors.shape
    entries = (
        np.broadcast_to(probabilities, successors.shape).ravel(),
        successors.astype(np.int32, copy=False).ravel(),
        np.arange(0, successors.size + 1, width, dtype=np.int32),
    )
    return mdp.MDP.from_arrays(
        sp.csr_array(entries, shape=(n_states * n_actions, n_states)),
        layout="san",
        start=np.full(n_states, 1 / n_states),
        discount=discount,
        action_names=actions,
    )
