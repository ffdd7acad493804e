"""What a solver optimises: the game's own payoff, or nearness to the expert."""

import numpy as np

from gamesolvers.driver._ledger import Bound, Ledger
from gamesolvers.game import Game
from gamesolvers.proof import Certificate, least_distance
from gamesolvers.weights import UNIT_BALL, Objective, WeightSet
from mdp.basics import Floats


class Margin:
    """The payoff against the game's own set of weights."""

    def weights(self, game: Game) -> WeightSet:
        """The adversary's set."""
        return game.weights

    def bound(self, ledger: Ledger) -> Bound:
        """The ledger's bound against it."""
        return ledger.bound

    def choose(self, margin: float, nearness: float) -> float:
        """Of two figures, the one that is in this objective's terms."""
        return margin

    def lower(self, proof: Certificate) -> float:
        """What a certified policy is proven to attain."""
        return proof.lower

    def binding(self, proof: Certificate) -> Floats:
        """The weights, on any scale, under which the features' rounding reaches the gap."""
        return proof.weights

    def upper(self, game: Game, ledger: Ledger, proof: Certificate, slack: float) -> float:
        """What no policy can exceed."""
        return proof.upper


class Nearness(Margin):
    """Minus the distance to the expert: the payoff against the unit ball."""

    def weights(self, game: Game) -> WeightSet:
        return UNIT_BALL

    def bound(self, ledger: Ledger) -> Bound:
        return ledger.distance_bound

    def choose(self, margin: float, nearness: float) -> float:
        return nearness

    def lower(self, proof: Certificate) -> float:
        return UNIT_BALL.payoff(proof.margins, proof.error)

    def binding(self, proof: Certificate) -> Floats:
        return np.abs(proof.margins) + proof.error

    def upper(self, game: Game, ledger: Ledger, proof: Certificate, slack: float) -> float:
        return -least_distance(game, *ledger.distance_bound.dual[:2], slack)


OBJECTIVES: dict[Objective, Margin] = {"margin": Margin(), "distance": Nearness()}
