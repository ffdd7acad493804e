"""The innermost loops of the sparse kernels, unrolled by hand.

Most rows are a few entries long, where the set-up of a compiler's vector loop costs more than the
arithmetic. Indices are unsigned throughout, which spares the test for negative ones.
"""

import numpy as np

from mdp.basics import Floats, Ints
from mdp.linalg._kernel import inline

ONE, _TWO, _THREE, _FOUR = map(np.uint64, (1, 2, 3, 4))


@inline
def pull(column: Ints, value: Floats, begin: int, end: int, x: Floats) -> float:
    """`Σ value[j]·x[column[j]]` over a row."""
    j, stop, total = np.uint64(begin), np.uint64(end), 0.0
    while j + _THREE < stop:
        total += (value[j] * x[column[j]] + value[j + ONE] * x[column[j + ONE]]) + (
            value[j + _TWO] * x[column[j + _TWO]] + value[j + _THREE] * x[column[j + _THREE]]
        )
        j += _FOUR
    if j + ONE < stop:
        total += value[j] * x[column[j]] + value[j + ONE] * x[column[j + ONE]]
        j += _TWO
    if j < stop:
        total += value[j] * x[column[j]]
    return total


@inline
def push(column: Ints, value: Floats, begin: int, end: int, amount: float, x: Floats) -> None:
    """`x[column[j]] += amount·value[j]` over a row."""
    j, stop = np.uint64(begin), np.uint64(end)
    while j + ONE < stop:
        x[column[j]] += amount * value[j]
        x[column[j + ONE]] += amount * value[j + ONE]
        j += _TWO
    if j < stop:
        x[column[j]] += amount * value[j]
