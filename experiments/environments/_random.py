"""Random sparse MDPs, which mix quickly and whose sparse factors fill in."""

import numpy as np

import gamesolvers as gs
import mdp
from experiments.environments._task import Expert, Task, check_size, generator, model_of_successors
from mdp.basics import as_count


def random_task(
    states: int = 1000,
    actions: int = 4,
    successors: int = 3,
    features: int = 10,
    discount: float = 0.95,
    seed: int = 0,
) -> Task:
    """Build a random sparse model with dense features, with its hidden reward.

    Each pair has uniformly drawn successors, probabilities, and features from −1 to 1.

    Args:
        states: The number of states.
        actions: The number of actions.
        successors: The number of next states that are drawn for each pair.
        features: The number of features.
        discount: The discount.
        seed: The seed of the model, the features and the hidden weights.

    Returns:
        The model, the features and the true weights.

    Raises:
        InputError: If a setting is out of range, or the task would be too large.

    Examples:
        >>> from experiments.environments import random_task
        >>> random_task(states=20, features=3).features.k
        3
    """
    shape = (
        as_count(states, "states"),
        as_count(actions, "actions"),
        as_count(successors, "successors"),
    )
    k, rng = as_count(features, "features"), generator(seed)
    check_size(*shape, k)
    probabilities = rng.standard_exponential(shape)
    probabilities /= probabilities.sum(axis=2, keepdims=True)
    reached = rng.integers(shape[0], size=shape, dtype=np.int32)
    model = model_of_successors(reached, probabilities, discount=discount)
    values = rng.uniform(-1, 1, (*shape[:2], k))
    return Task(model, mdp.Features(model, values), rng.dirichlet(np.ones(k)))


def random_game(
    states: int = 1000,
    actions: int = 4,
    successors: int = 3,
    features: int = 10,
    discount: float = 0.95,
    seed: int = 0,
    expert: Expert = "suboptimal",
    episodes: int = 100,
) -> gs.Game:
    """Build the game on `random_task`: a random sparse model with dense features.

    Args:
        states: The number of states.
        actions: The number of actions.
        successors: The number of next states that are drawn for each pair.
        features: The number of features.
        discount: The discount.
        seed: The seed of the task, and of any logs.
        expert: `"optimal"`, `"suboptimal"`, `"sampled"` or `"none"`, as in `Task.game`.
        episodes: The number of logged episodes, for `"sampled"`.

    Returns:
        The game.

    Raises:
        InputError: If a setting is out of range or unknown, or the game would be too large.

    Examples:
        >>> from experiments.environments import random_game
        >>> random_game(states=20, features=3).model.n_states
        20
    """
    task = random_task(states, actions, successors, features, discount, seed)
    return task.game(expert, episodes, seed)
