"""Apprenticeship learning as a zero-sum game, with every answer certified."""

from gamesolvers._blend import Blend, Response
from gamesolvers._certificate import Certificate, certify
from gamesolvers._compare import Comparison, compare
from gamesolvers._driver import solve
from gamesolvers._game import Game
from gamesolvers._oracle import Dual, Oracle
from gamesolvers._registry import get_solver, solver_names
from gamesolvers._solution import Interrupted, Progress, Solution, Status, Trace
from gamesolvers._solver import Candidate, Declined, History, Solver
from gamesolvers.solvers._auto import Auto
from gamesolvers.solvers._column_generation import ColumnGeneration
from gamesolvers.solvers._lp import LP
from gamesolvers.solvers._mwal import MWAL
from gamesolvers.solvers._projection import Projection
from mdp import InputError

__all__ = [
    "LP",
    "MWAL",
    "Auto",
    "Blend",
    "Candidate",
    "Certificate",
    "ColumnGeneration",
    "Comparison",
    "Declined",
    "Dual",
    "Game",
    "History",
    "InputError",
    "Interrupted",
    "Oracle",
    "Progress",
    "Projection",
    "Response",
    "Solution",
    "Solver",
    "Status",
    "Trace",
    "certify",
    "compare",
    "get_solver",
    "solve",
    "solver_names",
]
