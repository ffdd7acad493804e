"""The oracle as a compiled loop sees it: a run of calls that need no return to Python.

The first call of a batch is an ordinary one, and its answer is waiting. Later calls are answered
from the exact oracle's cache, for as long as that knows a best response.
"""

from typing import NamedTuple

import numpy as np

from gamesolvers.oracle._blend import Blend
from gamesolvers.oracle._policy_store import Response
from gamesolvers.oracle._response_cache import KnownPolicies, ResponseCache, recall
from mdp.basics import Floats, Ints
from mdp.linalg import kernel


class Answers(NamedTuple):
    """What `best_response` reads, and the tally that it keeps."""

    first: Floats  # the waiting response's feature expectations
    expert: Floats
    known: KnownPolicies
    counts: Ints  # of each slot's answers, and last of the first response's
    hardest: Floats  # the weights with the least payoff among those recalled, and that payoff


@kernel
def best_response(answers: Answers, weights: Floats, mu: Floats) -> bool:
    """Fill in the μ of a best response. False if that takes planning, and so a new batch."""
    first, expert, known, counts, hardest = answers
    k = len(weights)
    if counts[-1] == 0:
        counts[-1] = 1
        for i in range(k):
            mu[i] = first[i]
        return True
    slot = recall(known, weights)
    if slot < 0:
        return False
    counts[slot] += 1
    payoff = 0.0
    for i in range(k):
        mu[i] = known.margins[slot, i] + expert[i]
        payoff += weights[i] * known.margins[slot, i]
    if payoff < hardest[k]:
        hardest[k] = payoff
        for i in range(k):
            hardest[i] = weights[i]
    return True


class Batch:
    """A first response, and the `answers` that a compiled loop draws on after it."""

    def __init__(self, first: Response, cache: ResponseCache, error: float) -> None:
        known = cache.known(error)
        self._cache, self._parts = cache, [*cache.responses[: known.filled], first]
        counts, hardest = np.zeros(known.filled + 1, np.int64), np.empty(len(first.weights) + 1)
        hardest[-1], expert = np.inf, first.game.expert_expectations
        self.answers = Answers(
            np.array(first.feature_expectations, np.float64), expert, known, counts, hardest
        )

    def close(self) -> tuple[Response | Blend, int, Floats, float]:
        """The answers' even mixture, how many were recalled, and the best bound among those.

        That bound is the weights, and the most that any policy is paid under them.
        """
        *_, known, counts, hardest = self.answers
        recalled = int(counts.sum()) - 1 if known.filled else 0
        if not recalled:
            return self._parts[-1], 0, hardest[:-1], np.inf
        self._cache.was_used = True
        mixture = Blend.of(self._parts, counts / (recalled + 1))
        return mixture, recalled, hardest[:-1], float(hardest[-1]) + 2 * known.error
