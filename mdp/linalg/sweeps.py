"""Kernels that solve one policy's linear equations by accelerated Gauss-Seidel sweeps.

States are renumbered so that each one's likeliest successor comes before it. One sweep then carries
values along whole paths, which takes two to five times fewer sweeps than the given order.
"""

import numpy as np

from mdp.basics import Floats, Ints
from mdp.linalg._kernel import kernel
from mdp.linalg._products import ONE, pull, push

# Smaller flows are left out of a sweep, which spares unreached states and denormal arithmetic.
_NEGLIGIBLE = 1e-100


@kernel
def find_likeliest(
    begin: int, end: int, ptr: Ints, column: Ints, value: Floats, rows: Ints, likeliest: Ints
) -> None:
    """Each state's likeliest other successor under its row, or else the state itself."""
    for state in range(np.uint32(begin), np.uint32(end)):
        row = rows[state]
        best, largest = np.uint32(state), 0.0
        for j in range(ptr[row], ptr[row + 1]):
            chance = value[j] if column[j] != state else 0.0
            best = column[j] if chance > largest else best
            largest = max(chance, largest)
        likeliest[state] = best


@kernel
def order_by_flow(likeliest: Ints, order: Ints, position: Ints) -> None:
    """Kahn's algorithm, filled in from the back; the cycles that remain come first."""
    size = len(order)
    waiting = position  # counts the predecessors still to place, until the last loop
    for state in range(size):
        waiting[state] = 0
    for state in range(size):
        waiting[likeliest[state]] += 1
    # Every graph has a cycle, so `free` stays valid. Writing before testing avoids a branch.
    free = size - 1
    for state in range(size):
        order[np.uint64(free)] = state
        free -= waiting[state] == 0
    done = size - 1
    while done > free:
        successor = likeliest[order[np.uint64(done)]]
        done -= 1
        waiting[successor] -= 1
        order[np.uint64(free)] = successor
        free -= waiting[successor] == 0
    for first in range(size):
        current = np.uint32(first)
        while waiting[current] != 0:
            waiting[current] = 0
            order[free] = current
            free -= 1
            current = likeliest[current]
    for place in range(size):
        position[order[place]] = place


@kernel
def lay_out(source_ptr: Ints, rows: Ints, position: Ints, ptr: Ints) -> None:
    """Where each state's row starts in the renumbered matrix."""
    for state in range(len(rows)):
        ptr[position[state] + 1] = source_ptr[rows[state] + 1] - source_ptr[rows[state]]
    ptr[0] = 0
    for place in range(len(rows)):
        ptr[place + 1] += ptr[place]


@kernel
def gather(
    begin: int,
    end: int,
    source_ptr: Ints,
    source_column: Ints,
    source_value: Floats,
    rows: Ints,
    discount: float,
    position: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    stay: Floats,
) -> None:
    """Copy the rows, renumbered, with self-loops folded into `stay = 1 / (1 − γ·P(s|s))`."""
    for state in range(np.uint32(begin), np.uint32(end)):
        row = rows[state]
        first = target = np.uint64(ptr[position[state]])
        loop = 0.0
        for j in range(source_ptr[row], source_ptr[row + 1]):
            own = source_value[j] if source_column[j] == state else 0.0
            loop += own
            column[target] = position[source_column[j]]
            value[target] = discount * (source_value[j] - own)
            target += ONE
        stay[state] = 1.0
        if loop != 0:
            stay[state] = 1 / (1 - discount * loop)
            for entry in range(first, target):
                value[entry] *= stay[state]


@kernel
def remove_mean(residual: Floats, horizon: float, values: Floats) -> None:
    """A constant residual is the slowest to fade, and its correction is known if nothing ends."""
    mean = 0.0
    for i in range(len(residual)):
        mean += residual[i]
    mean /= len(residual)
    for i in range(len(residual)):
        residual[i] -= mean
        values[i] += horizon * mean


@kernel
def _sweep(
    ptr: Ints, column: Ints, value: Floats, forward: bool, source: Floats, x: Floats
) -> None:
    """One sweep in place. Values are pulled from successors and visits are pushed to them.

    Going forward, x holds the flow still to be passed on, and `source`, unless it is empty,
    receives the visits. Going back, `source` is the reward, or empty for none.
    """
    size, sourced = len(x), len(source) > 0
    if forward:
        for step in range(size):
            place = np.uint64(size - 1 - step)
            flow = x[place]
            x[place] = 0.0
            if sourced:
                source[place] = flow
            if abs(flow) > _NEGLIGIBLE:
                push(column, value, ptr[place], ptr[place + ONE], flow, x)
    else:
        for i in range(size):
            x[i] = pull(column, value, ptr[i], ptr[i + 1], x) + (source[i] if sourced else 0.0)


@kernel
def solve(
    ptr: Ints,
    column: Ints,
    value: Floats,
    stay: Floats,
    position: Ints,
    forward: bool,
    residual: Floats,
    reduction: float,
    most_sweeps: int,
    work: Floats,
    solution: Floats,
) -> tuple[int, float]:
    """Add to `solution` the correction for `residual`, by BiCGSTAB on a sweep's fixed point.

    Returns the sweeps made and the reduction reached. The best iterate is used, so a breakdown
    does no harm. `work` is (7, S).
    """
    size = len(residual)
    x, r, shadow, p, v, t, best = work[0], work[1], work[2], work[3], work[4], work[5], work[6]
    nothing = x[:0]
    unit = 0.0
    for i in range(size):
        unit += abs(residual[i])
    if unit < 1e-290:
        return 0, 0.0
    for i in range(size):
        t[position[i]] = residual[i] * (1 / unit) * (1.0 if forward else stay[i])
    for i in range(size):
        r[i] = t[i] if forward else 0.0
    if not forward:
        _sweep(ptr, column, value, forward, t, r)

    first = rho = 0.0
    for i in range(size):
        x[i] = best[i] = 0.0
        p[i] = v[i] = r[i]
        # Noise keeps the shadow from being orthogonal to later residuals, as on a cycle.
        shadow[i] = r[i] + (np.int32((i * 40503 + 12345) & 1023) - 511.5) * (1e-5 / size)
        first += r[i] * r[i]
        rho += r[i] * shadow[i]
    least, goal, sweeps = first, first * reduction * reduction, 1
    while least > goal and sweeps < most_sweeps:
        _sweep(ptr, column, value, forward, nothing, v)
        slope = 0.0
        for i in range(size):
            v[i] = p[i] - v[i]
            slope += v[i] * shadow[i]
        alpha = rho / slope
        for i in range(size):
            r[i] -= alpha * v[i]
            t[i] = r[i]
        _sweep(ptr, column, value, forward, nothing, t)
        sweeps += 2
        along = length = 0.0
        for i in range(size):
            t[i] = r[i] - t[i]
            along += t[i] * r[i]
            length += t[i] * t[i]
        omega = along / length if length > 0 else 1.0
        for i in range(size):
            x[i] += alpha * p[i] + omega * r[i]
        previous, rho, norm = rho, 0.0, 0.0
        for i in range(size):
            r[i] -= omega * t[i]
            rho += r[i] * shadow[i]
            norm += r[i] * r[i]
        if not norm < 1e20 * first:
            break
        if norm < least:
            least = norm
            for i in range(size):
                best[i] = x[i] + r[i]  # the fixed point's next step comes free
        beta = rho / previous * alpha / omega
        for i in range(size):
            p[i] = r[i] + beta * (p[i] - omega * v[i])
            v[i] = p[i]

    if forward:
        _sweep(ptr, column, value, forward, t, best)
        best = t
    for i in range(size):
        solution[i] += best[position[i]] * unit * (stay[i] if forward else 1.0)
    return sweeps, np.sqrt(least / first)
