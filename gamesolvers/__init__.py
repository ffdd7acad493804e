"""Apprenticeship learning as a zero-sum game, with every answer certified."""

from gamesolvers.analysis import Comparison, Verification, compare, verify
from gamesolvers.driver import (
    Candidate,
    Declined,
    Dual,
    History,
    Interrupted,
    Ledger,
    Progress,
    Solution,
    Solver,
    Status,
    Trace,
    get_solver,
    solve,
    solver_names,
)
from gamesolvers.game import (
    EstimatedGame,
    Game,
    game_from_logs,
    game_from_tables,
    policy_table,
    save_policy,
)
from gamesolvers.oracle import Blend, Oracle, OracleRecipe, Responder, Response, get_oracle
from gamesolvers.proof import Certificate, Confidence, certify, confidence
from gamesolvers.solvers.exact import LP, Auto, ColumnGeneration, InteriorPoint, Newton
from gamesolvers.solvers.imitation import (
    BehaviourCloning,
    CorrectiveProjection,
    MaxEntropy,
    MaxMargin,
    Projection,
)
from gamesolvers.solvers.online import MWAL, AdaptiveMWAL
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
    "OracleRecipe",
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
    "get_oracle",
    "get_solver",
    "policy_table",
    "save_policy",
    "solve",
    "solver_names",
    "verify",
]
