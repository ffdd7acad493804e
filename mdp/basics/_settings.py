"""Check single values: numbers, counts, flags and words. Each takes the value and its name."""

from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from mdp.basics._arrays import as_floats
from mdp.errors import InputError, suggestion


def as_number(value: Any, what: str) -> float:
    """One real number."""
    if type(value) is float and value == value:
        return value
    array = as_floats(value, what)
    if array.ndim or np.isnan(array):
        raise InputError(f"{what} must be one number, not {value!r}")
    return float(array)


def as_positive(value: Any, what: str) -> float:
    """One number above zero."""
    number = as_number(value, what)
    if not 0 < number < np.inf:
        raise InputError(f"{what} must be above 0 and finite, not {value!r}")
    return number


def as_amount(value: object, what: str) -> float:
    """One finite number from 0 up."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1e300:
        raise InputError(f"{what} must be a number from 0 up, not {value!r}")
    return float(value)


def as_time_limit(value: object) -> float:
    """Seconds from 0 up, or None for no limit."""
    limit = np.inf if value is None else as_number(value, "time_limit")
    if limit < 0:
        raise InputError(f"time_limit must be 0 or more, not {value}")
    return limit


def as_chance(value: object, what: str) -> float:
    """A probability of failure."""
    chance = as_number(value, what)
    if not 1e-100 <= chance < 1:
        raise InputError(f"{what} must be above 0 and below 1, not {value!r}")
    return chance


def as_count(value: object, what: str, least: int = 1, beyond: int = 2**62) -> int:
    """One whole number, from `least` up."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) < beyond
    ):
        raise InputError(f"{what} must be a whole number from {least} up, not {value!r}")
    return int(value)


def as_flag(value: object, what: str) -> bool:
    """True or False."""
    if not isinstance(value, bool):
        raise InputError(f"{what} must be true or false, not {value!r}")
    return value


def as_choice(value: object, what: str, known: Sequence[str]) -> str:
    """One of the `known` words."""
    if value not in known:
        raise InputError(f"unknown {what} {value!r}: {suggestion(value, known)}")
    return str(value)


def check_settings(holder: object, **checks: Callable[[Any, str], object]) -> None:
    """Check a dataclass's fields by name. One whose default is None may be None."""
    for name, check in checks.items():
        if (value := getattr(holder, name)) is not None or getattr(
            type(holder), name, 0
        ) is not None:
            check(value, name)
