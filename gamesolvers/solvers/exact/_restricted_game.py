"""Column generation over the oracle: it closes any gap that another exact method has left."""

from collections.abc import Callable, Iterator

import numpy as np

from gamesolvers.driver import Candidate, Ledger, budget
from gamesolvers.game import SIMPLEX, Simplex
from gamesolvers.oracle import Blend, Response, as_blend, doubt
from gamesolvers.programs import MixtureProgram
from mdp.basics import Floats
from mdp.linalg import Stall

_FIRST_GAP = 1e-3  # of the smallest feature's reach: this far out, a rough answer does as well
_ERROR_MATTERS = 0.3  # of the open gap, from which the columns are evaluated again
_LEAST_PROGRESS = 1e-3  # of the open gap, that a new column must gain at the mixture's weights
_PATIENCE, _PATIENCE_PER_FEATURE = 100, 3  # rounds in which a gap may stand still
_LARGE_UNITS = 1e4  # times the smallest feature; such a margin is kept clear of the worst by
_LP_PRECISION = 1e-9  # this share of its span, which is as finely as HiGHS resolves it
_FORGIVEN = 2  # times its doubt, by which a margin that cannot be kept clear may fall short


class RestrictedGame:
    """The game restricted to the policies found so far, and `best`, the mixture that is proposed.

    It is played against `adversary`, to the ledger's tolerance unless another is given. It starts
    from what has been `found`, or from the response to weights in the simplex that are `near`.
    """

    def __init__(
        self,
        oracle: Ledger,
        found: Response | Blend | None = None,
        adversary: Simplex = SIMPLEX,
        tolerance: float | None = None,
        near: Floats | None = None,
    ) -> None:
        self.oracle, self.game, self.adversary = oracle, oracle.game, adversary
        self.bound, self._tolerance = oracle.bound(adversary), tolerance
        if near is not None:
            found = self.respond(near + adversary.max_min(self.game.k).tilt)
        elif found is None:
            gap = _FIRST_GAP * self.game.horizon * float(self.game.features.magnitudes.min())
            found = self.respond(self.bound.weights, gap if self.game.k > 1 else 0.0)
        self.columns: list[Response | Blend] = [found]
        self.best = as_blend(found)
        self.method: str | None = None
        self.is_exhausted = False  # no policy improves the mixture: only rounding is left
        self._allowance = np.zeros(self.game.k)
        spans = oracle.scales.spans
        is_large = spans > _LARGE_UNITS * spans[spans > 0].min(initial=np.inf)
        self._clearance: Floats = _LP_PRECISION * spans * is_large

    def using(self, method: str) -> "RestrictedGame":
        """Note which method works on it next."""
        if not (self.method or "").endswith(method):
            self.method = f"{self.method}, then {method}" if self.method else method
        return self

    @property
    def tolerance(self) -> float:
        """The gap to reach."""
        return self._tolerance or self.oracle.tolerance

    @property
    def gap(self) -> float:
        """Between the best bound and the best mixture."""
        return self.bound.upper - self.lower(self.best)

    @property
    def is_closed(self) -> bool:
        """Whether the gap is small enough to leave room for the certificate."""
        return self.gap <= budget.SOLVER_GAP * self.tolerance

    def lower(self, blend: Blend) -> float:
        """The least that a blend's payoff can be."""
        return self.adversary.payoff(blend.margins + self._allowance, blend.doubt)

    def held(self, blend: Blend) -> float:
        """The worst of a blend's margins as the linear program sees them."""
        return SIMPLEX.payoff(self._safe_margins(blend))

    def evaluation_error(self, gap: float = 0.0) -> float:
        """The error that a column may have while `gap` is open."""
        return budget.evaluation_error(self.game.model, self.tolerance, gap)

    def respond(self, weights: Floats, gap: float = 0.0) -> Response:
        """A best response to weights in the set, as exact as the open `gap` requires."""
        error = self.evaluation_error(gap)
        return self.oracle.best_response(
            weights, budget.PLANNING / budget.EVALUATION * error, error
        )

    def consider(self, blend: Blend) -> None:
        """Propose this blend if it is the best so far."""
        if self.lower(blend) >= self.lower(self.best):
            self.best = blend

    def provisional(self) -> Candidate:
        """The best mixture, as a candidate that the driver is not to stop on."""
        return Candidate(self.best, settled=False, method=self.method)

    def close_gap(self) -> Iterator[Candidate]:
        """Generate columns until the gap is closed, or only rounding is left of it."""
        yield self.provisional()
        yield from self._generate()
        too_coarse = self.best.doubt > budget.EVALUATION * self.tolerance
        too_coarse &= not too_coarse.all()
        if not self.is_closed and (too_coarse.any() or self._clearance.any()):
            # A feature in large units binds. Its rounding must not drag the others down with it.
            self._allowance = _FORGIVEN * self.best.doubt * too_coarse
            self._clearance = 0 * self._clearance
            yield from self._generate()

    def _generate(self) -> Iterator[Candidate]:
        """Cutting planes on the adversary's weights, smoothed towards the best so far."""
        if self.is_closed:
            return
        program = self.program(self.adversary)
        smoothing, exact = 0.0, False
        for _ in self.while_shrinking(lambda: self.gap):
            if self.is_closed or (solved := program.solve()) is None:
                return
            shares, target = solved
            blend = Blend.of(self.columns, shares)
            self.consider(blend)
            yield self.provisional()
            left = self.bound.upper - self.adversary.payoff(blend.margins)
            if self.is_closed:
                return
            gap = 0.0 if exact else max(left, 0.0)
            is_rough = blend.error > _ERROR_MATTERS * left
            if is_rough and self.refine(program, shares, self.evaluation_error(gap)):
                continue

            centre, target = self.bound.weights, target / (self.adversary.gauge(target) or 1.0)
            response = self.respond(smoothing * centre + (1 - smoothing) * target, gap)
            is_new = self.add(program, response)
            if is_new and target @ (response.margins - blend.margins) > _LEAST_PROGRESS * left:
                smoothing = _next_smoothing(
                    smoothing, float(response.margins @ (target - centre)) < 0
                )
            elif smoothing:
                smoothing = 0.0 if smoothing < 0.6 else smoothing - 0.3
            elif not exact:
                # Centred on the best mixture, the program resolves more digits.
                self.columns.append(self.best)
                program, exact = self.program(self.adversary), True
            elif not is_new:
                # The allowances for rounding tilt the weights, which near γ = 1 spoils the bound.
                program = self.program(self.adversary)
                program.columns = [column.margins for column in self.columns]
                if solved := program.solve():
                    self.respond(solved[1])
                self.is_exhausted = True
                return

    def while_shrinking(self, measure: Callable[[], float]) -> Iterator[None]:
        """Rounds, until a gap has stood still for so long that rounding must be the cause."""
        stall = Stall()
        while stall.idle < _PATIENCE + _PATIENCE_PER_FEATURE * self.game.k:
            yield
            stall.after(measure())

    def program(self, adversary: Simplex, floor: float | None = None) -> MixtureProgram:
        """The linear program over the columns so far."""
        sizes = self.oracle.scales.units(self.best.feature_expectations)
        program = MixtureProgram(adversary, sizes, floor)
        program.columns = [self._safe_margins(column) for column in self.columns]
        return program

    def add(self, program: MixtureProgram, response: Response) -> bool:
        """Add a column. False if its policy is there already, as exactly evaluated."""
        for index, column in enumerate(self.columns):
            if isinstance(column, Response) and column.key == response.key:
                if response.error >= column.error:
                    return False
                self._replace(program, index, response)
                return True
        self.columns.append(response)
        program.columns.append(self._safe_margins(response))
        return True

    def refine(self, program: MixtureProgram, shares: Floats, error: float) -> bool:
        """Evaluate again the columns that add more than `error`. False if none got much better."""
        changed = False
        for index in np.flatnonzero(shares).tolist():
            column = self.columns[index]
            if shares[index] * column.error > error:
                refined = column.refined(error)
                if refined.error < column.error / 2:
                    self._replace(program, index, refined)
                    changed = True
        return changed

    def _replace(self, program: MixtureProgram, index: int, column: Response | Blend) -> None:
        self.columns[index] = column
        program.replace(index, self._safe_margins(column))

    def _safe_margins(self, column: Response | Blend) -> Floats:
        return column.margins + self._allowance - self._clearance - doubt(self.game, column)


def _next_smoothing(smoothing: float, still_falls: bool) -> float:
    """Wentges's rule: smooth less while the payoff still falls towards the program's weights."""
    return max(smoothing - 0.1, 0.0) if still_falls else min(0.25 + 0.75 * smoothing, 0.9)
