"""MWAL with AdaHedge's step (de Rooij, van Erven, Grünwald and Koolen, 2014).

The paper's step is set for the worst margins that features of that scale could produce, over a
number of rounds fixed in advance. AdaHedge sets it from the margins seen so far:

    w = softmax(−η·Σg),   η = ln k / Δ,   Δ = Σ (w·g + ln(w·exp(−η·g)) / η)

Its regret is at most 2Δ, so after t rounds the uniform mixture is within 2Δ/t of the value.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gamesolvers.driver import Candidate, Ledger, Solver, affordable_rounds, budget
from gamesolvers.game import Game
from gamesolvers.oracle import Blend, Response
from gamesolvers.solvers.online._play import play
from gamesolvers.weights import Learner, MixtureProgram
from mdp.basics import Floats, as_count, as_flag, check_settings

_SECONDS, _MOST_ROUNDS = 2.0, 5_000  # when `rounds` is not given


@dataclass(frozen=True)
class AdaptiveMWAL(Solver):
    """MWAL with a step that adapts, so that it needs neither T nor the features' scale.

    Its name is `"adaptive-mwal"`. On another set than the simplex, it takes that set's own step.

    Args:
        rounds: The most rounds, by default a number that ends in seconds. It stops sooner if the
            gap closes.
        reweight: Whether a small linear program now and then finds the best mixture of the
            responses so far. That costs no oracle call, is never worse than the paper's uniform
            mixture, and leaves the weights alone.

    Raises:
        InputError: If `rounds` is no whole number from 1 up.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> round(gs.solve(game, gs.AdaptiveMWAL(rounds=50)).lower, 3)
        0.25
    """

    name = "adaptive-mwal"
    takes_any_weights = True
    summary = "the worst margin, approximately, by multiplicative weights with an adaptive step"

    rounds: int | None = None
    reweight: bool = True

    def __post_init__(self) -> None:
        check_settings(self, rounds=as_count, reweight=as_flag)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        most = self.rounds or affordable_rounds(game, _SECONDS, _MOST_ROUNDS)
        responses: dict[int, Response] = {}
        program = MixtureProgram(oracle.adversary, oracle.scales.units(game.expert_expectations))
        weights = oracle.adversary.weights
        learner = _adahedge(game.k) if weights.is_simplex else weights.learner(game.k)

        def lower(blend: Blend) -> float:
            return oracle.adversary.payoff(blend.margins, blend.doubt)

        best, next_lp = None, 2
        for t, (_, response, uniform, sum_w) in enumerate(play(learner, oracle, most), 1):
            if best is None or not self.reweight or lower(uniform) > lower(best):
                best = uniform
            if self.reweight and response.key not in responses:
                responses[response.key] = response
                program.columns.append(response.margins)
            if self.reweight and t in (next_lp, most):
                next_lp = t + max(1, t // 10)
                if (
                    solved := program.solve(budget.CUTS * (oracle.upper - lower(best)))
                ) is not None:
                    mixed = Blend.of(list(responses.values()), solved[0])
                    best = max(best, mixed, key=lower)
            yield Candidate(best, sum_w / t if t == most else None, total_rounds=most)


def _adahedge(k: int) -> Learner:
    total, delta = np.zeros(k), 0.0
    while True:
        temperature = delta / math.log(max(k, 2))  # 1 / η
        w, before = _soft_minimum(total, temperature)
        margins = yield w
        total = total + margins
        _, after = _soft_minimum(total, temperature)
        delta += max(float(w @ margins) - (after - before), 0.0)


def _soft_minimum(totals: Floats, temperature: float) -> tuple[Floats, float]:
    """`softmax(−totals / temperature)`, and the soft minimum of which it is the gradient."""
    excess = totals - totals.min()
    if temperature:
        odds = np.exp(-np.minimum(excess, 700 * temperature) / temperature)  # cannot overflow
    else:
        odds = 1.0 * (excess == 0)
    return odds / odds.sum(), float(totals.min() - temperature * math.log(odds.mean()))
