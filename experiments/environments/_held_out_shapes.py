"""Shapes that are kept out of tuning. Do not read this file while you tune `auto`."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator

from experiments.environments._shapes import (
    Graph,
    Shape,
    from_first_state,
    goals,
    neighbours,
    of_states,
    slippery,
)
from mdp.basics import Floats


def _tandem(rng: Generator, size: int) -> Graph:
    """Two queues in a row share one server."""
    side = round(size**0.5)
    first, second = np.indices((side, side)).reshape(2, -1, 1)
    passes = (first > 0) & (second < side - 1)
    arrives, moves, leaves = np.eye(3, dtype=int)
    lengths = first + arrives - passes * moves, second + passes * moves - leaves
    events = np.asarray(np.ravel_multi_index(lengths, (side, side), mode="clip"))
    chances = [[0.3, share, 0.7 - share] for share in (0.1, 0.35, 0.6)]
    return Graph(events[:, None].repeat(3, 1), chances)


def _clusters(rng: Generator, size: int) -> Graph:
    """Groups of 100 that mix fast, and are left once in a thousand steps."""
    home = np.arange(size).reshape(-1, 1, 1) // 100 * 100
    successors = home + rng.integers(100, size=(size, 3, 3))
    successors[..., 2] = rng.integers(size, size=(size, 3))
    return Graph(successors, [0.6, 0.399, 0.001])


def _small_world(rng: Generator, size: int) -> Graph:
    """A ring on which one road in a hundred leads anywhere."""
    near = np.add.outer(np.arange(size), [-2, -1, 1, 2]) % size
    far = rng.integers(size, size=near.shape)
    return slippery(np.where(rng.random(near.shape) < 0.01, far, near), 0.1)


def _switches(rng: Generator, size: int) -> Graph:
    """An action flips its own bit, or by mistake the next one."""
    bits = 1 << np.arange(size.bit_length() - 1)
    flips = np.column_stack([bits, np.roll(bits, 1)])
    return Graph(np.bitwise_xor.outer(np.arange(2 * bits[-1]), flips), [0.85, 0.15])


def _rooms(rng: Generator, size: int) -> Graph:
    """Rooms of 10 by 10, each with a one-way door from its last corner to the next."""
    targets = np.add.outer(np.arange(0, size, 100), neighbours(10, 10))
    targets[:-1, -1, 0] += 1
    return slippery(targets.reshape(-1, 4))


def _river(rng: Generator, size: int) -> Graph:
    """A long, thin volume with a current."""
    targets = neighbours(size // 36, 6, 6)
    return Graph(np.stack(np.broadcast_arrays(targets, targets[:, :1]), axis=2), [0.7, 0.3])


def _trends(rng: Generator, states: int, actions: int, k: int) -> Floats:
    """Smooth in the state's number, with a cost for each action."""
    waves = np.sin(np.outer(np.linspace(0, 1, states), rng.uniform(2, 40, k)))
    return waves[:, None] - 0.2 * rng.random((actions, k))


def _tags(rng: Generator, states: int, actions: int, k: int) -> Any:
    """Each state has one of k tags."""
    return sp.eye_array(k, format="csr")[rng.integers(k, size=states)]


HELD_OUT_SHAPES = {
    "unseen-a": from_first_state(_tandem, 14_400, 0.999, _trends, 4),
    "unseen-b": Shape(_clusters, 12_000, 0.999, _trends, 8),
    "unseen-c": Shape(_small_world, 20_000, 0.99, of_states, 12),
    "unseen-d": from_first_state(_switches, 2**13, 0.98, _tags, 60),
    "unseen-e": from_first_state(_rooms, 15_000, 0.9995, goals, 6, expert=None),
    "unseen-f": Shape(_river, 18_000, 0.995, _tags, 30),
}
