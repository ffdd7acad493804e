"""Square grids with four moves, of which a random one is made 30% of the time."""

import math

import numpy as np
import scipy.sparse as sp

import gamesolvers as gs
import mdp
from experiments.environments._task import Expert, Task, check_size, generator, model_of_successors
from mdp.basics import Ints, as_count

_MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_SLIP = 0.3


def _grid(size: int, discount: float) -> tuple[mdp.MDP, Ints]:
    """The model and each state's (row, column). A move into a wall stays put."""
    cells = np.stack(np.divmod(np.arange(size * size), size), axis=1)
    reached = np.clip(cells[:, None] + np.array(list(_MOVES.values())), 0, size - 1) @ [size, 1]
    successors = np.broadcast_to(reached[:, None], (size * size, 4, 4))
    probabilities = (1 - _SLIP) * np.eye(4) + _SLIP / 4
    model = model_of_successors(successors, probabilities, discount=discount, actions=list(_MOVES))
    return model, cells


def gridworld_task(
    size: int = 128, regions: int = 64, discount: float = 0.99, seed: int = 0
) -> Task:
    """Build Abbeel and Ng's gridworld, with its hidden reward.

    There are four moves, and a random one is made 30% of the time. Each square region has an
    indicator feature, and few of those pay.

    Args:
        size: The number of cells along a side.
        regions: The number of regions, which is a square number from 4 to `size * size`.
        discount: The discount.
        seed: The seed of the hidden weights.

    Returns:
        The model, the features and the true weights.

    Raises:
        InputError: If a setting is out of range, or the task would be too large.

    Examples:
        >>> from experiments.environments import gridworld_task
        >>> gridworld_task(size=8, regions=4).features.k
        4
    """
    size, regions, rng = as_count(size, "size"), as_count(regions, "regions"), generator(seed)
    side = math.isqrt(regions)
    if side * side != regions or not 2 <= side <= size:
        raise mdp.InputError(f"regions must be a square number from 4 to size², not {regions}")
    check_size(size * size, 4, 4, 1)
    model, cells = _grid(size, discount)
    region = np.ravel_multi_index(tuple(cells.T * side // size), (side, side))
    indicators = sp.eye_array(regions, format="csr")[region]
    weights = np.zeros(regions)
    while np.count_nonzero(weights) < 2:
        weights = rng.random(regions) * (rng.random(regions) < 0.1)
    names = [f"region-{index}" for index in range(regions)]
    return Task(model, mdp.Features(model, indicators, names), weights / weights.sum(), cells)


def smooth_grid_task(
    size: int = 64, features: int = 8, discount: float = 0.95, seed: int = 0
) -> Task:
    """Build a grid with smooth, dense features, with its hidden reward.

    The moves are those of the gridworld. The features are plane waves from −1 to 1, each a few
    crests wide.

    Args:
        size: The number of cells along a side.
        features: The number of features.
        discount: The discount.
        seed: The seed of the waves and the hidden weights.

    Returns:
        The model, the features and the true weights.

    Raises:
        InputError: If a setting is out of range, or the task would be too large.

    Examples:
        >>> from experiments.environments import smooth_grid_task
        >>> smooth_grid_task(size=8, features=3).features.k
        3
    """
    size, k, rng = as_count(size, "size"), as_count(features, "features"), generator(seed)
    check_size(size * size, 4, 4, k)
    model, cells = _grid(size, discount)
    frequencies, phases = rng.normal(0, 1.5, (2, k)), rng.random(k)
    waves = np.cos(2 * np.pi * (cells / size @ frequencies + phases))
    names = [f"wave-{index}" for index in range(k)]
    return Task(model, mdp.Features(model, waves, names), rng.dirichlet(np.ones(k)), cells)


def gridworld(
    size: int = 128,
    regions: int = 64,
    discount: float = 0.99,
    seed: int = 0,
    expert: Expert = "optimal",
    episodes: int = 100,
) -> gs.Game:
    """Build the game on `gridworld_task`: Abbeel and Ng's gridworld.

    Args:
        size: The number of cells along a side.
        regions: The number of regions, which is a square number from 4 to `size * size`.
        discount: The discount.
        seed: The seed of the task, and of any logs.
        expert: `"optimal"`, `"suboptimal"`, `"sampled"` or `"none"`, as in `Task.game`.
        episodes: The number of logged episodes, for `"sampled"`.

    Returns:
        The game.

    Raises:
        InputError: If a setting is out of range or unknown, or the game would be too large.

    Examples:
        >>> from experiments.environments import gridworld
        >>> gridworld(size=8, regions=4).model.n_states
        64
    """
    return gridworld_task(size, regions, discount, seed).game(expert, episodes, seed)


def smooth_grid(
    size: int = 64,
    features: int = 8,
    discount: float = 0.95,
    seed: int = 0,
    expert: Expert = "suboptimal",
    episodes: int = 100,
) -> gs.Game:
    """Build the game on `smooth_grid_task`: a grid with smooth, dense features.

    Args:
        size: The number of cells along a side.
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
        >>> from experiments.environments import smooth_grid
        >>> smooth_grid(size=8, features=3).model.n_states
        64
    """
    return smooth_grid_task(size, features, discount, seed).game(expert, episodes, seed)
