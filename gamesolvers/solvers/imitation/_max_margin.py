"""The max-margin algorithm of Abbeel and Ng (2004).

Each round finds the unit vector w that most favours the expert over every response so far,

    maximise t  subject to  w·μ_E ≥ w·μ_j + t for each j,  |w|₂ ≤ 1,

and best-responds to it. The QP is solved in its dual form: t is the distance from μ_E to the
responses' hull, and w points from the hull's nearest point to μ_E.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gamesolvers.driver import Candidate, Ledger, Solver
from gamesolvers.game import Game
from gamesolvers.programs import nearest_shares
from gamesolvers.solvers.imitation._corrective import approach_expert
from mdp.basics import as_count, check_settings


@dataclass(frozen=True)
class MaxMargin(Solver):
    """Abbeel and Ng's max-margin algorithm, which minimises the distance to the expert.

    Its name is `"max-margin"`. It solves a quadratic program in every round. The solution's
    `reward` holds the weights of the answer's round. It declines a game with no expert.

    Args:
        rounds: The most rounds. It stops sooner if the gap closes.

    Raises:
        InputError: If `rounds` is no whole number from 1 up.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.5])
        >>> gs.solve(game, gs.MaxMargin()).feature_expectations.round(3)
        array([0.5, 1.5])
    """

    name = "max-margin"
    summary = "the distance to the expert, by Abbeel and Ng's max-margin QP in every round"
    objective = "distance"

    rounds: int = 300

    def __post_init__(self) -> None:
        check_settings(self, rounds=as_count)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        return approach_expert(game, oracle, nearest_shares, self.rounds, memory=None)
