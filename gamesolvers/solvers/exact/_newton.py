"""Newton's method on the adversary's weights.

The best payoff is convex in the weights, and nearly smooth when there are many states. Each step
linearises the game around a best response and solves that for the next weights. At the end, the
same few switches of action that balance the margins make the policy.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from gamesolvers.driver import Candidate, budget
from gamesolvers.game import Game
from gamesolvers.oracle import Response, as_blend
from gamesolvers.programs import Refused
from gamesolvers.solvers.exact._column_generation import ColumnGeneration
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from gamesolvers.solvers.exact._sampler import Sampler, sample_size
from gamesolvers.solvers.exact._switching import Switches
from mdp.basics import Floats, freeze_matrix
from mdp.dynamics import BlockValues
from mdp.linalg import Stall

_MOST_STEPS = 30
_MOST_ENTRIES = 300_000_000
# A setback fails to cut the predicted fall to _STEP_PROGRESS. With many features more are borne,
# since column generation would be slow.
_FEATURES_A_SETBACK, _MOST_SETBACKS = 16, 4
_STEP_PROGRESS = 0.6
_BALANCING_STEPS = 12
_BALANCING_PROGRESS = 0.8
_VALUES_REDUCTION = 0.03  # of the error in the features' values, at each step
_SHORT_STEP = 10  # tolerances of predicted fall, within which the linear model is all but exact
_CUTS_SHARE = 3e-3  # of the last fall: about the next one, since steps converge fast
_NEXT_FALL = 0.1  # of this step's fall: as exact as the next response needs to be


@dataclass(frozen=True)
class Newton(ExactSolver):
    """An exact solver that takes Newton steps on the adversary's weights.

    Its name is `"newton"`. It is fastest on large models whose chain mixes fast. Elsewhere it hands
    over to column generation.

    Args:
        pareto: Whether to go on to an optimum that no other policy dominates. With False, any
            optimum may be returned.

    Raises:
        InputError: If `pareto` is not True or False.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> round(gs.solve(game, gs.Newton()).lower, 3)
        0.25
    """

    name = "newton"
    uses_oracle = False
    summary = "the worst margin, exactly, by Newton steps on the weights over the oracle"

    def improve(self, restricted: RestrictedGame) -> Iterator[Candidate | None]:
        if not fits_newton(restricted.game):
            yield from self.conclude(restricted.using(ColumnGeneration.name))
            return
        method = NewtonSteps(restricted.using(self.name).game)
        yield from method(restricted)
        if restricted.is_closed:
            yield from self.conclude(restricted, method)
        else:
            yield from self.conclude(restricted.using(ColumnGeneration.name))


def fits_newton(game: Game) -> bool:
    """Whether there is room for each feature's values, and for a few copies of the sample."""
    return (game.model.n_states + 4 * sample_size(game)) * game.k <= _MOST_ENTRIES


class NewtonSteps:
    """Improves a restricted game until its gap is closed, or the linear model proves poor."""

    def __init__(self, game: Game) -> None:
        table, group = game.features.distinct_rows()
        self._values = BlockValues(game.model, freeze_matrix(table), group, game.k)
        self._sampler = Sampler(game)

    def __call__(self, restricted: RestrictedGame) -> Iterator[Candidate]:
        response, prices = restricted.start
        assert isinstance(response, Response)
        with suppress(Refused):
            yield from self._steps(restricted, response, prices)

    def _steps(
        self, restricted: RestrictedGame, response: Response, prices: Floats | None
    ) -> Iterator[Candidate]:
        stall = Stall(_STEP_PROGRESS)
        setbacks = min(1 + restricted.game.k // _FEATURES_A_SETBACK, _MOST_SETBACKS)
        for _ in range(_MOST_STEPS):
            yield restricted.provisional()
            if restricted.is_closed:
                return
            self._values.follow(response.rows, response.feature_expectations, _VALUES_REDUCTION)
            adversary = restricted.cautious(restricted.evaluation_error())
            switches = Switches(response, adversary, self._values, self._sampler)
            if (
                solved := switches.solve(_accuracy(restricted, min(stall.least, restricted.gap)))
            ) is None:
                return
            paid = float(response.weights @ response.margins) - restricted.adversary.charge(prices)
            (weights, prices, predicted), tolerance = solved, restricted.tolerance
            fall = paid - predicted
            if abs(fall) < _SHORT_STEP * tolerance or fall > _STEP_PROGRESS * stall.least:
                # A setback too calls for the visits of a balanced policy.
                spare = (budget.SOLVER_GAP - budget.EVALUATION) * tolerance
                could_close = restricted.bound.upper - predicted < spare
                yield from _balance(restricted, switches, _BALANCING_STEPS if could_close else 2)
            if restricted.is_closed or stall.after(abs(fall)) > setbacks:
                return
            response = restricted.respond(weights, prices, _NEXT_FALL * fall)
            restricted.columns.append(response)
            restricted.consider(as_blend(response))


def _balance(restricted: RestrictedGame, switches: Switches, most: int) -> Iterator[Candidate]:
    """Make the switches, and adjust them until the true margins are as level as predicted."""
    switches.drop_samples()
    stall = Stall(_BALANCING_PROGRESS)
    for _ in range(most):
        if switches.solve(_accuracy(restricted)) is None:
            return
        blend = switches.blend(restricted.evaluation_error())
        restricted.columns.append(blend)
        restricted.consider(blend)
        yield restricted.provisional()
        gap = restricted.bound.upper - restricted.lower(blend)
        if restricted.is_closed or (gap < np.inf and stall.after(gap) > 1):
            return


def _accuracy(restricted: RestrictedGame, fall: float = 0.0) -> float:
    """How exactly a set that takes cuts must be followed, while steps are this long."""
    return max(_CUTS_SHARE * min(fall, 1e300), budget.CUTS * restricted.tolerance)
