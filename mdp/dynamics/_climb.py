"""Raise values where a row gains, and follow each gain back to the states that lead to it.

A sweep carries a gain only as far as the order of the states allows. This carries it along a whole
route, as through a maze.
"""

import numpy as np

from mdp.basics import Floats, Ints
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._graph import rows_into
from mdp.linalg import ONE, effort, inline, kernel

_MOST_LOOKS = 8  # at each state on average, after the two sweeps


def climb(
    model: Dynamics, ending: Floats, reward: Floats, ties: Floats, values: Floats, rows: Ints
) -> int:
    """Take each gain above its state's tie, in place. Returns the number of changes of row.

    `ending` is each row's chance to end the episode, with the discount counted as such a chance.
    """
    graph = model.first_row, *model.successors, *rows_into(model), model.discount
    changes, looks = _climb(*graph, ending, reward, ties, values, rows)
    effort.add(looks * (len(model.successors.value) + model.n_rows) / model.n_states)
    return changes


@inline
def row_gain(
    column: Ints,
    value: Floats,
    begin: int,
    end: int,
    discount: float,
    ending: float,
    own: float,
    values: Floats,
) -> float:
    """`γ·P·V − V` for one row, in differences of values, so that a plateau has no rounding."""
    total = 0.0
    for j in range(begin, end):
        total += value[j] * (values[column[j]] - own)
    return discount * total - ending * own


@kernel
def _climb(
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    arrivals_ptr: Ints,
    arrivals: Ints,
    row_state: Ints,
    discount: float,
    ending: Floats,
    reward: Floats,
    ties: Floats,
    values: Floats,
    rows: Ints,
) -> tuple[int, int]:
    """Sweep up the states and down again, and then work through a queue."""
    size, changes = len(values), 0
    queue, is_queued = np.empty(size, np.uint32), np.zeros(size, np.bool_)
    head = tail = 0
    for step in range((2 + _MOST_LOOKS) * size):
        if step < 2 * size:
            state = np.uint64(min(step, 2 * size - 1 - step))
        elif head < tail:
            state = np.uint64(queue[head % size])
            is_queued[state] = False
            head += 1
        else:
            break
        kept, own, tie = np.uint64(rows[state]), values[state], ties[state]
        best_row, best, current = kept, -np.inf, 0.0
        for row in range(np.uint64(first_row[state]), np.uint64(first_row[state + ONE])):
            total = row_gain(
                column, value, ptr[row], ptr[row + ONE], discount, ending[row], own, values
            )
            total += reward[row]
            current = total if row == kept else current
            best_row = np.uint64(row) if total > best else best_row
            best = max(total, best)
        is_better = best > max(current, 0.0) + tie
        if is_better or current > tie:
            rows[state] = best_row if is_better else kept
            values[state] = own + (best if is_better else current)
            changes += is_better
            for j in range(arrivals_ptr[state], arrivals_ptr[state + ONE]):
                earlier = row_state[arrivals[j]]
                if not is_queued[earlier]:
                    queue[tail % size], is_queued[earlier] = earlier, True
                    tail += 1
    return changes, 2 * size + head
