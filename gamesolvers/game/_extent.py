"""What matters of a game: the rows that a good policy can take, and the features' ranges there.

Unreachable states do not matter. Nor does a *penalty* that can be avoided: a value so far below
all the others that it stands for "forbidden".
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from gamesolvers.game._game import Game
from mdp.basics import EPS, Bools, Floats
from mdp.dynamics import avoiding, reachable
from mdp.model import Ranges, feature_ranges
from mdp.planning import summation_error

_PENALTY = 1e4  # times as far below a feature's top as anything ordinary
_LEAST_ORDINARY = 0.01  # the share of values that it takes to be called the ordinary ones
_TIES = 1e-12  # relative differences that are only rounding
_MOST_HIDDEN = 1e-9  # of a feature, the most rounding that is assumed of sums that may cancel
_SOLVE_ROUNDING = 32 * EPS  # of solving for a policy's visits, per step of the horizon


@dataclass(frozen=True, eq=False)
class Extent:
    """The `rows` that matter, and each feature's `low` and `high` value in one step on them.

    `penalised` marks the features for whose sake rows were left out.
    """

    rows: Bools
    low: Floats
    high: Floats
    penalised: Bools
    _relative_rounding: float
    _cancelled: Floats  # how much of a sum may be hidden by values of the other sign

    def rounding(self, expectations: Floats) -> Floats:
        """About what the certificate will allow for rounding in these feature expectations."""
        return self._relative_rounding * (np.abs(expectations) + self._cancelled)


_extents: WeakKeyDictionary[Game, Extent] = WeakKeyDictionary()


def extent(game: Game) -> Extent:
    """The game's extent, which is worked out once."""
    if (found := _extents.get(game)) is None:
        found = _extents[game] = _measure(game)
    return found


def _measure(game: Game) -> Extent:
    model, features = game.model, game.features
    rows = reachable(model)[model.row_state]
    ranges = feature_ranges(features, rows)
    ordinary = _least_ordinary(game, rows, ranges)
    if (penalised := ordinary > ranges.low).any():
        table, group = features.distinct_rows()
        columns = np.flatnonzero(penalised)
        banned = np.zeros(table.shape[0], bool)
        for column in columns:
            banned |= table[:, [column]].toarray()[:, 0] < ordinary[column]
        safe = avoiding(model, banned[group])
        if model.sum_by_state(safe.astype(np.float64))[model.start > 0].all():
            rows = safe & reachable(model, safe)[model.row_state]
            ranges = feature_ranges(features, rows)
        else:
            penalised[:] = False
    low, high = ranges.low, ranges.high
    if model.may_end:  # after the end, every feature is 0
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    relative = _SOLVE_ROUNDING * game.horizon + summation_error(features)
    cancelled = min(game.horizon, _MOST_HIDDEN / relative) * np.minimum(high, -low).clip(0)
    return Extent(rows, low, high, penalised, relative, cancelled)


def _least_ordinary(game: Game, rows: Bools, ranges: Ranges) -> Floats:
    """Each feature's least value that is no penalty. Depths are measured down from its top."""
    low, top = ranges.low, ranges.high
    expert = np.abs(top - game.expert_expectations / game.horizon) * game.has_expert
    ordinary, reach = low.copy(), top - low
    is_open = reach > _PENALTY * expert
    only_top = np.zeros(game.k, bool)
    while is_open.any():
        cut = feature_ranges(game.features, rows, top - reach / _PENALTY)
        reach, beyond = top - cut.just_above, top - cut.just_below
        is_open &= cut.share_above >= _LEAST_ORDINARY
        is_tie = reach <= _TIES * np.abs(top)
        has_gap = is_open & ~is_tie & (beyond >= _PENALTY * np.maximum(reach, expert))
        ordinary[has_gap] = cut.just_above[has_gap]
        only_top |= is_open & is_tie & (ordinary == low)
        is_open &= ~is_tie & (reach > _PENALTY * expert)
    # A feature that is nothing but a penalty shows as one only beside the other features.
    others = (top - ordinary)[~only_top].max(initial=0)
    is_pure = only_top & (others > 0) & (top - low > _PENALTY * np.maximum(others, expert))
    return np.where(is_pure, top - _PENALTY * others, ordinary)
