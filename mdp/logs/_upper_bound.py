"""A finite-sample upper bound on an expert's true feature expectations.

The truth is at most a ceiling less the mean of an episode's *shortfall*, which is never negative.
A lower bound on such a mean needs no range: it is the least mean against which betting on the
shortfalls does not multiply the stake by 1/δ (Markov's inequality). There are two shortfalls:

- the most that any path can sum to, less the episode's sum with the best possible remainder;
- what the logged actions give up against the best ones, which has none of the moves' luck in it.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mdp.basics import Floats, Sparse
from mdp.dynamics import Planner, row_advantages
from mdp.logs._estimate import Estimator, value_range

_PLANNING_WORK = 50_000_000  # transitions times features, up to which each feature is planned for
_PLANNING_ERROR = 1e-9  # of the largest logged value
_PATH_SWEEPS = 20
_LEVELS, _BETS, _HALVINGS = 256, 8, 44


class UpperBound(NamedTuple):
    """By feature: the bound, where endless episodes would take it, and the most of any policy."""

    value: Floats
    limit: Floats
    best: Floats


def least_mean(samples: Floats, delta: float) -> float:
    """A bound below the mean of independent samples from 0 up, but for a chance `delta`."""
    low, high, count = samples.min(), samples.max(), len(samples)
    if high <= 0:
        return 0.0
    # Sharing each sample between two levels only lowers the winnings, as their log is concave.
    level, above = np.divmod((samples - low) / ((high - low) or 1) * (_LEVELS - 1), 1)
    level = level.astype(np.int64)
    counts = np.bincount(level, 1 - above, _LEVELS + 1) + np.bincount(level + 1, above, _LEVELS + 1)
    levels = (low + (high - low) * np.arange(_LEVELS + 1) / (_LEVELS - 1))[counts > 0]
    counts, bets = counts[counts > 0], np.geomspace(0.99, 0.5 / math.sqrt(count), _BETS)[:, None]
    refuted, possible = 0.0, float(samples.mean())
    for _ in range(_HALVINGS):
        mean = (refuted + possible) / 2
        winnings = np.logaddexp.reduce(np.log1p(bets * (levels / mean - 1)) @ counts)
        refuted, possible = (
            (mean, possible) if winnings >= math.log(_BETS / delta) else (refuted, mean)
        )
    return refuted


def upper_bound(estimator: Estimator, delta: float, is_model_given: bool) -> UpperBound:
    """Bounds that all hold with probability 1 − δ, if the episodes are independent.

    Nothing of the model but its discount and its ends is relied on, unless it was given.
    """
    model, features, logs = estimator.model, estimator.features, estimator.logs
    discount, k = model.discount, features.k
    plans = is_model_given and (discount == 1 or k * model.transitions.nnz <= _PLANNING_WORK)
    planner = Planner(model) if plans else None
    taken = _discounted_rows(estimator) if plans and logs.step_actions is not None else None
    share = delta / k / (1 if taken is None else 2)
    high, ending = value_range(estimator.table, model.may_end)[1], estimator.best_ending()
    # Undiscounted sums may have no ceiling, so episodes are cut short where few last.
    length = math.ceil(model.horizon * math.log(logs.n_episodes + 2)) if discount == 1 else None
    sums, cut, ended = estimator.episode_sums(length)
    sums, found = sums.tocsc(), np.empty((3, k))
    for i in range(k):
        unit, shortfalls = np.eye(1, k, i)[0], []
        best = onward = ceiling = high[i] * model.horizon
        if planner is not None:
            reward = features.reward(unit)
            planner.values[:] = 0
            planner.run(
                reward, _PLANNING_ERROR * np.abs(reward[estimator.logged_rows]).max(initial=0)
            )
            slack = max(planner.high, 0) + planner.rounding
            best, onward = model.start @ planner.values + slack, planner.values.max() + slack
            if length is not None:
                ceiling = length * high[i] + max(onward, ending[i], 0)
            ceiling = min(ceiling, _best_path(estimator, unit))
            if taken is not None:
                advantages, rounding = row_advantages(model, reward, planner.values)
                shortfalls.append((best, taken @ np.maximum(-advantages - rounding, 0)))
        hopeful = sums[:, [i]].toarray()[:, 0] + cut * onward + ended * ending[i]
        shortfalls.append((ceiling, np.maximum(ceiling - hopeful, 0)))
        found[0, i] = min(best, *(top - least_mean(short, share) for top, short in shortfalls))
        found[1, i] = min(best, *(top - short.mean() for top, short in shortfalls))
        found[2, i] = best
    return UpperBound(*found)


def _discounted_rows(estimator: Estimator) -> Sparse:
    """An (episodes, rows) matrix with γ^t for each step that has an action."""
    logs, rows = estimator.logs, estimator.steps.rows
    powers = estimator.model.discount ** np.arange(logs.lengths.max())
    entries = powers[logs.times] * (rows >= 0), np.maximum(rows, 0), logs.ptr
    return sp.csr_array(entries, (logs.n_episodes, estimator.model.n_rows))


def _best_path(estimator: Estimator, weights: Floats) -> float:
    """No episode sums to more than this, however lucky. It may be infinite at a discount of 1."""
    model, by_state = estimator.model, estimator.features.by_state
    step = estimator.table @ weights
    step = step[model.row_state] if estimator.on_states else step
    ending = np.where(model.terminal[model.row_state], 0, -np.inf)
    if model.endings is not None:
        at_end = np.zeros(model.n_states) if by_state is None else by_state @ weights
        ending = np.maximum(ending, _greatest(model.endings, at_end))
    values, rise = np.zeros(model.n_states), 0.0
    for _ in range(_PATH_SWEEPS):
        rows = step + model.discount * np.maximum(_greatest(model.transitions, values), ending)
        values, before = np.maximum.reduceat(rows, model.state_ptr[:-1]), values
        if (rise := float((values - before).max())) <= 0 and (values == before).all():
            break
    if rise > 0 and model.discount == 1:
        return np.inf
    return float(values[model.start > 0].max() + model.discount * model.horizon * max(rise, 0))


def _greatest(moves: Sparse, values: Floats) -> Floats:
    """The greatest value that each row can reach."""
    greatest, has_moves = np.full(moves.shape[0], -np.inf), np.diff(moves.indptr) > 0
    greatest[has_moves] = np.maximum.reduceat(values[moves.indices], moves.indptr[:-1][has_moves])
    return greatest
