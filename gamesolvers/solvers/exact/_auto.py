"""The default solver: it picks the exact method that suits the game, and changes course if need be.

The expert's own policy is the first answer. Newton's method goes next where it tends to converge.
Then column generation runs for as long as what is left of it, at the work that its calls have been
taking, looks cheaper than the interior point method. Work is counted, not timed, so runs repeat.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass

from gamesolvers.driver import Candidate
from gamesolvers.game import Game
from gamesolvers.oracle import Blend, Response
from gamesolvers.solvers.exact._column_generation import ColumnGeneration
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._forecast import Forecast, suits_newton
from gamesolvers.solvers.exact._interior_point import InteriorPoint, brief_work
from gamesolvers.solvers.exact._newton import Newton, NewtonSteps
from gamesolvers.solvers.exact._normal_equations import NormalEquations
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp import Policy, row_occupancy
from mdp.basics import Floats
from mdp.linalg import effort

_NEARLY_CLOSED = 100  # tolerances, within which another method would meet the same rounding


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

    def first_work(self, game: Game) -> float:
        return brief_work(game)

    def improve(self, restricted: RestrictedGame) -> Iterator[Candidate | None]:
        game = restricted.game
        _try_the_expert(restricted)
        if game.model.n_steps:  # a plan is one pass, and the other methods write every step out
            yield from self.conclude(restricted.using(ColumnGeneration.name))
            return
        forecast, first = Forecast(restricted), restricted.start[0]
        if not restricted.is_closed and isinstance(first, Response) and suits_newton(first):
            yield from (method := NewtonSteps(game))(restricted.using(Newton.name))
            if restricted.is_closed:
                yield from self.conclude(restricted, method)
                return
        if equations := (yield from _generate_while_cheaper(restricted, forecast)):
            restricted.using(InteriorPoint.name)
            yield from InteriorPoint(self.pareto).follow(restricted, equations)
        else:
            yield from self.conclude(
                restricted if restricted.method else restricted.using(ColumnGeneration.name)
            )


def _try_the_expert(restricted: RestrictedGame) -> None:
    """Propose the expert's own policy, if that closes the gap."""
    game = restricted.game
    if not isinstance(policy := game.expert, Policy) or restricted.is_closed:
        return

    def occupancy() -> Floats:
        if (visits := game.expert_visits()) is None:
            with effort.unlimited():
                return row_occupancy(game.model, policy)
        return visits[game.model.row_state] * policy.row_probabilities(game.model)

    own = Blend(game, game.expert_expectations, 0.0, occupancy, None)
    if restricted.closes(own):
        restricted.columns.append(own)
        restricted.using("the expert").consider(own)


def _generate_while_cheaper(
    restricted: RestrictedGame, forecast: Forecast
) -> Generator[Candidate, None, NormalEquations | None]:
    """Column generation. Returns the interior point method's equations if that should take over."""
    if restricted.is_closed:
        return None
    if equations := forecast.cheaper_equations():
        return equations
    with closing(restricted.using(ColumnGeneration.name).close_gap()) as candidates:
        for candidate in candidates:
            yield candidate
            if not restricted.is_closed and (equations := forecast.cheaper_equations()):
                return equations
    # Far from the tolerance, rounding may stop one method and not the other.
    if restricted.gap < _NEARLY_CLOSED * restricted.tolerance:
        return None
    return forecast.cheaper_equations(is_stuck=True)
