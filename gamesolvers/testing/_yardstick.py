"""The answers that the checks hold a solver against."""

from functools import cached_property

import numpy as np

import mdp
from gamesolvers.driver import solve
from gamesolvers.game import Game
from mdp.basics import EPS, Floats
from mdp.dynamics import Planner


class Yardstick:
    """The true answers that the checks hold a solver against, here from certified solves.

    Subclass it to bring a reference of your own.

    Args:
        game: The game to know about.

    Attributes:
        value: An interval that holds the game's value.
        distance: An interval that holds the least distance from the expert to any policy.
        reach: A bound on the size of any margin.
        noise: The difference that the checks put down to rounding.

    Examples:
        >>> from gamesolvers.testing import Yardstick, fork
        >>> low, high = Yardstick(fork((1, 0), (0, 1))).value
        >>> low <= 0.5 <= high
        True
    """

    def __init__(self, game: Game) -> None:
        self.game = game
        # The size of any margin, and what rounding may do to one.
        self.horizon = game.standard.horizon
        self.reach = game.scale * self.horizon + float(np.abs(game.expert_expectations).max())
        self.noise = self.reach * (1e-10 + 64 * EPS * self.horizon)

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
        """Find the feature expectations of a stationary policy.

        Args:
            policy: The policy.

        Returns:
            A (k,) array.

        Examples:
            >>> from gamesolvers.testing import Yardstick, fork
            >>> Yardstick(fork((1, 0), (0, 1))).feature_expectations(mdp.Policy([1, 0, 0])).round(3)
            array([0., 1.])
        """
        return mdp.feature_expectations(self.game.model, policy, self.game.features)

    def best_value(self, weights: Floats) -> float:
        """Find the most that any policy earns under some weights.

        Args:
            weights: A weight for each feature.

        Returns:
            The largest `weights·μ`, where μ is a policy's feature expectations.

        Examples:
            >>> from gamesolvers.testing import Yardstick, fork
            >>> round(Yardstick(fork((1, 0), (0, 1))).best_value(np.array([0.3, 0.7])), 3)
            0.7
        """
        features = self.game.standard.features
        planner = Planner(model := features.model)
        planner.run(features.planned_reward(weights), 0.0)
        return float(weights @ self.feature_expectations(mdp.Policy.choosing(model, planner.rows)))

    def is_dominated(self, expectations: Floats, by: float) -> bool:
        """Say whether a gain over some feature expectations is to be had for free.

        Args:
            expectations: A total for each feature.
            by: The gain that is too small to count.

        Returns:
            Whether some policy adds more than `by` to a feature, and loses only rounding in any.

        Examples:
            >>> from gamesolvers.testing import Yardstick, fork
            >>> Yardstick(fork((1, 0), (1, 1))).is_dominated(np.array([1.0, 0.0]), by=0.1)
            True
        """
        game = Game(self.game.model, self.game.features, expectations)
        gains = solve(game, "lp", progress=False).margins
        return bool(gains.max() > by and gains.min() >= -16 * EPS * self.reach)
