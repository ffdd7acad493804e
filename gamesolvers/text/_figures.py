"""Figures as text. A bound is rounded away from what it bounds, so that it stays true."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

DIGITS = 7


def at_least(bound: float, digits: int = DIGITS) -> str:
    """A lower bound, rounded down."""
    return _rounded(bound, digits, ROUND_FLOOR)


def at_most(bound: float, digits: int = DIGITS) -> str:
    """An upper bound, rounded up."""
    return _rounded(bound, digits, ROUND_CEILING)


def _rounded(number: float, digits: int, direction: str) -> str:
    if not math.isfinite(number):
        return str(number)
    rounded = Context(prec=digits, rounding=direction).create_decimal(Decimal(float(number)))
    return f"{float(rounded) + 0.0:.{digits}g}"  # adding 0 drops the sign of a zero
