"""The representation error ε_R: how well the features can express a given true reward."""

from typing import NamedTuple

import numpy as np

from gamesolvers.game import Game
from gamesolvers.weights import SIMPLEX, Adversary, MixtureProgram
from mdp.basics import Floats
from mdp.model import Reward, row_reward

_RELATIVE_TOLERANCE = 1e-10
_MOST_ROWS_A_ROUND = 256


class Representation(NamedTuple):
    """The best fit of a reward by the features, as `representation_error` returns it.

    Attributes:
        error: The most by which `weights·φ` misses the reward at any available pair.
        weights: The weights of the fit, which lie in the simplex.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.theory.representation_error(game, [[0.3, 0.7]]).weights.round(3)
        array([0.3, 0.7])
    """

    error: float
    weights: Floats


def representation_error(game: Game, reward: Reward) -> Representation:
    """Find how well the features can express a true reward, which is the paper's ε_R.

    This is the least `max |R − w·φ|` over the weights w in the simplex. The linear program takes
    only the pairs that turn out to matter, and the error is measured on all of them.

    Args:
        game: The game. For the L1 ball of Theorem 1, pass one with `unknown_sign=True`.
        reward: The true reward R, on states, pairs or transitions.

    Returns:
        The error, and the weights that reach it.

    Raises:
        InputError: If the reward does not fit the model.
        ArithmeticError: If HiGHS fails on the program, as it may with features in unlike units.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> round(gs.theory.representation_error(game, [[1, 1]]).error, 3)
        0.5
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
