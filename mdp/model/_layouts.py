"""Turn each input form of the transitions into rows. The model checks the probabilities."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from mdp import limits
from mdp.basics import (
    Ints,
    Sparse,
    as_count,
    as_csr,
    as_flags,
    as_floats,
    as_indices,
    first_improper,
    is_sparse,
    without_noise,
)
from mdp.errors import InputError
from mdp.model._axes import LAYOUTS, Axes, InputOrder


def check_size(n_states: int, n_actions: int) -> None:
    """Refuse a model that is empty or too large."""
    if n_states < 1 or n_actions < 1:
        raise InputError("a model needs at least one state and one action")
    limits.check("states", n_states, limits.MAX_STATES)
    limits.check("state-action pairs", n_states * n_actions, limits.MAX_PAIRS)


def is_sparse_list(values: Any) -> bool:
    """Whether this is a list of matrices, some of them sparse."""
    listed = isinstance(values, list | tuple) or getattr(values, "dtype", None) == np.dtype(object)
    return listed and any(is_sparse(item) for item in values)


def rows_of_arrays(
    P: Any, layout: str, available: Any, state_names: Any, action_names: Any
) -> tuple[Sparse, Ints, int]:
    """The available rows, each one's `state·A + action`, and A."""
    if layout not in LAYOUTS:
        raise InputError(
            f"layout must be one of {', '.join(LAYOUTS)} (state, action, next state), "
            f"not {layout!r}"
        )
    matrix = stack(P, layout)
    count, n_states = matrix.shape
    if not n_states or count % n_states:
        raise InputError(f"sparse transitions must have shape (S·A, S), not {matrix.shape}")
    n_actions = count // n_states
    check_size(n_states, n_actions)
    if available is None:
        return matrix, np.arange(count), n_actions
    axes = Axes(n_states, n_actions, state_names, action_names, InputOrder(layout))
    pairs = np.flatnonzero(axes.mask(available, "available"))
    return as_csr(matrix, "transitions")[pairs], pairs, n_actions


def stack(P: Any, layout: str) -> Any:
    """One (S·A, S) matrix, dense or sparse as it came."""
    if is_sparse(P) and P.ndim == 2:
        if layout != "san":
            raise InputError('one sparse matrix has row s·A + a, which is layout "san"')
        return P
    if is_sparse_list(P):
        if layout != "asn":
            raise InputError('a list of sparse matrices, one per action, is layout "asn"')
        blocks = [as_csr(block, "transitions") for block in P]
        size = blocks[0].shape[0]
        for action, block in enumerate(blocks):
            if block.shape != (size, size):
                raise InputError(
                    f"the matrix of action {action} has shape {block.shape}, not {(size, size)}"
                )
        by_state = np.arange(len(blocks) * size).reshape(len(blocks), size).T.ravel()
        return sp.vstack(blocks, format="csr")[by_state]
    given = P if is_sparse(P) else as_floats(P, "transitions", gaps=True)
    if given.ndim != 3:
        raise InputError(f"dense transitions must have three axes, not shape {given.shape}")
    cube = given.transpose(tuple(layout.index(axis) for axis in "san"))
    n_states, n_actions, n_next = cube.shape
    if n_states != n_next:
        raise InputError(
            f"under layout {layout!r}, shape {given.shape} means {n_states} states "
            f"but {n_next} next states"
        )
    check_size(n_states, n_actions)
    return cube.reshape((n_states * n_actions, n_states))


def rows_of_entries(
    state: Any,
    action: Any,
    next_state: Any,
    probability: Any,
    ends: Any,
    n_states: int | None,
    n_actions: int | None,
) -> tuple[Sparse, Sparse | None, Ints, int, InputOrder]:
    """The transitions that go on and that end, each row's `state·A + action`, A and the order."""
    n_states = None if n_states is None else as_count(n_states, "n_states")
    n_actions = None if n_actions is None else as_count(n_actions, "n_actions")
    state = as_indices(state, "states", n_states)
    action = as_indices(action, "actions", n_actions)
    next_state = as_indices(next_state, "next states", n_states)
    probability = without_noise(as_floats(probability, "probabilities"))
    ending = np.zeros(state.shape, bool) if ends is None else as_flags(ends, "ends")
    if state.ndim != 1 or any(
        column.shape != state.shape for column in (action, next_state, probability, ending)
    ):
        raise InputError("the columns of the transitions must be vectors of one length")
    # Checked before repeats add up, which could hide a negative entry.
    if (bad := first_improper(probability)) is not None:
        raise InputError(
            f"state {state[bad]}, action {action[bad]} has probability {probability[bad]} "
            f"for next state {next_state[bad]}"
        )
    if n_states is None:
        n_states = int(max(state.max(initial=-1), next_state.max(initial=-1))) + 1
    if n_actions is None:
        n_actions = int(action.max(initial=-1)) + 1
    check_size(n_states, n_actions)

    pair = state * n_actions + action
    listed = np.zeros(n_states * n_actions, bool)
    listed[pair] = True
    pairs = np.flatnonzero(listed)
    row = pair if listed.all() else (np.cumsum(listed, dtype=np.int32) - 1)[pair]
    row, next_state = row.astype(np.int32, copy=False), next_state.astype(np.int32, copy=False)

    def matrix(chosen: Any) -> Sparse:
        entries = (probability[chosen], (row[chosen], next_state[chosen]))
        return sp.coo_array(entries, shape=(len(pairs), n_states))

    order = InputOrder.of_rows(state, action, n_states, n_actions)
    if not ending.any():
        return matrix(slice(None)), None, pairs, n_actions, order
    return matrix(~ending), matrix(ending), pairs, n_actions, order
