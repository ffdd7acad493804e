"""Linear and quadratic programs, through outside solvers."""

from gamesolvers.programs._highs import PRIMAL_SIMPLEX, QUICK, LargeProgram, LinearProgram, Refused
from gamesolvers.programs._max_min import MaxMinBlock
from gamesolvers.programs._mixture_program import MixtureProgram
from gamesolvers.programs._nearest import least_squares_shares, nearest_shares

__all__ = [
    "PRIMAL_SIMPLEX",
    "QUICK",
    "LargeProgram",
    "LinearProgram",
    "MaxMinBlock",
    "MixtureProgram",
    "Refused",
    "least_squares_shares",
    "nearest_shares",
]
