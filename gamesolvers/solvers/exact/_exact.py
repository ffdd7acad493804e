"""What the exact solvers of the game share: one setting, and how they end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers.driver import Candidate, Ledger, Solver
from gamesolvers.game import Game
from gamesolvers.solvers.exact._floors import meet_floors, restricted_game
from gamesolvers.solvers.exact._pareto import ExactMethod, ParetoStage
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp.basics import Floats, as_flag, check_settings
from mdp.linalg import effort


@dataclass(frozen=True)
class ExactSolver(Solver):
    """`pareto=False` leaves out the second stage, and may return a dominated optimum."""

    exact = True
    efficient = True
    assisted = True
    takes_loops = True
    takes_any_weights = True
    takes_floors = True

    pareto: bool = True

    def __post_init__(self) -> None:
        check_settings(self, pareto=as_flag)
        object.__setattr__(self, "efficient", self.pareto)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate | None]:
        with effort.limited(work=self.first_work(game)):
            restricted = restricted_game(oracle)
        if (yield from meet_floors(restricted)):
            yield from self.improve(restricted)

    def first_work(self, game: Game) -> float:
        """The most work that the first response may take."""
        return math.inf

    def improve(self, restricted: RestrictedGame) -> Iterator[Candidate | None]:
        """Solve the game from a first mixture, which meets any floors."""
        return self.conclude(restricted)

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
        if self.pareto and restricted.adversary.weights.is_monotone:
            yield from ParetoStage(restricted, guess).finish(method)
        else:
            yield Candidate(restricted.best, claimed=restricted.is_closed, method=restricted.method)
