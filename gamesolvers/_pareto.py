"""The stage with which every exact solver ends: an optimal policy that is not dominated.

Among the optimal policies it maximises the sum of the margins, each in its own units. The proof is
a vector of positive weights u for which the policy is nearly a best response: whatever is no worse
in any feature can then gain at most `(max u·μ − u·μ) / u_i` in feature i.
"""

from collections.abc import Iterator

import numpy as np

from gamesolvers._blend import Blend, Response, as_blend
from gamesolvers._game import Game
from gamesolvers._hull import Hull
from gamesolvers._oracle import Dual, Oracle
from gamesolvers._solver import Candidate
from gamesolvers._tolerance import sizes_in_play
from mdp._types import Floats


def feature_costs(game: Game) -> Floats:
    """Positive weights, at most 1, under which all features have one magnitude."""
    magnitudes = game.features.magnitudes
    least = magnitudes[magnitudes > 0].min(initial=game.scale)
    return least / np.maximum(magnitudes, least)  # type: ignore[no-any-return]


def gain_tolerance(oracle: Oracle, blend: Blend) -> float:
    """The gain, at no loss, that may be left unclaimed.

    Small games end on a vertex, so there it is the tolerance. In a large one the trade-off is all
    but smooth, and any policy within ε of optimal leaves gains of order √ε.
    """
    if oracle.is_small:
        return oracle.tolerance
    size = (
        sizes_in_play(oracle.game, blend.feature_expectations) * feature_costs(oracle.game)
    ).max()
    return max(oracle.tolerance, float(np.sqrt(oracle.game.k * oracle.tolerance * size)))


class Pareto:
    """Improves `hull.best`. `guess` is a first try at the proof."""

    def __init__(self, hull: Hull, guess: Floats | None = None) -> None:
        self.hull, self.oracle = hull, hull.oracle
        oracle = hull.oracle
        self.costs, self.tolerance = feature_costs(hull.game), gain_tolerance(oracle, hull.best)
        # Lowered by the columns' errors, so that those do not decide which are optimal.
        self._floor = hull.best.lower - oracle.default_error()
        self._proof: Dual | None = None
        self._bound = np.inf  # on `proof.weights·margins`, over all policies

        weights, values = oracle.dual
        if (least := (weights / self.costs).min()) > 1e-12:
            self._proof = Dual(weights / least, None if values is None else values / least)
            self._bound = oracle.upper / least
        # The game's weights, tilted towards all features by as little as the gap allows.
        gap = max(oracle.upper - float(weights @ hull.best.margins), 0.1 * oracle.tolerance)
        factor = 1e3 if oracle.is_small else 0.4 * self.tolerance / gap
        self._probes = [self.costs + factor * weights, self.costs]
        if guess is not None:
            self._probes.insert(0, np.maximum(guess, self.costs))

    @property
    def gain(self) -> float:
        """The most that the best blend can still gain, in sum, by the best proof so far."""
        return np.inf if self._proof is None else self._gain(self._proof.weights, self._bound)

    @property
    def is_proven(self) -> bool:
        """Whether the best blend is efficient to within the tolerance."""
        return self.gain <= self.tolerance

    def probe(self) -> bool:
        """Try the few weights that usually prove efficiency at once."""
        while self._probes and not self.is_proven:
            response = self.try_weights(self._probes.pop(0))
            self.hull.columns.append(response)
            self.consider(as_blend(response))
        return self.is_proven

    def try_weights(self, weights: Floats) -> Response:
        """Best-respond to positive weights, and keep them if they are the best proof so far."""
        error = 0.0 if self.oracle.is_small else 0.1 * self.tolerance
        response = self.oracle.best_response(weights, planning_error=error)
        bound = response.bound - float(weights @ self.hull.game.expert_expectations)
        if self._gain(weights, bound) < self.gain:
            self._proof, self._bound = Dual(response.weights, response.values), bound
        return response

    def consider(self, blend: Blend) -> None:
        """Propose this blend if it is still optimal, and better in sum."""
        best, oracle = self.hull.best, self.oracle
        enough = min(self._floor - 0.1 * oracle.tolerance, oracle.upper - 0.7 * oracle.tolerance)
        if blend.lower >= enough and self.costs @ blend.margins >= self.costs @ best.margins:
            self.hull.best = blend

    def finish(self) -> Iterator[Candidate]:
        """Generate columns until efficiency is proven, and yield the final candidate."""
        hull = self.hull
        claimed = hull.is_closed
        if not self.probe():
            yield from self._generate()
        yield Candidate(hull.best, claimed=claimed, method=hull.method, tangent=self._proof)

    def _generate(self) -> Iterator[Candidate]:
        hull, smoothing = self.hull, 0.5
        hull.columns.append(hull.best)  # keeps the floor within reach
        master = hull.master(self.costs, min(self._floor, hull.best.lower))
        for _ in hull.while_shrinking(lambda: self.gain):
            while (solved := master.solve()) and hull.sharpen(master, solved[0], 0.0):
                pass
            if solved is None:
                return
            self.consider(Blend.of(hull.columns, solved[0]))
            yield hull.provisional()
            if self.is_proven or self._proof is None:
                return
            weights = smoothing * self._proof.weights + (1 - smoothing) * (self.costs + solved[1])
            is_new = hull.add(master, self.try_weights(weights))
            if self.is_proven or not (is_new or smoothing):
                return
            smoothing = smoothing if is_new else 0.0

    def _gain(self, weights: Floats, bound: float) -> float:
        return bound - float(weights @ self.hull.best.margins)
