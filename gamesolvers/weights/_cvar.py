"""The conditional value at risk over sampled weights, as in BROIL (Brown et al., 2020)."""

import math
from typing import Any

import numpy as np

from gamesolvers.programs import MaxMin
from gamesolvers.weights._sets import Learner, WeightSet, by_feature, check_features
from mdp import Features, InputError, limits
from mdp.basics import EPS, Floats, Matrix, as_floats, as_number, frozen

_MOST_ENTRIES = 200_000_000  # samples × features
_SLIGHT = 1e-3  # of the margins: errors that are not worth a second pass over the samples


class CVaR(WeightSet):
    """The set whose payoff is the mean over the worst share of some sampled weights.

    This is the conditional value at risk of `w·margins`, for samples w such as a posterior's.

    Args:
        samples: An (n, k) array of weights, or a data frame with a column for each feature.
        share: The share of the samples that counts. It is above 0 and at most 1, where it gives the
            plain mean.

    Raises:
        InputError: If the share is out of range, or the samples are no table of finite numbers. A
            game also raises it if their columns are not its features.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> posterior = [[0.9, 0.1], [0.7, 0.3], [0.6, 0.4], [0.8, 0.2]]
        >>> round(gs.solve(game.with_rules(gs.CVaR(posterior, 0.5))).lower, 3)
        1.3
    """

    is_polyhedral = True

    def __init__(self, samples: Matrix, share: float) -> None:
        self._columns = [str(name) for name in getattr(samples, "columns", ())]
        self.samples = frozen(as_floats(samples, "the samples of weights").copy())
        self.share = as_number(share, "the share")
        if not 0 < self.share <= 1:
            raise InputError(f"the share must be above 0 and at most 1, not {share!r}")
        if self.samples.ndim != 2 or not self.samples.size:
            raise InputError(f"the samples must have shape (n, k), not {self.samples.shape}")
        limits.check("entries of the samples", self.samples.size, _MOST_ENTRIES)
        if (bad := np.argwhere(~(np.abs(self.samples) < 1e100))).size:
            raise InputError(f"sample {bad[0, 0]} has the weight {self.samples[*bad[0]]}")
        self.is_monotone = bool(self.samples.min() >= 0)
        check_features(self.samples.shape[1])
        self._ranges = np.array([self.samples.min(axis=0), self.samples.max(axis=0)])
        self._largest = np.abs(self._ranges).max(axis=0)
        self._count = max(self.share * len(self.samples), 1.0)  # of samples in the worst share

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        if self._columns and self._columns != [str(i) for i in range(len(self._columns))]:
            places = dict(zip(self._columns, range(len(self._columns)), strict=True))
            order = by_feature(places, "the table of samples", features.names).astype(int)
            return CVaR(self.samples[:, order], self.share)
        if self.samples.shape[1] != features.k:
            raise InputError(
                f"each sample has {self.samples.shape[1]} weights, the game {features.k} features"
            )
        return self

    def worst_weights(self, margins: Floats) -> Floats:
        return self._mean_of_worst(self.samples, self.samples @ margins)

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        size, relative = self._cost_of(np.abs(margins)), (self._count + 2 * len(margins)) * EPS
        errors = error + np.zeros(len(margins))
        if self.is_monotone or not _SLIGHT * size < (cost := self._cost_of(errors)) < np.inf:
            return super().payoff(margins, error) - relative * size
        # Each sample pays for the errors by its own weights, which may be far below the largest.
        paid = self.samples @ margins - np.abs(self.samples) @ errors
        return float(self._mean_of_worst(paid, paid)) - 2 * relative * (size + cost)

    def describe(self) -> str:
        return f"on average over the worst {100 * self.share:.6g}% of the sampled weights"

    def stored(self) -> dict[str, Any]:
        return {"samples": self.samples, "share": self.share}

    def centre(self, k: int) -> Floats:
        return self.samples.mean(axis=0)  # type: ignore[no-any-return]

    def whole_form(self, k: int) -> MaxMin:
        """Rockafellar and Uryasev's program, with a row for each sample."""
        n = len(self.samples)
        if self._count >= n:
            return self.form(k)._replace(inner=np.ones(1))
        caps, inner = np.full(n, 1 / self._count), np.full(n, 1 / n)
        return MaxMin(
            np.zeros(k), np.ones((n, 1)), np.ones(1), True, self.samples, caps, inner=inner
        )

    def note_duals(self, duals: Floats) -> None:
        if len(duals) == len(self.samples):
            self._noted(self._capped(np.maximum(duals, 1e-300)) @ self.samples)

    def learner(self, k: int) -> Learner:
        """Multiplicative weights on the samples, none of which may get more than its cap."""
        total, squares, n = np.zeros(len(self.samples)), 0.0, len(self.samples)
        while True:
            rate = math.sqrt(8 * math.log(n / self._count) / (squares or 1.0))
            odds = np.exp(np.maximum((total.min() - total) * rate, -600))
            paid = self.samples @ (yield self._noted(self._capped(odds) @ self.samples))
            total, squares = total + paid, squares + (4 * float(paid.std())) ** 2

    def __repr__(self) -> str:
        return f"CVaR({len(self.samples):,} samples, share={self.share:g})"

    def _cost_of(self, error: Floats) -> float:
        return float(self._largest @ error)

    def _mean_of_worst(self, values: Floats, paid: Floats) -> Floats:
        """The mean of each sample's `values`, over the share that is `paid` least."""
        whole = min(int(self._count), len(paid) - 1)
        order = np.argpartition(paid, whole)
        total = values[order[:whole]].sum(axis=0) + (self._count - whole) * values[order[whole]]
        return total / self._count  # type: ignore[no-any-return]

    def _capped(self, odds: Floats) -> Floats:
        """Shares that sum to 1, in proportion to the odds but for those that reach the cap."""
        ranked = np.sort(odds)[::-1]
        most = math.ceil(self._count)
        factors = (1 - np.arange(most) / self._count) / np.cumsum(ranked[::-1])[::-1][:most]
        fits = ranked[:most] * factors <= (1 + 4 * EPS) / self._count
        return np.minimum(odds * factors[fits.argmax() if fits.any() else -1], 1 / self._count)  # type: ignore[no-any-return]
