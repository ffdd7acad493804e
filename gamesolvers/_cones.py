"""Recognise, without planning, that a known policy is still a best response.

For a fixed policy each row's advantage is linear in the weights, so the weights for which the
policy is optimal form a cone. Its faces are sorted by their distance from the weights at which it
was found, and only those within reach of the new weights need a check.
"""

from typing import NamedTuple

import numpy as np

from gamesolvers._game import Game
from mdp._bounds import row_advantages
from mdp._chain import Chain
from mdp._kernel import kernel
from mdp._types import Floats, Ints

_MOST_CONES = 256
_MOST_FACES = 2048
_MOST_BYTES = 64 * 2**20


class Cones(NamedTuple):
    """A slot per policy. Weights have L1 norm 1."""

    margins: Floats  # (slots, k)
    centres: Floats  # (slots, k)
    faces: Floats  # (slots, faces, k): advantages per feature
    distances: Floats  # (slots, faces + 1), ascending; the last is of the first face left out

    @staticmethod
    def empty(game: Game, room: bool = True) -> "Cones":
        """Unfilled slots, or none."""
        faces = min(game.model.n_rows - game.model.n_states, _MOST_FACES)
        slots = min(_MOST_CONES, _MOST_BYTES // (8 * (faces + 2) * game.k)) if room else 0
        shapes = (game.k,), (game.k,), (faces, game.k), (faces + 1,)
        return Cones(*(np.empty((slots, *shape)) for shape in shapes))

    def fill(
        self, slot: int, game: Game, chain: Chain, rows: Ints, weights: Floats, error: float
    ) -> None:
        """Work out the cone of the policy that `chain` holds, good to within `error`."""
        advantages = np.empty((game.k, game.model.n_rows))
        for feature, unit in enumerate(np.eye(game.k)):
            reward = game.features.reward(unit)
            values = chain.values(reward[rows], tol=0.1 * error / game.horizon)
            advantages[feature] = row_advantages(game.model, reward, values)[0]
        advantages = np.delete(advantages, rows, axis=1)
        slack = error / game.horizon - weights @ advantages
        distances = slack / np.maximum(np.abs(advantages).max(axis=0), 1e-150)
        count = self.faces.shape[1]
        nearest = np.argsort(distances)[: count + 1]
        self.centres[slot] = weights
        self.faces[slot] = advantages[:, nearest[:count]].T
        self.distances[slot] = np.append(distances[nearest], np.inf)[: count + 1]


@kernel
def recall(
    margins: Floats,
    centres: Floats,
    faces: Floats,
    distances: Floats,
    filled: int,
    error: float,
    horizon: float,
    weights: Floats,
) -> int:
    """The slot of a policy that is optimal for `weights` to within `error`, or -1."""
    k = len(weights)
    best = -np.inf
    for slot in range(filled):
        value = 0.0
        for i in range(k):
            value += margins[slot, i] * weights[i]
        best = max(best, value)
    for slot in range(filled - 1, -1, -1):
        value = moved = 0.0
        for i in range(k):
            value += margins[slot, i] * weights[i]
            moved += abs(weights[i] - centres[slot, i])
        if value < best - error or moved >= distances[slot, -1]:
            continue
        face, inside = 0, True
        while inside and distances[slot, face] <= moved:
            advantage = 0.0
            for i in range(k):
                advantage += faces[slot, face, i] * weights[i]
            inside = advantage * horizon <= error
            face += 1
        if inside:
            return slot
    return -1
