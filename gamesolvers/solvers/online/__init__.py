"""Solvers in which the adversary learns its weights round by round."""

from gamesolvers.solvers.online._adaptive_mwal import AdaptiveMWAL
from gamesolvers.solvers.online._mirror_descent import MirrorDescent
from gamesolvers.solvers.online._mwal import MWAL

__all__ = ["MWAL", "AdaptiveMWAL", "MirrorDescent"]
