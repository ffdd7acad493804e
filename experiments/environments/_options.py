"""A check for options, which often come from a command line."""

from collections.abc import Sequence

from mdp import InputError, suggestion


def check_choice(word: object, known: Sequence[str], what: str) -> None:
    """Refuse a word that is not one of `known`."""
    if word not in known:
        raise InputError(f"unknown {what} {word!r}: {suggestion(word, known)}")
