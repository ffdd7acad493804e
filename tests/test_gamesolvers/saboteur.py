"""MWAL whose two inexact steps are as unhelpful as ε_P and ε_F allow."""

from dataclasses import dataclass, replace

import numpy as np

import gamesolvers as gs
from gamesolvers.oracle._policy_store import PolicyStore
from tests.reference import Reference


class Saboteur(gs.Oracle):
    """Returns the worst policy within ε_P of the best, and adds a fixed bias to its μ."""

    def __init__(self, game, bias):
        super().__init__(game)
        self.bias, store, self.all = bias, PolicyStore(game), []
        for actions in Reference.of(game).policies:
            rows = game.model.rows(np.arange(len(actions)), actions).astype(np.uint32)
            key = store.add(rows, store.chain(rows), 0.0)
            self.all.append(store.response(key, np.ones(game.k), np.inf))
        self.expectations = np.array([response.feature_expectations for response in self.all])

    def best_response(self, weights, planning_error=None, evaluation_error=None):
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
        return super().candidates(game, gs.Ledger(game, Saboteur(game, bias), oracle.scales))
