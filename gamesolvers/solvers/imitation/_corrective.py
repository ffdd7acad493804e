"""Fully corrective projection: Wolfe's nearest-point method over the oracle.

Where projection moves along one segment, this moves to the nearest point of the responses' whole
hull in every round. That is a non-negative least-squares problem, which an active set solves.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gamesolvers.driver import Candidate, Declined, Ledger, Solver
from gamesolvers.game import Game
from gamesolvers.oracle import Blend, Response
from gamesolvers.programs import least_squares_shares
from mdp.basics import Floats, as_count, check_settings
from mdp.linalg import Stall

_MOST_ROUNDS = 5_000
_LOOSENESS = 0.1  # the share of the open gap that sets the oracle's precision
_PATIENCE = 3  # rounds in a row that bring the point no nearer, which only rounding can cause


@dataclass(frozen=True)
class CorrectiveProjection(Solver):
    """An exact solver for the policy whose feature expectations are nearest to the expert's.

    Its name is `"corrective-projection"`. Each round moves to the nearest mixture of the responses,
    so it needs far fewer calls than `Projection`. It declines a game with no expert.

    Args:
        rounds: The most rounds, by default 5,000. It stops sooner if the gap closes.

    Raises:
        InputError: If `rounds` is no whole number from 1 up.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.5])
        >>> gs.solve(game, gs.CorrectiveProjection()).feature_expectations.round(3)
        array([0.5, 1.5])
    """

    name = "corrective-projection"
    summary = "the distance to the expert, by fully corrective projection"
    objective = "distance"
    exact = True

    rounds: int | None = None

    def __post_init__(self) -> None:
        check_settings(self, rounds=as_count)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        # The nearest point needs k + 1 responses. As many again save finding them a second time.
        return approach_expert(game, oracle, least_squares_shares, self.rounds, 2 * game.k + 2)


def unit(weights: Floats) -> Floats:
    """Abbeel and Ng's reward has length 1."""
    return weights / (float(np.linalg.norm(weights)) or 1.0)


def approach_expert(
    game: Game,
    oracle: Ledger,
    nearest: Callable[[Floats], Floats | None],
    rounds: int | None,
    memory: int | None,
) -> Iterator[Candidate]:
    """Best-respond to `μ_E − m`, and let m be the `nearest` point of the responses' hull.

    Past `memory` responses, those that have gone longest without a share are forgotten.
    """
    if not game.has_expert:
        raise Declined("there is no expert to match")
    total = rounds or _MOST_ROUNDS
    responses: list[Response] = []
    direction, stall = oracle.weights, Stall(1.0)
    for _ in range(total):
        gap = _LOOSENESS * max(stall.least - oracle.distance_lower, 0.0) if responses else 0.0
        latest = oracle.best_response(direction, gap=gap)
        responses = [
            r.refined(oracle.evaluation_error(gap)) for r in responses if r.key != latest.key
        ]
        responses.append(latest)
        shares = nearest(np.array([response.margins for response in responses]))
        if shares is None:
            shares = np.eye(len(responses))[np.argmin([r.margins @ r.margins for r in responses])]
        point = Blend.of(responses, shares)
        distance = float(np.linalg.norm(point.margins))
        closed = distance - oracle.distance_lower <= oracle.tolerance
        yield Candidate(point, claimed=closed, total_rounds=total, reward=unit(direction))

        if not distance or stall.after(distance) == _PATIENCE:
            return
        direction = -point.margins
        if memory is not None:
            responses = [responses[i] for i in np.argsort(shares > 0, kind="stable")[-memory:]]
