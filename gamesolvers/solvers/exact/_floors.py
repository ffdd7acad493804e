"""Games with floors: a policy that meets them or the proof that none does, and keeping to them."""

from collections.abc import Generator, Iterator
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from gamesolvers.driver import Bound, Candidate, Ledger, budget
from gamesolvers.oracle import Blend, Response, as_blend
from gamesolvers.programs import MaxMin
from gamesolvers.proof import floor_leeway
from gamesolvers.solvers.exact._restricted_game import LP_PRECISION, RestrictedGame
from gamesolvers.weights import Adversary, WeightSet
from mdp.basics import Bools, Floats

_TO_ROUNDING = 1e-14  # of the features' sizes: whether floors can be met is no matter of tolerance
_SHORTFALL_DIGITS = 1e-6  # once they cannot
_FLOOR_CAUTION = 1e-9  # of a size, by which a linear program aims above a floor
_LESS_CAUTION = 1e-4
_MOST_PRICES_TRIED, _PRICE_STEP = 40, 1.02
_HIGHER_PRICES = 1e2, 1e4, 1e6  # times the least
_GAP_AIMED_AT = 0.75  # the share of an open gap that a higher price is to close
_TIGHT = 10  # times its doubt: less room than this cannot be told from none
_LEEWAY_TAKEN = 0.8  # of what the certificate allows below a floor


def restricted_game(oracle: Ledger) -> RestrictedGame:
    """The ledger's own game, restricted to a first response."""
    return (_WithFloors if oracle.game.has_floors else RestrictedGame)(oracle)


class _WithFloors(RestrictedGame):
    """Aims a little above the floors, and works to rounding where one can only just be met."""

    _caution = _FLOOR_CAUTION

    @cached_property
    def floor_leeway(self) -> Floats:
        """What the certificate will allow. `floor_room` is above floors lowered by half of it."""
        return floor_leeway(self.game, np.nan_to_num(self.game.floors, neginf=0))

    @cached_property
    def _resolution(self) -> Floats:
        """Of a program. A feature that varies only by its penalties is measured by those."""
        spans, features = self.oracle.scales.spans, self.game.features
        return LP_PRECISION * np.where(spans > 0, spans, self.game.horizon * features.magnitudes)

    @cached_property
    def _most_excused(self) -> Floats:
        """That resolution, or that of a feature's penalties, which set every column's doubt."""
        of_penalties = LP_PRECISION * self.game.horizon * self.game.features.magnitudes
        return np.where(self.game.extent.penalised, of_penalties, self._resolution)

    def start_above(self, lowered: Floats, best: Blend, others: list[Response | Blend]) -> None:
        """Go on from the mixture that best clears these floors, and the columns that led to it."""

        def start_from(blend: Blend) -> None:
            room = blend.margins - blend.doubt - lowered
            self.floor_room = np.where(self.game.floors > -np.inf, room, np.inf)
            self.restart_from(blend)

        start_from(best)
        self.columns += others
        if not self._allows_errors:  # a column's error would pass for room, and be spent
            self.columns = [column.refined(0.0) for column in self.columns]
            start_from(best.refined(0.0))
        if self.lower(self.best) == -np.inf:  # a mixture can miss by a hair where one part does not
            start_from(max([self.best, *map(as_blend, self.columns)], key=self.lower))
        self.columns.append(self.best)

    def cautious(self, error: float = 0.0) -> Adversary:
        """The adversary with floors that are high enough to be met despite errors of this size."""
        wanted = self._caution * self.oracle.scales.units(self.best.feature_expectations)
        wanted += 2 * error * self.game.features.relative_magnitudes
        raised = np.minimum(wanted + self.floor_leeway, np.maximum(self.floor_room, 0) / 2)
        return self.adversary.raised(raised - self.floor_leeway / 2)

    def close_gap(self) -> Generator[Candidate, None, None]:
        yield from super().close_gap()
        yield from self._lower_prices()
        yield from self._raise_prices()

    def _first_attempt(self) -> Iterator[Candidate]:
        yield from self._lower_prices()
        yield from self._generate()
        if not self.is_closed:
            self._caution *= _LESS_CAUTION  # the floors' prices are high
            yield from self._generate()

    def _leeway(self, blend: Blend) -> Floats | float:
        return _LEEWAY_TAKEN * self.floor_leeway + self._excused(blend.doubt) - self._allowance

    def _excused(self, errors: Floats) -> Floats | float:
        """The doubt that is mere rounding, for floors whose room cannot be told from it."""
        if self._allows_errors:
            return 0.0
        rounding = np.minimum(errors, self._most_excused)
        return rounding * self._has_room_within(_TIGHT * rounding)

    def _has_room_within(self, amounts: Floats) -> Bools:
        return self.floor_room <= self.floor_leeway + amounts

    @property
    def _tight(self) -> Bools:
        """The floors that can only just be met."""
        return self._has_room_within(self._resolution)

    @property
    def _allows_errors(self) -> bool:
        return not self._tight.any()

    def _lower_prices(self) -> Iterator[Candidate]:
        """A floor with no room has no highest price. Find the least, by Newton's method from 0."""
        bound, floors = self.bound, self.adversary.floors
        if floors is None or bound.prices is None or self._allows_errors:
            return
        spare = budget.NEGLIGIBLE * self.tolerance
        for floor in np.flatnonzero(self._tight & (bound.prices > 0)).tolist():
            member, prices = self.adversary.weights.nearest(bound.member), bound.prices
            if prices is None:  # an earlier trial found a bound that needs none
                return
            highest, prices[floor] = prices[floor], 0.0
            # A bound that rests on a huge price may be too low, by that price's rounding.
            enough = max(bound.upper + highest * self.floor_leeway[floor], self.lower(self.best))
            for _ in range(_MOST_PRICES_TRIED):
                trial = Bound(self.adversary, self.game.k)
                self.columns.append(response := self.respond(member + prices, prices, bound=trial))
                self.consider(as_blend(response))
                yield self.provisional()
                excess, short = trial.upper - enough, floors[floor] - response.margins[floor]
                if excess <= spare or short <= self.floor_leeway[floor]:
                    bound.take(trial)
                    if self.is_closed or short <= self.floor_leeway[floor]:
                        break
                    # That allowance was too wide. Go on, while the price's own rounding is less.
                    excess = _GAP_AIMED_AT * self.gap
                    enough = trial.upper - excess
                    highest = min(highest, excess / self.floor_leeway[floor])
                prices = prices.copy()
                prices[floor] = _PRICE_STEP * (prices[floor] + excess / short)
                if prices[floor] >= highest:
                    break

    def _raise_prices(self) -> Iterator[Candidate]:
        """At the least price, a response may miss a floor by less than a program can resolve."""
        if self.is_closed or self._allows_errors or (least := self.bound.prices) is None:
            return
        member = self.adversary.weights.nearest(self.bound.member)
        for factor in _HIGHER_PRICES:
            prices = least * np.where(self._tight, factor, 1)
            unused = Bound(self.adversary, self.game.k)  # so high a price makes a poor bound
            self.columns.append(response := self.respond(member + prices, prices, bound=unused))
            self.consider(as_blend(response))
        yield self.provisional()
        yield from self._generate()


class _Floored(WeightSet):
    """The worst margin among some features, each as a share of its size."""

    is_monotone = True

    def __init__(self, corners: Floats) -> None:
        self._corners = corners

    def worst_weights(self, margins: Floats) -> Floats:
        return self._corners[(self._corners @ margins).argmin()]  # type: ignore[no-any-return]

    def form(self, k: int) -> MaxMin:
        ones = np.ones(len(self._corners))
        return MaxMin(
            np.zeros(k), ones[:, None], ones[:1], lift=self._corners, inner=ones / len(ones)
        )


def meet_floors(restricted: RestrictedGame) -> Generator[Candidate | None, None, bool]:
    """Give the restricted game a mixture that meets the floors. False if there is none."""
    if not isinstance(restricted, _WithFloors) or (floors := restricted.adversary.floors) is None:
        return True
    game, floored = restricted.game, floors > -np.inf
    sizes = restricted.oracle.scales.units(restricted.best.feature_expectations)
    corners = sp.diags_array(1 / sizes, format="csr")[np.flatnonzero(floored)].toarray()
    bound = Bound(Adversary(_Floored(corners)), game.k)
    search = RestrictedGame(restricted.oracle, restricted.best, bound, _TO_ROUNDING)
    search.origin = np.where(floored, floors - restricted.floor_leeway / 2, 0)
    if search.lower(search.best) <= 0:
        search.columns.append(
            search.respond(corners.mean(axis=0), None, -search.lower(search.best))
        )
        for _ in search.close_gap():
            if search.lower(search.best) > 0 or search.gap < -_SHORTFALL_DIGITS * bound.upper:
                break
            yield Candidate(search.best, settled=False, method=restricted.method)
    if search.lower(search.best) <= 0 <= bound.upper:  # one policy may be the best for every floor
        search.columns.append(search.respond(corners.mean(axis=0)))

    restricted.start_above(search.origin, search.best, search.columns[1:])
    if restricted.lower(restricted.best) == -np.inf:
        yield Candidate(restricted.best, method=restricted.method, refutation=bound.dual)
        return False
    return True
