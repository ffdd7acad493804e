"""A queue and an inventory: long chains that mix slowly."""

import math

import numpy as np

import gamesolvers as gs
import mdp
from experiments.environments._task import Expert, Task, check_size, generator, model_of_successors
from mdp.basics import as_count

_ARRIVAL = 0.45
_SERVICE = np.array([0.2, 0.4, 0.6, 0.8])


def queue_task(states: int = 1000, discount: float = 0.99, seed: int = 0) -> Task:
    """Build a queue with a choice of service rates, with its hidden reward.

    The state is the queue's length, and the action one of four service rates. In each step a
    customer arrives with probability 0.45, and is turned away if the queue is full.

    Args:
        states: The number of states.
        discount: The discount.
        seed: The seed of the hidden weights.

    Returns:
        The model, the features and the true weights.

    Raises:
        InputError: If a setting is out of range, or the task would be too large.

    Examples:
        >>> from experiments.environments import queue_task
        >>> queue_task(states=20).features.k
        4
    """
    states = as_count(states, "states", least=2)
    check_size(states, len(_SERVICE), 3, 4)
    length = np.arange(states)[:, None]
    served = _SERVICE * (length > 0)
    shrinks, grows = served * (1 - _ARRIVAL), (1 - served) * _ARRIVAL
    probabilities = np.stack([shrinks, 1 - shrinks - grows, grows], axis=2)
    reached = np.clip(length + np.array([-1, 0, 1]), 0, states - 1)[:, None]
    model = model_of_successors(
        np.broadcast_to(reached, probabilities.shape), probabilities, discount=discount
    )
    columns = {
        "throughput": served,
        "short-wait": -np.sqrt(length / (states - 1)),
        "low-effort": -(_SERVICE**2),
        "none-refused": -grows * (length == states - 1),
    }
    values = np.stack(np.broadcast_arrays(*columns.values()), axis=2)
    weights = generator(seed).dirichlet(np.ones(len(columns)))
    return Task(model, mdp.Features(model, values, list(columns)), weights)


def inventory_task(
    states: int = 200, largest_order: int = 15, discount: float = 0.99, seed: int = 0
) -> Task:
    """Build an inventory with lost sales, with its hidden reward.

    The state is the stock, and the action an order that arrives at once and must fit. Demand is
    binomial, from 0 to `largest_order`, with a mean of 0.4 of that. Unmet demand is lost.

    Args:
        states: The number of states.
        largest_order: The largest order, which is also the largest demand.
        discount: The discount.
        seed: The seed of the hidden weights.

    Returns:
        The model, the features and the true weights.

    Raises:
        InputError: If a setting is out of range, or the task would be too large.

    Examples:
        >>> from experiments.environments import inventory_task
        >>> inventory_task(states=20, largest_order=5).features.k
        5
    """
    states, most = as_count(states, "states", least=2), as_count(largest_order, "largest_order")
    check_size(states, most + 1, most + 1, 5)
    demand = np.arange(most + 1)
    chance = np.exp([_log_binomial(most, count, 0.4) for count in range(most + 1)])
    stock, order = np.nonzero(np.arange(states)[:, None] + demand < states)
    left = np.maximum((stock + order)[:, None] - demand, 0)
    model = mdp.MDP.from_transitions(
        stock.repeat(most + 1),
        order.repeat(most + 1),
        left.ravel(),
        np.tile(chance, len(stock)),
        start=np.full(states, 1 / states),
        discount=discount,
    )
    kept = left @ chance
    columns = {
        "sales": (stock + order - kept) / most,
        "low-stock": -np.sqrt(kept / (states - 1)),
        "few-orders": -1.0 * (order > 0),
        "small-orders": -((order / most) ** 2),
        "never-empty": -((left == 0) @ chance),
    }
    features = mdp.Features.from_rows(model, np.column_stack([*columns.values()]), list(columns))
    return Task(model, features, generator(seed).dirichlet(np.ones(len(columns))))


def _log_binomial(trials: int, count: int, chance: float) -> float:
    """Importing scipy.stats for this would double the start-up time."""
    ways = math.log(math.comb(trials, count))
    return ways + count * math.log(chance) + (trials - count) * math.log1p(-chance)


def queue(
    states: int = 1000,
    discount: float = 0.99,
    seed: int = 0,
    expert: Expert = "suboptimal",
    episodes: int = 100,
) -> gs.Game:
    """Build the game on `queue_task`: a queue with a choice of service rates.

    Args:
        states: The number of states.
        discount: The discount.
        seed: The seed of the task, and of any logs.
        expert: `"optimal"`, `"suboptimal"`, `"sampled"` or `"none"`, as in `Task.game`.
        episodes: The number of logged episodes, for `"sampled"`.

    Returns:
        The game.

    Raises:
        InputError: If a setting is out of range or unknown, or the game would be too large.

    Examples:
        >>> from experiments.environments import queue
        >>> queue(states=20).model.n_states
        20
    """
    return queue_task(states, discount, seed).game(expert, episodes, seed)


def inventory(
    states: int = 200,
    largest_order: int = 15,
    discount: float = 0.99,
    seed: int = 0,
    expert: Expert = "suboptimal",
    episodes: int = 100,
) -> gs.Game:
    """Build the game on `inventory_task`: an inventory with lost sales.

    Args:
        states: The number of states.
        largest_order: The largest order, which is also the largest demand.
        discount: The discount.
        seed: The seed of the task, and of any logs.
        expert: `"optimal"`, `"suboptimal"`, `"sampled"` or `"none"`, as in `Task.game`.
        episodes: The number of logged episodes, for `"sampled"`.

    Returns:
        The game.

    Raises:
        InputError: If a setting is out of range or unknown, or the game would be too large.

    Examples:
        >>> from experiments.environments import inventory
        >>> inventory(states=20, largest_order=5).model.n_states
        20
    """
    return inventory_task(states, largest_order, discount, seed).game(expert, episodes, seed)
