"""The range of each feature's values, over some of the rows and on each side of a cut."""

from typing import NamedTuple

import numpy as np

from mdp.basics import Bools, Floats, Ints, freeze_matrix
from mdp.linalg import kernel
from mdp.model._features import Features


class Ranges(NamedTuple):
    """Per feature, the least and the greatest value, and how they lie about the cut."""

    low: Floats
    high: Floats
    just_below: Floats  # the greatest value below the cut
    just_above: Floats  # the least value from the cut up


def feature_ranges(features: Features, rows: Bools, cut: Floats | None = None) -> Ranges:
    """The ranges over the model's rows that are marked."""
    table, group = features.distinct_rows()
    used = np.array(rows)
    if table.shape[0] < len(rows):
        used = np.zeros(table.shape[0], bool)
        used[group[rows]] = True
    found = np.empty((5, features.k))
    cut = np.full(features.k, -np.inf) if cut is None else np.array(cut)
    _scan(*freeze_matrix(table), used, cut, found)
    return Ranges(*found[:4])


@kernel
def _scan(ptr: Ints, column: Ints, value: Floats, used: Bools, cut: Floats, found: Floats) -> None:
    low, high, just_below, just_above = found[0], found[1], found[2], found[3]
    stored, count = found[4], 0
    for i in range(len(cut)):
        low[i] = just_above[i] = np.inf
        high[i] = just_below[i] = -np.inf
        stored[i] = 0.0
    for row in range(len(used)):
        if used[row]:
            count += 1
            for j in range(ptr[row], ptr[row + 1]):
                i, x = column[j], value[j]
                low[i], high[i] = min(low[i], x), max(high[i], x)
                stored[i] += 1
                if x < cut[i]:
                    just_below[i] = max(just_below[i], x)
                else:
                    just_above[i] = min(just_above[i], x)
    for i in range(len(cut)):
        if stored[i] < count:  # the zeros that are not stored
            low[i], high[i] = min(low[i], 0.0), max(high[i], 0.0)
            if cut[i] > 0:
                just_below[i] = max(just_below[i], 0.0)
            else:
                just_above[i] = min(just_above[i], 0.0)
