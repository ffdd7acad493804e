"""Find each logged step in a model, and how each episode stops. Impossible steps are refused."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Rows, Sparse, freeze_matrix, unsigned
from mdp.linalg import kernel, split
from mdp.logs._step_log import NO_ACTION, BadStep, StepLog
from mdp.model import MDP

# How an episode stops.
CUT = 0  # it would have gone on
ARRIVED = 1  # its last state is where it ended
LEFT = 2  # it ended with the next move, which was not logged
ABSORBED = 3  # it was called terminated in a state that the model never leaves
OUTLASTED = 4  # it is known to have gone on until the model's `max_steps`

_UNAVAILABLE, _NO_CHANCE, _GOES_ON, _NO_END, _TOO_LONG = range(1, 6)
_LENIENT = " (to accept such steps, give strict=False)"
_SHORT = 16  # entries, beyond which a search beats a scan
_NO_ENDINGS = freeze_matrix(sp.csr_array((1, 1)))


def endings_of(model: MDP) -> Rows:
    """The transitions that end the episode, for kernels. Empty if there are none."""
    return _NO_ENDINGS if model.endings is None else freeze_matrix(model.endings)


@dataclass(frozen=True, eq=False)
class Steps:
    """StepLog as a model sees them."""

    rows: Ints  # each step's row, or -1 if it has no action
    lengths: Ints  # of the episodes, less any padding with terminal states
    fates: Ints  # how each episode stops
    stops: Bools  # the states that are terminal or absorbing
    stopping: Floats  # each row's chance of an ending or of such a state


def match(logs: StepLog, model: MDP) -> Steps:
    """Locate the steps, or name the first that the model calls impossible."""
    check_ranges(logs, model)
    actions = logs.step_actions
    firsts = logs.step_states[logs.ptr[:-1]]
    if logs.strict and (unlikely := np.flatnonzero(model.start[firsts] == 0)).size:
        reason = f"the model never starts in {model.describe(firsts[unlikely[0]])}{_LENIENT}"
        raise BadStep(logs, int(logs.ptr[unlikely[0]]), reason)

    limit = model.max_steps or int(logs.lengths.max()) + 1
    stops = model.terminal | _absorbing(model) if logs.terminated.any() else model.terminal.copy()
    stopping = model.transitions @ stops.astype(float) if stops.any() else np.zeros(model.n_rows)
    if model.endings is not None:
        stopping += model.endings.sum(axis=1)
    rows = np.full(logs.n_steps, -1, np.int32)
    states, work = unsigned(logs.step_states), 10 * logs.n_steps
    if actions is not None:
        split(_find_rows, len(rows), work, states, actions, model.first_row, model.row_action, rows)
    goes, ends = np.zeros((2, logs.n_steps), bool)
    for moves, possible in ((model.successors, goes), (endings_of(model), ends)):
        if len(moves.column):
            split(
                _find_moves,
                len(rows) - 1,
                work,
                states,
                rows,
                model.first_row,
                *moves[:2],
                possible,
            )
    lengths, fates = logs.lengths.copy(), np.empty(logs.n_episodes, np.int8)
    fault, position = _follow(
        (logs.ptr, states, logs.step_states[:0] if actions is None else actions),
        (logs.terminated, logs.strict, goes, ends, limit),
        (model.first_row, model.terminal, stops, stopping),
        (rows, lengths, fates),
    )
    if fault:
        raise BadStep(logs, position, _explain(fault, logs, model, position))
    return Steps(rows, lengths, fates, stops, stopping)


def check_ranges(logs: StepLog, model: MDP) -> None:
    """Refuse a state or an action that the model does not have."""
    for what, values, size in (
        ("state", logs.step_states, model.n_states),
        ("action", logs.step_actions, model.n_actions),
    ):
        if values is not None and values.max() >= size:
            position = int(np.argmax(values >= size))
            reason = f"there is no {what} {values[position]}: they run from 0 to {size - 1}"
            raise BadStep(logs, position, reason)


def too_long(limit: int) -> str:
    """What is wrong with a step that lies past the limit."""
    return f"the episode goes on after the model's max_steps, which is {limit:,}"


def _absorbing(model: MDP) -> Bools:
    moves: Sparse = model.transitions
    stays = np.diff(moves.indptr) == 1
    only = moves.indptr[:-1][stays]
    stays[stays] = (moves.indices[only] == model.row_state[stays]) & (moves.data[only] == 1)
    return np.logical_and.reduceat(stays, model.state_ptr[:-1])


def _explain(fault: int, logs: StepLog, model: MDP, position: int) -> str:
    state = logs.step_states[position]
    action = NO_ACTION if logs.step_actions is None else logs.step_actions[position]
    place = model.describe(state, None if action == NO_ACTION else action)
    if fault == _UNAVAILABLE:
        return f"{place} is unavailable"
    if fault == _TOO_LONG:
        return too_long(model.max_steps or 0)
    if fault == _NO_END:
        return (
            f"the episode is marked terminated, but the model cannot end at {place}; mark the "
            "model's end states as terminal, or the episode as not terminated if it was cut off"
        )
    following = model.describe(logs.step_states[position + 1])
    if fault == _GOES_ON:
        return f"the model ends the episode after {place}, but the log goes on from {following}"
    return f"the model gives {place} no chance of leading to {following}{_LENIENT}"


# These two scan short stretches with no branch, so that many steps wait on memory at once.


@kernel
def _find_rows(
    begin: int, end: int, states: Ints, actions: Ints, first_row: Ints, row_action: Ints, rows: Ints
) -> None:
    for i in range(begin, end):
        low, high, found = np.int64(first_row[states[i]]), np.int64(first_row[states[i] + 1]), -1
        while high - low > _SHORT:
            middle = (low + high) >> 1
            low, high = (middle, high) if row_action[middle] <= actions[i] else (low, middle)
        for row in range(low, high):
            found = row if row_action[np.uint32(row)] == actions[i] else found
        rows[i] = found


@kernel
def _find_moves(
    begin: int,
    end: int,
    states: Ints,
    rows: Ints,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    possible: Bools,
) -> None:
    """Whether each step's row, or else any row of its state, can lead to the next state."""
    for i in range(begin, end):
        first, last = np.int64(rows[i]), np.int64(rows[i] + 1)
        if first < 0:
            first, last = np.int64(first_row[states[i]]), np.int64(first_row[states[i] + 1])
        found = False
        for row in range(first, last):
            low, high = np.int64(ptr[row]), np.int64(ptr[row + 1])
            while high - low > _SHORT:
                middle = (low + high) >> 1
                low, high = (middle, high) if column[middle] <= states[i + 1] else (low, middle)
            for entry in range(np.uint32(low), np.uint32(high)):
                found |= column[entry] == states[i + 1]
        possible[i] = found


@kernel
def _follow(
    log: tuple[Ints, Ints, Ints],
    flags: tuple[Bools, bool, Bools, Bools, int],
    model: tuple[Ints, Bools, Bools, Floats],
    found: tuple[Ints, Ints, Ints],
) -> tuple[int, int]:
    """Work out how each episode stops. Returns the first fault and its position."""
    ptr, states, actions = log
    terminated, strict, goes, ends, limit = flags
    first_row, terminal, stops, stopping = model
    rows, lengths, fates = found
    for episode in range(len(lengths)):
        last, fate = ptr[episode + 1] - 1, CUT
        # An action in the last state suggests that the episode had not ended on arrival there.
        ends_on_arrival = terminated[episode] and not (len(actions) and actions[last] != NO_ACTION)
        for i in range(ptr[episode], last + 1):
            state, age = states[i], i - ptr[episode]
            if age == limit:  # the state that the last action led to, which earns nothing
                if i < last and not terminal[state]:
                    return _TOO_LONG, i
                rows[i : last + 1], lengths[episode], fate = -1, limit, OUTLASTED
                break
            if terminal[state]:
                for padding in range(i, last):
                    rows[padding + 1] = -1
                    if not terminal[states[padding + 1]]:
                        return _GOES_ON, padding
                rows[i], lengths[episode], fate = first_row[state], i + 1 - ptr[episode], ARRIVED
                break
            if rows[i] < 0 and len(actions) and actions[i] != NO_ACTION:
                return _UNAVAILABLE, i
            if i == last:
                if terminated[episode] and age + 1 < limit:
                    chance = 0.0
                    for row in range(first_row[state], first_row[state + 1]):
                        chance += stopping[row] * (rows[i] < 0 or rows[i] == row)
                    if chance == 0:
                        return _NO_END, i
                    fate = ABSORBED if stops[state] else LEFT
            elif ends[i] and (not goes[i] or (i + 1 == last and ends_on_arrival)):
                if i + 1 < last:
                    return _GOES_ON, i
                rows[last], fate = -1, ARRIVED
                break
            elif strict and not goes[i]:
                return _NO_CHANCE, i
        fates[episode] = fate
    return 0, 0
