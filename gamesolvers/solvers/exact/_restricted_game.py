"""Column generation over the oracle: it closes any gap that another exact method has left."""

from collections.abc import Callable, Generator, Iterator
from weakref import WeakKeyDictionary

import numpy as np

from gamesolvers.driver import Bound, Candidate, Dual, Ledger, budget
from gamesolvers.oracle import Blend, Response, as_blend, doubt
from gamesolvers.weights import Adversary, MixtureProgram
from mdp.basics import Floats
from mdp.linalg import Stall, effort

_FIRST_GAP = 1e-3  # of the smallest feature's reach: this far out, a rough answer does as well
_ERROR_MATTERS = 0.3  # of the open gap, from which the columns are evaluated again
_LEAST_PROGRESS = 1e-3  # of the open gap, that a new column must gain at the mixture's weights
_RETREAT = 0.3  # by which the smoothing falls when it finds no better column
_SMOOTH_LESS, _SMOOTH_MORE, _MOST_SMOOTHING = 0.1, 0.25, 0.9  # quick to rise, as zigzags cost most
_PATIENCE, _PATIENCE_PER_FEATURE = 100, 3  # rounds in which a gap may stand still
_LARGE_UNITS = 1e4  # times the smallest feature; such a margin is kept clear of the worst by
LP_PRECISION = 1e-9  # this share of its span, which is as finely as HiGHS resolves it
_FORGIVEN = 2  # times its doubt, by which a margin that cannot be kept clear may fall short


class RestrictedGame:
    """The game restricted to the policies found so far, and `best`, the mixture that is proposed.

    It starts from what has been `found`, or else from a response to the adversary's first weights.
    By default it is the ledger's own game. `against` makes others.
    """

    floor_room: Floats | float = np.inf  # by which some mixture clears the floors

    def __init__(
        self,
        oracle: Ledger,
        found: Response | Blend | None = None,
        bound: Bound | None = None,
        tolerance: float | None = None,
    ) -> None:
        self.oracle, self.game, self._tolerance = oracle, oracle.game, tolerance
        self.bound = bound or oracle.bound
        self.adversary = self.bound.adversary
        self.origin = np.zeros(self.game.k)  # from which margins are measured
        self._lowers: WeakKeyDictionary[Blend, float] = WeakKeyDictionary()
        began = effort.work
        if found is None:
            weights = self.adversary.centre(self.game.k)
            gap = (
                _FIRST_GAP
                * self.game.horizon
                * self.adversary.weights.unit(self.game.features.magnitudes)
            )
            found = self.respond(weights, None, gap if self.game.k > 1 else 0.0)
        self.first_work = effort.work - began
        self.start: tuple[Response | Blend, Floats | None] = found, None  # and its prices
        self.columns: list[Response | Blend] = [found]
        self.best = as_blend(found)
        self.method: str | None = None
        self._allowance = np.zeros(self.game.k)
        spans = oracle.scales.spans
        is_large = spans > _LARGE_UNITS * spans[spans > 0].min(initial=np.inf)
        self._clearance: Floats = LP_PRECISION * spans * is_large

    def against(self, adversary: Adversary, tolerance: float, near: Dual) -> "RestrictedGame":
        """The game against another adversary, from a response to weights that are `near`."""
        other = type(self)(self.oracle, self.best, Bound(adversary, self.game.k), tolerance)
        other.floor_room = self.floor_room
        other.start = other.respond(near.weights, near.prices), near.prices
        other.columns.append(other.start[0])
        other.consider(as_blend(other.start[0]))
        return other

    def restart_from(self, blend: Blend) -> None:
        """Propose this blend, and judge all others afresh."""
        self.best = blend
        self._lowers.clear()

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
        return self.closes(self.best)

    def closes(self, blend: Blend) -> bool:
        """Whether it would be with this blend."""
        return self.bound.upper - self.lower(blend) <= budget.SOLVER_GAP * self.tolerance

    def lower(self, blend: Blend) -> float:
        """The least that a blend's payoff can be."""
        if blend not in self._lowers:
            margins = blend.margins + self._allowance - self.origin
            self._lowers[blend] = self.adversary.payoff(margins, blend.doubt, self._leeway(blend))
        return self._lowers[blend]

    def held(self, blend: Blend) -> float:
        """A blend's payoff as the linear program sees it."""
        return self.adversary.weights.payoff(self._safe_margins(blend))

    def cautious(self, error: float = 0.0) -> Adversary:
        """The adversary that a program should play, if its answer may have errors of this size."""
        return self.adversary

    def _leeway(self, blend: Blend) -> Floats | float:
        """How far below a floor the blend's margins may lie."""
        return 0.0

    def _excused(self, errors: Floats) -> Floats | float:
        """The part of these errors that is not held against a column."""
        return 0.0

    @property
    def _allows_errors(self) -> bool:
        return True

    def evaluation_error(self, gap: float = 0.0) -> float:
        """The error that a column may have while `gap` is open."""
        if not self._allows_errors:
            return 0.0
        size = float(np.abs(self.bound.weights).sum()) or self.adversary.weights.unit(
            np.ones(self.game.k)
        )
        return budget.evaluation_error(self.game.model, self.tolerance, gap) / size

    def respond(
        self,
        weights: Floats,
        prices: Floats | None = None,
        gap: float = 0.0,
        bound: Bound | None = None,
    ) -> Response:
        """A best response to weights of the adversary's, as exact as the open `gap` requires."""
        planning = budget.planning_error(self.game.model, self.tolerance, gap)
        planning *= self._allows_errors
        response = self.oracle.best_response(weights, planning, self.evaluation_error(gap))
        dual = Dual(response.weights, response.planned_values, prices)
        payoff = response.bound - float(weights @ (self.game.expert_expectations + self.origin))
        (bound or self.bound).note(dual, payoff, is_claimed=True)
        return response

    def consider(self, blend: Blend) -> None:
        """Propose this blend if it is the best so far."""
        if self.lower(blend) >= self.lower(self.best):
            self.best = blend

    def provisional(self) -> Candidate:
        """The best mixture, as a candidate that the driver is not to stop on."""
        return Candidate(self.best, settled=False, method=self.method)

    def close_gap(self) -> Generator[Candidate, None, None]:
        """Generate columns until the gap is closed, or only rounding is left of it."""
        yield self.provisional()
        yield from self._first_attempt()
        while self._was_aimed_too_wide():
            yield self.provisional()  # on which the driver aims again
            if self.is_closed:
                break
            yield from self._generate()
        too_coarse = self.best.doubt > budget.EVALUATION * self.tolerance
        too_coarse &= not too_coarse.all()
        if not self.is_closed and (too_coarse.any() or self._clearance.any()):
            # A feature in large units binds. Its rounding must not drag the others down with it.
            self._allowance = _FORGIVEN * self.best.doubt * too_coarse
            self._clearance = 0 * self._clearance
            self._lowers.clear()
            yield from self._generate()

    def _was_aimed_too_wide(self) -> bool:
        """Whether the gap is closed only for a tolerance that earlier weights gave."""
        if self._tolerance or not (self._clearance.any() and self.is_closed):
            return False
        totals = self.best.feature_expectations
        return self.gap > self.oracle.scales.aim(totals, self.bound.member, self.bound.upper)

    def _first_attempt(self) -> Iterator[Candidate]:
        return self._generate()

    def _generate(self) -> Iterator[Candidate]:
        """Cutting planes on the adversary's weights, smoothed towards the best so far."""
        if self.is_closed:
            return
        program = self.program()
        smoothing, exact, left = 0.0, False, self.gap
        for _ in self.while_shrinking(lambda: self.gap):
            accuracy = budget.CUTS * max(min(left, self.gap), budget.CUTS * self.tolerance)
            if self.is_closed or (solved := program.solve(accuracy)) is None:
                return
            shares, target, prices = solved
            blend = Blend.of(self.columns, shares)
            self.consider(blend)
            yield self.provisional()
            charge = self.adversary.charge(prices) + float(target @ self.origin)
            left = self.bound.upper - (float(target @ blend.margins) - charge)
            if self.is_closed:
                return
            gap = 0.0 if exact else max(left, 0.0)
            is_rough = blend.error * np.abs(target).sum() > _ERROR_MATTERS * left
            if is_rough and self.refine(program, shares, self.evaluation_error(gap)):
                continue

            centre, its_prices = self.bound.weights, self.bound.prices
            if prices is not None:
                prices = (1 - smoothing) * prices + (
                    0 if its_prices is None else smoothing * its_prices
                )
            response = self.respond(smoothing * centre + (1 - smoothing) * target, prices, gap)
            is_new = self.add(program, response)
            if is_new and target @ (response.margins - blend.margins) > _LEAST_PROGRESS * left:
                slope = (response.margins - self.origin) @ (target - centre)
                slope -= self.adversary.charge(solved.prices) - self.adversary.charge(its_prices)
                smoothing = _next_smoothing(smoothing, float(slope) < 0)
            elif smoothing:
                smoothing = 0.0 if smoothing < 2 * _RETREAT else smoothing - _RETREAT
            elif program.takes_cuts and accuracy > budget.CUTS * self.tolerance:
                continue  # only the cuts were too few
            elif not exact:
                # Centred on the best mixture, the program resolves more digits.
                self.columns.append(self.best)
                program, exact = self.program(), True
            elif not is_new:
                # The allowances for rounding tilt the weights, which near γ = 1 spoils the bound.
                program = self.program()
                program.columns = [column.margins - self.origin for column in self.columns]
                if solved := program.solve(accuracy):
                    self.respond(solved.weights, solved.prices)
                return

    def while_shrinking(self, measure: Callable[[], float]) -> Iterator[None]:
        """Rounds, until a gap has stood still for so long that rounding must be the cause."""
        stall = Stall()
        while stall.idle < _PATIENCE + _PATIENCE_PER_FEATURE * self.game.k:
            yield
            stall.after(measure())

    def program(self, held: float | None = None, aim: Floats | None = None) -> MixtureProgram:
        """The linear program over the columns so far. See `MixtureProgram`."""
        sizes = self.oracle.scales.units(self.best.feature_expectations)
        adversary = self.cautious().raised(self._allowance - self._clearance)
        program = MixtureProgram(adversary, sizes, held, aim, self.floor_room)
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
        errors = doubt(self.game, column)
        shift = self._allowance - self._clearance - self.origin
        return column.margins + (shift - errors + self._excused(errors))


def _next_smoothing(smoothing: float, still_falls: bool) -> float:
    """Wentges's rule: smooth less while the payoff still falls towards the program's weights."""
    if still_falls:
        return max(smoothing - _SMOOTH_LESS, 0.0)
    return min(_SMOOTH_MORE + (1 - _SMOOTH_MORE) * smoothing, _MOST_SMOOTHING)
