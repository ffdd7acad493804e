"""A primal-dual interior point method that uses the structure of the occupancy LP.

Each step factorises one sparse matrix over the states and features. That suits models with small
separators, such as grids and chains, whatever the number of features and the discount.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np

from gamesolvers._blend import Blend
from gamesolvers._central_path import CentralPath
from gamesolvers._game import Game
from gamesolvers._hull import Hull
from gamesolvers._oracle import Oracle
from gamesolvers._pareto import Pareto, gain_tolerance
from gamesolvers._solver import Candidate, Declined
from gamesolvers.solvers._exact import ExactSolver
from mdp._normal import NormalEquations

MOST_COST = 1e10  # of a factorisation: about ten seconds, and a few gigabytes
_MOST_STEPS = 200
_PATIENCE = 12  # steps without progress


@dataclass(frozen=True)
class InteriorPoint(ExactSolver):
    """Exact. It wins where the model's factors stay sparse, above all with many features."""

    name = "interior-point"
    summary = "the worst margin, exactly, by a structured interior point method"

    def candidates(self, game: Game, oracle: Oracle) -> Iterator[Candidate | None]:
        equations = NormalEquations(game.features, MOST_COST)
        if equations.cost > MOST_COST:
            raise Declined("this model's factors fill in too much: use 'column-generation'")
        yield from self.improve(Hull(oracle), equations)

    def improve(self, hull: Hull, equations: NormalEquations) -> Iterator[Candidate | None]:
        """Solve the game, from whatever another method has left in the hull."""
        game, oracle = hull.game, hull.oracle
        path = CentralPath(game, equations)
        halfway = copy(path)
        for is_worth_a_look in () if hull.is_closed else _follow(path, oracle):
            if is_worth_a_look:
                oracle.offer(*path.dual)
                hull.consider(Blend.from_occupancy(game, path.occupancy))
            if path.duality_gap > 0.1 * gain_tolerance(oracle, hull.best):
                halfway = copy(path)
            yield hull.provisional() if is_worth_a_look else None
            if hull.gap <= 0.4 * oracle.tolerance:
                break
        hull.best = _tidied(hull.best, oracle)
        hull.columns.append(hull.best)
        if self.pareto and hull.is_closed and not oracle.is_small:
            yield from _tilted(Pareto(hull), halfway)
        else:
            yield from self.conclude(hull)


def _tilted(pareto: Pareto, halfway: CentralPath) -> Iterator[Candidate | None]:
    """The Pareto stage by the same method: give every margin a little weight, and solve again.

    That is a small change, so its path branches off the first, well before the boundary. It trades
    the worst margin for the others, so it shrinks until that costs nothing.
    """
    oracle = pareto.oracle
    for shrink in (1, 0.1, 0.01):
        if pareto.probe():
            break
        tolerance, path = shrink * oracle.tolerance, copy(halfway)
        tilt = tolerance / pareto.tolerance
        path.tilt = tilt * pareto.costs
        for _ in _follow(path, oracle, shrink):
            yield None
            if path.duality_gap < 0.4 * tolerance:
                break
        pareto.consider(Blend.evaluated(oracle.game, path.occupancy, 0.04 * tolerance))
        pareto.try_weights(path.dual[0] / tilt)
    yield from pareto.finish()


def _follow(path: CentralPath, oracle: Oracle, shrink: float = 1) -> Iterator[bool]:
    """Step until progress ends. Yields whether the iterate is worth certifying."""
    least, stalls = np.inf, 0
    for step in range(1, _MOST_STEPS + 1):
        tolerance = shrink * oracle.tolerance
        moved = path.step(tolerance)
        least, stalls = (
            (path.duality_gap, 0) if path.duality_gap < 0.9 * least else (least, stalls + 1)
        )
        if not moved or stalls > _PATIENCE or least < 1e-3 * tolerance:
            break
        yield step % 5 == 0 or least < 3 * tolerance
    yield True


def _tidied(blend: Blend, oracle: Oracle) -> Blend:
    """Without the traces of every action that an interior point has, if that costs nothing."""
    game, occupancy = blend.game, blend.occupancy
    trace = 10 * oracle.tolerance / (game.scale * game.model.n_rows)
    is_closed = oracle.upper - blend.lower <= 0.4 * oracle.tolerance
    for kept in (occupancy * (occupancy > trace), occupancy):
        tidy = Blend.evaluated(game, kept, 0.01 * oracle.tolerance)
        if tidy.lower >= min(blend.lower, oracle.upper - 0.5 * oracle.tolerance):
            return tidy
        if is_closed:
            break
    return blend
