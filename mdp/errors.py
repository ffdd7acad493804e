"""The one error family."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the place."""


class MissingExtra(InputError):
    """An optional dependency is not installed."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional module, or say which command installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name or module}, which is not installed: "
            f'run `pip install ".[{extra}]"` in your clone of gamesolvers'
        ) from error


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else all of them."""
    choices = list(known)
    if close := difflib.get_close_matches(str(word).lower(), choices, n=1):
        return f"did you mean {close[0]!r}?"
    shown = ", ".join(map(repr, choices[:20])) + (", ..." if len(choices) > 20 else "")
    return f"choose from {shown}" if choices else "there are none"
