"""Column generation over the oracle: the two stages with which every exact solver ends.

The first closes the game's gap, and does nothing if it is closed already. The second moves to a
policy that is not dominated, and proves that with positive weights for which it is optimal.
"""

from collections.abc import Generator, Iterable, Iterator

import numpy as np

from gamesolvers._blend import Blend, Response, as_blend
from gamesolvers._master import Master
from gamesolvers._oracle import Dual, Oracle
from gamesolvers._solver import Candidate
from gamesolvers._tolerance import sizes_in_play
from mdp._types import Floats

_SHARE_OF_TOLERANCE = 0.5  # the rest is left to the certificate
_FIRST_TILT = 1e-3  # of the game's weights towards all features, in the first probe of efficiency


class Hull:
    """Policies found so far, and `best`, the mixture of them that is proposed."""

    def __init__(self, oracle: Oracle, method: str, columns: Iterable[Response | Blend] = ()):
        self.oracle, self.game, self.method = oracle, oracle.game, method
        self.columns = list(columns) or [
            oracle.best_response(oracle.weights, gap=self._first_gap())
        ]
        self.best = max(map(as_blend, self.columns), key=lambda blend: blend.lower)

    def finish(self, pareto: bool = True, tangent: Floats | None = None) -> Iterator[Candidate]:
        """Run both stages. `tangent` is a guess at the weights that prove efficiency."""
        yield from self.close_gap()
        proof = (yield from self._make_efficient(tangent)) if pareto else None
        yield Candidate(self.best, claimed=self.is_closed, method=self.method, tangent=proof)

    @property
    def gap(self) -> float:
        """Between the best bound and the best mixture."""
        return self.oracle.upper - self.best.lower

    @property
    def is_closed(self) -> bool:
        """Whether the first stage has nothing left to do."""
        return self.gap <= _SHARE_OF_TOLERANCE * self.oracle.tolerance

    def close_gap(self) -> Iterator[Candidate]:
        """Cutting planes on the adversary's weights, smoothed towards the best so far."""
        oracle = self.oracle
        yield self._provisional()
        master = self._master()
        smoothing, exact = 0.0, False
        for _ in range(self._most_rounds()):
            if self.is_closed or (solved := master.solve()) is None:
                return
            shares, prices = solved
            blend = Blend.of(self.columns, shares)
            if blend.lower >= self.best.lower:
                self.best = blend
            yield self._provisional()
            left = oracle.upper - float(blend.margins.min())
            if self.is_closed:
                return
            if blend.error > 0.3 * left and self._sharpen(master, shares, 0.0 if exact else left):
                continue

            centre, target = oracle.weights, prices / (prices.sum() or 1.0)
            weights = smoothing * centre + (1 - smoothing) * target
            response = oracle.best_response(weights, gap=0.0 if exact else max(left, 0.0))
            margins = response.margins
            is_new = self._add(master, response)
            if is_new and target @ (margins - blend.margins) > 1e-3 * left:
                # Wentges's rule: smooth less while the payoff still falls towards the target.
                falls = margins @ (target - centre) < 0
                smoothing = (
                    max(smoothing - 0.1, 0.0) if falls else min(0.25 + 0.75 * smoothing, 0.9)
                )
            elif smoothing:
                smoothing = 0.0 if smoothing < 0.6 else smoothing - 0.3
            elif not exact:
                exact = True
            elif not is_new:
                return

    def _make_efficient(self, tangent: Floats | None) -> Generator[Candidate, None, Dual | None]:
        """Maximise the sum of the margins, each in its own units, over the optimal policies."""
        oracle = self.oracle
        sizes = sizes_in_play(self.game, self.best.feature_expectations)
        costs, floor = sizes.min() / sizes, float(self.best.margins.min())
        proof, bound = None, np.inf  # no policy has `proof.weights·margins` above `bound`

        def gain(weights: Floats, payoff: float) -> float:
            return payoff - float(weights @ self.best.margins)

        weights, values = oracle.dual
        if (least := (weights / costs).min()) > 1e-12:
            proof = Dual(weights / least, None if values is None else values / least)
            bound = oracle.upper / least
        probe = costs + weights / _FIRST_TILT if tangent is None else np.maximum(tangent, costs)
        master, smoothing = None, 0.5
        for _ in range(self._most_rounds()):
            if proof is not None and gain(proof.weights, bound) <= oracle.gain_tolerance:
                break
            error = 0.0 if oracle.is_small else 0.1 * oracle.gain_tolerance
            response = oracle.best_response(probe, planning_error=error)
            payoff = response.bound - float(probe @ self.game.expert_expectations)
            if proof is None or gain(probe, payoff) < gain(proof.weights, bound):
                proof, bound = Dual(response.weights, response.values), payoff
                if gain(probe, payoff) <= oracle.gain_tolerance:
                    break
            if master is None:
                self.columns.append(self.best)  # keeps the floor feasible
                master = self._master(costs, floor)
                self._add(master, response)
            elif self._add(master, response):
                smoothing = 0.5 if smoothing else 0.0
            elif smoothing:
                smoothing = 0.0
            else:
                break
            while (solved := master.solve()) and self._sharpen(master, solved[0], 0.0):
                pass
            if solved is None:
                break
            blend = Blend.of(self.columns, solved[0])
            if blend.lower >= min(self.best.lower, floor - 0.2 * oracle.tolerance):
                self.best = blend
            yield self._provisional()
            probe = smoothing * proof.weights + (1 - smoothing) * (costs + solved[1])
        return proof

    def _provisional(self) -> Candidate:
        return Candidate(self.best, settled=False, method=self.method)

    def _first_gap(self) -> float:
        return 1e-3 * self.game.horizon * float(self.game.features.magnitudes.min())

    def _most_rounds(self) -> int:
        """Far beyond what convergence takes; it ends a run that rounding sends in circles."""
        return 1000 + 200 * self.game.k

    def _master(self, costs: Floats | None = None, floor: float = 0.0) -> Master:
        master = Master(sizes_in_play(self.game, self.best.feature_expectations), costs, floor)
        master.columns = [column.margins for column in self.columns]
        return master

    def _add(self, master: Master, response: Response) -> bool:
        """Add a column. False if the same expectations are there already."""
        margins = response.margins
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

    def _sharpen(self, master: Master, shares: Floats, gap: float) -> bool:
        """Evaluate more exactly the columns whose error matters. False if there were none."""
        allowed, changed = self.oracle.default_error(gap), False
        for index in np.flatnonzero(shares):
            column = self.columns[index]
            if isinstance(column, Response) and shares[index] * column.error > allowed:
                sharper = self.oracle.sharpened(column, gap)
                if sharper.error < 0.5 * column.error:
                    self.columns[index], changed = sharper, True
                    master.replace(index, sharper.margins)
        return changed
