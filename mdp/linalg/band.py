"""LU of `I − γ·P` for a chain that moves only a few states up or down, as queues and stocks do.

The matrix is diagonally dominant, so there is no pivoting. LAPACK's band solver pivots and makes a
BLAS call for every column, which on narrow bands costs ten times the arithmetic.
"""

import numpy as np

from mdp.basics import Floats, Ints
from mdp.linalg._kernel import kernel
from mdp.linalg._products import ONE


@kernel
def widths(first_row: Ints, ptr: Ints, column: Ints) -> tuple[int, int]:
    """The longest move down and the longest move up, over all rows."""
    down = up = 0
    for state in range(len(first_row) - 1):
        for row in range(first_row[state], first_row[state + 1]):
            if ptr[row] < ptr[row + 1]:
                down = max(down, int(state - np.int64(column[ptr[row]])))
                up = max(up, int(np.int64(column[ptr[row + 1] - 1]) - state))
    return down, up


@kernel
def factorise(
    ptr: Ints, column: Ints, value: Floats, rows: Ints, discount: float, down: int, band: Floats
) -> None:
    """Entry (i, j) is `band[i, j − i + down]`. The diagonal is left as its reciprocal."""
    size, width = band.shape
    up = np.uint64(width - down - 1)
    for i in range(size):
        for j in range(width):
            band[i, j] = 0.0
        band[i, down] = 1.0
        for j in range(ptr[rows[i]], ptr[rows[i] + 1]):
            band[i, np.uint64(np.int64(column[j]) - i + down)] -= discount * value[j]
        for place in range(max(down - i, 0), down):
            if band[i, place] != 0:
                above, at = np.uint64(i - down + place), np.uint64(place)
                band[i, at] = factor = band[i, at] * band[above, down]
                for step in range(ONE, up + ONE):
                    band[i, at + step] -= factor * band[above, np.uint64(down) + step]
        band[i, down] = 1 / band[i, down]


@kernel
def solve(band: Floats, down: int, transposed: bool, x: Floats) -> None:
    """Solve in place."""
    size, width = band.shape
    for i in range(size):
        first, last = np.uint64(max(down - i, 0)), np.uint64(min(width, size - i + down))
        shift = np.uint64(i - down)  # may wrap; adding a place unwraps it
        if transposed:
            x[i] = known = x[i] * band[i, down]
            for place in range(np.uint64(down + 1), last):
                x[shift + place] -= known * band[i, place]
        else:
            total = x[i]
            for place in range(first, np.uint64(down)):
                total -= band[i, place] * x[shift + place]
            x[i] = total
    for i in range(size - 1, -1, -1):
        first, last = np.uint64(max(down - i, 0)), np.uint64(min(width, size - i + down))
        shift, total = np.uint64(i - down), x[i]
        if transposed:
            for place in range(first, np.uint64(down)):
                x[shift + place] -= total * band[i, place]
        else:
            for place in range(np.uint64(down + 1), last):
                total -= band[i, place] * x[shift + place]
            x[i] = total * band[i, down]
