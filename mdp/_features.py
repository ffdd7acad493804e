"""Features and rewards, reduced to their expected value on each of the model's rows."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from mdp import limits
from mdp._arrays import (
    as_csr,
    as_floats,
    as_names,
    as_vector,
    freeze_matrix,
    frozen,
    is_sparse,
    locate,
    mask_note,
    unsigned,
)
from mdp._axes import InLayout, Reward
from mdp._errors import InputError
from mdp._frozen import Frozen
from mdp._kernel import kernel
from mdp._layouts import is_sparse_list, stack
from mdp._model import MDP, check_model
from mdp._products import pull, push
from mdp._threads import split
from mdp._types import Floats, Ints, Matrix, Names, Sparse

FeatureValues: TypeAlias = Reward | Mapping[str, Reward]

# Squares of discounted sums must stay finite.
_LARGEST = 1e100


class Features(Frozen):
    """k features of a model. They stay sparse, and features of states are stored once per state.

    `values` is (S, k), (S, A, k), (S·A, k) or, per transition, (S, A, S, k); a sparse (S, k) or
    (S·A, k) matrix; a list of k sparse (S·A, S) matrices; a data frame; or `{name: reward}`.
    Arrays may also be in the layout of the model's transitions, and `InLayout` says which is meant
    where the shape fits both. Values that could be misread raise `InputError`.

    A state's features count on arrival, also where the episode ends there. No action is taken in
    a terminal state, so its pairs and transitions earn nothing, and values meant for it alone are
    refused.
    """

    def __init__(self, model: MDP, values: FeatureValues, names: Names | None = None) -> None:
        check_model(model)
        layout = values.layout if isinstance(values, InLayout) else None
        given: Any = values.values if isinstance(values, InLayout) else values
        if is_sparse(given):
            given = as_csr(given, "features") if given.ndim == 2 else given  # DOK is a Mapping
        own = given if isinstance(given, Mapping) else getattr(given, "columns", None)
        if names is None:
            names = own
        elif own is not None and isinstance(names, list | tuple) and set(names) == set(own):
            given = {name: given[name] for name in names}  # the same names, in another order
        self._build(model, *_read_features(model, given, layout), names)

    @classmethod
    def from_rows(cls, model: MDP, table: Matrix, names: Names | None = None) -> "Features":
        """Features given for each of the model's sorted rows, as an (R, k) matrix."""
        matrix = as_csr(table, "features")
        if matrix.shape[0] != model.n_rows:
            raise InputError(f"the model has {model.n_rows} rows, the features {matrix.shape[0]}")
        return _features(model, matrix, False, names)

    def _build(self, model: MDP, table: Sparse, on_states: bool, names: Names | None) -> None:
        self.model = model
        self.k = int(table.shape[1])
        if not self.k:
            raise InputError("there must be at least one feature")
        limits.check("features", self.k, limits.MAX_FEATURES)
        self.names = as_names(names, "feature", self.k) or tuple(f"f{i}" for i in range(self.k))
        if (bad := _first_unusable(table.data)) is not None:
            row, column = locate(table, bad)
            place = model.describe(row) if on_states else model.describe_row(row)
            raise _unusable(f"feature {self.names[column]!r}", table.data[bad], place)
        self.by_state: Sparse = table if on_states else None
        shared = on_states and model.endings is None
        self._table = _states_to_rows(model, table) if on_states and not shared else table
        # Row i of the table serves the model's rows _serves[i] to _serves[i + 1].
        self._serves = model.first_row if shared else unsigned(np.arange(model.n_rows + 1))
        freeze_matrix(table)
        self._rows = freeze_matrix(self._table)
        # Sums are taken in blocks of rows, which keeps their rounding small at no cost in time.
        size = self._table.shape[0]
        self._block = max(math.isqrt(size), 8 * self.k * size // (self._table.nnz + size), 1)
        self.summation_depth = model.n_actions + min(self._block + size // self._block, size) + 3
        magnitudes = np.zeros(self.k)
        np.maximum.at(magnitudes, self._table.indices, np.abs(self._table.data))
        self.magnitudes = frozen(magnitudes)
        self.largest = float(magnitudes.max())
        self.relative_magnitudes = frozen(magnitudes / (self.largest or 1.0))
        self._freeze()

    def matrix(self) -> Sparse:
        """The features of every row, as a sparse (R, k) matrix."""
        return self._by_row

    @cached_property
    def _by_row(self) -> Sparse:
        if self._table.shape[0] == self.model.n_rows:
            return self._table
        matrix = self._table[self.model.row_state]
        freeze_matrix(matrix)
        return matrix

    def distinct_rows(self) -> tuple[Sparse, Ints]:
        """The stored table, and which of its rows serves each of the model's."""
        is_shared = self._table.shape[0] < self.model.n_rows
        return self._table, self.model.row_state if is_shared else np.arange(self.model.n_rows)

    @property
    def n_entries(self) -> int:
        """The number of stored values."""
        return len(self._rows.value)

    def reward(self, weights: ArrayLike, *, absolute: bool = False) -> Floats:
        """Each row's reward `w·φ`, or `w·|φ|`."""
        weights = as_vector(weights, "the weights", self.k, finite=False).copy()
        reward = np.empty(self.model.n_rows)
        size = len(self._serves) - 1
        split(_weigh, size, self.n_entries, self._serves, *self._rows, weights, absolute, reward)
        return reward

    def expectations(self, occupancy: ArrayLike, *, absolute: bool = False) -> Floats:
        """`Σ x·φ`, or `Σ x·|φ|`, for the occupancy x of the rows."""
        occupancy = as_vector(occupancy, "the occupancy", self.model.n_rows, finite=False)
        total, part, view = np.zeros(self.k), np.zeros(self.k), frozen(occupancy.view())
        _accumulate(self._serves, *self._rows, view, absolute, self._block, part, total)
        return total

    def transformed(self, matrix: Matrix, names: Names | None = None) -> "Features":
        """The features `φ @ matrix`."""
        table = self._table if self.by_state is None else self.by_state
        product = as_csr(table @ as_csr(matrix, "the transformation"), "features")
        return _features(self.model, product, self.by_state is not None, names)

    def __repr__(self) -> str:
        return f"Features({self.k:,} on {'pairs' if self.by_state is None else 'states'})"

    def __reduce__(self) -> tuple[Any, ...]:
        table = self._table if self.by_state is None else self.by_state
        return _features, (self.model, table, self.by_state is not None, self.names)


def _features(model: MDP, table: Sparse, on_states: bool, names: Names | None) -> Features:
    features = Features.__new__(Features)
    features._build(model, table, on_states, names)
    return features


def as_features(
    model: MDP, values: FeatureValues | Features, names: Names | None = None
) -> Features:
    """Features in any form, on this model."""
    if not isinstance(values, Features):
        return Features(model, values, names)
    if values.model is model and names is None:
        return values
    names = values.names if names is None else names
    if values.by_state is not None:
        return Features(model, values.by_state, names)
    check_model(model)
    if not _has_same_rows(values.model, model):
        raise InputError("these Features were built for another model: give their values instead")
    return Features.from_rows(model, values.matrix(), names)


def _has_same_rows(one: MDP, other: MDP) -> bool:
    """Whether expectations over a row, which may involve all of these, carry over."""
    if one.n_states != other.n_states or not np.array_equal(one.pairs, other.pairs):
        return False
    if one.endings is not None or other.endings is not None:
        if one.discount != other.discount or one.endings is None or other.endings is None:
            return False
        if (one.endings != other.endings).nnz:
            return False
    return not (one.transitions != other.transitions).nnz


def row_reward(model: MDP, reward: Reward) -> Floats:
    """A new vector with each row's expected reward."""
    check_model(model)
    values, on_states = _read_reward(model, reward)
    if (bad := _first_unusable(values)) is not None:
        place = model.describe(bad) if on_states else model.describe_row(bad)
        raise _unusable("the reward", values[bad], place)
    return _states_to_rows(model, values) if on_states else np.array(values)


def _first_unusable(values: Floats) -> int | None:
    if not values.size or -_LARGEST <= values.min() <= values.max() <= _LARGEST:
        return None
    return int(np.argmin(np.abs(values) <= _LARGEST))


def _unusable(what: str, value: float, place: str) -> InputError:
    hint = "; to forbid an action, leave it out of the model's `available` mask"
    return InputError(
        f"{what} is {value} at {place}{mask_note(value)}: it must be a number within ±{_LARGEST:g}"
        + (hint if value < 0 or np.isnan(value) else "")
    )


def _read_features(model: MDP, values: Any, layout: str | None) -> tuple[Sparse, bool]:
    """A matrix with a row per state (True) or per row of the model (False)."""

    def stated(part: Any) -> Any:
        return part if layout is None or isinstance(part, InLayout) else InLayout(part, layout)

    if isinstance(values, Mapping):
        return _read_columns(model, map(stated, values.values()))
    if is_sparse_list(values):
        return _read_columns(model, map(stated, values))
    place, table = model.axes.read(stated(values), "features", with_k=True)
    if place == "transitions":
        return _read_columns(model, (InLayout(table[..., i], "san") for i in range(table.shape[2])))
    table = as_csr(table, "features")
    return (table, True) if place == "states" else (_pairs_to_rows(model, table), False)


def _read_columns(model: MDP, columns: Iterable[Any]) -> tuple[Sparse, bool]:
    def compress(values: Floats, on_states: bool) -> tuple[Sparse, bool]:
        return as_csr(values[None], "features").T, on_states

    read = [compress(*_read_reward(model, column, "each feature")) for column in columns]
    if not read:
        raise InputError("there must be at least one feature")
    on_states = all(flag for _, flag in read)
    parts = [_states_to_rows(model, c.tocsr()) if flag > on_states else c for c, flag in read]
    return as_csr(sp.hstack(parts), "features"), on_states


def _read_reward(model: MDP, reward: Any, what: str = "the reward") -> tuple[Floats, bool]:
    """A vector with an entry per state (True) or per row (False)."""
    given = reward.values if isinstance(reward, InLayout) else reward
    if is_sparse_list(given):  # one matrix for each action
        reward = InLayout(stack(given, "asn"), "san")
    place, table = model.axes.read(reward, what)
    if place == "states":
        return table, True
    if place == "pairs":
        return _pairs_to_rows(model, as_floats(table, what)), False
    table = as_csr(table, what) if is_sparse(table) else table
    moves = model.transitions if model.endings is None else model.transitions + model.endings
    rows = np.repeat(np.arange(model.n_rows), np.diff(moves.indptr))
    # Only possible transitions are read, so the others may hold anything.
    paid = as_floats(table[model.pairs[rows], moves.indices], what).ravel() if moves.nnz else 0.0
    _check_terminal_loops(model, table, moves.indices, paid)
    return np.bincount(rows, moves.data * paid, model.n_rows).astype(np.float64), False


def _check_terminal_pairs(model: MDP, by_pair: Any) -> None:
    """Refuse a goal's reward on its own pairs, which would be lost.

    It shows as one value for all the actions that pay, or as one far outside those of other states.
    An action's cost in all states alike is no goal, and nor is filler that looks like the rest.
    """
    A, ended = model.n_actions, model.terminal
    lost = (np.flatnonzero(ended)[:, None] * A + np.arange(A)).ravel()
    table = by_pair[:, None] if by_pair.ndim == 1 else by_pair
    found = sp.coo_array(table[lost])
    live = model.pairs[~ended[model.row_state]]
    for column in np.unique(found.col[np.isfinite(found.data)]) if len(live) else ():
        values = as_floats(table[:, [column]], "features")[:, 0]
        own, others = values[lost].reshape(-1, A), values[live]
        if (own == own[0]).all() and (others == own[0, live % A]).all():
            continue
        pays = np.isfinite(own) & (own != 0)
        low, high = (
            f(own, axis=1, where=pays, initial=x) for f, x in ((np.min, np.inf), (np.max, -np.inf))
        )
        room = np.ptp(others) / 2
        is_goal = (low == high) | (high > others.max() + room) | (low < others.min() - room)
        if is_goal.any():
            first = int(is_goal.argmax())
            raise _never_counts(model, lost[first * A] // A, own[first, pays[first]][0])


def _check_terminal_loops(model: MDP, table: Any, arrivals: Ints, paid: Any) -> None:
    """Refuse a reward for staying in a terminal state, unless arriving there pays it too."""
    A, arriving = model.n_actions, model.terminal[arrivals]
    if not arriving.any():
        return
    low, high = np.full(model.n_states, np.inf), np.full(model.n_states, -np.inf)
    np.fmin.at(low, arrivals[arriving], paid[arriving])
    np.fmax.at(high, arrivals[arriving], paid[arriving])
    states = np.repeat(np.flatnonzero(low <= high), A)
    loops = as_floats(table[states * A + np.arange(len(states)) % A, states], "rewards").ravel()
    wrong = np.isfinite(loops) & (loops != 0) & ((loops < low[states]) | (loops > high[states]))
    if wrong.any():
        raise _never_counts(model, states[wrong][0], loops[wrong][0])


def _never_counts(model: MDP, state: int, value: float) -> InputError:
    return InputError(
        f"{model.describe(state)} is terminal, so no action is taken there and its value of "
        f"{value:g} would never count: put what arriving is worth on the state, or on the "
        "transitions into it, or else set it to 0"
    )


def _pairs_to_rows(model: MDP, by_pair: Any) -> Any:
    if model.is_full and not model.terminal.any():
        return by_pair
    _check_terminal_pairs(model, by_pair)
    by_row, ended = by_pair[model.pairs], model.terminal[model.row_state]
    if not isinstance(by_row, np.ndarray):
        by_row.data[np.repeat(ended, np.diff(by_row.indptr))] = 0
        by_row.eliminate_zeros()
    else:
        by_row[ended] = 0
    return by_row


def _states_to_rows(model: MDP, by_state: Any) -> Any:
    by_row = by_state[model.row_state]
    if model.endings is None:
        return by_row
    total = by_row + model.discount * (model.endings @ by_state)
    return as_csr(total, "features") if is_sparse(total) else total


@kernel
def _weigh(
    begin: int,
    end: int,
    serves: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    weights: Floats,
    absolute: bool,
    reward: Floats,
) -> None:
    for i in range(np.uint32(begin), np.uint32(end)):
        total = 0.0
        if absolute:
            for j in range(ptr[i], ptr[i + 1]):
                total += weights[column[j]] * abs(value[j])
        else:
            total = pull(column, value, ptr[i], ptr[i + 1], weights)
        for row in range(serves[i], serves[i + 1]):
            reward[row] = total


@kernel
def _accumulate(
    serves: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    occupancy: Floats,
    absolute: bool,
    block: int,
    part: Floats,
    total: Floats,
) -> None:
    size = len(serves) - 1
    for begin in range(0, size, block):
        for i in range(np.uint32(begin), np.uint32(min(begin + block, size))):
            mass = 0.0
            for row in range(serves[i], serves[i + 1]):
                mass += occupancy[row]
            if mass != 0 and absolute:
                for j in range(ptr[i], ptr[i + 1]):
                    part[column[j]] += mass * abs(value[j])
            elif mass != 0:
                push(column, value, ptr[i], ptr[i + 1], mass, part)
        for feature in range(len(total)):
            total[feature] += part[feature]
            part[feature] = 0.0
