"""A new solver, in which the adversary plays regret matching and needs no step size."""

from dataclasses import dataclass

import numpy as np

import gamesolvers as gs


@dataclass(frozen=True)
class RegretMatching(gs.Solver):
    name = "regret-matching"
    summary = "the worst margin, approximately, by regret matching"

    # Each field is an option, which a sweep or the command line can set.
    rounds: int = 100

    def candidates(self, game, oracle):
        # A feature's regret is what the adversary would have saved by always choosing it.
        regrets = np.zeros(game.k)
        mixture = None
        for t in range(1, self.rounds + 1):
            # The adversary weights each feature by its regret, or evenly if it has no regrets.
            weights = np.maximum(regrets, 0) if regrets.max() > 0 else np.ones(game.k)
            weights /= weights.sum()

            # The apprentice answers with the best policy for those weights.
            response = oracle.best_response(weights)
            regrets += weights @ response.margins - response.margins

            # As in MWAL, the proposal is the even mixture of all the responses so far.
            mixture = mixture.toward(response, 1 / t) if mixture else gs.Blend.of([response])
            yield gs.Candidate(mixture, total_rounds=self.rounds)
