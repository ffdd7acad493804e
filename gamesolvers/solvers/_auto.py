"""The default solver: it picks the exact method that suits the game."""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers._game import Game
from gamesolvers._oracle import Oracle
from gamesolvers._solver import Candidate, Solver
from gamesolvers.solvers._column_generation import ColumnGeneration


@dataclass(frozen=True)
class Auto(Solver):
    """Exact. The solution's `method` says what was used."""

    name = "auto"
    summary = "the worst margin, exactly, by the method that suits the game (the default)"
    exact = True
    efficient = True

    def candidates(self, game: Game, oracle: Oracle) -> Iterator[Candidate | None]:
        yield from ColumnGeneration().candidates(game, oracle)
