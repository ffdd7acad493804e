"""Solvers propose, and the driver decides. It owns the ledger, the budget and the verdict."""

from gamesolvers.driver._ledger import Bound, Dual, Ledger
from gamesolvers.driver._record import Callback, Progress, Trace
from gamesolvers.driver._registry import BUILT_IN, find_solver, get_solver, solver_names
from gamesolvers.driver._solution import Interrupted, Solution
from gamesolvers.driver._solve import solve
from gamesolvers.driver._solver import Candidate, Declined, History, Solver, affordable_rounds
from gamesolvers.driver._status import Status
from gamesolvers.driver._tolerance import Tolerance

__all__ = [
    "BUILT_IN",
    "Bound",
    "Callback",
    "Candidate",
    "Declined",
    "Dual",
    "History",
    "Interrupted",
    "Ledger",
    "Progress",
    "Solution",
    "Solver",
    "Status",
    "Tolerance",
    "Trace",
    "affordable_rounds",
    "find_solver",
    "get_solver",
    "solve",
    "solver_names",
]
