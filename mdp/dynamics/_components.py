"""Exact plans and evaluations in one pass, for models whose cycles are all small.

A counter, a clock or a budget in the state splits the graph into many strongly connected
components. Taken from the last to the first, each is a small dense problem of its own.
"""

from typing import NamedTuple

import numpy as np

from mdp.basics import Floats, Ints
from mdp.dynamics._dynamics import Dynamics
from mdp.linalg import ONE, inline, kernel, pull

_LARGEST = 48  # states in a component; past this, sweeps cost less than elimination
_FEWEST_STATES = 1_000  # in a smaller model, the saving does not repay compiling the kernels
_MOST_ITERATIONS = 100  # in one component; the planner finishes whatever is left
_TIE = 1e-14  # a relative gain that may be only rounding


class Components(NamedTuple):
    """Component c is `order[starts[c]:starts[c + 1]]`, and leads only to itself and earlier ones.

    `place` is the inverse of `order`.
    """

    order: Ints
    place: Ints
    starts: Ints


def small_components(model: Dynamics) -> Components | None:
    """The model's components, if it is worth solving them one at a time."""
    if "components" not in model.analyses:
        found = None
        if (size := model.n_states) >= _FEWEST_STATES:
            order, place = np.empty(size, np.uint32), np.empty(size, np.uint32)
            starts, work = np.zeros(size + 1, np.uint32), np.zeros((4, size), np.uint32)
            if count := _search(model.first_row, *model.successors[:2], work, order, place, starts):
                found = Components(order, place, starts[: count + 1])
        model.analyses["components"] = found
    return model.analyses["components"]  # type: ignore[no-any-return]


def block_workspace() -> Floats:
    """Room for one component's equations."""
    return np.empty(_LARGEST * (_LARGEST + 1))


@kernel
def _search(
    first_row: Ints, ptr: Ints, column: Ints, work: Ints, order: Ints, place: Ints, starts: Ints
) -> int:
    """Tarjan's search. Returns the number of components, or 0 as soon as one is too large."""
    size = len(order)
    # `low` is 0 before a visit, then the least height on the stack that is reached, then `done`.
    low, stack, path, cursor = work[0], work[1], work[2], work[3]
    done, height, placed, count = size + 1, 0, 0, 0
    for root in range(size - 1, -1, -1):  # later states tend to be successors
        depth, entering = 0, -1 if low[root] else root
        while depth or entering >= 0:
            if entering >= 0:
                stack[height] = path[depth] = entering
                cursor[depth] = ptr[first_row[entering]]
                height, depth = height + 1, depth + 1
                low[entering], entering = height, -1
            state = path[depth - 1]
            for j in range(cursor[depth - 1], ptr[first_row[state + 1]]):
                if not low[column[j]]:
                    cursor[depth - 1], entering = j, int(np.int64(column[j]))
                    break
                low[state] = min(low[state], low[column[j]])
            if height - np.int64(low[state]) >= _LARGEST:
                return 0
            if entering >= 0:
                continue
            depth, base = depth - 1, np.int64(low[state]) - 1
            if stack[base] == state:
                while height > base:
                    height -= 1
                    member = stack[height]
                    order[placed], place[member], low[member] = member, placed, done
                    placed += 1
                count += 1
                starts[count] = placed
    return count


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
    """Policy iteration in each component, from the `rows` given."""
    order, place, starts = parts
    for part in range(len(starts) - 1):
        begin, end = starts[part], starts[part + 1]
        if end == begin + 1:
            _plan_state(order[begin], first_row, ptr, column, value, discount, reward, rows, values)
            continue
        for _ in range(_MOST_ITERATIONS):
            for at in range(begin, end):
                values[order[at]] = reward[rows[order[at]]]
            _solve_block(
                order, place, begin, end, ptr, column, value, rows, discount, False, block, values
            )
            changed = False
            for at in range(begin, end):
                state = order[at]
                best = values[state] + _TIE * abs(values[state])
                for row in range(first_row[state], first_row[state + ONE]):
                    if row != rows[state]:
                        later = pull(column, value, ptr[row], ptr[row + ONE], values)
                        total = reward[row] + discount * later
                        if total > best:
                            rows[state], changed = row, True
                        best = max(best, total)
            if not changed:
                break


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
    """A state whose only cycle is to stay where it is."""
    best, kept = -np.inf, rows[state]
    for row in range(first_row[state], first_row[state + ONE]):
        later = stay = 0.0
        for j in range(ptr[row], ptr[row + ONE]):
            if column[j] == state:
                stay = value[j]
            else:
                later += value[j] * values[column[j]]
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
