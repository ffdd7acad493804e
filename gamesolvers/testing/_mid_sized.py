"""Games of some dozens of states, on which a slightly wrong flow or discount adds up."""

import numpy as np

from gamesolvers.game import Game
from mdp import MDP, Policy
from mdp.basics import Ints


def mid_sized_games() -> list[Game]:
    """A random model that mixes quickly and a ring that mixes slowly, with careless experts."""
    rng = np.random.default_rng(0)
    scattered = rng.integers(30, size=(30, 3, 2))
    neighbours = np.add.outer(np.arange(60), [[-1, 0], [1, 0]]) % 60
    return [_game(scattered, 5, 0.9, rng), _game(neighbours, 3, 0.97, rng)]


def _game(successors: Ints, k: int, discount: float, rng: np.random.Generator) -> Game:
    S, A, _ = successors.shape
    state, action, _ = np.indices(successors.shape).reshape(3, -1)
    start = rng.integers(1, 5, S)
    model = MDP.from_transitions(
        state,
        action,
        successors.ravel(),
        np.tile([0.75, 0.25], S * A),
        start=start / start.sum(),
        discount=discount,
    )
    # Features with different means tie each margin to the horizon in its own way.
    features = rng.integers(-8, 9, (S, A, k)) / 16 + np.linspace(-0.5, 0.5, k)
    return Game(model, features, Policy(0.5 * np.eye(A)[rng.integers(A, size=S)] + 0.5 / A))
