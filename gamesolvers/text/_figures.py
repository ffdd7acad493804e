"""Figures as text. A bound is rounded away from what it bounds, so that it stays true."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from mdp.basics import Floats

DIGITS = 7
_NEGLIGIBLE = 1e-6


def at_least(bound: float, digits: int = DIGITS) -> str:
    """A lower bound, rounded down."""
    return _rounded(bound, digits, ROUND_FLOOR)


def at_most(bound: float, digits: int = DIGITS) -> str:
    """An upper bound, rounded up."""
    return _rounded(bound, digits, ROUND_CEILING)


def discounted(noun: str, discount: float) -> str:
    """The noun, called discounted unless the discount is 1."""
    return noun if discount == 1 else f"discounted {noun}"


def shown_weights(weights: Floats, sizes: Floats) -> Floats:
    """With 0 for those that are negligible, both as they are and times their features' `sizes`."""
    parts = np.abs([weights, weights * sizes])
    return weights * (parts > _NEGLIGIBLE * parts.max(axis=1, keepdims=True)).any(axis=0)  # type: ignore[no-any-return]


def _rounded(number: float, digits: int, direction: str) -> str:
    if not math.isfinite(number):
        return str(number)
    rounded = Context(prec=digits, rounding=direction).create_decimal(Decimal(float(number)))
    return f"{float(rounded) + 0.0:.{digits}g}"  # adding 0 drops the sign of a zero
