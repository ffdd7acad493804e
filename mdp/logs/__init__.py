"""Logged episodes: holding them, sampling them, and estimating from them."""

from mdp.logs._behaviour import behaviour_from_counts
from mdp.logs._bins import Bins
from mdp.logs._demonstrations import Demonstrations, logs_if_trajectories
from mdp.logs._estimate import Estimate, Estimator, Tail
from mdp.logs._sampling import sample
from mdp.logs._step_log import NO_ACTION, BadStep
from mdp.logs._trajectories import Trajectories
from mdp.logs._unknown import WELL_OBSERVED, Evidence, placeholder_model
from mdp.logs._upper_bound import upper_bound

__all__ = [
    "NO_ACTION",
    "WELL_OBSERVED",
    "BadStep",
    "Bins",
    "Demonstrations",
    "Estimate",
    "Estimator",
    "Evidence",
    "Tail",
    "Trajectories",
    "behaviour_from_counts",
    "logs_if_trajectories",
    "placeholder_model",
    "sample",
    "upper_bound",
]
