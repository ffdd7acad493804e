"""Put data frames and series in the model's order, where their labels say what that is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdp.errors import InputError

_Names = Sequence[str] | None


def labels_of(values: Any) -> list[list[str]]:
    """The labels along each axis of a pandas object. Anything else has none."""
    axes = values.axes if hasattr(values, "iloc") else ()
    return [[str(label) for label in axis] for axis in axes]


def has_own_index(values: Any) -> bool:
    """Whether this is a pandas object whose rows are labelled by more than their positions."""
    return hasattr(values, "iloc") and not np.array_equal(values.index, np.arange(len(values)))


def order_of(labels: list[str], names: _Names, what: str) -> list[int] | None:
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
    values: Any, axes: Sequence[str], states: _Names, actions: _Names = None, n_actions: int = 1
) -> Any:
    """`values` in the model's order along `axes`: "s", "a", "n", or "sa" or "as" for pairs."""
    kinds = {"s": (states, "state"), "n": (states, "state"), "a": (actions, "action")}
    indexes = values.axes if hasattr(values, "iloc") else ()
    for position, (axis, index) in enumerate(zip(axes, indexes, strict=False)):
        if axis in kinds:
            order = order_of(list(map(str, index)), *kinds[axis])
        else:
            order = _order_of_pairs(index, [kinds[letter] for letter in axis], n_actions)
        if order:
            values = values.take(order, axis=position)
    return values


def _order_of_pairs(
    index: Any, kinds: list[tuple[_Names, str]], n_actions: int
) -> list[int] | None:
    if index.nlevels != 2:
        # Sorting a frame leaves such an index, and so does shuffling it.
        if order_of(list(map(str, index)), None, "pair"):
            raise InputError(
                "a table of pairs has row numbers that are out of order: index it by state and "
                "action, or use reset_index(drop=True) if its rows are sorted by them"
            )
        return None
    pairs, named = np.zeros(len(index), np.int64), set(index.names) == {"state", "action"}
    for level, (names, what) in enumerate(kinds):
        codes, labels = index.get_level_values(what if named else level).factorize()
        size = n_actions if what == "action" else len(index) // n_actions
        if len(labels) != size or not index.is_unique:
            raise InputError(
                f"a table of pairs must list each once, with the model's {size} {what}s"
            )
        order = order_of(list(map(str, labels)), names, what) or range(size)
        pairs = pairs * size + np.argsort(order)[codes]
    return list(np.argsort(pairs))
