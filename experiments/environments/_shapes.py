"""Games of awkward shapes, on which one exact method can be hundreds of times slower than another.

A shape joins a graph, a kind of features and an expert. Each graph is drawn at a given size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.sparse.csgraph import minimum_spanning_tree

import gamesolvers as gs
import mdp
from experiments.environments._task import generator
from mdp.basics import Floats, Ints


class Graph(NamedTuple):
    """The (S, A, n) next states, and their chances, which are drawn if not given.

    The last `ends` states are terminal.
    """

    successors: Ints
    chances: Any = None
    ends: int = 0


def scattered(rng: Generator, size: int, actions: int = 4, width: int = 3) -> Graph:
    return Graph(rng.integers(size, size=(size, actions, width)))


def _island(rng: Generator, size: int) -> Graph:
    """The first 200 states lead only to each other."""
    limits = np.where(np.arange(size) < 200, min(200, size), size)
    return Graph(rng.integers(limits[:, None, None], size=(size, 4, 3)))


def _hubs(rng: Generator, size: int) -> Graph:
    """Arrivals follow Zipf's law."""
    popularity = np.cumsum(1 / np.arange(1, size + 1))
    return Graph(np.searchsorted(popularity, rng.uniform(0, popularity[-1], (size, 4, 3))))


def neighbours(*sides: int) -> Ints:
    """Each cell's neighbour in each direction of a box, or itself at a wall."""
    cells = np.indices(sides).reshape(len(sides), -1, 1)
    steps = np.kron(np.eye(len(sides), dtype=int), [1, -1])[:, None]
    return np.asarray(np.ravel_multi_index(tuple(cells + steps), sides, mode="clip"))


def slippery(targets: Ints, slip: float = 0.2) -> Graph:
    """Action a leads to `targets[s, a]`, unless a random action takes its place."""
    actions = targets.shape[1]
    return Graph(targets[:, None].repeat(actions, 1), slip / actions + (1 - slip) * np.eye(actions))


def lattice(rng: Generator, size: int, dimensions: int = 2) -> Graph:
    return slippery(neighbours(*[round(size ** (1 / dimensions))] * dimensions))


def _resetting_grid(rng: Generator, size: int) -> Graph:
    """A fifth action goes back to the first state."""
    successors, chances, _ = lattice(rng, size)
    return Graph(np.pad(successors, ((0, 0), (0, 1), (0, 0))), chances[[0, 1, 2, 3, 0]])


def _leaky_grid(rng: Generator, size: int, leak: float = 1e-4) -> Graph:
    """Any move may end the episode, in one further state."""
    successors, chances, _ = lattice(rng, size)
    widened = np.pad(successors, ((0, 1), (0, 0), (0, 1)), constant_values=len(successors))
    return Graph(widened, np.pad(chances * (1 - leak), ((0, 0), (0, 1)), constant_values=leak), 1)


def _maze(rng: Generator, size: int) -> Graph:
    """The passages of a spanning tree are open, and one in fifty of the others."""
    beside = neighbours(*[round(size**0.5)] * 2).astype(np.int32)
    here = np.indices(beside.shape, np.int32)[0]
    is_passage = here < beside
    passages = here[is_passage], beside[is_passage]
    costs = sp.csr_array((rng.uniform(1, 2, len(passages[0])), passages), (len(beside),) * 2)
    opened = sp.csr_array(minimum_spanning_tree(costs)) + (costs > 1.98)
    is_open = (opened + opened.T).tocsr()[here.ravel(), beside.ravel()].reshape(here.shape) > 0
    return Graph(np.where(is_open, beside, here)[..., None])


def _roads(rng: Generator, size: int) -> Graph:
    """Points of the plane, each with a road to the five nearest."""
    from scipy.spatial import KDTree  # slow to import

    towns = rng.random((size, 2))
    return Graph(np.asarray(KDTree(towns).query(towns, [2, 3, 4, 5, 6])[1])[..., None])


def _ring(rng: Generator, size: int) -> Graph:
    """Steps of one or three, so that the chain is periodic."""
    return Graph(np.add.outer(np.arange(size), [[1], [3]]) % size)


def _stages(rng: Generator, size: int, width: int, reach: int | None = None) -> Graph:
    """Each stage leads to the next: anywhere in it, or at most `reach` places aside."""
    stage, place = np.divmod(np.arange(size).reshape(-1, 1, 1), width)
    if reach is None:
        place = rng.integers(width, size=(size, 4, 3))
    else:
        place = (place + rng.integers(-reach, reach, (size, 4, 3), endpoint=True)).clip(
            0, width - 1
        )
    return Graph(((stage + 1) * width + place) % size, ends=width)


def _tree(rng: Generator, size: int) -> Graph:
    """Binary, and the chosen child is reached nine times in ten."""
    children = np.add.outer(2 * np.arange(size), [1, 2]) % size
    return slippery(children)._replace(ends=(size + 1) // 2)


def _engine(rng: Generator, size: int) -> Graph:
    """Mileage grows by 0 to 2 a step, and the second action first sets it to 0."""
    before = np.outer(np.arange(size), [1, 0])
    return Graph(np.add.outer(before, np.arange(3)).clip(max=size - 1), [0.35, 0.6, 0.05])


# Each gives a table with a row for each state, or else for each pair.
Table = Callable[[Generator, int, int, int], Any]


def of_pairs(rng: Generator, states: int, actions: int, k: int) -> Floats:
    return rng.random((states, actions, k))


def of_states(rng: Generator, states: int, actions: int, k: int) -> Floats:
    return rng.random((states, k))


def _costs(rng: Generator, states: int, actions: int, k: int) -> Floats:
    return -of_pairs(rng, states, actions, k)


def _unlike_units(rng: Generator, states: int, actions: int, k: int) -> Floats:
    return of_pairs(rng, states, actions, k) * np.logspace(6, -3, k)


def _low_rank(rng: Generator, states: int, actions: int, k: int, rank: int) -> Floats:
    return of_pairs(rng, states, actions, rank) @ rng.standard_normal((rank, k))


def _one_hot(rng: Generator, states: int, actions: int, k: int) -> Any:
    return sp.eye_array(states, format="csr")


def goals(rng: Generator, states: int, actions: int, k: int) -> Any:
    """Each feature pays in one state."""
    return sp.eye_array(states, format="csc")[:, rng.permutation(states)[:k]]


def _upkeep(rng: Generator, states: int, actions: int, k: int) -> Floats:
    """Keeping an engine costs its mileage, and replacing it costs 1."""
    costs = np.column_stack([np.arange(states) / states, np.ones(states)])
    return np.asarray(-costs[:, None] * np.eye(2))


@dataclass(frozen=True)
class Shape:
    """`size` is about the number of states. Episodes start anywhere, or else in the first state.

    The expert is random, absent, or takes the actions with the same chances everywhere.
    """

    graph: Callable[[Generator, int], Graph]
    size: int
    discount: float = 0.95
    table: Table = of_pairs
    k: int = 10
    starts_anywhere: bool = True
    expert: Literal["random"] | tuple[float, ...] | None = "random"
    max_steps: int | None = None

    def game(self, seed: int = 0) -> gs.Game:
        rng = generator(seed)
        successors, chances, ends = self.graph(rng, self.size)
        states, actions, width = successors.shape
        if chances is None:
            chances = rng.dirichlet(np.ones(width), (states, actions))
        state, action, _ = np.indices(successors.shape, np.int32).reshape(3, -1)
        model = mdp.MDP.from_transitions(
            *(
                state,
                action,
                successors.ravel(),
                np.broadcast_to(chances, successors.shape).ravel(),
            ),
            start=np.full(states, 1 / states) if self.starts_anywhere else 0,
            discount=self.discount,
            max_steps=self.max_steps,
            terminal=np.arange(states) >= states - ends,
        )
        table = self.table(rng, states, actions, self.k)
        if self.expert is None:
            return gs.Game(model, table)
        if self.expert == "random":
            return gs.Game(model, table, mdp.Policy(rng.dirichlet(np.ones(actions), states)))
        return gs.Game(model, table, mdp.Policy(np.tile(self.expert, (states, 1))))


from_first_state = partial(Shape, starts_anywhere=False)

SHAPES = {
    "rand1k-k1000": Shape(scattered, 1000, k=1000),
    "rand20k-k200": Shape(scattered, 20_000, k=200),
    "rand20k-k500": Shape(scattered, 20_000, k=500),
    "rand20k-onehot": Shape(scattered, 20_000, table=_one_hot),
    "rand20k-units": Shape(scattered, 20_000, table=_unlike_units, k=6),
    "rand300-rank10": Shape(scattered, 300, table=partial(_low_rank, rank=10), k=4000),
    "acts500": Shape(partial(scattered, actions=500), 1000),
    "hubs100k": Shape(_hubs, 100_000, 0.99),
    "island500k": from_first_state(_island, 500_000),
    "grid10k-onehot": Shape(lattice, 10_000, table=_one_hot),
    "grid10k-collinear": Shape(lattice, 10_000, table=partial(_low_rank, rank=3), k=40),
    "grid40k-9999": Shape(lattice, 40_000, 0.9999, of_states),
    "lat3d-27k-9999": Shape(partial(lattice, dimensions=3), 30**3, 0.9999, of_states),
    "lat4d-20k-9999": Shape(partial(lattice, dimensions=4), 12**4, 0.9999, of_states),
    "reset-grid40k": from_first_state(_resetting_grid, 40_000, 0.99, of_states, 20),
    "leaky-grid10k": Shape(_leaky_grid, 10_000, 1, of_states),
    "maze90k-goals": from_first_state(_maze, 90_000, 0.9999, goals, 5, expert=None),
    "road50k": from_first_state(_roads, 50_000, 0.99, _costs, 4),
    "cycle100k": from_first_state(_ring, 100_000, 0.9999, k=5),
    "wear100k": from_first_state(_engine, 100_000, 0.9999, _upkeep, 2, expert=(0.99, 0.01)),
    "dag200x500": from_first_state(partial(_stages, width=500), 100_000, 1),
    "dag2000x50": from_first_state(partial(_stages, width=50, reach=3), 100_000, 1),
    "tree131k": from_first_state(_tree, 2**17 - 1, 1),
}
