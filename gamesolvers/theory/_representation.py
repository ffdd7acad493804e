"""The representation error ε_R: how well the features can express a given true reward."""

from typing import Any, NamedTuple

import numpy as np

from gamesolvers.game import Game
from gamesolvers.weights import SIMPLEX, Adversary, MixtureProgram
from mdp.basics import Floats
from mdp.model import row_reward

_RELATIVE_TOLERANCE = 1e-10
_MOST_ROWS_A_ROUND = 256


class Representation(NamedTuple):
    """`weights·φ` is within `error` of the reward at every available pair."""

    error: float
    weights: Floats


def representation_error(game: Game, reward: Any) -> Representation:
    """The least `max |R − w·φ|` over the simplex, for a reward on states, pairs or transitions.

    For the L1 ball of Theorem 1, pass a game with `unknown_sign=True`. The LP takes only the rows
    that turn out to matter, and `error` is measured on all of them.
    """
    rewards, table = row_reward(game.model, reward), game.features.matrix()
    sizes = np.maximum(game.features.magnitudes, np.abs(rewards).max())
    # As the weights sum to 1, ±(R − w·φ) is w·±(R − φ): a matrix game with two columns a row.
    program = MixtureProgram(Adversary(SIMPLEX), np.where(sizes > 0, sizes, game.scale))
    used = np.zeros((2, len(rewards)), bool)
    weights = np.full(game.k, 1 / game.k)
    best = Representation(np.inf, weights)
    while True:
        miss = rewards - game.features.reward(weights)
        misses = np.stack([miss, -miss])
        if misses.max() < best.error:
            best = Representation(abs(float(misses.max())), weights)
        reached = misses[used].max(initial=0.0) + _RELATIVE_TOLERANCE * sizes.min()
        violated = np.flatnonzero(misses > reached)
        if not len(violated):
            return best
        _, distinct = np.unique(misses.flat[violated], return_index=True)
        worst = violated[distinct[-min(2 * game.k, _MOST_ROWS_A_ROUND) :]]
        used.flat[worst] = True
        negated, rows = np.divmod(worst, len(rewards))
        differences = rewards[rows, None] - table[rows].toarray()
        program.columns.extend((1 - 2 * negated[:, None]) * differences)
        if (solved := program.solve()) is None:
            raise ArithmeticError("HiGHS failed on the LP: bring the features to similar units")
        weights = solved[1] / solved[1].sum()
