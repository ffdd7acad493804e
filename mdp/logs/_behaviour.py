"""The stationary policy that best explains logged steps."""

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Sparse
from mdp.dynamics import avoiding
from mdp.model import MDP, Features, feature_ranges

_PENALTY = 20  # times the size of the logged values, below the least of them
_MOST_ROUNDS = 500
_SETTLED = 1e-7  # the gain in log-likelihood per step at which fitting stops


def behaviour_from_counts(model: MDP, counts: Floats, plausible: Bools) -> Floats:
    """Each row's share of its state's count.

    Unseen states follow the actions' overall shares, among the `plausible` rows.
    """
    overall = np.bincount(model.row_action, counts, model.n_actions) + 1
    seen = np.bincount(model.row_state, counts) > 0
    guess = overall[model.row_action] * plausible
    return _normalised(model, np.where(seen[model.row_state], counts, guess))


def plausible_rows(features: Features, logged: Bools) -> Bools:
    """The rows that keep clear of penalties: values far below any on the `logged` rows.

    Every state keeps a row. Where it cannot avoid all penalties, it avoids the worst.
    """
    model, plausible = features.model, np.ones(features.model.n_rows, bool)
    if not logged.any():
        return plausible
    low, high = feature_ranges(features, logged)[:2]
    size = np.maximum(high, 0) - np.minimum(low, 0)
    whole = feature_ranges(features, plausible, low)
    if not (suspects := np.flatnonzero(whole.low < low - _PENALTY * size)).size:
        return plausible
    # Of a feature that is 0 throughout the logs, even the smallest loss is a penalty.
    size = np.where(size > 0, size, -whole.just_below / (2 * _PENALTY))
    table, group = features.distinct_rows()
    entries, depth = table[:, suspects].tocoo(), np.zeros(table.shape[0])
    column = suspects[entries.col]
    np.maximum.at(depth, entries.row, (low[column] - entries.data) / (_PENALTY * size[column]))
    grades = np.ceil(np.log10(np.maximum(depth, 1)))[group]
    for grade in np.unique(grades[grades > 0])[::-1]:
        for wanted in (grades < grade, avoiding(model, grades >= grade)):
            is_possible = np.logical_or.reduceat(plausible & wanted, model.state_ptr[:-1])
            plausible &= wanted | ~is_possible[model.row_state]
    return plausible


def _normalised(model: MDP, weights: Floats) -> Floats:
    return weights / np.bincount(model.row_state, weights)[model.row_state]


class HiddenActions:
    """Moves between states, whose actions are inferred by expectation maximisation.

    A target t is state t, S + t is an ending in state t, 2·S is a stop at an unknown place, and
    2·S + 1 is a move to an unknown place that is no stop.
    """

    def __init__(
        self, model: MDP, sources: Ints, targets: Ints, stopping: Floats, plausible: Bools
    ) -> None:
        S = model.n_states
        self._model, self._plausible = model, plausible
        keys = sources.astype(np.int64) * (2 * S + 2) + targets
        kinds, self._kind = np.unique(keys, return_inverse=True)
        source, target = np.divmod(kinds, 2 * S + 2)
        endings = sp.csr_array((model.n_rows, S)) if model.endings is None else model.endings
        unknown = sp.csr_array(np.stack([stopping, np.maximum(1 - stopping, 0)], axis=1))
        outcomes = sp.hstack([model.transitions, endings, unknown], format="csr")
        # The chance of each kind of move under each row of its source.
        widths = np.diff(model.state_ptr)[source]
        ptr = np.concatenate([[0], np.cumsum(widths)])
        rows = np.arange(ptr[-1]) + np.repeat(model.state_ptr[source] - ptr[:-1], widths)
        chances = outcomes[rows, np.repeat(target, widths)] if len(rows) else np.empty(0)
        kind = np.repeat(np.arange(len(kinds)), widths)
        is_explained = np.bincount(kind, chances * plausible[rows], len(kinds)) > 0
        chances = chances * (plausible[rows] | ~is_explained[kind])
        self._chances: Sparse = sp.csr_array((chances, rows, ptr), (len(kinds), model.n_rows))
        self._chances.eliminate_zeros()
        self._start = _normalised(model, np.ones(model.n_rows))

    def counts(self, weights: Floats | None) -> Floats:
        """The expected number of times that each row was taken, given a weight for each move."""
        chances, policy = self._chances, self._start
        seen = np.bincount(self._kind, weights, chances.shape[0]).astype(np.float64)
        transposed, fit = chances.T, -np.inf
        for _ in range(_MOST_ROUNDS):
            likelihood = np.maximum(chances @ policy, 1e-300)
            counts: Floats = policy * (transposed @ (seen / likelihood))
            policy = behaviour_from_counts(self._model, counts, self._plausible)
            previous, fit = fit, float(seen @ np.log(likelihood))
            if fit - previous <= _SETTLED * seen.sum():
                break
        return counts
