"""Exact plans and evaluations in one pass over small components, with elimination in each."""

import numpy as np

from mdp.basics import Floats, Ints
from mdp.dynamics._components import LARGEST, Components
from mdp.linalg import ONE, inline, kernel

_MOST_SWEEPS = 200  # of one component; the planner finishes whatever is left
_STATES_A_SWEEP = 9  # for each so many, an elimination costs one more sweep
_TIE = 1e-14  # a relative gain that may be only rounding


def block_workspace() -> Floats:
    """Room for one component's equations."""
    return np.empty(LARGEST * (LARGEST + 1))


@kernel
def solve_by_components(
    parts: Components,
    ptr: Ints,
    column: Ints,
    value: Floats,
    rows: Ints,
    discount: float,
    forward: bool,
    block: Floats,
    x: Floats,
) -> None:
    """Solve `(I − γ·P)·x = b` in place, or going `forward` its transpose."""
    order, place, starts = parts
    count = len(starts) - 1
    for step in range(count):
        part = np.uint64(count - 1 - step if forward else step)
        begin, end = starts[part], starts[part + ONE]
        if forward:
            idle = True
            for at in range(begin, end):
                idle &= x[order[at]] == 0
            if idle:
                continue
        if end == begin + 1:
            state = order[begin]
            later, stay = _ahead(state, ptr, column, value, rows[state], x)
            x[state] += 0.0 if forward else discount * later
            if stay:
                x[state] /= 1 - discount * stay
        else:
            _solve_block(
                order, place, begin, end, ptr, column, value, rows, discount, forward, block, x
            )
        if forward:
            for at in range(begin, end):
                row, flow = rows[order[at]], discount * x[order[at]]
                for j in range(ptr[row], ptr[row + ONE]):
                    if place[column[j]] < begin:
                        x[column[j]] += flow * value[j]


@kernel
def plan_by_components(
    parts: Components,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    reward: Floats,
    block: Floats,
    rows: Ints,
    values: Floats,
) -> None:
    """Policy iteration in each component. Greedy sweeps come first, and are often enough."""
    order, place, starts = parts
    for part in range(len(starts) - 1):
        begin, end = starts[part], starts[part + 1]
        if end == begin + 1:
            _plan_state(order[begin], first_row, ptr, column, value, discount, reward, rows, values)
            continue
        for sweep in range(1, _MOST_SWEEPS):
            has_moved = False
            for step in range(np.int64(begin), np.int64(end)):
                state = order[step if sweep & 1 else np.int64(begin + end) - 1 - step]
                before = values[state]
                _plan_state(state, first_row, ptr, column, value, discount, reward, rows, values)
                has_moved |= abs(values[state] - before) > _TIE * abs(before)
            if not has_moved:
                break
            if sweep % (1 + np.int64(end - begin) // _STATES_A_SWEEP) == 0:
                for at in range(begin, end):
                    values[order[at]] = reward[rows[order[at]]]
                _solve_block(
                    order,
                    place,
                    begin,
                    end,
                    ptr,
                    column,
                    value,
                    rows,
                    discount,
                    False,
                    block,
                    values,
                )


@inline
def _ahead(
    state: int, ptr: Ints, column: Ints, value: Floats, row: int, x: Floats
) -> tuple[float, float]:
    """A row's expectation of x over the other states, and its chance to stay."""
    later = stay = 0.0
    j, stop = np.uint64(ptr[row]), np.uint64(ptr[row + ONE])
    while j < stop:
        if column[j] == state:
            stay = value[j]
        else:
            later += value[j] * x[column[j]]
        j += ONE
    return later, stay


@inline
def _plan_state(
    state: int,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    reward: Floats,
    rows: Ints,
    values: Floats,
) -> None:
    """The best row and value of a state, given those of all the others."""
    best, kept = -np.inf, rows[state]
    for row in range(first_row[state], first_row[state + ONE]):
        later, stay = _ahead(state, ptr, column, value, row, values)
        total = reward[row] + discount * later
        if stay:
            total /= 1 - discount * stay
        if total > best or (total == best and row == kept):
            best, rows[state] = total, row
    values[state] = best


@inline
def _solve_block(
    order: Ints,
    place: Ints,
    begin: int,
    end: int,
    ptr: Ints,
    column: Ints,
    value: Floats,
    rows: Ints,
    discount: float,
    forward: bool,
    block: Floats,
    x: Floats,
) -> None:
    """Eliminate within one component. It is diagonally dominant, so there is no pivoting."""
    first, n = np.uint64(begin), np.uint64(end) - np.uint64(begin)
    width = n + ONE  # the last column is the right side
    for entry in range(n * width):
        block[entry] = 0.0
    for i in range(n):
        state = order[first + i]
        block[i * width + i] += 1.0
        right, row = x[state], rows[state]
        for j in range(ptr[row], ptr[row + ONE]):
            if place[column[j]] >= first:
                other = np.uint64(place[column[j]]) - first
                block[other * width + i if forward else i * width + other] -= discount * value[j]
            elif not forward:
                right += discount * value[j] * x[column[j]]
        block[i * width + n] = right
    for i in range(ONE, n):
        for above in range(i):
            if block[i * width + above]:
                factor = block[i * width + above] / block[above * width + above]
                for j in range(above + ONE, width):
                    block[i * width + j] -= factor * block[above * width + j]
    for back in range(n):
        last = n - ONE - back
        total = block[last * width + n]
        for j in range(last + ONE, n):
            total -= block[last * width + j] * block[j * width + n]
        x[order[first + last]] = block[last * width + n] = total / block[last * width + last]
