"""Linear and quadratic programs, through outside solvers."""

from gamesolvers.programs._backends import adapter_for, check_backend, solve_program
from gamesolvers.programs._dense import DenseChoices, reach
from gamesolvers.programs._general import DualForm, GeneralProgram, LPAnswer
from gamesolvers.programs._highs import (
    DUAL_SIMPLEX,
    PRIMAL_SIMPLEX,
    QUICK,
    LargeProgram,
    LinearProgram,
    Refused,
    Solved,
    as_mps,
)
from gamesolvers.programs._max_min import MaxMin, MaxMinBlock
from gamesolvers.programs._nearest import least_squares_shares, nearest_shares

__all__ = [
    "DUAL_SIMPLEX",
    "PRIMAL_SIMPLEX",
    "QUICK",
    "DenseChoices",
    "DualForm",
    "GeneralProgram",
    "LPAnswer",
    "LargeProgram",
    "LinearProgram",
    "MaxMin",
    "MaxMinBlock",
    "Refused",
    "Solved",
    "adapter_for",
    "as_mps",
    "check_backend",
    "least_squares_shares",
    "nearest_shares",
    "reach",
    "solve_program",
]
