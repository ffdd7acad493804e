"""The first stage of a game with floors: a policy that meets them, or the proof that none does."""

from collections.abc import Generator

import numpy as np
import scipy.sparse as sp

from gamesolvers.driver import Bound, Candidate
from gamesolvers.programs import MaxMin
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from gamesolvers.weights import Adversary, WeightSet
from mdp.basics import Floats

_TO_ROUNDING = 1e-14  # of the features' sizes: whether floors can be met is no matter of tolerance
_SHORTFALL_DIGITS = 1e-6  # once they cannot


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
    if (floors := restricted.adversary.floors) is None:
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

    best = search.best if search.lower(search.best) > 0 else search.best.refined(0.0)
    restricted.floor_room = np.where(floored, best.margins - best.doubt - search.origin, np.inf)
    restricted.restart_from(best)
    if restricted.lower(best) == -np.inf:
        yield Candidate(best, method=restricted.method, refutation=bound.dual)
        return False
    restricted.columns += [*search.columns[1:], best]
    return True
