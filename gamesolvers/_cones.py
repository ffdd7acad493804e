"""Recognise, without planning, that a known policy is still a best response.

For a fixed policy each row's advantage is linear in the weights, so the weights for which the
policy is optimal form a cone. Its faces are sorted by their distance from the weights at which it
was found, and only those within reach of the new weights need a check.
"""

from collections import Counter

import numpy as np

from gamesolvers._blend import Response
from gamesolvers._game import Game
from mdp._bounds import row_advantages
from mdp._kernel import kernel
from mdp._planner import Planner
from mdp._types import Floats

_MOST_CONES = 256
_MOST_FACES = 2048
_MOST_BYTES = 64 * 2**20


class Cones:
    """Remembered responses, each in a slot with its cone. Weights have L1 norm 1."""

    def __init__(self, game: Game, remember: bool) -> None:
        self.responses: list[Response] = []
        self.error = np.inf  # that a recalled response may lose
        self.was_used = True  # since the last cone was built
        self._game = game
        self._faces_kept = min(game.model.n_rows - game.model.n_states, _MOST_FACES)
        room = _MOST_BYTES // (8 * (self._faces_kept + 2) * game.k)
        self._slots = min(_MOST_CONES, room) if remember else 0
        self._allocate(0)
        self._repeats: Counter[bytes] = Counter()
        self._built, self._patience = 0, 1

    def arguments(self) -> tuple[Floats, Floats, Floats, Floats, int, float, float]:
        """What `recall` takes before the weights, for a compiled loop that calls it itself."""
        arrays = self._margins, self._centres, self._faces, self._distances
        return *arrays, len(self.responses), self.error, self._game.horizon

    def find(self, weights: Floats) -> Response | None:
        """A remembered response that is best for these weights."""
        if not self.responses or (slot := recall(*self.arguments(), weights)) < 0:
            return None
        self.was_used = True
        return self.responses[slot]

    def is_worth_building(self, response: Response, tolerance: float) -> bool:
        """Whether planning for this response again and again has cost as much as its cone would."""
        if not self._slots:
            return False
        # By outcome, since policies that differ only in ties are worth one cone.
        outcome = np.rint(response.feature_expectations / tolerance).tobytes()
        self._repeats[outcome] += 1
        if self._repeats[outcome] < self._patience * (2 + self._game.k // 2):
            return False
        self._repeats[outcome] = 0
        self._patience = 1 if self.was_used else 2 * self._patience
        return True

    def build(self, response: Response, planner: Planner, weights: Floats, error: float) -> None:
        """Work out the cone of the planner's policy. The first `error` holds for all of them."""
        game, rows, count = self._game, planner.rows, self._faces_kept
        if not self.responses:
            self.error = error
            self._allocate(self._slots)
        advantages = np.empty((game.k, game.model.n_rows))
        for feature, unit in enumerate(np.eye(game.k)):
            reward = game.features.reward(unit)
            values = planner.chain.values(reward[rows], tol=0.1 * self.error / game.horizon)
            advantages[feature] = row_advantages(game.model, reward, values)[0]
        advantages = np.delete(advantages, rows, axis=1)
        slack = self.error / game.horizon - weights @ advantages
        distances = slack / np.maximum(np.abs(advantages).max(axis=0), 1e-150)
        nearest = np.argsort(distances)[: count + 1]

        slot = self._built % self._slots
        self._margins[slot], self._centres[slot] = response.margins, weights
        self._faces[slot] = advantages[:, nearest[:count]].T
        # The last distance is that of the nearest face left out.
        self._distances[slot] = np.append(distances[nearest], np.inf)[: count + 1]
        self.responses[slot : slot + 1] = [response]
        self._built, self.was_used = self._built + 1, False

    def _allocate(self, slots: int) -> None:
        k, faces = self._game.k, self._faces_kept
        self._margins, self._centres = np.empty((slots, k)), np.empty((slots, k))
        self._faces, self._distances = np.empty((slots, faces, k)), np.empty((slots, faces + 1))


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
