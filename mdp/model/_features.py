"""The features of a model, by row or by state."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mdp import limits
from mdp.basics import (
    Floats,
    Frozen,
    Ints,
    Matrix,
    Names,
    Sparse,
    as_csr,
    as_names,
    as_vector,
    freeze_matrix,
    frozen,
    is_sparse,
    locate,
    unsigned,
)
from mdp.errors import InputError
from mdp.linalg import effort, kernel, pull, push, split
from mdp.model._axes import InLayout
from mdp.model._label_columns import by_label_columns
from mdp.model._model import MDP, check_model
from mdp.model._rewards import (
    FeatureValues,
    first_unusable,
    read_features,
    states_to_rows,
    unusable,
)

_LONG_ROW = 8  # features, from which a full row is worth vector instructions


class Features(Frozen):
    """The k features of a model, checked once. They are immutable.

    They stay sparse, and features of states are stored once per state. A state's features count on
    arrival, also where the episode ends there. No action is taken in a terminal state, so its pairs
    and transitions earn nothing.

    Args:
        model: The model that they belong to.
        values: An array of shape (S, k), (S, A, k), (S·A, k) or, per transition, (S, A, S, k); a
            sparse (S, k) or (S·A, k) matrix; a list of k sparse (S·A, S) matrices; a data frame,
            whose columns `state` and `action` label its rows; or `{name: reward}`. Arrays may also
            be in the layout of the model's transitions, and `InLayout` says which is meant where
            the shape fits both.
        names: The features' names. By default they are the keys or columns of `values`, or else
            `f0`, `f1` and so on.

    Attributes:
        model: The model that they belong to.
        k: The number of features.
        names: Their names.
        magnitudes: The largest magnitude of each feature.

    Raises:
        InputError: If the values do not fit the model, could be misread, are not finite where they
            can be met, or are meant for a terminal state's own pairs or transitions.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> features = mdp.Features(model, {"speed": [[3, 1]], "safety": [[-2, 0]]})
        >>> features.names, features.magnitudes
        (('speed', 'safety'), array([3., 2.]))
    """

    _source: "Features | None" = None

    def __init__(self, model: MDP, values: FeatureValues, names: Names | None = None) -> None:
        check_model(model)
        layout = values.layout if isinstance(values, InLayout) else None
        given: Any = values.values if isinstance(values, InLayout) else values
        if is_sparse(given):
            given = as_csr(given, "features") if given.ndim == 2 else given  # DOK is a Mapping
        named = isinstance(names, list | tuple) and "state" in names  # so it is meant as a feature
        if not named and (aligned := by_label_columns(model, given)) is not None:
            given = aligned
        own = given if isinstance(given, Mapping) else getattr(given, "columns", None)
        if names is None:
            names = own
        elif own is not None and isinstance(names, list | tuple) and set(names) == set(own):
            given = {name: given[name] for name in names}  # the same names, in another order
        self._build(model, *read_features(model, given, layout), names)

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
        if (bad := first_unusable(table.data)) is not None:
            row, column = locate(table, bad)
            place = model.describe(row) if on_states else model.describe_row(row)
            raise unusable(f"feature {self.names[column]!r}", table.data[bad], place)
        self.by_state: Sparse = table if on_states else None
        shared = on_states and model.endings is None
        self._table = states_to_rows(model, table) if on_states and not shared else table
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

    @property
    def source(self) -> "Features":
        """The features on the user's model, of which these may be the standard form."""
        return self._source or self

    def matrix(self) -> Sparse:
        """Give the features of each of the model's R rows, which are its available pairs.

        Returns:
            A sparse, read-only (R, k) matrix.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> mdp.Features(model, [[[3, -2], [1, 0]]]).matrix().toarray().tolist()
            [[3.0, -2.0], [1.0, 0.0]]
        """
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

    def planned_reward(self, weights: ArrayLike) -> Floats:
        """The reward `w·φ` in the smallest form that the model's planner takes."""
        return self.reward(weights)

    def expectations(self, occupancy: ArrayLike, *, absolute: bool = False) -> Floats:
        """`Σ x·φ`, or `Σ x·|φ|`, for the occupancy x of the rows."""
        occupancy = as_vector(occupancy, "the occupancy", self.model.n_rows, finite=False)
        total, part, view = np.zeros(self.k), np.zeros(self.k), frozen(occupancy.view())
        _accumulate(self._serves, *self._rows, view, absolute, self._block, part, total)
        effort.add(self.n_entries / 2 + self.model.n_rows)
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
        elif ptr[i + 1] - ptr[i] == len(weights) >= _LONG_ROW:
            for feature in range(np.uint64(len(weights))):
                total += weights[feature] * value[np.uint64(ptr[i]) + feature]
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
            elif mass != 0 and ptr[i + 1] - ptr[i] == len(part) >= _LONG_ROW:
                for feature in range(np.uint64(len(part))):
                    part[feature] += mass * value[np.uint64(ptr[i]) + feature]
            elif mass != 0:
                push(column, value, ptr[i], ptr[i + 1], mass, part)
        for feature in range(len(total)):
            total[feature] += part[feature]
            part[feature] = 0.0
