"""Finite Markov decision processes: one sparse model, and planning and evaluation on it."""

import os as _os
import sys as _sys

from mdp import limits
from mdp.adapters import from_gymnasium, from_mo_gymnasium, from_storm
from mdp.basics import atomic_write, spreadsheet_text
from mdp.errors import InputError, MissingExtra, require, suggestion
from mdp.linalg import get_threads, set_threads
from mdp.logs import Bins, Demonstrations, sample
from mdp.model import MDP, Features, InLayout, MixedPolicy, Policy, row_occupancy
from mdp.planning import (
    Evaluation,
    Plan,
    evaluate,
    feature_expectations,
    occupancy,
    plan,
    q_values,
    reward_table,
)

__all__ = [
    "MDP",
    "Bins",
    "Demonstrations",
    "Evaluation",
    "Features",
    "InLayout",
    "InputError",
    "MissingExtra",
    "MixedPolicy",
    "Plan",
    "Policy",
    "atomic_write",
    "evaluate",
    "feature_expectations",
    "from_gymnasium",
    "from_mo_gymnasium",
    "from_storm",
    "get_threads",
    "limits",
    "occupancy",
    "plan",
    "q_values",
    "require",
    "reward_table",
    "row_occupancy",
    "sample",
    "set_threads",
    "spreadsheet_text",
    "suggestion",
]

# A package hides a user's folder of the same name that has no __init__.py, so take those in.
__path__ += [
    folder
    for entry in _sys.path
    for folder in [_os.path.abspath(f"{entry or '.'}/{__name__}")]
    if _os.path.isdir(folder) and not _os.path.exists(f"{folder}/__init__.py")
]
