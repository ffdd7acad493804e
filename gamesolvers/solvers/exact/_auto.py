"""The default solver: it picks the exact method that suits the game, and changes course if need be.

Newton's method goes first where the chain mixes fast. Then column generation gets as much work as
the interior point method is estimated to need, and that method takes over if the gap is still open.
The estimates come from sizes, not from a clock, so runs repeat. They are in nanoseconds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from gamesolvers.driver import Candidate
from gamesolvers.game import Game
from gamesolvers.solvers.exact._column_generation import ColumnGeneration
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._interior_point import MOST_COST, InteriorPoint, normal_equations
from gamesolvers.solvers.exact._newton import Newton, NewtonSteps
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp import MDP

_NEWTON_FEATURES = 5  # with fewer, column generation needs hardly more calls
_NEWTON_STATES = 50  # per feature; with fewer, the best payoff is too far from smooth
_NEARLY_CLOSED = 100  # tolerances, within which another method would meet the same rounding
_PATH_STEPS = 25  # that the interior point method usually takes
_PER_FACTOR_COST = 1.5  # nanoseconds


@dataclass(frozen=True)
class Auto(ExactSolver):
    """The default solver, which picks the exact method that suits the game.

    Its name is `"auto"`. It chooses among column generation, Newton's method and the interior point
    method, and changes course if progress is poor. The solution's `method` says what was used.

    Args:
        pareto: Whether to go on to an optimum that no other policy dominates. With False, any
            optimum may be returned.

    Raises:
        InputError: If `pareto` is not True or False.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> round(gs.solve(game, gs.Auto()).lower, 3)
        0.25
    """

    name = "auto"
    uses_oracle = False
    summary = "the worst margin, exactly, by the method that suits the game (the default)"

    def improve(self, restricted: RestrictedGame) -> Iterator[Candidate | None]:
        game, oracle = restricted.game, restricted.oracle
        if game.model.n_steps:  # a plan is one pass, and the other methods write every step out
            yield from self.conclude(restricted.using(ColumnGeneration.name))
            return
        is_smooth = _NEWTON_FEATURES <= game.k <= game.model.n_states / _NEWTON_STATES
        if is_smooth and _mixes_fast(game.model):
            yield from (method := NewtonSteps(game))(restricted.using(Newton.name))
            if restricted.is_closed:
                yield from self.conclude(restricted, method)
                return

        call, step = _call_cost(game), _step_cost(game)
        calls = 4 + 3 * game.k + 0.4 * game.k**2
        # Twice the estimate, and column generation counts as going poorly.
        for allowance in (calls, 2 * calls, 8 * calls, 64 * calls):
            # Far from the tolerance, rounding may stop one method and not the other.
            if restricted.is_closed or (
                restricted.is_exhausted and restricted.gap < _NEARLY_CLOSED * oracle.tolerance
            ):
                break
            most = min((allowance * call / _PATH_STEPS - step) / _PER_FACTOR_COST, MOST_COST)
            if most > 0 and (equations := normal_equations(restricted, most)):
                yield from InteriorPoint(self.pareto).follow(
                    restricted.using(InteriorPoint.name), equations
                )
                return
            yield from islice(
                restricted.using(ColumnGeneration.name).close_gap(), int(2 * allowance)
            )
        yield from self.conclude(
            restricted if restricted.method else restricted.using(ColumnGeneration.name)
        )


def _call_cost(game: Game) -> float:
    """One oracle call and one restricted game: a few greedy sweeps, and many of one policy."""
    model = game.model
    entries = model.transitions.nnz + model.n_rows
    of_policy = entries * model.n_states / model.n_rows + model.n_states
    return float(4e5 + 4 * entries + 70 * of_policy + game.features.n_entries)


def _step_cost(game: Game) -> float:
    """One interior point step, without its factorisation."""
    model = game.model
    return float(
        7e5 + 20 * model.transitions.nnz + 120 * model.n_rows + 8 * game.features.n_entries
    )


def _mixes_fast(model: MDP) -> bool:
    """Whether the states within reach of one keep multiplying, as in a random graph."""
    ptr, successors = model.transitions.indptr, model.transitions.indices
    reached = frontier = np.array([model.start.argmax()])
    for _ in range(12):
        begins, ends = ptr[model.state_ptr[frontier]], ptr[model.state_ptr[frontier + 1]]
        following = np.concatenate([successors[b:e] for b, e in zip(begins, ends, strict=True)])
        frontier = np.setdiff1d(following, reached)
        if len(reached) + len(frontier) > min(model.n_states / 3, 500) or not len(frontier):
            return len(frontier) > 0.8 * len(reached)
        reached = np.concatenate([reached, frontier])
    return False
