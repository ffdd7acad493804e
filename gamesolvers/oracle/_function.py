"""A user's planner, `(model, reward) -> policy`, as an oracle. Its policies are evaluated here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.game import Game
from gamesolvers.oracle._oracle import Responder
from gamesolvers.oracle._policy_store import PolicyStore, Response
from gamesolvers.oracle._recipe import OracleRecipe, check_arguments
from mdp import MDP, InputError, Policy, reward_table
from mdp.basics import Floats, as_vector, frozen

PlannerFunction: TypeAlias = Callable[[MDP, Floats], Policy]


@dataclass(frozen=True)
class FromFunction(OracleRecipe):
    """The function gets the reward as `mdp.reward_table` gives it."""

    name = "custom"

    function: PlannerFunction

    def __post_init__(self) -> None:
        check_arguments(self.function, "a planner", "model", "reward")

    def build(self, game: Game) -> Responder:
        return _FunctionOracle(game, self.function)


class _FunctionOracle:
    def __init__(self, game: Game, function: PlannerFunction) -> None:
        self.game, self._function, self._store = game, function, PolicyStore(game)

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> Response:
        w, model = frozen(as_vector(weights, "the weights", self.game.k).copy()), self.game.model
        policy = self._function(model, reward_table(self.game.features, w))
        if not isinstance(policy, Policy):
            raise InputError(f"the planner must return an mdp.Policy, not {type(policy).__name__}")
        key = self._store.add_policy(policy, evaluation_error or 0.0)
        return self._store.response(key, w, np.inf)
