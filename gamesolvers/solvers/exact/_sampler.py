"""A sample of the switches of action, which stands in for all in one of Newton's steps.

Rows near a tie are always in it, and one that is n times farther has an n-th of the chance and
counts n times. So long steps are roughly right, and short ones exact.
"""

import numpy as np

from gamesolvers.game import Game
from mdp.basics import Floats, Ints
from mdp.linalg import kernel

_MANY_FEATURES = 24
_REACH = 1.5  # times the last step's typical effect on a loss, past which rows are rarely drawn


def sample_size(game: Game) -> int:
    """Enough switches to balance every feature, and to stand for the rest."""
    return min(300 + 20 * game.k + game.model.n_states // 100, game.model.n_rows)


class Sampler:
    """Picks the switches of each step, in the light of the steps before."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._draws = 1 / (1 - np.random.default_rng(0).random(game.model.n_rows))
        self._size = sample_size(game)
        self._last: tuple[Floats, Floats] | None = None  # the weights, and the gains' mean squares
        self.visits: Floats | None = None  # of the last policy whose margins were balanced

    def pick(
        self, weights: Floats, chosen: Ints, visits: Floats, advantage: Floats
    ) -> tuple[Ints, Floats]:
        """Rows, and how many each stands for. `advantage` becomes the loss against `chosen`.

        This is priority sampling (Duffield, Lund and Thorup, 2007).
        """
        model, reach, least = self._game.model, np.inf, 1e-13 * self._game.scale
        if self._last is not None:  # the next step is shorter than the last, which moved this much
            reach = max(
                _REACH * float(self._last[1] @ (weights - self._last[0]) ** 2) ** 0.5, least
            )
        priority = np.empty(model.n_rows)
        _prioritise(model.first_row, chosen, visits, self._draws, least, reach, advantage, priority)
        left_out = max(model.n_rows - self._size, 1)
        threshold = max(np.partition(priority, left_out - 1)[left_out - 1], 1e-300)
        if self._game.k >= _MANY_FEATURES:  # each row is dear, so no more are taken than can matter
            enough = np.partition(priority, rank := max(model.n_rows - 4 * self._game.k, 0))[rank]
            threshold = max(threshold, min(float(visits.mean()) / reach, enough))
        rows = np.flatnonzero(priority > threshold)
        return rows, np.maximum(threshold * self._draws[rows] / priority[rows], 1)

    def note(self, weights: Floats, gains: Floats) -> None:
        """Remember a step's weights, and what its switches gain in each feature."""
        self._last = weights, np.einsum("ji,ji->i", gains, gains) / max(len(gains), 1)


@kernel
def _prioritise(
    first_row: Ints,
    chosen: Ints,
    visits: Floats,
    draws: Floats,
    least: float,
    reach: float,
    advantage: Floats,
    priority: Floats,
) -> None:
    """Turn each row's advantage into its loss against the chosen row, and rank it."""
    for state in range(len(chosen)):
        best = advantage[chosen[state]]
        for row in range(first_row[state], first_row[state + 1]):
            advantage[row] = loss = best - advantage[row]
            priority[row] = (
                draws[row] * visits[state] / ((abs(loss) + least) * max(loss / reach, 1.0) ** 2)
            )
        priority[chosen[state]] = 0.0
