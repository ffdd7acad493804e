"""MWAL: Algorithm 1 of Syed and Schapire (2007).

    β = 1 / (1 + √(2 ln k / T))                                                    line 2
    G(i, μ) = ((1 − γ)(μ(i) − μ_E(i)) + 2) / 4                                     line 3
    for t = 1, ..., T:
        w = W / ΣW                                                                 line 6
        find an ε_P-optimal policy for the reward w·φ, and an ε_F-good μ           lines 7, 8
        W(i) = W(i)·β^G(i, μ)                                                      line 9
    return the uniform mixture of the T policies                                   line 11

W is kept as its logarithm, since raw weights underflow on long runs, and the constant in G is left
out, since line 6 cancels it. Features are divided by the game's scale, and 1 − γ is 1 / horizon.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gamesolvers._blend import Blend, Response, as_blend
from gamesolvers._cones import recall
from gamesolvers._game import Game
from gamesolvers._oracle import Oracle
from gamesolvers._solver import (
    Candidate,
    History,
    Solver,
    affordable_rounds,
    check_amount,
    check_count,
    check_flag,
)
from mdp._kernel import kernel
from mdp._types import Floats, Ints

_LONGEST_BATCH = 2**15  # rounds without a return to Python, which alone sees Ctrl-C


@dataclass(frozen=True)
class MWAL(Solver):
    """Multiplicative weights for apprenticeship learning.

    With `rounds` it plays exactly the paper's T rounds. Without, it picks a T that ends in seconds
    and stops early if the gap closes. `planning_error` and `evaluation_error` are the paper's ε_P
    and ε_F, in the features' units. `record` keeps every round in the solution's `history`.
    """

    name = "mwal"
    summary = "the worst margin, approximately, by the paper's multiplicative weights"

    rounds: int | None = None
    planning_error: float | None = None
    evaluation_error: float | None = None
    record: bool = False

    def __post_init__(self) -> None:
        check_count("rounds", self.rounds)
        check_amount("planning_error", self.planning_error)
        check_amount("evaluation_error", self.evaluation_error)
        check_flag("record", self.record)

    @staticmethod
    def beta(k: int, rounds: int) -> float:
        """Line 2."""
        return 1 / (1 + math.sqrt(2 * math.log(k) / rounds))

    def candidates(self, game: Game, oracle: Oracle) -> Iterator[Candidate]:
        T = self.rounds or (1 if game.k == 1 else affordable_rounds(game, 4.0, 20_000))
        limit = game.horizon * game.scale
        rate = math.log(self.beta(game.k, T)) / (4 * limit)
        log_W, w, w_total = np.zeros(game.k), np.full(game.k, 1 / game.k), np.zeros(game.k)
        played = np.empty((T if self.record else 0, 2, game.k))
        exact_steps = self.planning_error is None and self.evaluation_error is None
        mixture, t, cones = None, 0, oracle.cones
        while t < T:
            response = oracle.best_response(w, self.planning_error, self.evaluation_error)
            margins = response.feature_expectations.clip(-limit, limit) - game.expert_expectations
            # The rounds after this one need no planning while a remembered policy is best.
            most = min(T - t, 1 + t // 8, _LONGEST_BATCH) if exact_steps else 1
            counts, w_best = np.zeros(len(cones.responses), np.int64), w.copy()
            rounds, payoff = _play(
                rate,
                most,
                margins,
                counts,
                w_best,
                log_W,
                w,
                w_total,
                played[t:],
                *cones.arguments(),
            )
            latest: Response | Blend = response
            if rounds > 1:
                oracle.note_recalled(rounds - 1, w_best, payoff)
                latest = Blend.of([response, *cones.responses], np.append(1, counts) / rounds)
            played[t : t + rounds, 1] += game.expert_expectations
            t += rounds
            mixture = as_blend(latest) if mixture is None else mixture.toward(latest, rounds / t)
            yield Candidate(
                mixture,
                w_total / w_total.sum() if t == T else None,
                settled=self.rounds is None or t == T,
                round=t,
                total_rounds=T,
                history=History(played[:t, 0], played[:t, 1]) if self.record else None,
            )


@kernel
def _play(
    rate: float,
    most: int,
    margins: Floats,
    counts: Ints,
    w_best: Floats,
    log_W: Floats,
    w: Floats,
    w_total: Floats,
    played: Floats,
    known_margins: Floats,
    centres: Floats,
    faces: Floats,
    distances: Floats,
    known: int,
    error: float,
    horizon: float,
) -> tuple[int, float]:
    """Play a round with `margins`, then up to `most − 1` more with remembered responses.

    Returns the rounds played, and the least payoff of a remembered response, at `w_best`.
    """
    k, least = len(w), np.inf
    for t in range(most):
        if t > 0:  # lines 7 and 8
            slot = recall(known_margins, centres, faces, distances, known, error, horizon, w)
            if slot < 0:
                return t, least
            counts[slot] += 1
            payoff = 0.0
            for i in range(k):
                margins[i] = known_margins[slot, i]
                payoff += w[i] * margins[i]
            if payoff < least:
                least = payoff
                for i in range(k):
                    w_best[i] = w[i]
        if len(played):
            for i in range(k):
                played[t, 0, i], played[t, 1, i] = w[i], margins[i]

        largest, total = -np.inf, 0.0
        for i in range(k):  # line 9
            log_W[i] += rate * margins[i]
            largest = max(largest, log_W[i])
            w_total[i] += w[i]
        for i in range(k):  # line 6
            log_W[i] -= largest
            w[i] = math.exp(log_W[i])
            total += w[i]
        for i in range(k):
            w[i] /= total
    return most, least
