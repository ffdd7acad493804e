"""Finite Markov decision processes: one sparse model, and planning and evaluation on it."""

import os as _os
import sys as _sys

from mdp import limits
from mdp._axes import InLayout
from mdp._errors import InputError, MissingExtra, require, suggestion
from mdp._evaluation import Evaluation, evaluate, feature_expectations, occupancy, row_occupancy
from mdp._features import Features
from mdp._files import atomic_write, spreadsheet_text
from mdp._gymnasium import from_gymnasium
from mdp._mo_gymnasium import from_mo_gymnasium
from mdp._model import MDP
from mdp._planner import Plan, plan
from mdp._policy import MixedPolicy, Policy
from mdp._threads import get_threads, set_threads
from mdp.logs import Demonstrations, sample

__all__ = [
    "MDP",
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
    "get_threads",
    "limits",
    "occupancy",
    "plan",
    "require",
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
