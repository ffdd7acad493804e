"""Work out what the axes of a reward, of features or of a mask are.

People lay these out as they did the transitions. So an array may be in the order state, action,
next state, or in the model's own. It is read in whichever its shape fits, and refused if it fits
both and they disagree. A *reading* names an array's axes: ("as", "n") has a row for each action
and state, action first, and a column for each next state.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from mdp.basics import (
    Bools,
    Ints,
    Matrix,
    as_csr,
    as_flags,
    as_floats,
    has_own_index,
    in_order,
    is_sparse,
)
from mdp.errors import InputError, suggestion

LAYOUTS = ("san", "asn", "sna")

Place = Literal["states", "pairs", "transitions"]
Reading: TypeAlias = tuple[str, ...]

_PLACES: dict[int, Place] = {1: "states", 2: "pairs", 3: "transitions"}


@dataclass(frozen=True, eq=False)
class InLayout:
    """A reward, features or a mask, with the order of its axes, for where the shape leaves doubt.

    Args:
        values: The array, or `{name: reward}`. Features have one more axis, which is last.
        layout: `"san"`, `"asn"` or `"sna"`, as for the transitions, or `"sa"` or `"as"` for values
            on pairs.

    Raises:
        InputError: If the layout is none of those.

    Examples:
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]  # action 0 stays, and action 1 swaps
        >>> model = mdp.MDP.from_arrays(P, layout="asn", start=0, discount=0.5)
        >>> reward = mdp.InLayout([[0, 0], [1, 1]], "sa")  # state 1 pays
        >>> round(mdp.plan(model, reward).value, 3)
        1.0
    """

    values: Matrix | Mapping[str, Matrix]
    layout: str

    def __post_init__(self) -> None:
        if self.layout not in (known := (*LAYOUTS, "sa", "as")):
            raise InputError(f"unknown layout {self.layout!r}: {suggestion(self.layout, known)}")


Reward: TypeAlias = Matrix | InLayout


class InputOrder(NamedTuple):
    """How a model's transitions were given.

    `shuffled_rows` is the number of rows, if a list that follows them could be mistaken for one in
    the model's order, and otherwise 0.
    """

    layout: str = "san"
    shuffled_rows: int = 0

    @classmethod
    def of_rows(cls, states: Ints, actions: Ints, n_states: int, n_actions: int) -> "InputOrder":
        """For rows, or entries, that list these states and actions."""
        count = len(states)
        if count == n_states and np.bincount(states).max() == 1:
            return cls("san", count * bool((states != np.arange(count)).any()))
        if count == n_states * n_actions > n_states:
            return cls(
                "san", count * bool((states * n_actions + actions != np.arange(count)).any())
            )
        return cls()


class Axes(NamedTuple):
    """The sizes, names and given order of a model's states and actions."""

    n_states: int
    n_actions: int
    state_names: Sequence[str] | None = None
    action_names: Sequence[str] | None = None
    order: InputOrder = InputOrder()

    def shape(self, reading: Reading) -> tuple[int, ...]:
        """The shape of an array with these axes."""
        sizes = {"s": self.n_states, "a": self.n_actions, "n": self.n_states}
        return tuple(prod(sizes[letter] for letter in axis) for axis in reading)

    def mask(self, values: Reward, what: str) -> Bools:
        """A mask of pairs, as an (S, A) array."""
        shape = self.n_states, self.n_actions
        given = np.shape(as_flags(values.values if isinstance(values, InLayout) else values, what))
        if given not in (shape, shape[::-1]):
            raise InputError(
                f"{what} must be a true-or-false mask of shape {shape}; it has shape {given}"
            )
        return np.asarray(self.read(values, what)[1].reshape(shape) != 0)

    def read(self, values: Any, what: str, *, with_k: bool = False) -> tuple[Place, Any]:
        """What the values belong to, and the values as (S,), (S·A,) or (S·A, S), state first.

        `with_k` says that they have a last axis of features, which is kept.
        """
        stated = isinstance(values, InLayout)
        layouts = [values.layout] if stated else list(dict.fromkeys(["san", self.order.layout]))
        values = values.values if stated else values
        given = _as_array(values, what, with_k)
        shape = given.shape[: given.ndim - with_k]
        fitting = (self._first_fit(layout, shape, with_k) for layout in layouts)
        readings = list(dict.fromkeys(filter(None, fitting)))
        # Features in the very shape of the transitions are more likely one reward on them.
        like_transitions = readings == [("a", "s")] and given.shape == self.shape(tuple("asn"))
        if not readings or (like_transitions and not stated):
            raise self._wrong_shape(what, given.shape, layouts[0], with_k)
        if 1 in (self.n_states, self.n_actions):
            del readings[1:]  # the orders are all the same

        table, *others = self._tables(values, given, readings, what)
        if others and not _equal(table, others[0], what):
            raise InputError(
                f"{what}: shape {given.shape} fits the layout {layouts[1]!r} of the transitions "
                'as well as "san" (state, action, next state); say which it has, with '
                f'mdp.InLayout(values, "{layouts[1]}") or mdp.InLayout(values, "san")'
            )
        place = _PLACES[len("".join(readings[0]))]
        # Sparse features of states are the form in which one model passes them to another.
        listed = len(readings[0][0]) == 2 or (place == "states" and not is_sparse(given))
        if listed and not stated and not has_own_index(values):
            self._check_row_order(given, what)
        return place, table

    def _first_fit(self, layout: str, shape: tuple[int, ...], with_k: bool) -> Reading | None:
        for reading in _readings(layout, with_k):
            if len(reading) == len(shape) and self.shape(reading) == shape:
                return reading
        return None

    def _tables(self, values: Any, given: Any, readings: list[Reading], what: str) -> list[Any]:
        """The values under each reading that their labels allow."""
        tables, errors = [], []
        for reading in readings:
            try:
                aligned = in_order(
                    values, reading, self.state_names, self.action_names, self.n_actions
                )
            except InputError as error:
                errors.append(error)
            else:
                array = given if aligned is values else as_floats(aligned, what)
                tables.append(self._state_first(array, reading))
        if not tables:
            raise errors[0]
        return tables

    def _state_first(self, array: Any, reading: Reading) -> Any:
        S, A = self.n_states, self.n_actions
        if reading[0] == "as":
            return array[np.arange(A * S).reshape(A, S).T.ravel()]
        if "a" not in reading:
            return array
        order = [reading.index(axis) for axis in "san" if axis in reading]
        if is_sparse(array) and array.ndim == 2:
            array = array.toarray()  # a reward on pairs
        array = array.transpose((*order, *range(len(order), array.ndim)))
        return array.reshape((S * A, *array.shape[2:]))

    def _check_row_order(self, given: Any, what: str) -> None:
        if given.shape[0] == self.order.shuffled_rows and not _equal(given[1:], given[:-1], what):
            raise InputError(
                f"{what}: the transitions came as {given.shape[0]} rows that were not in order of "
                "state and action, and the values may follow either order. If they follow the "
                "rows, put them in an array by state and action; if they are sorted, give "
                'mdp.InLayout(values, "san")'
            )

    def _wrong_shape(self, what: str, shape: Any, layout: str, with_k: bool) -> InputError:
        forms = [
            f"{(*self.shape(reading), *'k' * with_k)} on {_PLACES[len(reading)]}".replace("'", "")
            for reading in _readings(layout, with_k)
            if len(reading[0]) == 1
        ]
        return InputError(
            f"{what} must have shape {' or '.join(forms)}, not {shape}; "
            "for another order of the axes, see mdp.InLayout"
        )


def _readings(layout: str, with_k: bool) -> list[Reading]:
    pair = layout.replace("n", "")
    on_pairs = [tuple(pair), (pair,)]
    if layout == pair:
        return on_pairs
    return [("s",), *on_pairs, tuple(layout), *([] if with_k else [(pair, "n")])]


def _as_array(values: Any, what: str, with_k: bool) -> Any:
    """Dense, with NaN where it is masked, or else sparse as it came."""
    if not is_sparse(values) or values.ndim == 1:
        return as_floats(values, what, gaps=True)
    return as_csr(values, "features" if with_k else "rewards") if values.ndim == 2 else values


def _equal(one: Any, other: Any, what: str) -> bool:
    if not is_sparse(one):
        return np.array_equal(one, other, equal_nan=True)
    one, other = (as_csr(table.reshape((table.shape[0], -1)), what) for table in (one, other))
    return not (one != other).nnz
