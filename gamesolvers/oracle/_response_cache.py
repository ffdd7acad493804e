"""Recognise, without planning, that a known policy is still a best response.

For a fixed policy each row's advantage is linear in the weights, so the weights for which the
policy is optimal form a cone. Its faces are sorted by their distance from the weights at which it
was found, and only those within reach of the new weights need a check.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from gamesolvers.game import Game
from gamesolvers.oracle._policy_store import Response
from mdp.basics import EPS, Floats
from mdp.dynamics import Planner, row_advantages
from mdp.linalg import effort, kernel

_MOST_POLICIES = 256
_MOST_FACES = 2048
_MOST_BYTES = 64 * 2**20
_VALUES_SHARE = 0.1  # of a cone's error, that the values behind its faces may take
# A cone that is too fine would be lost in rounding. Both are shares of the smallest feature.
_FINEST, _FINEST_IN_LONG_EPISODES = 256 * EPS, 1e-8  # the first is times the horizon squared


class KnownPolicies(NamedTuple):
    """The first `filled` slots hold a policy each, which loses at most `error` within its cone."""

    margins: Floats
    centres: Floats
    faces: Floats
    distances: Floats
    filled: int
    error: float
    horizon: float


class ResponseCache:
    """Remembered responses, each in a slot with its cone. Weights have L1 norm 1."""

    def __init__(self, game: Game, is_enabled: bool = True) -> None:
        self.responses: list[Response] = []
        self.was_used = True  # since the last cone was built
        self._game = game
        self._faces_kept = min(game.model.n_rows - game.model.n_states, _MOST_FACES)
        room = _MOST_BYTES // (8 * (self._faces_kept + 2) * game.k)
        # A cone needs a horizon, and would write out the transitions of every step.
        is_enabled &= not (game.model.loops or game.model.n_steps)
        self._slots = min(_MOST_POLICIES, room) if is_enabled else 0
        magnitudes = game.features.magnitudes
        share = min(_FINEST * game.horizon**2, _FINEST_IN_LONG_EPISODES)
        self._finest = share * magnitudes[magnitudes > 0].min(initial=game.scale)
        self.nothing = self._known = self._allocated(0, np.inf)
        self._repeats: Counter[bytes] = Counter()
        self._built, self._patience = 0, 1

    def known(self, error: float) -> KnownPolicies:
        """What may be recalled by a caller that allows this error, in planning and evaluation."""
        return self._known if self._known.error <= max(error, self._finest) else self.nothing

    def find(self, weights: Floats, error: float) -> tuple[Response, float] | None:
        """A remembered response that is best for these weights, and the most that it may lose."""
        if not (known := self.known(error)).filled or (slot := recall(known, weights)) < 0:
            return None
        self.was_used = True
        return self.responses[slot], known.error + self.responses[slot].error

    def notice(self, response: Response, planner: Planner, weights: Floats, error: float) -> None:
        """Build the cone of the planner's response, once planning for it has cost as much."""
        if not self._slots or response.error > max(error, self._finest):
            return
        # By outcome, since policies that differ only in ties are worth one cone.
        error = max(error, self._finest)
        outcome = np.rint(response.feature_expectations * (_VALUES_SHARE / error)).tobytes()
        self._repeats[outcome] += 1
        if self._repeats[outcome] >= self._patience * (2 + self._game.k // 2):
            self._repeats[outcome] = 0
            self._patience = 1 if self.was_used else 2 * self._patience
            if self._known.error > error:
                # With room to spare, since the default tolerance moves a little during a solve.
                self._known = self._allocated(self._slots, max(error / 2, self._finest))
                self.responses, self._built = [], 0
            self._build(response.refined(self._known.error), planner, weights)

    def _build(self, response: Response, planner: Planner, weights: Floats) -> None:
        game, rows, count, known = self._game, planner.rows, self._faces_kept, self._known
        advantages = np.empty((game.k, game.model.n_rows))
        for feature, unit in enumerate(np.eye(game.k)):
            reward = game.features.reward(unit)
            values = planner.chain.values(
                reward[rows], tol=_VALUES_SHARE * known.error / game.horizon
            )
            advantages[feature] = row_advantages(game.model, reward, values)[0]
        if effort.is_spent:  # the values may be wrong
            return
        advantages = np.delete(advantages, rows, axis=1)
        slack = known.error / game.horizon - weights @ advantages
        distances = slack / np.maximum(np.abs(advantages).max(axis=0), 1e-150)
        nearest = np.argsort(distances)[: count + 1]

        slot = self._built % self._slots
        known.margins[slot], known.centres[slot] = response.margins, weights
        known.faces[slot] = advantages[:, nearest[:count]].T
        # The last distance is that of the nearest face left out.
        known.distances[slot] = np.append(distances[nearest], np.inf)[: count + 1]
        self.responses[slot : slot + 1] = [response]
        self._known = known._replace(filled=len(self.responses))
        self._built, self.was_used = self._built + 1, False

    def _allocated(self, slots: int, error: float) -> KnownPolicies:
        k, faces = self._game.k, self._faces_kept
        shapes = (slots, k), (slots, k), (slots, faces, k), (slots, faces + 1)
        margins, centres, normals, distances = map(np.empty, shapes)
        return KnownPolicies(
            margins, centres, normals, distances, 0, float(error), self._game.horizon
        )


@kernel
def recall(known: KnownPolicies, weights: Floats) -> int:
    """The slot of a policy that is optimal for `weights`, or -1."""
    margins, centres, faces, distances, filled, error, horizon = known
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
