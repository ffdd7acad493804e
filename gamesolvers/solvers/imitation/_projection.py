"""The projection algorithm of Abbeel and Ng (2004), which matches the expert's features.

Keep a point m in the hull of the responses. Best-respond to `u = μ_E − m`, and move m to the point
nearest μ_E on the segment towards the response. A QP finds the hull's nearest point.
That is only ever an answer: the steps go on from m, so they are the published ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gamesolvers.driver import Candidate, Declined, History, Ledger, Solver, affordable_rounds
from gamesolvers.game import Game
from gamesolvers.oracle import Blend, Response, as_blend
from gamesolvers.programs import least_squares_shares, nearest_shares
from gamesolvers.solvers.imitation._corrective import unit
from mdp.basics import Floats, as_count, as_flag, check_settings

_FIRST_LOOK = 3  # the round at which the hull is first searched for its nearest point


@dataclass(frozen=True)
class Projection(Solver):
    """Abbeel and Ng's projection algorithm, which minimises the distance to the expert.

    Its name is `"projection"`. The solution's `reward` holds the weights of the answer's round, at
    length 1. It declines a game with no expert.

    Args:
        rounds: The most oracle calls, by default a number that ends in seconds.
        record: Whether to keep every round in the solution's `history`.
        qp: Whether a quadratic program finds the nearest mixture of the responses every few rounds,
            and ends the run once that is near enough. It never steers the steps. With False the
            answer is the steps' own point.

    Raises:
        InputError: If `rounds` is no whole number from 1 up.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.5])
        >>> round(gs.solve(game, gs.Projection()).distance, 3)
        0.0
    """

    name = "projection"
    summary = "the distance to the expert, by Abbeel and Ng's projection steps and a QP"
    objective = "distance"

    rounds: int | None = None
    record: bool = False
    qp: bool = True

    def __post_init__(self) -> None:
        check_settings(self, rounds=as_count, record=as_flag, qp=as_flag)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate]:
        if not game.has_expert:
            raise Declined("there is no expert to match")
        T = self.rounds or affordable_rounds(game, 4.0, 5_000)
        played = np.empty((2, T if self.record else 0, game.k))
        responses: dict[int, Response] = {}
        u, point, next_look = oracle.weights, None, _FIRST_LOOK
        for t in range(1, T + 1):
            response = oracle.best_response(u)
            responses[response.key] = response
            played[:, t - 1 : t] = [[u], [response.feature_expectations]]
            answer = point = as_blend(response) if point is None else _project(point, response)
            if self.qp and t in (next_look, T) and _gap(point, oracle) > oracle.tolerance:
                solve = nearest_shares if t == T else least_squares_shares
                answer = _nearest(point, responses, oracle, solve)
                next_look = t + 2 + t // 8
            history = History(*played[:, :t]) if self.record else None
            yield Candidate(answer, round=t, total_rounds=T, history=history, reward=unit(u))
            u = -point.margins


def _gap(point: Blend, oracle: Ledger) -> float:
    """How much nearer to the expert a policy may be."""
    return max(float(np.linalg.norm(point.margins)) - oracle.distance_lower, 0.0)


def _project(point: Blend, response: Response) -> Blend:
    segment = response.margins - point.margins
    step = float(-(point.margins @ segment) / (segment @ segment or 1.0))
    return point.toward(response, min(max(step, 0.0), 1.0))


def _nearest(
    point: Blend,
    responses: dict[int, Response],
    oracle: Ledger,
    solve: Callable[[Floats], Floats | None],
) -> Blend:
    """The nearest point of the hull, or `point` if that is no nearer."""
    while (shares := solve(np.array([part.margins for part in responses.values()]))) is not None:
        parts = list(responses.values())
        nearest = Blend.of(parts, shares)
        # Early responses were evaluated roughly, which now may matter.
        gap = _gap(nearest, oracle)
        used = [parts[i] for i in np.flatnonzero(shares).tolist()]
        if nearest.error > 4 * oracle.evaluation_error(gap):
            responses |= {
                part.key: part.refined(oracle.evaluation_error(0.1 * gap)) for part in used
            }
        if all(responses[part.key].error >= part.error for part in used):
            return min(point, nearest, key=lambda b: float(np.linalg.norm(b.margins)) + b.error)
    return point
