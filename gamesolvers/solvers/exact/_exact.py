"""What the exact solvers of the game share: one setting, and how they end."""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers.driver import Candidate, Solver
from gamesolvers.solvers.exact._pareto import ExactMethod, ParetoStage
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp.basics import Floats, as_flag, check_settings


@dataclass(frozen=True)
class ExactSolver(Solver):
    """`pareto=False` leaves out the second stage, and may return a dominated optimum."""

    exact = True
    efficient = True
    assisted = True

    pareto: bool = True

    def __post_init__(self) -> None:
        check_settings(self, pareto=as_flag)
        object.__setattr__(self, "efficient", self.pareto)

    def conclude(
        self,
        restricted: RestrictedGame,
        method: ExactMethod | None = None,
        guess: Floats | None = None,
    ) -> Iterator[Candidate | None]:
        """Close any gap that is left, and make the answer efficient.

        `method` is one that suits the game, and `guess` is at the proof of efficiency.
        """
        yield from restricted.close_gap()
        if self.pareto:
            yield from ParetoStage(restricted, guess).finish(method)
        else:
            yield Candidate(restricted.best, claimed=restricted.is_closed, method=restricted.method)
