"""Behaviour cloning: copy the expert's actions, and ignore the features."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gamesolvers.driver import Candidate, Declined, Ledger, Solver
from gamesolvers.game import EstimatedGame, Game
from mdp import Demonstrations, MixedPolicy, Policy
from mdp.logs import Estimator, behaviour_from_counts, plausible_rows


@dataclass(frozen=True)
class BehaviourCloning(Solver):
    """A baseline that takes each action as often as the logs do in each state.

    Its name is `"cloning"`. In a state that the logs lack, it uses the actions' overall shares, and
    avoids penalties. Actions that were not logged are inferred from the moves. An expert's policy
    is copied exactly, and a game with neither logs nor a policy is declined.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> logs = mdp.Demonstrations([[0, 0, 0, 0]], actions=[[0, 1, 1, 1]])
        >>> game = gs.Game(model, {"speed": [[1, 0]]}, logs)
        >>> gs.solve(game, gs.BehaviourCloning()).policy.probabilities.round(3)
        array([[0.25, 0.75]])
    """

    name = "cloning"
    summary = "the likelihood of the logs; a baseline that ignores the features"
    objective = "distance"
    uses_oracle = False
    takes_loops = True

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        expert, model = game.expert, game.model
        if isinstance(game, EstimatedGame):
            visits = game.evidence.visits  # the model's further rows are those of the dead state
            counts = np.pad(visits, (0, model.n_rows - len(visits))).astype(np.float64)
            rows = behaviour_from_counts(model, counts, plausible_rows(game.features, counts > 0))
        elif isinstance(expert, Demonstrations):
            rows = Estimator(expert, game.features.source).behaviour_on(model)
        elif isinstance(expert, MixedPolicy):
            rows = expert.stationary(model).row_probabilities(model)
        elif isinstance(expert, Policy):
            rows = expert.row_probabilities(model)
        else:
            raise Declined("there is no behaviour to copy: it needs logs or the expert's policy")
        yield Candidate(Policy.from_rows(model, rows))
