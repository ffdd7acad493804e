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

from mdp.basics import Floats, Sparse
from mdp.logs._estimate import Estimator, value_range
from mdp.logs._optimum import Optima

_PLANNING_WORK = 50_000_000  # transitions times features, up to which each feature is planned for
_DETOUR = 8  # with loops, times a direct policy's steps that an expert is likely to stay within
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
    steps, is_cheap = model.max_steps, k * model.n_transitions <= _PLANNING_WORK
    optima = Optima(estimator) if is_model_given and (discount == 1 or steps or is_cheap) else None
    has_losses = optima is not None and logs.step_actions is not None
    discounts = (discount ** np.arange(logs.lengths.max()))[logs.times] if has_losses else None
    share = delta / k / (1 + has_losses)
    high, ending = value_range(estimator.table, model.may_end)[1], estimator.best_ending()
    horizon, length = optima.horizon if optima else model.horizon, None
    if discount == 1 and not steps:  # sums may have no ceiling, so episodes are cut where few last
        length = math.ceil(
            horizon * (_DETOUR if model.loops else 1) * math.log(logs.n_episodes + 2)
        )
    sums, cut, ended = estimator.episode_sums(length)
    sums, found = sums.tocsc(), np.empty((3, k))
    for i in range(k):
        unit, shortfalls = np.eye(1, k, i)[0], []
        best = onward = ceiling = high[i] * horizon + (max(ending[i], 0) if steps else 0)
        if optima is not None:
            best, onward, losses = optima.of(unit)
            if length is not None:
                ceiling = length * max(high[i], 0) + max(onward, ending[i], 0)
            ceiling = min(ceiling, _best_path(estimator, unit))
            if discounts is not None:
                shortfalls.append((best, np.add.reduceat(discounts * losses, logs.ptr[:-1])))
        hopeful = sums[:, [i]].toarray()[:, 0] + cut * onward + ended * ending[i]
        shortfalls.append((ceiling, np.maximum(ceiling - hopeful, 0)))
        found[0, i] = min(best, *(top - least_mean(short, share) for top, short in shortfalls))
        found[1, i] = min(best, *(top - short.mean() for top, short in shortfalls))
        found[2, i] = best
    return UpperBound(*found)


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
    for _ in range(min(_PATH_SWEEPS, model.max_steps or _PATH_SWEEPS)):
        rows = step + model.discount * np.maximum(_greatest(model.transitions, values), ending)
        values, before = np.maximum.reduceat(rows, model.state_ptr[:-1]), values
        if (rise := float((values - before).max())) <= 0 and (values == before).all():
            break
    if rise <= 0 or (model.max_steps or np.inf) <= _PATH_SWEEPS:
        return float(values[model.start > 0].max())
    if model.discount == 1 and not model.max_steps:
        return np.inf
    return float(values[model.start > 0].max() + model.discount * model.horizon * rise)


def _greatest(moves: Sparse, values: Floats) -> Floats:
    """The greatest value that each row can reach."""
    greatest, has_moves = np.full(moves.shape[0], -np.inf), np.diff(moves.indptr) > 0
    greatest[has_moves] = np.maximum.reduceat(values[moves.indices], moves.indptr[:-1][has_moves])
    return greatest
