"""Questions about which moves are possible, whatever their probabilities."""

import numpy as np

from mdp.basics import Bools, Ints, freeze_matrix, unsigned
from mdp.dynamics._dynamics import Dynamics
from mdp.linalg import kernel


def reachable(model: Dynamics, allowed: Bools | None = None) -> Bools:
    """The states that can be reached from the start, by the `allowed` rows or else by any."""
    if allowed is None and "reachable" in model.analyses:
        return model.analyses["reachable"]  # type: ignore[no-any-return]
    reached = model.start > 0
    if not reached.all():
        rows = np.ones(model.n_rows, bool) if allowed is None else np.array(allowed)
        queue = np.empty(model.n_states, np.uint32)
        _spread(model.first_row, *model.successors[:2], rows, queue, reached)
    if allowed is None:
        model.analyses["reachable"] = reached
    return reached


def ending_rows(model: Dynamics) -> Bools:
    """The rows after which the episode may be over."""
    rows: Bools = model.terminal[model.row_state]
    return rows if model.endings is None else rows | (np.diff(model.endings.indptr) > 0)


def avoiding(model: Dynamics, banned: Bools) -> Bools:
    """The rows from which a policy can keep clear of the `banned` rows for ever."""
    banned = np.array(banned)
    left = np.bincount(model.row_state[~banned], minlength=model.n_states)
    if not left.all():
        _ban(*rows_into(model), np.empty(model.n_states, np.int64), banned, left)
    return ~banned


def leading_to(model: Dynamics, targets: Bools, allowed: Bools) -> Bools:
    """The states that have one of the rows `targets`, or can get to one by the `allowed` rows."""
    reached = np.zeros(model.n_states, bool)
    reached[model.row_state[targets]] = True
    if reached.any() and not reached.all():
        _gather(*rows_into(model), np.array(allowed), np.empty(model.n_states, np.int64), reached)
    return reached


def rows_into(model: Dynamics) -> tuple[Ints, Ints, Ints]:
    """The rows that may lead to each state, and each row's own state."""
    if "arrivals" not in model.analyses:
        arrivals = freeze_matrix(model.transitions.T.tocsr())[:2]
        model.analyses["arrivals"] = *arrivals, unsigned(model.row_state)
    return model.analyses["arrivals"]  # type: ignore[no-any-return]


@kernel
def _gather(
    ptr: Ints, arrivals: Ints, row_state: Ints, allowed: Bools, stack: Ints, reached: Bools
) -> None:
    height = 0
    for state in range(len(reached)):
        if reached[state]:
            stack[height] = state
            height += 1
    while height:
        height -= 1
        state = stack[height]
        for j in range(ptr[state], ptr[state + 1]):
            if allowed[arrivals[j]] and not reached[row_state[arrivals[j]]]:
                reached[row_state[arrivals[j]]] = True
                stack[height] = row_state[arrivals[j]]
                height += 1


@kernel
def _spread(
    first_row: Ints, ptr: Ints, column: Ints, allowed: Bools, queue: Ints, reached: Bools
) -> None:
    head = tail = 0
    for state in range(len(reached)):
        if reached[state]:
            queue[tail] = state
            tail += 1
    while head < tail < len(reached):
        for row in range(first_row[queue[head]], first_row[queue[head] + 1]):
            if allowed[row]:
                for j in range(ptr[row], ptr[row + 1]):
                    if not reached[column[j]]:
                        reached[column[j]] = True
                        queue[tail] = column[j]
                        tail += 1
        head += 1


@kernel
def _ban(
    ptr: Ints, arrivals: Ints, row_state: Ints, stack: Ints, banned: Bools, left: Ints
) -> None:
    """Ban every row that may lead to a state with no row `left`."""
    height = 0
    for state in range(len(left)):
        if left[state] == 0:
            stack[height] = state
            height += 1
    while height:
        height -= 1
        state = stack[height]
        for j in range(ptr[state], ptr[state + 1]):
            row = arrivals[j]
            if not banned[row]:
                banned[row] = True
                left[row_state[row]] -= 1
                if left[row_state[row]] == 0:
                    stack[height] = row_state[row]
                    height += 1
