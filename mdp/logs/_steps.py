"""Find each logged step in a model, and how each episode stops. Impossible steps are refused."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from mdp._arrays import Rows, freeze_matrix
from mdp._kernel import inline, kernel
from mdp._model import MDP
from mdp._threads import split
from mdp._types import Bools, Floats, Ints, Sparse
from mdp.logs._demonstrations import NO_ACTION, BadStep, Demonstrations

# How an episode stops.
CUT = 0  # it would have gone on
ARRIVED = 1  # its last state is where it ended
LEFT = 2  # it ended with the next move, which was not logged
ABSORBED = 3  # it was called terminated in a state that the model never leaves

_UNAVAILABLE, _NO_CHANCE, _GOES_ON, _NO_END = range(1, 5)
_NO_ENDINGS = freeze_matrix(sp.csr_array((1, 1)))


def endings_of(model: MDP) -> Rows:
    """The transitions that end the episode, for kernels. Empty if there are none."""
    return _NO_ENDINGS if model.endings is None else freeze_matrix(model.endings)


@dataclass(frozen=True, eq=False)
class Steps:
    """Demonstrations as a model sees them."""

    rows: Ints  # each step's row, or -1 if it has no action
    lengths: Ints  # of the episodes, less any padding with terminal states
    fates: Ints  # how each episode stops
    stops: Bools  # the states that are terminal or absorbing
    stopping: Floats  # each row's chance of an ending or of such a state


def match(logs: Demonstrations, model: MDP) -> Steps:
    """Locate the steps, or name the first that the model calls impossible."""
    check_ranges(logs, model)
    actions = logs.step_actions
    firsts = logs.step_states[logs.ptr[:-1]]
    if logs.strict and (unlikely := np.flatnonzero(model.start[firsts] == 0)).size:
        reason = f"the model never starts in {model.describe(firsts[unlikely[0]])}"
        raise BadStep(logs, int(logs.ptr[unlikely[0]]), reason)

    stops = model.terminal | _absorbing(model) if logs.terminated.any() else model.terminal.copy()
    stopping = model.transitions @ stops.astype(float) if stops.any() else np.zeros(model.n_rows)
    if model.endings is not None:
        stopping += model.endings.sum(axis=1)
    rows = np.full(logs.n_steps, -1, np.int32)
    lengths, fates = logs.lengths.copy(), np.empty(logs.n_episodes, np.int8)
    faults = split(
        _follow,
        logs.n_episodes,
        10 * logs.n_steps,
        (logs.ptr, logs.step_states, logs.step_states[:0] if actions is None else actions),
        (logs.terminated, logs.strict),
        (model.first_row, model.row_action, model.terminal, stops, stopping),
        (*model.successors[:2], *endings_of(model)[:2]),
        (rows, lengths, fates),
    )
    for fault, position in faults:
        if fault:
            raise BadStep(logs, position, _explain(fault, logs, model, position))
    return Steps(rows, lengths, fates, stops, stopping)


def check_ranges(logs: Demonstrations, model: MDP) -> None:
    """Refuse a state or an action that the model does not have."""
    for what, values, size in (
        ("state", logs.step_states, model.n_states),
        ("action", logs.step_actions, model.n_actions),
    ):
        if values is not None and values.max() >= size:
            position = int(np.argmax(values >= size))
            reason = f"there is no {what} {values[position]}: they run from 0 to {size - 1}"
            raise BadStep(logs, position, reason)


def _absorbing(model: MDP) -> Bools:
    moves: Sparse = model.transitions
    stays = np.diff(moves.indptr) == 1
    only = moves.indptr[:-1][stays]
    stays[stays] = (moves.indices[only] == model.row_state[stays]) & (moves.data[only] == 1)
    return np.logical_and.reduceat(stays, model.state_ptr[:-1])


def _explain(fault: int, logs: Demonstrations, model: MDP, position: int) -> str:
    state = logs.step_states[position]
    action = NO_ACTION if logs.step_actions is None else logs.step_actions[position]
    place = model.describe(state, None if action == NO_ACTION else action)
    if fault == _UNAVAILABLE:
        return f"{place} is unavailable"
    if fault == _NO_END:
        return (
            f"the episode is marked terminated, but the model cannot end at {place}; mark the "
            "model's end states as terminal, or the episode as not terminated if it was cut off"
        )
    following = model.describe(logs.step_states[position + 1])
    if fault == _GOES_ON:
        return f"the model ends the episode after {place}, but the log goes on from {following}"
    return f"the model gives {place} no chance of leading to {following}"


@inline
def _find(ordered: Ints, begin: int, end: int, wanted: int) -> int:
    low, high = np.int64(begin), np.int64(end)
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return int(low) if low < end and ordered[low] == wanted else -1


@inline
def _reaches(ptr: Ints, column: Ints, begin: int, end: int, state: int) -> bool:
    found = False
    for row in range(begin, end if len(column) else begin):
        if _find(column, ptr[row], ptr[row + 1], state) >= 0:
            found = True
            break
    return found


@kernel
def _follow(
    begin: int,
    end: int,
    log: tuple[Ints, Ints, Ints],
    flags: tuple[Bools, bool],
    model: tuple[Ints, Ints, Bools, Bools, Floats],
    moves: tuple[Ints, Ints, Ints, Ints],
    found: tuple[Ints, Ints, Ints],
) -> tuple[int, int]:
    """Fill in `found` for a range of episodes. Returns the first fault and its position."""
    ptr, states, actions = log
    terminated, strict = flags
    first_row, row_action, terminal, stops, stopping = model
    go_ptr, go_state, end_ptr, end_state = moves
    rows, lengths, fates = found
    for episode in range(begin, end):
        last, fate = ptr[episode + 1] - 1, CUT
        for i in range(ptr[episode], last + 1):
            state = states[i]
            if terminal[state]:
                for padding in range(i, last):
                    if not terminal[states[padding + 1]]:
                        return _GOES_ON, padding
                rows[i], lengths[episode], fate = first_row[state], i + 1 - ptr[episode], ARRIVED
                break
            # The rows that the step may have taken.
            low, high = int(first_row[state]), int(first_row[state + 1])
            if len(actions) and actions[i] != NO_ACTION:
                low = _find(row_action, low, high, actions[i])
                if low < 0:
                    return _UNAVAILABLE, i
                rows[i], high = low, low + 1
            if i == last:
                if terminated[episode]:
                    fate = ABSORBED if stops[state] else -1
                    for row in range(low, high):
                        if fate < 0 and stopping[row] > 0:
                            fate = LEFT
                    if fate < 0:
                        return _NO_END, i
                break
            goes = _reaches(go_ptr, go_state, low, high, states[i + 1])
            closing = i + 1 == last
            # An action in the last state shows that the episode had not ended on arrival there.
            acts_on = len(actions) > 0 and actions[last] != NO_ACTION
            if goes and not (closing and terminated[episode] and not acts_on):
                continue
            if _reaches(end_ptr, end_state, low, high, states[i + 1]):
                if not closing:
                    return _GOES_ON, i
                fate = ARRIVED
                break
            if strict and not goes:
                return _NO_CHANCE, i
        fates[episode] = fate
    return 0, 0
