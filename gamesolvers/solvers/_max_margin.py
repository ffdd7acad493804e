"""The max-margin algorithm of Abbeel and Ng (2004).

Each round finds the unit vector w that most favours the expert over every response so far,

    maximise t  subject to  w·μ_E ≥ w·μ_j + t for each j,  |w|₂ ≤ 1,

and best-responds to it. The QP is solved in its dual form: t is the distance from μ_E to the
responses' hull, and w points from the hull's nearest point to μ_E.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers._game import Game
from gamesolvers._ledger import Ledger
from gamesolvers._nearest import nearest_shares
from gamesolvers._solver import Candidate, Solver
from gamesolvers.solvers._corrective import approach_expert
from mdp._arrays import check_count


@dataclass(frozen=True)
class MaxMargin(Solver):
    """Minimises the distance to the expert with a QP in each of at most `rounds` rounds."""

    name = "max-margin"
    summary = "the distance to the expert, by Abbeel and Ng's max-margin QP in every round"
    objective = "distance"

    rounds: int = 300

    def __post_init__(self) -> None:
        check_count("rounds", self.rounds)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        return approach_expert(game, oracle, nearest_shares, self.rounds, memory=None)
