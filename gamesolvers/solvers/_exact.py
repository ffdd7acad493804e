"""What the exact solvers of the game share: one setting, and how they end."""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers._pareto import Method, ParetoStage
from gamesolvers._restricted_game import RestrictedGame
from gamesolvers._solver import Candidate, Solver
from mdp._arrays import check_flag
from mdp._types import Floats


@dataclass(frozen=True)
class ExactSolver(Solver):
    """`pareto=False` leaves out the second stage, and may return a dominated optimum."""

    exact = True
    efficient = True
    assisted = True

    pareto: bool = True

    def __post_init__(self) -> None:
        check_flag("pareto", self.pareto)
        object.__setattr__(self, "efficient", self.pareto)

    def conclude(
        self, restricted: RestrictedGame, method: Method | None = None, guess: Floats | None = None
    ) -> Iterator[Candidate | None]:
        """Close any gap that is left, and make the answer efficient.

        `method` is one that suits the game, and `guess` is at the proof of efficiency.
        """
        yield from restricted.close_gap()
        if self.pareto:
            yield from ParetoStage(restricted, guess).finish(method)
        else:
            yield Candidate(restricted.best, claimed=restricted.is_closed, method=restricted.method)
