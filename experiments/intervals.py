"""Intervals over seeds."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import stdtrit


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(values: Sequence[float]) -> Interval:
    """The mean with its 95% Student interval, which has no width where there is one value."""
    count = len(values)
    if min(values) == max(values):
        return Interval(values[0], values[0], values[0])
    if not all(map(math.isfinite, values)):
        return Interval(sum(values), min(values), max(values))
    mean = statistics.fmean(values)
    error = math.hypot(*(value - mean for value in values)) / math.sqrt(count * (count - 1))
    half = float(stdtrit(count - 1, 0.975)) * error
    return Interval(mean, mean - half, mean + half)


def cost_interval(values: Sequence[float]) -> Interval:
    """The same on a logarithmic scale, which suits times and counts and keeps them positive."""
    if min(values) == max(values):
        return mean_interval(values)
    if min(values) <= 0:
        mean, low, high = mean_interval(values)
        return Interval(mean, max(low, 0.0), high)
    return Interval(*map(math.exp, mean_interval([math.log(value) for value in values])))
