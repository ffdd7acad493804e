"""Checks of the options that environments take, which often come from a command line."""

from collections.abc import Sequence
from numbers import Integral

from mdp._errors import InputError, suggestion


def as_count(value: object, what: str, least: int = 1) -> int:
    """A whole number from `least` up."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number from {least} up, not {value!r}")
    return int(value)


def check_choice(word: object, known: Sequence[str], what: str) -> None:
    """Refuse a word that is not one of `known`."""
    if word not in known:
        raise InputError(f"unknown {what} {word!r}: {suggestion(word, known)}")
