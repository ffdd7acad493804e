"""The conformance kit's yardstick, answered by the exact reference."""

from functools import cached_property

from hypothesis import settings

from gamesolvers.testing import Yardstick
from tests.reference import Reference

# For properties that cost far more than drawing a game.
FEW = max(10, settings().max_examples // 25)


class ExactYardstick(Yardstick):
    def __init__(self, game):
        super().__init__(game)
        self.reference = Reference.of(game)

    @cached_property
    def value(self):
        if self.reference.corners is None:
            return super().value
        return self.reference.value, self.reference.value

    @cached_property
    def distance(self):
        return self.reference.distance, self.reference.distance

    @cached_property
    def _vertices(self):
        return self.reference.vertices

    def feature_expectations(self, policy):
        return self.reference.feature_expectations(policy.probabilities)

    def best_value(self, weights):
        return (self._vertices @ weights).max()

    def is_dominated(self, expectations, by):
        return self.reference.is_dominated(expectations, by=by, losing=1e-15 * self.reach)
