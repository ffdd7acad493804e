"""MWAL: Algorithm 1 of Syed and Schapire (2007), with its line numbers in `algorithm_1`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gamesolvers.driver import Candidate, History, Ledger, Solver, affordable_rounds
from gamesolvers.game import Game
from gamesolvers.oracle import Answers, as_blend, best_response
from gamesolvers.solvers.online._play import play
from mdp.basics import Floats, as_amount, as_count, as_flag, check_settings
from mdp.linalg import inline, kernel

_SECONDS, _MOST_ROUNDS = 4.0, 20_000  # when T is not given
_LONGEST_BATCH = 2**15  # rounds without a return to Python, which alone sees Ctrl-C
_GROWTH = 8  # a batch adds at most this part of the rounds so far, so that the trace stays fine


@kernel
def algorithm_1(
    rounds: int,
    beta: float,
    reach: float,
    mu_E: Floats,
    state: Floats,
    log: Floats,
    oracle: Answers,
) -> None:
    """Play some of the T rounds, or fewer if the oracle must go back to Python to plan.

    W is kept as its logarithm, since raw weights underflow on long runs. `reach` is the paper's
    1/(1−γ), for features of the game's scale.
    """
    log_W, w, mu, sum_of_w = state[0], state[1], state[2], state[3]
    for t in range(rounds):  # line 5
        if not best_response(oracle, w, mu):  # lines 7 and 8, for the reward w·φ
            return
        for i in range(len(w)):
            mu[i] = min(max(mu[i], -reach), reach)  # as any true μ is
            G = ((mu[i] - mu_E[i]) / reach + 2) / 4  # line 3
            log_W[i] += G * math.log(beta)  # line 9: W(i) = W(i)·β^G(i, μ)
        _note(t, w, mu, sum_of_w, log)
        _normalise(log_W, w)  # line 6, for the next round: w = W / ΣW


@dataclass(frozen=True)
class MWAL(Solver):
    """Multiplicative weights for apprenticeship learning, which is the paper's Algorithm 1.

    Its name is `"mwal"`. It maximises the worst margin approximately, and its loss falls as 1/√T
    over T rounds. On another set than the simplex, it takes that set's own step.

    Args:
        rounds: The paper's T, all of which are played. By default it picks a T that ends in
            seconds, and stops early if the gap closes.
        planning_error: The most that each round's policy may lose, in the features' units. This is
            the paper's ε_P, and by default a small part of the tolerance.
        evaluation_error: The most that each feature expectation may be off by. This is the paper's
            ε_F, and by default a small part of the tolerance.
        record: Whether to keep every round in the solution's `history`.

    Raises:
        InputError: If `rounds` is no whole number from 1 up, or an error is negative.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> solution = gs.solve(game, gs.MWAL(rounds=1000))
        >>> solution.rounds, solution.lower <= 0.25 <= solution.upper
        (1000, True)
    """

    name = "mwal"
    takes_any_weights = True
    summary = "the worst margin, approximately, by the paper's multiplicative weights"

    rounds: int | None = None
    planning_error: float | None = None
    evaluation_error: float | None = None
    record: bool = False

    def __post_init__(self) -> None:
        check_settings(
            self,
            rounds=as_count,
            planning_error=as_amount,
            evaluation_error=as_amount,
            record=as_flag,
        )

    @staticmethod
    def beta(k: int, rounds: int) -> float:
        """Give the base β of the multiplicative update, as in line 2 of Algorithm 1.

        Args:
            k: The number of features.
            rounds: The paper's T.

        Returns:
            `1 / (1 + √(2 ln k / T))`.

        Examples:
            >>> round(gs.MWAL.beta(k=3, rounds=100), 3)
            0.871
        """
        return 1 / (1 + math.sqrt(2 * math.log(k) / rounds))

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        is_trivial = game.k == 1 and game.weights.is_simplex
        T = self.rounds or (1 if is_trivial else affordable_rounds(game, _SECONDS, _MOST_ROUNDS))
        if not game.weights.is_simplex:
            yield from self._with_own_steps(game, oracle, T)
            return
        constants = self.beta(game.k, T), game.horizon * game.scale, game.expert_expectations
        _, w, _, sum_of_w = state = np.zeros((4, game.k))  # line 4: W = 1
        w[:] = 1 / game.k
        log = np.empty((T if self.record else 0, 2, game.k))
        mixture, t = None, 0
        while t < T:
            most = min(T - t, 1 + t // _GROWTH, _LONGEST_BATCH)
            loop = partial(algorithm_1, most, *constants, state, log[t:])
            latest, rounds = oracle.batch(loop, w, self.planning_error, self.evaluation_error)
            t += rounds
            mixture = mixture.toward(latest, rounds / t) if mixture else as_blend(latest)  # line 11
            yield Candidate(
                mixture,
                sum_of_w / sum_of_w.sum() if t == T else None,
                settled=self.rounds is None or t == T,
                round=t,
                total_rounds=T,
                history=History(log[:t, 0], log[:t, 1]) if self.record else None,
            )

    def _with_own_steps(self, game: Game, oracle: Ledger, T: int) -> Iterator[Candidate]:
        """Another set has a step of its own in place of line 9, so this is not Algorithm 1."""
        learner = oracle.adversary.weights.learner(game.k)
        errors = self.planning_error, self.evaluation_error
        log = np.empty((2, T if self.record else 0, game.k))
        for t, (w, response, mixture, sum_w) in enumerate(play(learner, oracle, T, *errors), 1):
            log[:, t - 1 : t] = [[w], [response.feature_expectations]]
            yield Candidate(
                mixture,
                sum_w / t if t == T else None,
                settled=self.rounds is None or t == T,
                total_rounds=T,
                method="online steps in the set",
                history=History(*log[:, :t]) if self.record else None,
            )


@inline
def _note(t: int, w: Floats, mu: Floats, sum_of_w: Floats, log: Floats) -> None:
    for i in range(len(w)):
        sum_of_w[i] += w[i]
        if len(log):
            log[t, 0, i], log[t, 1, i] = w[i], mu[i]


@inline
def _normalise(log_W: Floats, w: Floats) -> None:
    largest, total = -np.inf, 0.0
    for i in range(len(w)):
        largest = max(largest, log_W[i])
    for i in range(len(w)):
        log_W[i] -= largest
        w[i] = math.exp(log_W[i])
        total += w[i]
    for i in range(len(w)):
        w[i] /= total
