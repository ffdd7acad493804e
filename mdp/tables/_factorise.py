"""Split a column into its distinct cells and each cell's position among them.

On millions of rows this is several times faster than the library's categories.
"""

import numpy as np
import polars as pl

from mdp._arrays import unsigned
from mdp._kernel import kernel
from mdp._threads import split
from mdp._types import Bools, Ints
from mdp.logs._distinct import WORTH_A_KERNEL, number_distinct

# Up to this many labels, two share a 64-bit hash with a chance below 1e-7. More are compared.
_TRUSTED_TO_HASH = 1 << 20


def factorise(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct cells, null among them, and each cell's position there."""
    if len(column) >= WORTH_A_KERNEL:
        if column.dtype != pl.String and (counted := _count_small_integers(column)):
            return counted
        firsts, codes = number_distinct(column.hash().to_numpy())
        distinct = column.gather(firsts)
        if len(distinct) <= _TRUSTED_TO_HASH or distinct.rechunk().gather(codes).equals(column):
            return distinct, codes
    distinct = column.unique().sort(nulls_last=True)
    ranks = column.rank("dense").cast(pl.Int32) - 1
    return distinct, ranks.fill_null(len(distinct) - 1).to_numpy()


def _count_small_integers(column: pl.Series) -> tuple[pl.Series, Ints] | None:
    least, most = column.min(), column.max()
    if not (isinstance(least, int) and isinstance(most, int) and 0 <= least <= most < len(column)):
        return None
    codes = column.fill_null(most + 1).cast(pl.Int32).to_numpy()
    present = np.zeros(most + 2, bool)
    _mark(unsigned(codes), present)
    distinct = pl.Series(np.flatnonzero(present)).replace(most + 1, None)
    if present[:-1].all():
        return distinct, codes
    # Not `take`: columns are already on the pool's threads, which must not wait for each other.
    return distinct, (np.cumsum(present, dtype=np.int32) - 1)[codes]


def take(values: Ints, positions: Ints) -> Ints:
    """`values[positions]` for 32-bit arrays, on several cores. The positions must be in range."""
    if len(positions) < WORTH_A_KERNEL:
        return values[positions]
    taken = np.empty(len(positions), np.int32)
    split(_take, len(taken), len(taken), unsigned(values), unsigned(positions), taken)
    return taken


@kernel
def _take(begin: int, end: int, values: Ints, positions: Ints, taken: Ints) -> None:
    for i in range(np.uint32(begin), np.uint32(end)):
        taken[i] = values[positions[i]]


@kernel
def _mark(codes: Ints, present: Bools) -> None:
    for code in codes:
        present[code] = True
