"""The stage with which every exact solver ends: an optimal policy that is not dominated.

Among the optimal policies it maximises the sum of the margins, each in units of its size. The proof
is a vector of positive weights u for which the policy is nearly a best response: whatever is no
worse in any feature can then gain at most `(max u·μ − u·μ) / u_i` in feature i.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from gamesolvers.driver import Bound, Candidate, Dual, budget
from gamesolvers.oracle import Blend, Response, as_blend, doubt
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp.basics import EPS, Floats

_CURVATURE = 10  # a tilt ε on n features costs the worst margin about this times n·ε² sizes
_MOST_TILTS = 3
_VERTEX_TILT = 1e-3  # a small game ends on a vertex, where a tilt costs nothing
_VERTEX_GAIN = 1e-6  # of a size; and there, closing the gain this far costs no more
_LEAST_WEIGHT = 1e-12  # for the game's own weights to serve as a proof
_SMOOTHING = 0.5  # towards the best proof so far

ExactMethod = Callable[[RestrictedGame], Iterator[Candidate | None]]


class ParetoStage:
    """Improves `restricted.best`. `guess` is a first try at the proof.

    Weights are scaled to be at least `costs`, and gains are in units of the smallest size.
    """

    def __init__(self, restricted: RestrictedGame, guess: Floats | None = None) -> None:
        self._restricted, self._oracle = restricted, restricted.oracle
        self._is_small = budget.works_to_rounding(restricted.game.model)
        sizes = self._oracle.scales.units(restricted.best.feature_expectations)
        self.costs = sizes.min() / sizes
        share = _VERTEX_GAIN if self._is_small else budget.SOLVER_GAP * budget.FREE_GAIN
        self.tolerance = share * float(sizes.min())
        self._floor = restricted.lower(restricted.best)
        self._proof: Dual | None = None
        self._bound = np.inf  # on `proof.weights·margins`, over all policies
        self._take_bound(restricted.bound)

        weights, spans = restricted.bound.weights, self._oracle.scales.spans
        at_stake = float(weights @ sizes) or restricted.adversary.weights.unit(sizes)
        self._tilt = _VERTEX_TILT * at_stake / float(sizes.min())
        if not self._is_small:
            # Where every feature is constant, the tolerance can be next to nothing.
            allowed = budget.PARETO_LOSS * max(restricted.tolerance, EPS**2 * at_stake) * at_stake
            slack = int((weights * sizes < _VERTEX_TILT * at_stake).sum()) or 1
            self._tilt = float(np.sqrt(allowed / (_CURVATURE * slack)) / sizes.min())
        self._probes = [self.costs + weights / self._tilt]
        if guess is not None:
            self._probes.insert(0, np.maximum(guess, self.costs))
        # These weights prove it at once if the features add up to a constant.
        even = np.where(spans > 0, spans, sizes)
        self._even: Floats = (even * self.costs).max() / even

    @property
    def gain(self) -> float:
        """The most that the best blend can still gain, in sum, by the best proof so far."""
        return np.inf if self._proof is None else self._gain(self._proof.weights, self._bound)

    @property
    def is_proven(self) -> bool:
        """Whether the best blend is efficient to within the tolerance."""
        return self.gain <= self.tolerance

    def finish(self, method: ExactMethod | None = None) -> Iterator[Candidate | None]:
        """Prove efficiency, and yield the final candidate. `method` can solve a tilted game."""
        restricted = self._restricted
        claimed = restricted.is_closed
        self._refine_best()
        for weights in self._probes:
            self._probe(weights)
        if not (self.is_proven or self._is_refuted(self._even)):
            self._probe(self._even)
        if method and claimed and not self._is_small:
            yield from self._solve_tilted(method)
        if not self.is_proven:
            yield from self._generate()
        self._refine_best()
        yield Candidate(
            restricted.best, claimed=claimed, method=restricted.method, tangent=self._proof
        )

    def _probe(self, weights: Floats) -> None:
        if not self.is_proven:
            self._restricted.columns.append(response := self._try_weights(weights))
            self._consider(as_blend(response))

    def _is_refuted(self, weights: Floats) -> bool:
        """Whether a known policy does so well under these weights that they can be no proof."""
        game, best = self._restricted.game, self._restricted.best
        known = max(weights @ (c.margins - doubt(game, c)) for c in self._restricted.columns)
        gain = self._gain(weights, float(known - weights @ best.doubt))
        return gain > self.tolerance * float((weights / self.costs).min())

    def _solve_tilted(self, method: ExactMethod) -> Iterator[None]:
        """Give every margin a little weight and solve again, with less if that costs too much."""
        restricted, tilt = self._restricted, self._tilt
        for _ in range(_MOST_TILTS):
            if self.is_proven:
                return
            adversary = replace(restricted.adversary, tilt=tilt * self.costs)
            tolerance = min(tilt * self.tolerance / budget.SOLVER_GAP, restricted.tolerance)
            near = Dual(restricted.bound.weights + tilt * self.costs, None, restricted.bound.prices)
            tilted = restricted.against(adversary, tolerance, near)
            for _ in method(tilted):
                yield None
            restricted.columns += [*tilted.columns, tilted.best]
            self._consider(tilted.best)
            self._take_bound(tilted.bound)
            if restricted.best is tilted.best or not tilted.is_closed:
                return
            loss = max(self._floor - restricted.lower(tilted.best), restricted.tolerance)
            tilt *= float(np.sqrt(budget.PARETO_LOSS * restricted.tolerance / loss))

    def _generate(self) -> Iterator[Candidate]:
        """Column generation, with the worst margin held up by a floor."""
        restricted, smoothing = self._restricted, _SMOOTHING
        restricted.columns.append(restricted.best)  # keeps the floor within reach
        # Lowered by the columns' errors, so that those do not decide which are optimal.
        floor = min(
            self._floor - 2 * self._error() * restricted.bound.weights.sum(),
            restricted.held(restricted.best),
        )
        program = restricted.program(floor, self.costs)
        accuracy = budget.CUTS * restricted.tolerance
        for _ in restricted.while_shrinking(lambda: self.gain):
            while (solved := program.solve(accuracy)) and restricted.refine(
                program, solved[0], self._error()
            ):
                pass
            if solved is None:
                return
            self._consider(Blend.of(restricted.columns, solved[0]))
            yield restricted.provisional()
            if self.is_proven or self._proof is None:
                return
            weights = smoothing * self._proof.weights + (1 - smoothing) * solved[1]
            is_new = restricted.add(program, self._try_weights(weights))
            if self.is_proven or not (is_new or smoothing):
                return
            smoothing = smoothing if is_new else 0.0

    def _error(self, weights: Floats | None = None) -> float:
        """The error of evaluation that the proof's weights do not magnify beyond its budget."""
        if weights is None:
            weights = self.costs if self._proof is None else self._proof.weights
        magnified = float(weights @ self._restricted.game.features.relative_magnitudes) or 1.0
        return min(
            budget.EVALUATION * self.tolerance / magnified, self._restricted.evaluation_error()
        )

    def _refine_best(self) -> None:
        self._restricted.best = self._restricted.best.refined(self._error())

    def _try_weights(self, weights: Floats) -> Response:
        """Best-respond to positive weights, and keep them if they are the best proof so far."""
        planning = 0.0 if self._is_small else budget.PLANNING * self.tolerance
        response = self._oracle.best_response(weights, planning, self._error(weights))
        bound = response.bound - float(weights @ self._restricted.game.expert_expectations)
        self._take_proof(Dual(response.weights, response.planned_values), bound)
        return response

    def _take_bound(self, bound: Bound) -> None:
        self._take_proof(Dual(*bound.dual[:2]), bound.upper + bound.adversary.charge(bound.prices))

    def _take_proof(self, dual: Dual, bound: float) -> None:
        least = float((dual.weights / self.costs).min())
        if least > _LEAST_WEIGHT and self._gain(dual.weights, bound) / least < self.gain:
            self._proof, self._bound = dual.divided(least), bound / least

    def _consider(self, blend: Blend) -> None:
        """Propose this blend if it is still optimal, and better in sum."""
        restricted = self._restricted
        spent = restricted.bound.upper - budget.SOLVER_GAP * restricted.tolerance
        enough = min(self._floor, spent) - budget.PARETO_LOSS * restricted.tolerance
        is_better = self.costs @ blend.margins >= self.costs @ restricted.best.margins
        if is_better and restricted.lower(blend) >= enough:
            restricted.best = blend

    def _gain(self, weights: Floats, bound: float) -> float:
        return bound - float(weights @ self._restricted.best.margins)
