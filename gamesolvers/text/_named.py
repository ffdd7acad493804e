"""Parts that are chosen by text, as NAME or NAME:KEY=VALUE,KEY=VALUE."""

import dataclasses
import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from mdp import InputError, suggestion

_TRUE = ("true", "t", "yes", "y", "on", "enabled")
_FALSE = ("false", "f", "no", "n", "off", "disabled")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")


def read_named(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings."""
    name, _, settings = text.partition(":")
    return name.strip(), read_settings(_COMMA_OUTSIDE_BRACES.split(settings) if settings else ())


def read_settings(settings: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A value is JSON, or yes or no in any spelling, or else text."""
    options: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if not (key and equals):
            raise InputError(f"an option is written KEY=VALUE, not {setting!r}")
        if key in options:
            raise InputError(f"the option {key!r} is given twice")
        options[key] = _read_value(text)
    return options


def configured(part: Any, kind: str, options: Mapping[str, Any]) -> Any:
    """An instance of a named dataclass, or a copy of one, with these settings."""
    fields = dataclasses.fields(part) if dataclasses.is_dataclass(part) else ()
    known = [field.name for field in fields if field.init]
    for option in options:
        if option not in known:
            raise InputError(
                f"the {kind} {part.name!r} has no option {option!r}: {suggestion(option, known)}"
            )
    if not isinstance(part, type):
        return dataclasses.replace(part, **options) if options else part
    try:
        return part(**options)
    except TypeError as error:
        name = getattr(part, "name", part.__name__)
        raise InputError(f"the {kind} {name!r} cannot be built: {error}") from error


def check_keywords(
    given: Iterable[str], function: Callable[..., Any], *passed_to: Callable[..., Any] | str
) -> None:
    """Refuse a keyword that a function would pass on to others that do not take it.

    `passed_to` has those functions, and the names of any further keywords.
    """
    known = [name for name in passed_to if isinstance(name, str)]
    for taker in (function, *passed_to):
        parameters = () if isinstance(taker, str) else inspect.signature(taker).parameters.values()
        known += [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    for name in given:
        if name not in known:
            raise InputError(
                f"{function.__name__} has no keyword {name!r}: "
                f"{suggestion(name, dict.fromkeys(known))}"
            )


def _read_value(text: str) -> Any:
    # As text, "no" would count as true, and so would Python's "False" and "None".
    if (word := text.strip("'\"").lower()) in (*_TRUE, *_FALSE):
        return word in _TRUE
    if text == "None":
        return None
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return int(value) if isinstance(value, float) and value.is_integer() else value  # 1e6 rounds


def with_method(label: str, solver: str, method: str) -> str:
    """A solver's label and what it did, without saying its name twice."""
    if method == solver or method.startswith((f"{solver} (", f"{solver}, ")):
        return label + method.removeprefix(solver)
    return f"{label} ({method})"
