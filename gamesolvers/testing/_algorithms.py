"""Properties of the paper's two algorithms, read from the history of their rounds.

The theorems are too loose to catch a wrong step, so these replay the steps themselves. The step
size is worked out from the paper, not asked of the solver.
"""

import math

import numpy as np
from scipy.special import softmax

from gamesolvers.analysis import wrong_update
from gamesolvers.driver import Declined, Solution, Solver, get_solver, solve
from gamesolvers.game import Game, check_simplex
from gamesolvers.testing._check import expect
from gamesolvers.testing._yardstick import Yardstick
from gamesolvers.theory import mwal_bound, mwal_step, projection_bound
from mdp.basics import Floats

_ROUNDS = 40  # for a solver that does not fix its own
_MOST_ROUNDS_PLANNED = 40


class _Run:
    """A recorded run. `weights` and `margins` have a row for each round."""

    def __init__(self, solver: Solver, game: Game) -> None:
        check_simplex(game, Declined)
        self.planned: int = getattr(solver, "rounds", None) or _ROUNDS
        recording = get_solver(solver, rounds=self.planned, record=True)
        self.solution: Solution = solve(game, recording, progress=False)
        history = self.solution.history
        if history is None:
            raise AssertionError("with record=True its candidates carry no history")
        self.history = history
        self.weights: Floats = history.weights
        self.margins: Floats = history.feature_expectations - game.expert_expectations
        self.payoffs: Floats = (self.weights * self.margins).sum(axis=1)
        self.planning_error: float = getattr(solver, "planning_error", None) or 0.0
        self.evaluation_error: float = getattr(solver, "evaluation_error", None) or 0.0
        self.step = mwal_step(game.k, self.planned, game.scale * game.horizon)


def best_responses(solver: Solver, game: Game, truth: Yardstick) -> None:
    """Each round's policy is a best response to that round's weights."""
    run = _Run(solver, game)
    allowed = run.planning_error + run.evaluation_error + run.solution.tolerance + truth.noise
    for t in range(0, len(run.weights), math.ceil(len(run.weights) / _MOST_ROUNDS_PLANNED)):
        weights = run.weights[t]
        missed = truth.best_value(weights) - weights @ (run.margins[t] + game.expert_expectations)
        expect(
            abs(missed) <= allowed * np.abs(weights).sum(),
            f"in round {t + 1} the response to {weights} misses the best by {missed:.6g}",
        )


def mwal_weights(solver: Solver, game: Game, truth: Yardstick) -> None:
    """Each round's weights are `softmax(−a·Σ earlier margins)`, with the paper's step a."""
    run = _Run(solver, game)
    if wrong := wrong_update(game, run.history, run.planned):
        raise AssertionError(wrong)


def mwal_mixture(solver: Solver, game: Game, truth: Yardstick) -> None:
    """The returned policy earns the mean of the rounds' feature expectations."""
    run = _Run(solver, game)
    earned = truth.feature_expectations(run.solution.policy)
    mean = run.margins.mean(axis=0) + game.expert_expectations
    expect(
        np.abs(earned - mean).max() <= run.evaluation_error + run.solution.tolerance + truth.noise,
        f"its policy has μ = {earned}, but the rounds' mean is {mean}",
    )


def mwal_payoffs(solver: Solver, game: Game, truth: Yardstick) -> None:
    """No round's payoff is below the game's value, but for ε_P and ε_F."""
    run = _Run(solver, game)
    allowed = run.planning_error + run.evaluation_error + run.solution.tolerance + truth.noise
    expect(
        truth.value[0] <= run.payoffs.min() + allowed,
        f"a round pays {run.payoffs.min():.9g}, below the value {truth.value[0]:.9g}",
    )


def mwal_regret(solver: Solver, game: Game, truth: Yardstick) -> None:
    """The regret lies in the narrow band that the proof's potential function leaves it."""
    run = _Run(solver, game)
    if game.k == 1:
        return
    regret = run.payoffs.mean() - run.margins.mean(axis=0).min()
    final = softmax(-run.step * run.margins.sum(axis=0))
    least = math.log(game.k * final.max()) / (run.step * run.planned)
    most = least + run.step / 8 * (np.ptp(run.margins, axis=1) ** 2).mean()
    expect(
        least - truth.noise <= regret <= most + truth.noise,
        f"its regret is {regret:.9g}, outside [{least:.9g}, {most:.9g}]",
    )


def mwal_guarantee(solver: Solver, game: Game, truth: Yardstick) -> None:
    """The loss is within the theorem's bound."""
    run = _Run(solver, game)
    earned = truth.feature_expectations(run.solution.policy)
    loss = truth.value[0] - game.weights.payoff(earned - game.expert_expectations)
    bound = mwal_bound(
        game, run.planned, planning_error=run.planning_error, evaluation_error=run.evaluation_error
    )
    expect(
        loss <= bound + run.solution.tolerance + truth.noise,
        f"it loses {loss:.6g}, above the bound {bound:.6g}",
    )


def projection_steps(solver: Solver, game: Game, truth: Yardstick) -> None:
    """Each point is the nearest to the expert on the segment from the last to the response."""
    run = _Run(solver, game)
    points = -run.weights  # relative to the expert; the first round's weights are arbitrary
    for t in range(len(points) - 1):
        wanted = run.margins[0]
        if t:
            segment = run.margins[t] - points[t]
            step = -(points[t] @ segment) / (segment @ segment or 1.0)
            wanted = points[t] + np.clip(step, 0, 1) * segment
        expect(
            np.abs(points[t + 1] - wanted).max() <= truth.noise,
            f"after round {t + 1} its point has the margins {points[t + 1]}, not {wanted}",
        )


def projection_rate(solver: Solver, game: Game, truth: Yardstick) -> None:
    """The distance falls at the rate of Theorem 1's proof, and the final QP only shortens it."""
    run = _Run(solver, game)
    earned = truth.feature_expectations(run.solution.policy) - game.expert_expectations
    distances = np.linalg.norm([*run.weights[1:], earned], axis=1)
    # The proof uses only the responses that were met, so their spread will do as the diameter.
    least = truth.distance[1] if truth.distance[0] > 0 else 0.0
    if least:
        diameter = float(np.linalg.norm(np.ptp(run.margins, axis=0)))
    else:
        diameter = float(np.linalg.norm(run.margins, axis=1).max())
    allowed = run.solution.tolerance + truth.noise + truth.distance[1] - least
    for rounds, distance in enumerate(distances[1:], 2):
        bound = projection_bound(rounds, diameter=diameter, least_distance=least)
        expect(
            distance <= bound + allowed,
            f"after {rounds} rounds it is at distance {distance:.6g}, above the bound {bound:.6g}",
        )
