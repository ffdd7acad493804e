"""Policy mirror descent against multiplicative weights. It needs no planner, only Q-values.

Both players follow exponential weights: the apprentice in each state, over its Q-values, and the
adversary over the margins. On another set than the simplex, the adversary takes that set's own
step. The module uses public names alone, as a plug-in would.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

import mdp
from gamesolvers.driver import Candidate, Ledger, Solver
from gamesolvers.game import Game
from gamesolvers.oracle import Blend


@dataclass(frozen=True)
class MirrorDescent(Solver):
    """Policy mirror descent against multiplicative weights. It needs Q-values, and no planner.

    Its name is `"mirror-descent"`. It maximises the worst margin approximately, and proposes the
    better of its last policy and the mixture of all.

    Args:
        rounds: The most rounds. It stops sooner if the gap closes.

    Raises:
        InputError: If `rounds` is no whole number from 1 up.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> solution = gs.solve(game, gs.MirrorDescent(rounds=20))
        >>> solution.lower <= 0.25 <= solution.upper
        True
    """

    name = "mirror-descent"
    summary = "the worst margin, approximately, by policy mirror descent with no planner"
    uses_oracle = False
    takes_any_weights = True

    rounds: int = 100

    def __post_init__(self) -> None:
        if (
            isinstance(self.rounds, bool)
            or not isinstance(self.rounds, Integral)
            or self.rounds < 1
        ):
            raise mdp.InputError(f"rounds must be a whole number from 1 up, not {self.rounds!r}")

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        model = game.model
        apprentice, adversary = _Hedge(model.available), oracle.adversary.weights.learner(game.k)
        w = next(adversary)
        mixture, mean_weights = None, np.zeros(game.k)
        for t in range(1, self.rounds + 1):
            policy = mdp.Policy(apprentice.choice())
            reward = mdp.InLayout(mdp.reward_table(game.features, w), "san")
            q = mdp.q_values(model, policy, reward)
            latest = Blend.from_occupancy(game, mdp.occupancy(model, policy))

            share = 2 / (t + 1)  # round t counts t times, so that the first ones fade
            mixture = mixture.toward(latest, share) if mixture else latest
            mean_weights = mean_weights + share * (w - mean_weights)
            oracle.offer(w, q.max(axis=1))
            w = adversary.send(t * latest.margins)
            best = max(mixture, latest, key=lambda blend: game.weights.payoff(blend.margins))
            yield Candidate(best, weights=mean_weights, total_rounds=self.rounds)
            apprentice.earn(t * q)


class _Hedge:
    """Exponential weights over each state's actions, with a step that adapts to the gains."""

    def __init__(self, allowed: NDArray[np.bool_]) -> None:
        self._allowed = allowed
        self._total = np.zeros(allowed.shape)
        self._spread = np.zeros((*allowed.shape[:-1], 1))

    def choice(self) -> NDArray[np.float64]:
        step = np.sqrt(8 * np.log(self._allowed.sum(axis=-1, keepdims=True)))
        logits = step * (self._total / np.where(self._spread > 0, self._spread, 1))
        return softmax(np.where(self._allowed, logits, -np.inf), axis=-1)

    def earn(self, gains: NDArray[np.float64]) -> None:
        best = gains.max(axis=-1, keepdims=True)
        regrets = np.where(self._allowed, gains - best, 0)
        self._total += regrets
        self._spread = np.hypot(self._spread, regrets.min(axis=-1, keepdims=True))
