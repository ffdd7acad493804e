"""Column generation: solve the game restricted to the policies found, best-respond, and repeat."""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers.driver import Candidate, Ledger
from gamesolvers.game import Game
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._restricted_game import RestrictedGame


@dataclass(frozen=True)
class ColumnGeneration(ExactSolver):
    """Exact, through the oracle alone. It wins with few features, or where the chain mixes fast."""

    name = "column-generation"
    summary = "the worst margin, exactly, by stabilised column generation over the oracle"

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate | None]:
        return self.conclude(RestrictedGame(oracle))
