"""Put a data frame in the model's order by its `state` and `action` columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdp.basics import Ints, Names, as_floats
from mdp.errors import InputError
from mdp.model._axes import InLayout
from mdp.model._model import MDP


def by_label_columns(model: MDP, frame: Any) -> dict[str, InLayout] | None:
    """The frame's other columns, on states or on pairs. None if no column labels the rows."""
    if isinstance(frame, Mapping):
        _refuse_labels_among(model, frame)
    headers = _headers(frame)
    for header in headers:
        if re.fullmatch(r"unnamed:[\d.]+|nextstate", _key(header)):
            raise InputError(
                f"the frame's column {header!r} labels rows, and holds no values: drop it, or "
                "read the frame as a table with game_from_tables"
            )
    found = [header for header in headers if _key(header) in ("state", "action")]
    if not found:
        return None
    labels = _labels(frame)
    if "state" not in labels or len(set(map(_key, found))) < len(found):
        raise InputError(
            f"the frame's column {found[-1]!r} labels rows only beside one column 'state': "
            "if it holds values, rename it"
        )
    places = _numbers(labels["state"], model.state_names, model.n_states, "state")
    needed, width = np.ones(model.n_states, bool), 1
    if "action" in labels:
        needed, width = model.available & ~model.terminal[:, None], model.n_actions
        places = places * width + _numbers(labels["action"], model.action_names, width, "action")
    counts = np.bincount(places, minlength=needed.size)
    if (wrong := (counts > 1) | (needed.ravel() & (counts == 0))).any():
        state, action = divmod(int(wrong.argmax()), width)
        place = model.describe(state, action if "action" in labels else None)
        raise InputError(
            f"the frame's column 'state' labels its rows, and {place} must have one row, not "
            f"{counts[wrong.argmax()]}"
        )
    columns = {}
    for header in (header for header in headers if header not in found):
        values = np.zeros(needed.size)
        values[places] = as_floats(frame[header], f"the frame's column {header!r}")
        columns[header] = InLayout(values.reshape(needed.shape), "san")
    return columns


def labelled_shape(
    frame: Any, state_names: Names | None, action_names: Names | None
) -> tuple[int, ...] | None:
    """(S,) or (S, A), from the names or the highest numbers. None if no column labels the rows."""
    labels = _labels(frame)
    if "state" not in labels or {"state", "action"}.isdisjoint(map(_key, _headers(frame))):
        return None

    def size(what: str, names: Names | None) -> int:
        cells = np.asarray(labels[what])
        if names is None and not (cells.dtype.kind in "iuf" and np.isfinite(cells).all()):
            raise InputError(
                f"the frame's column {what!r} does not hold numbers, as the logs do: give "
                f"`{what}_names` in the order of those numbers"
            )
        return int(cells.max(initial=0)) + 1 if names is None else len(list(names))

    axes = ("state", state_names), ("action", action_names)
    return tuple(size(what, names) for what, names in axes if what in labels)


def _headers(frame: Any) -> list[Any]:
    return list(getattr(frame, "column_names", getattr(frame, "columns", ())))


def _labels(frame: Any) -> dict[str, Any]:
    """The levels of the frame's index, and its columns of states and actions."""
    levels = getattr(getattr(frame, "index", None), "names", ())
    labels = {_key(level): frame.index.get_level_values(level) for level in levels if level}
    return labels | {_key(h): frame[h] for h in _headers(frame) if _key(h) in ("state", "action")}


def _key(header: object) -> str:
    return re.sub(r"[\s_]", "", str(header)).casefold()


def _numbers(column: Any, names: Sequence[str] | None, size: int, what: str) -> Ints:
    """Labels are the model's names, or else its numbers."""
    cells = np.asarray(column)
    distinct, codes = np.unique(cells.astype(str), return_inverse=True)
    labels = [label.removesuffix(".0" * (cells.dtype.kind == "f")) for label in distinct.tolist()]
    numbers = {name: number for number, name in enumerate(names or map(str, range(size)))}
    if numbers.keys().isdisjoint(labels):
        numbers = {str(number): number for number in range(size)}
    if unknown := [label for label in labels if label not in numbers]:
        raise InputError(
            f"the frame's column {what!r} labels its rows, but the model has no {what} "
            f"{unknown[0]!r}: if the column holds values, rename it"
        )
    return np.array([numbers[label] for label in labels], np.int64)[codes]


def _refuse_labels_among(model: MDP, rewards: Mapping[str, Any]) -> None:
    """A dictionary may be one of columns, or have a feature that is called "state"."""
    for name in (name for name in rewards if _key(name) == "state" and len(rewards) > 1):
        try:
            listed = _numbers(rewards[name], model.state_names, model.n_states, "state")
        except ValueError:
            continue
        if np.ndim(rewards[name]) == 1 and len(np.unique(listed)) > 1:
            raise InputError(
                f"{name!r} may be a feature or the label of each row: rename the feature, or "
                "give the columns as a data frame"
            )
