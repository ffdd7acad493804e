"""Kernels that measure how far values and occupancies are from satisfying their equations."""

import numpy as np

from mdp.basics import EPS, Bools, Floats, Ints
from mdp.linalg import ONE, inline, kernel, pull, push, strict_kernel

ROUNDOFF = EPS / 2  # the relative error of one operation


@kernel
def improve(
    begin: int,
    end: int,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    reward: Floats,
    tie: float,
    values: Floats,
    rows: Ints,
    residual: Floats,
) -> tuple[float, float, float, int]:
    """Make `rows` greedy for `values`, keeping any row within `tie`, and store the residuals.

    Returns the least and the greatest residual, the largest |value| and the number of changes.
    """
    low, high, largest, changes = np.inf, -np.inf, 0.0, 0
    for state in range(np.uint64(begin), np.uint64(end)):
        kept = np.uint64(rows[state])
        best_row, best, current = kept, -np.inf, 0.0
        for row in range(np.uint64(first_row[state]), np.uint64(first_row[state + ONE])):
            total = reward[row] + discount * pull(column, value, ptr[row], ptr[row + ONE], values)
            current = total if row == kept else current
            best_row = np.uint64(row) if total > best else best_row
            best = max(total, best)
        better = best - current > tie + 4 * EPS * abs(best)
        rows[state] = best_row if better else kept
        changes += better
        residual[state] = (best if better else current) - values[state]
        low = min(low, residual[state])
        high = max(high, best - values[state])
        largest = max(largest, abs(values[state]))
    return low, high, largest, changes


@kernel
def advantages(
    begin: int,
    end: int,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    reward: Floats,
    values: Floats,
    advantage: Floats,
    rounding: Floats,
) -> None:
    """Each row's `r + γ·P·V − V`, and a bound on the rounding error in computing it."""
    for state in range(np.uint32(begin), np.uint32(end)):
        for row in range(first_row[state], first_row[state + 1]):
            advantage[row], rounding[row] = _advantage(
                column,
                value,
                ptr[row],
                ptr[row + ONE],
                discount,
                reward[row],
                values[state],
                values,
            )


@kernel
def advantage_range(
    begin: int,
    end: int,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    reward: Floats,
    values: Floats,
    counted: Bools,
) -> tuple[float, float]:
    """The least and the greatest, over the counted states, of the best advantage rounded up."""
    low, high = np.inf, -np.inf
    for state in range(np.uint32(begin), np.uint32(end)):
        if counted[state]:
            best = -np.inf
            for row in range(first_row[state], first_row[state + 1]):
                advantage, rounding = _advantage(
                    column,
                    value,
                    ptr[row],
                    ptr[row + ONE],
                    discount,
                    reward[row],
                    values[state],
                    values,
                )
                raised = advantage + rounding
                best = max(best, raised if raised == raised else np.inf)
            low, high = min(low, best), max(high, best)
    return low, high


@inline
def _advantage(
    column: Ints,
    value: Floats,
    begin: int,
    end: int,
    discount: float,
    reward: float,
    own: float,
    values: Floats,
) -> tuple[float, float]:
    total = size = 0.0
    j = np.uint64(begin)
    while j < end:
        term = value[j] * values[column[j]]
        total += term
        size += abs(term)
        j += ONE
    size = abs(reward) + discount * size + abs(own)
    return reward + discount * total - own, (np.float64(end - begin) + 3) * ROUNDOFF * size


@strict_kernel
def add_arrivals(
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    chances: Floats,
    visits: Floats,
    arriving: Floats,
    lost: Floats,
) -> None:
    """Add each state's discounted inflow to `arriving`, and what those sums round away to `lost`.

    This is Knuth's two-sum. Without it, a state's error would grow with the rows that lead there.
    """
    for state in range(len(visits)):
        if visits[state] != 0:
            for row in range(first_row[state], first_row[state + 1]):
                if chances[row] != 0:
                    flow = discount * (visits[state] * chances[row])
                    for j in range(ptr[row], ptr[row + 1]):
                        before, term = arriving[column[j]], flow * value[j]
                        arriving[column[j]] = after = before + term
                        taken = after - before
                        lost[column[j]] += (before - (after - taken)) + (term - taken)


@kernel
def imbalance(
    ptr: Ints,
    column: Ints,
    value: Floats,
    rows: Ints,
    discount: float,
    source: Floats,
    visits: Floats,
    residual: Floats,
) -> tuple[float, float]:
    """Clip `visits` at zero, and find each state's `source + γ·inflow − visits` under its row.

    Returns the L1 norms of that residual and of the visits.
    """
    total = 0.0
    for state in range(len(rows)):
        visits[state] = max(visits[state], 0.0)
        total += visits[state]
        residual[state] = source[state] - visits[state]
    for state in range(len(rows)):
        flow = discount * visits[state]
        if flow != 0:
            push(column, value, ptr[rows[state]], ptr[rows[state] + ONE], flow, residual)
    norm = 0.0
    for state in range(len(rows)):
        norm += abs(residual[state])
    return norm, total


@kernel
def relax(
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    reward: Floats,
    values: Floats,
) -> None:
    """Greedy sweeps in place, up the states and down again, which carry a gain a long way."""
    size = len(values)
    for step in range(2 * size):
        state, best = np.uint64(min(step, 2 * size - 1 - step)), -np.inf
        for row in range(np.uint64(first_row[state]), np.uint64(first_row[state + ONE])):
            total = reward[row] + discount * pull(column, value, ptr[row], ptr[row + ONE], values)
            best = max(total, best)
        values[state] = best
