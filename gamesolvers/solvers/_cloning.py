"""Behaviour cloning: copy the expert's actions, and ignore the features."""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers._game import Game
from gamesolvers._oracle import Oracle
from gamesolvers._solver import Candidate, Declined, Solver
from mdp import Demonstrations, Policy
from mdp.logs import Estimator


@dataclass(frozen=True)
class BehaviourCloning(Solver):
    """In each state, takes each action as often as the logs do.

    In a state that the logs lack, it uses the actions' overall shares. Actions that were not
    logged are inferred from the moves. An expert that is given as a policy is copied exactly.
    """

    name = "cloning"
    summary = "the likelihood of the logs; a baseline that ignores the features"
    objective = "distance"

    def candidates(self, game: Game, oracle: Oracle) -> Iterator[Candidate]:
        expert = game.expert
        if expert is None:
            raise Declined("there is no behaviour to copy: it needs logs or the expert's policy")
        if isinstance(expert, Demonstrations):
            expert = Policy.from_rows(game.model, Estimator(expert, game.features).behaviour())
        yield Candidate(expert)
