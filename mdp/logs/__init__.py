"""Logged episodes: holding them, sampling them, and estimating from them."""

from mdp.logs._demonstrations import Demonstrations, logs_if_trajectories
from mdp.logs._estimate import Estimate, Estimator, Tail
from mdp.logs._sampling import sample
from mdp.logs._trajectories import Trajectories

__all__ = [
    "Demonstrations",
    "Estimate",
    "Estimator",
    "Tail",
    "Trajectories",
    "logs_if_trajectories",
    "sample",
]
