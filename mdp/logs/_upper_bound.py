"""A finite-sample upper bound on an expert's true feature expectations.

An episode's sum, plus the most that its unseen remainder could add, is a bounded variable whose
mean is at least the truth. Hoeffding's inequality and the empirical Bernstein bound of Maurer and
Pontil each get half of δ, shared evenly among the features, and the tighter one is kept.
"""

import math
from typing import NamedTuple

import numpy as np

from mdp._planner import Planner
from mdp._types import Floats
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
    # The moments of sums + cut·ceiling + ended·ending, with the sums kept sparse.
    mean = (sums.sum(axis=0) + cut.sum() * ceiling + ended.sum() * ending) / count
    squares = sums.multiply(sums).sum(axis=0)
    for discounts, worth in ((cut, ceiling), (ended, ending)):
        squares += worth * (2 * (discounts @ sums) + (discounts @ discounts) * worth)
    variance = np.maximum(squares - count * mean**2, 0) / max(count - 1, 1)
    sampling = deviation(spread, variance, count, delta)
    return UpperBound(np.minimum(mean + sampling, ceiling), sampling)


def _best_values(estimator: Estimator) -> Floats:
    """The most that any policy can expect of each feature, from any state."""
    features, planner = estimator.features, Planner(estimator.model)
    best = np.empty(features.k)
    for i in range(features.k):
        reward = features.reward(np.arange(features.k) == i)
        planner.run(reward, 1e-4 * features.magnitudes[i])
        best[i] = planner.values.max() + planner.high + planner.rounding
    return best
