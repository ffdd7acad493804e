"""MWAL whose two inexact steps are as unhelpful as ε_P and ε_F allow."""

from dataclasses import dataclass, replace

import numpy as np

import gamesolvers as gs
from tests.reference import Reference


class Saboteur(gs.Oracle):
    """Returns the worst policy within ε_P of the best, and adds a fixed bias to its μ."""

    def __init__(self, game, bias):
        super().__init__(game, remember=False)
        self.bias = bias
        self.all = [self.response_to(self.weights, p) for p in Reference.of(game).policies]
        self.expectations = np.array([response.feature_expectations for response in self.all])

    def best_response(self, weights, planning_error=None, evaluation_error=None, *, gap=0.0):
        values = self.expectations @ weights
        allowed = values >= values.max() - (planning_error or 0)
        worst = self.all[np.where(allowed, values, np.inf).argmin()]
        estimate = worst.feature_expectations + self.bias
        return replace(worst, feature_expectations=estimate, error=np.abs(self.bias).max())


@dataclass(frozen=True)
class SabotagedMWAL(gs.MWAL):
    """Feature i's estimates are off by `signs[i]` times ε_F."""

    signs: tuple = ()

    def candidates(self, game, oracle):
        bias = (self.evaluation_error or 0) * np.resize(self.signs, game.k)
        return super().candidates(game, Saboteur(game, bias))
