"""Logged episodes: holding them, sampling them, and estimating from them."""

from mdp.logs._behaviour import behaviour_from_counts, plausible_rows
from mdp.logs._bins import Bins
from mdp.logs._cuts import dependent_cuts
from mdp.logs._demonstrations import Demonstrations, logs_if_trajectories
from mdp.logs._estimate import Estimate, Estimator, Tail
from mdp.logs._fit import misfit, replayed
from mdp.logs._following import Following, Learnt, without_earning_loops
from mdp.logs._held_out import Endless, HeldOut, Spread
from mdp.logs._held_out_steps import step_trial
from mdp.logs._moves import Moves
from mdp.logs._overlap import act_alike, is_part_of, shares_episodes
from mdp.logs._sampling import sample
from mdp.logs._step_log import NO_ACTION, BadStep
from mdp.logs._threshold import validated_threshold
from mdp.logs._trajectories import Trajectories
from mdp.logs._unknown import WELL_OBSERVED, Evidence, placeholder_model, with_stand_in_discount
from mdp.logs._upper_bound import UpperBound, upper_bound

__all__ = [
    "NO_ACTION",
    "WELL_OBSERVED",
    "BadStep",
    "Bins",
    "Demonstrations",
    "Endless",
    "Estimate",
    "Estimator",
    "Evidence",
    "Following",
    "HeldOut",
    "Learnt",
    "Moves",
    "Spread",
    "Tail",
    "Trajectories",
    "UpperBound",
    "act_alike",
    "behaviour_from_counts",
    "dependent_cuts",
    "is_part_of",
    "logs_if_trajectories",
    "misfit",
    "placeholder_model",
    "plausible_rows",
    "replayed",
    "sample",
    "shares_episodes",
    "step_trial",
    "upper_bound",
    "validated_threshold",
    "with_stand_in_discount",
    "without_earning_loops",
]
