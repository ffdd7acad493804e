"""A finite-sample upper bound on an expert's true feature expectations.

An episode's sum, plus the most that its unseen remainder could add, is a bounded variable whose
mean is at least the truth. Hoeffding's inequality and the empirical Bernstein bound of Maurer and
Pontil each get half of δ, shared evenly among the features, and the tighter one is kept.
"""

import math
from typing import NamedTuple

import numpy as np

from mdp.basics import Floats, Sparse
from mdp.dynamics import Planner
from mdp.logs._estimate import Estimator, value_range


class UpperBound(NamedTuple):
    """The bound on each feature expectation, and the allowance for sampling that went into it."""

    value: Floats
    sampling: Floats


def deviation(spread: Floats, variance: Floats, count: int, delta: float) -> Floats:
    """How far the true mean may exceed that of `count` samples within a range of `spread`."""
    hoeffding = spread * math.sqrt(math.log(2 / delta) / (2 * count))
    if count == 1:
        return hoeffding
    surprise = math.log(4 / delta)
    bernstein = np.sqrt(2 * variance * surprise / count) + 7 * spread * surprise / (3 * (count - 1))
    return np.minimum(hoeffding, bernstein)


def upper_bound(estimator: Estimator, delta: float) -> UpperBound:
    """Bounds that all hold with probability 1 − δ, if the episodes are independent."""
    model, k = estimator.model, estimator.features.k
    low, high = value_range(estimator.table, model.may_end)
    ending = estimator.best_ending()
    if model.discount < 1:
        ceiling = high * model.horizon
        spread = (high - low) * model.horizon
        return _bound(estimator, None, ceiling, np.minimum(ending, ceiling), spread, delta / k)

    # Undiscounted sums are unbounded, so episodes are cut short, at each of several lengths.
    ceiling = np.maximum(_best_values(estimator), ending)
    lengths = [2**power for power in range(1, math.ceil(math.log2(model.horizon)) + 5)]
    share = delta / k / len(lengths)
    longest = estimator.steps.lengths.max()
    values, samplings = np.stack(
        [
            _bound(estimator, length, ceiling, ending, length * (high - low) + ceiling, share)
            for length in lengths
            if length < 2 * longest or length == 2  # longer cuts only widen the range
        ],
        axis=1,
    )
    best = values.argmin(axis=0), np.arange(k)
    return UpperBound(values[best], samplings[best])


def _bound(
    estimator: Estimator,
    most_steps: int | None,
    ceiling: Floats,
    ending: Floats,
    spread: Floats,
    delta: float,
) -> UpperBound:
    sums, cut, ended = estimator.episode_sums(most_steps)
    count = len(cut)
    mean, variance = _moments(sums, np.stack([cut, ended], axis=1), np.stack([ceiling, ending]))
    sampling = deviation(spread, variance, count, delta)
    return UpperBound(np.minimum(mean + sampling, ceiling), sampling)


def _moments(sums: Sparse, discounts: Floats, worth: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each column of `sums + discounts @ worth`, with `sums` kept sparse.

    Deviations are taken before they are squared, since a large constant would cancel a sum of
    squares. Episodes with the same discounts share one deviation wherever `sums` has no entry.
    """
    count, k = sums.shape
    mean = (sums.sum(axis=0) + discounts.sum(axis=0) @ worth) / count
    # An episode has at most one of the two discounts, so their difference tells them apart.
    _, firsts, group, sizes = np.unique(
        discounts[:, 0] - discounts[:, 1],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    shared = (discounts[firsts] @ worth - mean).ravel()
    cells = np.repeat(group * k, np.diff(sums.indptr)) + sums.indices
    empty = np.repeat(sizes, k) - np.bincount(cells, minlength=len(shared))
    squares = (empty * shared**2).reshape(-1, k).sum(axis=0)
    squares += np.bincount(sums.indices, (sums.data + shared[cells]) ** 2, k)
    return mean, squares / max(count - 1, 1)


def _best_values(estimator: Estimator) -> Floats:
    """The most that any policy can expect of each feature, from any state."""
    features, planner = estimator.features, Planner(estimator.model)
    best = np.empty(features.k)
    for i in range(features.k):
        reward = features.reward(np.arange(features.k) == i)
        planner.run(reward, 1e-4 * features.magnitudes[i])
        best[i] = planner.values.max() + planner.high + planner.rounding
    return best
