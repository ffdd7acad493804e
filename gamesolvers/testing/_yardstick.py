"""The answers that the checks hold a solver against."""

from functools import cached_property

import numpy as np

import mdp
from gamesolvers.driver import solve
from gamesolvers.game import Game
from mdp.basics import EPS, Floats
from mdp.dynamics import Planner


class Yardstick:
    """What is known of a game, from certified solves. Subclass it to bring your own reference."""

    def __init__(self, game: Game) -> None:
        self.game = game
        # The size of any margin, and what rounding may do to one.
        self.reach = game.scale * game.horizon + float(np.abs(game.expert_expectations).max())
        self.noise = self.reach * (1e-10 + 64 * EPS * game.horizon)

    @cached_property
    def value(self) -> tuple[float, float]:
        """An interval that holds the game's value."""
        solution = solve(self.game, "auto", progress=False)
        return solution.lower, solution.upper

    @cached_property
    def distance(self) -> tuple[float, float]:
        """An interval that holds the least distance from the expert to any policy."""
        game = Game(self.game.model, self.game.features, self.game.expert_expectations)
        solution = solve(game, "corrective-projection", progress=False)
        return solution.distance_lower, solution.distance_lower + solution.gap

    def feature_expectations(self, policy: mdp.Policy) -> Floats:
        """μ of a stationary policy."""
        return mdp.feature_expectations(self.game.model, policy, self.game.features)

    def best_value(self, weights: Floats) -> float:
        """The largest `weights·μ`."""
        model = self.game.model
        planner = Planner(model)
        planner.run(self.game.features.reward(weights), 0.0)
        return float(weights @ self.feature_expectations(mdp.Policy.choosing(model, planner.rows)))

    def is_dominated(self, expectations: Floats, by: float) -> bool:
        """Whether some policy adds more than `by` to a feature, and loses only rounding in any."""
        game = Game(self.game.model, self.game.features, expectations)
        gains = solve(game, "lp", progress=False).margins
        return bool(gains.max() > by and gains.min() >= -16 * EPS * self.reach)
