"""Newton's method on the adversary's weights.

The best payoff is convex in the weights, and nearly smooth when there are many states. Each step
linearises the game around a best response and solves that for the next weights. At the end, the
same few switches of action that balance the margins make the policy.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gamesolvers._blend import Response, as_blend
from gamesolvers._game import Game
from gamesolvers._highs import Refused
from gamesolvers._hull import Hull
from gamesolvers._oracle import Oracle
from gamesolvers._solver import Candidate
from gamesolvers._switching import FeatureValues, Switches
from gamesolvers.solvers._column_generation import ColumnGeneration
from gamesolvers.solvers._exact import ExactSolver

_MOST_STEPS = 30
_MOST_SETBACKS = 3
_MOST_BALANCING = 12
_VALUES_REDUCTION = 0.05


@dataclass(frozen=True)
class Newton(ExactSolver):
    """Exact. It wins where the chain mixes fast. Elsewhere it hands over to column generation."""

    name = "newton"
    summary = "the worst margin, exactly, by Newton steps on the weights over the oracle"

    def candidates(self, game: Game, oracle: Oracle) -> Iterator[Candidate]:
        hull = Hull(oracle).using(self.name)
        yield from newton_steps(hull)
        yield from self.conclude(hull if hull.is_closed else hull.using(ColumnGeneration.name))


def newton_steps(hull: Hull) -> Iterator[Candidate]:
    """Improve the hull until its gap is closed, or the linear model proves poor."""
    response = hull.columns[-1]
    assert isinstance(response, Response)
    with suppress(Refused):
        yield from _steps(hull, response)


def _steps(hull: Hull, response: Response) -> Iterator[Candidate]:
    game, oracle = hull.game, hull.oracle
    values = FeatureValues(oracle)
    luck = 1 / (1 - np.random.default_rng(0).random(game.model.n_rows))
    sample_size = 300 + 20 * game.k + game.model.n_states // 100
    least, setbacks = np.inf, 0
    for _ in range(_MOST_STEPS):
        yield hull.provisional()
        if hull.is_closed:
            return
        values.follow(response, _VALUES_REDUCTION)
        switches = Switches(response, values, luck, sample_size)
        if (solved := switches.solve()) is None:
            return
        weights, predicted = solved
        fall = float(response.weights @ response.margins) - predicted
        if oracle.upper - predicted < 0.5 * oracle.tolerance and fall < 10 * oracle.tolerance:
            yield from _balance(hull, switches)
        setbacks = 0 if 0 < fall < 0.6 * least else setbacks + 1
        least = min(least, fall)
        if hull.is_closed or setbacks > _MOST_SETBACKS:
            return
        response = oracle.best_response(weights, gap=0.1 * fall)
        hull.columns.append(response)
        hull.consider(as_blend(response))


def _balance(hull: Hull, switches: Switches) -> Iterator[Candidate]:
    """Make the switches, and adjust them until the true margins are as level as predicted."""
    switches.drop_samples()
    previous = np.inf
    for _ in range(_MOST_BALANCING):
        if switches.solve() is None:
            return
        blend = switches.blend(hull.oracle.default_error())
        hull.columns.append(blend)
        hull.consider(blend)
        yield hull.provisional()
        gap = hull.oracle.upper - blend.lower
        if hull.is_closed or gap > 0.8 * previous:
            return
        previous = gap
