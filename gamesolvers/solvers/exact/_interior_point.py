"""A primal-dual interior point method that uses the structure of the occupancy LP.

Each step factorises one sparse matrix over the states and features. That suits models with small
separators, such as grids and chains, whatever the number of features and the discount.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial

import numpy as np

from gamesolvers.driver import Candidate, Declined, budget
from gamesolvers.game import Game
from gamesolvers.oracle import Blend
from gamesolvers.solvers.exact._central_path import CentralPath
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._normal_equations import AdversaryRows, NormalEquations
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp import limits
from mdp.linalg import Stall, interruptibly

MOST_COST = 1e10  # of a factorisation: about ten seconds, and a few gigabytes
_ANALYSIS = 80  # work, for each transition and row
_BRIEF_STEPS = 5
_PER_STEP, _PER_FACTOR_COST = 7e5, 1.5  # with the next three, a step's work, fitted on grids
_PER_TRANSITION, _PER_ROW, _PER_FEATURE_ENTRY = 20, 120, 8
_MOST_STEPS = 200
_PATIENCE = 12  # steps without progress
_STEPS_BETWEEN_LOOKS = 5  # at the iterate's own bounds, while the end is far

_BRANCHING = 0.3  # of √(k·tolerance·size), about what a tilt changes: its path branches off here

# Duality gaps, in tolerances.
_NEAR = 3  # every iterate may be the last
_SPENT = 1e-3  # only infeasibility is left, which more steps would not lessen
_TRACE = 10  # all that the rows count for that are taken for mere traces


@dataclass(frozen=True)
class InteriorPoint(ExactSolver):
    """An exact solver that runs an interior point method on the occupancy linear program.

    Its name is `"interior-point"`. It is fastest where the model's factors stay sparse, as in grids
    and chains, and above all with many features. It declines a model whose factors fill in too
    much, and a set of weights that is no polyhedron.

    Args:
        pareto: Whether to go on to an optimum that no other policy dominates. With False, any
            optimum may be returned.

    Raises:
        InputError: If `pareto` is not True or False.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> round(gs.solve(game, gs.InteriorPoint()).lower, 3)
        0.25
    """

    name = "interior-point"
    uses_oracle = False
    summary = "the worst margin, exactly, by a structured interior point method"

    def first_work(self, game: Game) -> float:
        return brief_work(game)

    def improve(self, restricted: RestrictedGame) -> Iterator[Candidate | None]:
        if restricted.game.weights.interior_form(restricted.game.k) is None:
            raise Declined(
                f"it needs a polyhedral set or a ball, not {restricted.game.weights!r}: use 'auto'"
            )
        if not (equations := normal_equations(restricted, MOST_COST)):
            raise Declined("this model's factors fill in too much: use 'column-generation'")
        return self.follow(restricted, equations)

    def follow(
        self, restricted: RestrictedGame, equations: NormalEquations
    ) -> Iterator[Candidate | None]:
        """Solve the game, from whatever another method has found."""
        game = restricted.game
        branch = CentralPath(game, equations, restricted.adversary.centre(game.k))
        sizes = restricted.oracle.scales.units(restricted.best.feature_expectations)
        size = restricted.adversary.weights.unit(np.full(game.k, sizes.max()))

        def along(current: RestrictedGame) -> Iterator[Candidate | None]:
            nonlocal branch
            path = copy(branch)
            form = current.adversary.interior_form(game.k)
            assert form is not None
            path.tilt = form.tilt
            for is_worth_a_look in () if current.is_closed else _steps(path, current, equations):
                if is_worth_a_look:
                    current.adversary.weights.note_duals(path.set_duals)
                    weights, values, prices = path.dual
                    if form.radius:  # the iterate may lie just outside the ball
                        member = current.adversary.member(weights, prices)
                        weights = weights + (current.adversary.weights.nearest(member) - member)
                    current.oracle.offer(weights, values, prices, claimant=current.bound)
                    # At a floor with no room, the iterate's imbalance could hide a miss.
                    blend = Blend.from_occupancy if current.evaluation_error() else Blend.evaluated
                    current.consider(blend(game, path.occupancy))
                far = _BRANCHING * (game.k * restricted.tolerance * size) ** 0.5
                if current is restricted and path.duality_gap > far:
                    branch = copy(path)
                yield current.provisional() if is_worth_a_look else None
                if current.gap <= budget.METHOD_GAP * current.tolerance:
                    break
            current.best = _tidied(current)
            current.columns.append(current.best)

        yield from along(restricted)
        yield from self.conclude(restricted, along)


def normal_equations(restricted: RestrictedGame, most: float) -> NormalEquations | None:
    """The equations of the game's central path, if it has one and a step costs at most this."""
    game = restricted.game
    is_plain = game.weights.is_simplex and not game.has_floors  # others are dense in the features
    form = restricted.cautious(restricted.evaluation_error()).interior_form(game.k)
    if form is None or not (is_plain or game.k <= limits.MAX_WEIGHTED_FEATURES):
        return None
    analyse = partial(NormalEquations, game.features, AdversaryRows.of(form), most)
    equations = interruptibly(analyse, _ANALYSIS * (game.model.transitions.nnz + game.model.n_rows))
    return equations if equations.cost <= most else None


def brief_work(game: Game) -> float:
    """What a first response may take, if all that it need give is the features' sizes."""
    return np.inf if game.model.loops or game.model.n_steps else _BRIEF_STEPS * step_work(game, 0.0)


def step_work(game: Game, factor_cost: float) -> float:
    """The work of one step, with a factorisation of this cost."""
    model = game.model
    passes = _PER_TRANSITION * model.n_transitions + _PER_ROW * model.n_rows
    passes += _PER_FEATURE_ENTRY * game.features.n_entries
    return _PER_STEP + passes + _PER_FACTOR_COST * factor_cost


def _steps(
    path: CentralPath, restricted: RestrictedGame, equations: NormalEquations
) -> Iterator[bool]:
    """Step until progress ends. Yields whether the iterate is worth certifying."""
    stall = Stall()
    for step in range(1, _MOST_STEPS + 1):
        tolerance = restricted.tolerance
        moved = interruptibly(
            partial(path.step, tolerance), step_work(restricted.game, equations.cost)
        )
        if (
            not moved
            or stall.after(path.duality_gap) > _PATIENCE
            or stall.least < _SPENT * tolerance
        ):
            break
        yield step % _STEPS_BETWEEN_LOOKS == 0 or stall.least < _NEAR * tolerance
    yield True


def _tidied(restricted: RestrictedGame) -> Blend:
    """The best blend without the traces of every action, if leaving them out costs nothing."""
    game, blend, tolerance = restricted.game, restricted.best, restricted.tolerance
    trace = _TRACE * tolerance / (game.scale * game.model.n_rows)
    enough = min(restricted.lower(blend), restricted.bound.upper - budget.SOLVER_GAP * tolerance)
    error = budget.NEGLIGIBLE * tolerance * bool(restricted.evaluation_error())
    for kept in (blend.occupancy * (blend.occupancy > trace), blend.occupancy):
        tidy = Blend.evaluated(game, kept, error)
        if restricted.lower(tidy) >= enough:
            return tidy
        if restricted.is_closed:
            break
    return blend
