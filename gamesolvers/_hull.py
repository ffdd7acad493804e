"""Column generation over the oracle: it closes any gap that another exact method has left."""

from collections.abc import Callable, Iterator

import numpy as np

from gamesolvers._blend import Blend, Response, as_blend, safe_margins
from gamesolvers._master import Master
from gamesolvers._oracle import Oracle
from gamesolvers._solver import Candidate
from gamesolvers._tolerance import sizes_in_play
from mdp._types import Floats

_SHARE_OF_TOLERANCE = 0.6  # the rest is left to the certificate


class Hull:
    """Policies found so far, and `best`, the mixture of them that is proposed."""

    def __init__(self, oracle: Oracle, found: Blend | None = None) -> None:
        self.oracle, self.game = oracle, oracle.game
        # Far from the optimum, a rough answer does as well as an exact one.
        gap = 1e-3 * self.game.horizon * float(self.game.features.magnitudes.min())
        first = found or oracle.best_response(oracle.weights, gap=gap if self.game.k > 1 else 0.0)
        self.columns: list[Response | Blend] = [first]
        self.best = as_blend(first)
        self.method: str | None = None
        self.is_exhausted = False  # no policy improves the mixture: only rounding is left

    def using(self, method: str) -> "Hull":
        """Note which method works on the hull next."""
        if not (self.method or "").endswith(method):
            self.method = f"{self.method}, then {method}" if self.method else method
        return self

    @property
    def gap(self) -> float:
        """Between the best bound and the best mixture."""
        return self.oracle.upper - self.best.lower

    @property
    def is_closed(self) -> bool:
        """Whether the gap is small enough to leave room for the certificate."""
        return self.gap <= _SHARE_OF_TOLERANCE * self.oracle.tolerance

    def consider(self, blend: Blend) -> None:
        """Propose this blend if it is the best so far."""
        if blend.lower >= self.best.lower:
            self.best = blend

    def close_gap(self) -> Iterator[Candidate]:
        """Cutting planes on the adversary's weights, smoothed towards the best so far."""
        oracle = self.oracle
        yield self.provisional()
        if self.is_closed:
            return
        master = self.master()
        smoothing, exact = 0.0, False
        for _ in self.while_shrinking(lambda: self.gap):
            if self.is_closed or (solved := master.solve()) is None:
                return
            shares, prices = solved
            blend = Blend.of(self.columns, shares)
            self.consider(blend)
            yield self.provisional()
            left = oracle.upper - float(blend.margins.min())
            if self.is_closed:
                return
            if blend.error > 0.3 * left and self.sharpen(master, shares, 0.0 if exact else left):
                continue

            centre, target = oracle.weights, prices / (prices.sum() or 1.0)
            weights = smoothing * centre + (1 - smoothing) * target
            response = oracle.best_response(weights, gap=0.0 if exact else max(left, 0.0))
            margins = response.margins
            is_new = self.add(master, response)
            if is_new and target @ (margins - blend.margins) > 1e-3 * left:
                # Wentges's rule: smooth less while the payoff still falls towards the target.
                falls = margins @ (target - centre) < 0
                smoothing = (
                    max(smoothing - 0.1, 0.0) if falls else min(0.25 + 0.75 * smoothing, 0.9)
                )
            elif smoothing:
                smoothing = 0.0 if smoothing < 0.6 else smoothing - 0.3
            elif not exact:
                # Centred on the best mixture, the restricted game resolves more digits.
                self.columns.append(self.best)
                master, exact = self.master(), True
            elif not is_new:
                # The allowances for rounding tilt the prices, which near γ = 1 spoils the bound.
                master = self.master()
                master.columns = [column.margins for column in self.columns]
                if solved := master.solve():
                    oracle.best_response(solved[1])
                self.is_exhausted = True
                return

    def provisional(self) -> Candidate:
        """The best mixture, as a candidate that the driver is not to stop on."""
        return Candidate(self.best, settled=False, method=self.method)

    def while_shrinking(self, measure: Callable[[], float]) -> Iterator[None]:
        """Rounds, until a gap has stood still for so long that rounding must be the cause."""
        least, idle = np.inf, 0
        while idle < 100 + 3 * self.game.k:
            yield
            gap = measure()
            least, idle = (gap, 0) if 0 < gap < 0.9 * least else (least, idle + 1)

    def master(self, costs: Floats | None = None, floor: float = 0.0) -> Master:
        """The restricted game over the columns so far."""
        master = Master(sizes_in_play(self.game, self.best.feature_expectations), costs, floor)
        master.columns = [safe_margins(self.game, column) for column in self.columns]
        return master

    def add(self, master: Master, response: Response) -> bool:
        """Add a column. False if its policy is there already, as exactly evaluated."""
        margins = safe_margins(self.game, response)
        for index, column in enumerate(self.columns):
            if isinstance(column, Response) and column.key == response.key:
                if response.error >= column.error:
                    return False
                self.columns[index] = response
                master.replace(index, margins)
                return True
        self.columns.append(response)
        master.columns.append(margins)
        return True

    def sharpen(self, master: Master, shares: Floats, gap: float) -> bool:
        """Evaluate more exactly the columns whose error matters. False if there were none."""
        allowed, changed = self.oracle.default_error(gap), False
        for index in np.flatnonzero(shares).tolist():
            column = self.columns[index]
            if isinstance(column, Response) and shares[index] * column.error > allowed:
                sharper = self.oracle.sharpened(column, gap)
                if sharper.error < 0.5 * column.error:
                    self.columns[index], changed = sharper, True
                    master.replace(index, safe_margins(self.game, sharper))
        return changed
