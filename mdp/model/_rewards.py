"""Read rewards and features, in any form, as their expected value on each of the model's rows."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from mdp.basics import Floats, Ints, Sparse, as_csr, as_floats, is_sparse, mask_note
from mdp.errors import InputError
from mdp.model._axes import InLayout, Reward
from mdp.model._label_columns import by_label_columns
from mdp.model._layouts import is_sparse_list, stack
from mdp.model._model import MDP, check_model

FeatureValues: TypeAlias = Reward | Mapping[str, Reward]

# Squares of discounted sums must stay finite.
_LARGEST = 1e100


def row_reward(model: MDP, reward: Reward) -> Floats:
    """A new vector with each row's expected reward."""
    check_model(model)
    values, on_states = _read_reward(model, reward)
    if (bad := first_unusable(values)) is not None:
        place = model.describe(bad) if on_states else model.describe_row(bad)
        raise unusable("the reward", values[bad], place)
    return states_to_rows(model, values) if on_states else np.array(values)


def first_unusable(values: Floats) -> int | None:
    if not values.size or -_LARGEST <= values.min() <= values.max() <= _LARGEST:
        return None
    return int(np.argmin(np.abs(values) <= _LARGEST))


def unusable(what: str, value: float, place: str) -> InputError:
    hint = "; to forbid an action, leave it out of the model's `available` mask"
    return InputError(
        f"{what} is {value} at {place}{mask_note(value)}: it must be a number within ±{_LARGEST:g}"
        + (hint if value < 0 or np.isnan(value) else "")
    )


def read_features(model: MDP, values: Any, layout: str | None) -> tuple[Sparse, bool]:
    """A matrix with a row per state (True) or per row of the model (False)."""

    def stated(part: Any) -> Any:
        return part if layout is None or isinstance(part, InLayout) else InLayout(part, layout)

    if isinstance(values, Mapping):
        return _read_columns(model, map(stated, values.values()))
    if is_sparse_list(values):
        return _read_columns(model, map(stated, values))
    try:
        place, table = model.axes.read(stated(values), "features", with_k=True)
    except InputError as error:
        if not (is_sparse(values) or isinstance(values, np.ndarray)):
            raise
        if values.shape[:-1] != (model.n_rows,):
            raise
        raise InputError(
            f"{error}. If this is the matrix() of some Features, give those Features themselves, "
            "or mdp.Features.from_rows(model, matrix)"
        ) from None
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
    parts = [states_to_rows(model, c.tocsr()) if flag > on_states else c for c, flag in read]
    return as_csr(sp.hstack(parts), "features"), on_states


def _read_reward(model: MDP, reward: Any, what: str = "the reward") -> tuple[Floats, bool]:
    """A vector with an entry per state (True) or per row (False)."""
    given = reward.values if isinstance(reward, InLayout) else reward
    if (columns := by_label_columns(model, given)) is not None:
        if len(columns) != 1:
            raise InputError(
                f"{what}: beside 'state' and any 'action', a frame must have one column of values"
            )
        (reward,) = columns.values()
    elif is_sparse_list(given):  # one matrix for each action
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
    if not abs(on_lost := table[lost]).sum():
        return
    found = sp.coo_array(on_lost)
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


def states_to_rows(model: MDP, by_state: Any) -> Any:
    by_row = by_state[model.row_state]
    if model.endings is None:
        return by_row
    total = by_row + model.discount * (model.endings @ by_state)
    return as_csr(total, "features") if is_sparse(total) else total
