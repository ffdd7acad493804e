"""Put data frames and series in the model's order, where their labels say what that is."""

from collections.abc import Sequence
from typing import Any

from mdp._errors import InputError


def labels_of(values: Any) -> list[list[str]]:
    """The labels along each axis of a pandas object. Anything else has none."""
    axes = values.axes if hasattr(values, "iloc") else ()
    return [[str(label) for label in axis] for axis in axes]


def order_of(labels: list[str], names: Sequence[str] | None, what: str) -> list[int] | None:
    """Where each of the model's states or actions is among the labels. None if they are in order.

    Labels are names or else numbers. A model with no names takes any others by position.
    """
    numbers = [str(number) for number in range(len(labels))]
    place = {label: index for index, label in enumerate(labels)}
    for known in () if labels == numbers else (names or numbers, numbers):
        if len(known) == len(labels) and place.keys() == set(known):
            return None if labels == list(known) else [place[name] for name in known]
    if names is not None and len(names) == len(labels) and labels != numbers:
        missing = next(name for name in names if name not in place)
        raise InputError(f"a table's labels do not match the model's: it has no {what} {missing!r}")
    return None


def in_order(
    values: Any, states: Sequence[str] | None, actions: Sequence[str] | None = None, axes: int = 1
) -> Any:
    """`values` with its rows by state and, for two `axes`, its columns by action."""
    for axis, labels in enumerate(labels_of(values)[:axes]):
        if order := order_of(labels, (states, actions)[axis], ("state", "action")[axis]):
            values = values.take(order, axis=axis)
    return values
