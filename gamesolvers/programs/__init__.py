"""Linear and quadratic programs, through outside solvers."""

from gamesolvers.programs._backends import adapter_for, check_backend, solve_program
from gamesolvers.programs._general import DualForm, GeneralProgram, LPAnswer
from gamesolvers.programs._highs import (
    PRIMAL_SIMPLEX,
    QUICK,
    LargeProgram,
    LinearProgram,
    Refused,
    as_mps,
)
from gamesolvers.programs._max_min import MaxMinBlock
from gamesolvers.programs._mixture_program import MixtureProgram
from gamesolvers.programs._nearest import least_squares_shares, nearest_shares

__all__ = [
    "PRIMAL_SIMPLEX",
    "QUICK",
    "DualForm",
    "GeneralProgram",
    "LPAnswer",
    "LargeProgram",
    "LinearProgram",
    "MaxMinBlock",
    "MixtureProgram",
    "Refused",
    "adapter_for",
    "as_mps",
    "check_backend",
    "least_squares_shares",
    "nearest_shares",
    "solve_program",
]
