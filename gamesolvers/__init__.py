"""Apprenticeship learning as a zero-sum game, with every answer certified."""

from gamesolvers._blend import Blend
from gamesolvers._certificate import Certificate, certify
from gamesolvers._compare import Comparison, compare
from gamesolvers._confidence import Confidence, confidence
from gamesolvers._driver import solve
from gamesolvers._from_logs import EstimatedGame, game_from_logs
from gamesolvers._from_tables import game_from_tables, policy_table, save_policy
from gamesolvers._game import Game
from gamesolvers._ledger import Dual, Ledger
from gamesolvers._oracle import Oracle, Responder
from gamesolvers._policy_store import Response
from gamesolvers._registry import get_solver, solver_names
from gamesolvers._solution import Interrupted, Progress, Solution, Status, Trace
from gamesolvers._solver import Candidate, Declined, History, Solver
from gamesolvers._verify import Verification, verify
from gamesolvers.solvers._adaptive_mwal import AdaptiveMWAL
from gamesolvers.solvers._auto import Auto
from gamesolvers.solvers._cloning import BehaviourCloning
from gamesolvers.solvers._column_generation import ColumnGeneration
from gamesolvers.solvers._corrective import CorrectiveProjection
from gamesolvers.solvers._interior_point import InteriorPoint
from gamesolvers.solvers._lp import LP
from gamesolvers.solvers._max_entropy import MaxEntropy
from gamesolvers.solvers._max_margin import MaxMargin
from gamesolvers.solvers._mwal import MWAL
from gamesolvers.solvers._newton import Newton
from gamesolvers.solvers._projection import Projection
from mdp import InputError

__all__ = [
    "LP",
    "MWAL",
    "AdaptiveMWAL",
    "Auto",
    "BehaviourCloning",
    "Blend",
    "Candidate",
    "Certificate",
    "ColumnGeneration",
    "Comparison",
    "Confidence",
    "CorrectiveProjection",
    "Declined",
    "Dual",
    "EstimatedGame",
    "Game",
    "History",
    "InputError",
    "InteriorPoint",
    "Interrupted",
    "Ledger",
    "MaxEntropy",
    "MaxMargin",
    "Newton",
    "Oracle",
    "Progress",
    "Projection",
    "Responder",
    "Response",
    "Solution",
    "Solver",
    "Status",
    "Trace",
    "Verification",
    "certify",
    "compare",
    "confidence",
    "game_from_logs",
    "game_from_tables",
    "get_solver",
    "policy_table",
    "save_policy",
    "solve",
    "solver_names",
    "verify",
]
