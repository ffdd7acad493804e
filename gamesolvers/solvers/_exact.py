"""What the exact solvers of the game share: one setting, and how they end."""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers._hull import Hull
from gamesolvers._pareto import Pareto
from gamesolvers._solver import Candidate, Solver, check_flag
from mdp._types import Floats


@dataclass(frozen=True)
class ExactSolver(Solver):
    """`pareto=False` leaves out the second stage, and may return a dominated optimum."""

    exact = True
    efficient = True

    pareto: bool = True

    def __post_init__(self) -> None:
        check_flag("pareto", self.pareto)
        object.__setattr__(self, "efficient", self.pareto)

    def conclude(self, hull: Hull, guess: Floats | None = None) -> Iterator[Candidate]:
        """Close any gap that is left, and make the answer efficient. `guess` is at its proof."""
        yield from hull.close_gap()
        if self.pareto:
            yield from Pareto(hull, guess).finish()
        else:
            yield Candidate(hull.best, claimed=hull.is_closed, method=hull.method)
