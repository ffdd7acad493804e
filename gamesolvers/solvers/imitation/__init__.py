"""Solvers that match the expert."""

from gamesolvers.solvers.imitation._cloning import BehaviourCloning
from gamesolvers.solvers.imitation._corrective import CorrectiveProjection
from gamesolvers.solvers.imitation._max_entropy import MaxEntropy
from gamesolvers.solvers.imitation._max_margin import MaxMargin
from gamesolvers.solvers.imitation._projection import Projection

__all__ = ["BehaviourCloning", "CorrectiveProjection", "MaxEntropy", "MaxMargin", "Projection"]
