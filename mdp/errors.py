"""The one error family."""

import difflib
from collections.abc import Iterable
from types import ModuleType

from mdp.interrupts import imported


class InputError(ValueError):
    """The `ValueError` that all bad input raises. `gamesolvers.InputError` is the same class.

    The message names the cause and, where there is one, the place.

    Examples:
        >>> try:
        ...     mdp.Policy([[0.5, 0.4]])
        ... except mdp.InputError as error:
        ...     print(error)
        the policy's probabilities in state 0 sum to 0.9, not 1
    """


class MissingExtra(InputError):
    """The `InputError` that is raised when an optional dependency is not installed.

    The message gives the command that installs it.

    Examples:
        >>> try:
        ...     mdp.require("a_missing_module", extra="plot")
        ... except mdp.MissingExtra as error:
        ...     print(error)
        this needs a_missing_module, which is not installed: run `pip install ".[plot]"` ...
    """


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional module, or say which command installs it.

    Args:
        module: The module's name.
        extra: The extra of gamesolvers that brings it.

    Returns:
        The module.

    Raises:
        MissingExtra: If the module is not installed.

    Examples:
        >>> mdp.require("matplotlib", extra="plot").__name__
        'matplotlib'
    """
    try:
        return imported(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name or module}, which is not installed: "
            f'run `pip install ".[{extra}]"` in your clone of gamesolvers'
        ) from error


def suggestion(word: object, known: Iterable[str]) -> str:
    """Write the end of a message about an unknown word.

    Args:
        word: The unknown word.
        known: The words that would have been understood.

    Returns:
        A question that offers the nearest known word, or else a list of the first twenty.

    Examples:
        >>> mdp.suggestion("sped", ["speed", "safety"])
        "did you mean 'speed'?"
    """
    choices = list(known)
    if close := difflib.get_close_matches(str(word).lower(), choices, n=1):
        return f"did you mean {close[0]!r}?"
    shown = ", ".join(map(repr, choices[:20])) + (", ..." if len(choices) > 20 else "")
    return f"choose from {shown}" if choices else "there are none"
