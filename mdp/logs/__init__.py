"""Logged episodes: holding them, sampling them, and estimating from them."""

from mdp.logs._demonstrations import Demonstrations
from mdp.logs._estimate import Estimate, Estimator, Tail
from mdp.logs._sampling import sample

__all__ = ["Demonstrations", "Estimate", "Estimator", "Tail", "sample"]
