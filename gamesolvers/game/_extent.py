"""What matters of a game: the rows that a good policy can take, and the features' ranges there.

Unreachable states do not matter. Nor does a *penalty* that can be avoided: a value so far below
the ordinary ones that it stands for "forbidden".
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import scipy.sparse as sp

from gamesolvers.weights import WeightSet
from mdp import Features
from mdp.basics import EPS, Bools, Floats
from mdp.dynamics import avoiding, ending_rows, entry_rows, reachable, surely_ending
from mdp.model import Ranges, feature_ranges
from mdp.planning import summation_error

_PENALTY = 1e4  # times a feature's ordinary spread, below its ordinary value
_SAMPLE = 64  # states from which those two are judged
_TIES = 1e-12  # relative differences that are only rounding
_MOST_HIDDEN = 1e-9  # of a feature, the most rounding that is assumed of sums that may cancel
_LEAST_SPREAD = 1e-60  # of the range; an expert's total can be near underflow, which is no scale
_SOLVE_ROUNDING = 32 * EPS  # of solving for a policy's visits, per step of the horizon


@dataclass(frozen=True, eq=False)
class Extent:
    """The `rows` that matter, and each feature's `low` and `high` value in one step on them.

    `penalised` marks the features for whose sake rows were left out. `spread` is `high − low`
    without any penalties that could not be left out, and `may_end` is whether episodes can.
    """

    rows: Bools
    low: Floats
    high: Floats
    spread: Floats
    penalised: Bools
    may_end: bool
    _features: Features
    _cancelled: Floats  # how much of a sum may be hidden by values of the other sign
    signs: Floats | float = 1.0  # −1 where the penalties are the high values

    @property
    def largest(self) -> Floats:
        """Each feature's largest magnitude on the rows that matter."""
        return np.maximum(self.high, -self.low)

    def rounding(self, expectations: Floats) -> Floats:
        """About what the certificate will allow for rounding in these feature expectations."""
        solving, adding = self.roundings(expectations)
        return solving + adding

    def roundings(self, expectations: Floats) -> tuple[Floats, Floats]:
        """The two parts of `rounding`: from solving for the visits, and from adding up."""
        return _roundings(self._features, np.abs(expectations) + self._cancelled)


def _roundings(features: Features, usage: Floats) -> tuple[Floats, Floats]:
    return _SOLVE_ROUNDING * features.model.horizon * usage, summation_error(features, usage)


def measure_extent(features: Features, expert: Floats | None) -> Extent:
    """The extent of the game with these features and the expert's expectations, if there is one.

    Under `max_steps`, its rows are those of one step.
    """
    summed = features
    features = features.source if features.model.n_steps else features
    model = features.model
    rows = reachable(model)[model.row_state]
    ranges = feature_ranges(features, rows)
    ordinary, leeway = _ordinary(features, expert, rows, ranges)
    # If not all penalties can be avoided, perhaps the worst of them can.
    levels = [ordinary - leeway]
    while (levels[-1] > ranges.low).any():
        levels.append(ordinary - _PENALTY * (ordinary - levels[-1]))
    safe_at = cache(lambda level: _safe_rows(features, levels[level], ranges.low))
    last = len(levels) - 1  # at which nothing is a penalty
    level = bisect_left(range(last), True, key=lambda level: safe_at(level) is not None)
    penalised = levels[level] > ranges.low
    if level < last and (safe := safe_at(level)) is not None:
        rows = safe & reachable(model, safe)[model.row_state]
        ranges = feature_ranges(features, rows)
    low, high = ranges.low, ranges.high
    may_end = model.may_end and bool(ending_rows(model)[rows].any())
    if may_end:  # after the end, every feature is 0
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    spread = high - np.maximum(low, np.minimum(ordinary - leeway, 0 if may_end else high))
    spread = np.maximum(spread, _LEAST_SPREAD * (high - low))
    hidden = np.minimum(high, -low).clip(0, spread)
    with np.errstate(invalid="ignore", divide="ignore"):  # `fmin` passes over a 0/0
        steps = np.fmin(model.horizon, _MOST_HIDDEN * hidden / sum(_roundings(summed, hidden)))
    return Extent(rows, low, high, spread, penalised, may_end, summed, steps * hidden)


def _safe_rows(features: Features, least: Floats, low: Floats) -> Bools | None:
    """The rows on which values below `least` can be avoided for ever, if the start has any."""
    model, (table, group) = features.model, features.distinct_rows()
    least = np.where(least > low, least, -np.inf)
    lines, limits = entry_rows(table), least[table.indices]
    # The zeros that are not stored count too.
    banned = np.bincount(lines[limits > 0], minlength=table.shape[0]) < np.count_nonzero(least > 0)
    banned[lines[table.data < limits]] = True
    safe = avoiding(model, banned[group])
    if model.loops:
        safe = surely_ending(model, ending_rows(model), safe)
    return safe if model.sum_by_state(safe.astype(np.float64))[model.start > 0].all() else None


def weighted_extent(
    found: Extent, features: Features, expert: Floats | None, weights: WeightSet
) -> Extent:
    """The extent that was `found`, unless a negative weight makes large values the penalties."""
    if weights.is_monotone:
        return found
    least, most = weights.ranges(features.k)
    is_cost = (least < 0) & ((most <= 0) | ((found.high > -found.low) & ~found.penalised))
    if not is_cost.any():
        return found
    signs = np.where(is_cost, -1.0, 1.0)
    flipped = features.transformed(sp.diags_array(signs), features.names)
    found = measure_extent(flipped, None if expert is None else signs * expert)
    low, high = np.sort(signs * np.array([found.low, found.high]), axis=0)
    return replace(found, low=low, high=high, signs=signs)


def _ordinary(
    features: Features, expectations: Floats | None, rows: Bools, ranges: Ranges
) -> tuple[Floats, Floats]:
    """Each feature's ordinary value, and how far below that a value must lie to be a penalty."""
    model, (low, high), has_expert = features.model, ranges[:2], expectations is not None
    expert = 0 * low if expectations is None else expectations / model.horizon
    own = np.abs([expert, expert - low, expert - high]).min(axis=0) * has_expert
    if (high - low <= _PENALTY * own).all():
        return high, np.full(features.k, np.inf)

    # In each state of a sample, the row with the smallest values is the least likely to be one.
    states = np.flatnonzero(rows[model.state_ptr[:-1]])
    bulk = features.reward(1 / np.maximum(features.magnitudes, 1e-300), absolute=True)
    edges = model.state_ptr[
        np.add.outer(states[:: 1 + len(states) // _SAMPLE], np.arange(2))
    ].tolist()
    table, group = features.distinct_rows()
    chosen: list[int] = [begin + int(bulk[begin:end].argmin()) for begin, end in edges]
    sample = table[group[chosen]].toarray()
    ordinary = np.take_along_axis(sample, np.abs(sample).argsort(axis=0), axis=0)[
        (len(sample) - 1) // 2
    ]
    spread = np.sort(np.abs(sample - ordinary), axis=0)[(len(sample) - 1) // 2]
    spread = np.maximum(spread, np.abs(expert - ordinary) * has_expert)
    tie = _TIES * np.abs(ordinary) + 1e-300
    if (is_flat := spread <= tie).any():  # then the nearest other value shows the scale
        below = ordinary - feature_ranges(features, rows, ordinary - tie).just_below
        above = feature_ranges(features, rows, ordinary + tie).just_above - ordinary
        spread = np.where(is_flat, np.minimum(below, above), spread)
        # If that is itself a penalty, it shows as one only beside the other features.
        least = spread.min()
        spread[is_flat & (below == spread) & (spread > _PENALTY * least)] = least
    # Another feature's spread may vanish in this one's rounding, and so make no level at all.
    return ordinary, _PENALTY * np.maximum(spread, tie)
