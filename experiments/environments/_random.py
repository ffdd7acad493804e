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
    """Each pair has uniformly drawn successors, probabilities, and features in [−1, 1]."""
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
    """A random sparse MDP with dense features of state and action."""
    task = random_task(states, actions, successors, features, discount, seed)
    return task.game(expert, episodes, seed)
