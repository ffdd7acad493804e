"""Maximum causal entropy inverse reinforcement learning (Ziebart, Bagnell and Dey, 2010).

The policy is `π(a|s) = exp(Q(s,a) − V(s))`, where V and Q are the soft values of the reward θ·φ.
The θ that makes it match the expert minimises a convex function,

    f(θ) = D·V − θ·μ_E + λ·|θ|² / 2,   with gradient   μ(π) − μ_E + λ·θ,

here by L-BFGS. The small λ keeps θ finite when the expert is deterministic or out of reach.
"""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gamesolvers.driver import Candidate, Declined, Ledger, Solver, budget
from gamesolvers.game import Game
from mdp import Policy
from mdp.basics import Floats, as_amount, as_count, check_settings
from mdp.dynamics import Chain

_MEMORY = 50  # steps that L-BFGS remembers
_MOST_TRIALS = 30  # in a line search
_MOST_IMPROVEMENTS = 100  # of soft policy iteration, which is Newton's method and needs few
_PRECISION = 1e-11  # of soft values, relative to their size


class _Fit(NamedTuple):
    theta: Floats
    loss: float
    gradient: Floats
    margins: Floats
    values: Floats
    probabilities: Floats  # of the model's rows


@dataclass(frozen=True)
class MaxEntropy(Solver):
    """Maximum causal entropy IRL, which finds the most random policy that matches the expert.

    Its name is `"max-entropy"`. Its planning is soft, so it calls the oracle only to bound its
    distance. The solution's `reward` is the fitted θ, in the features' units. It declines a game
    with no expert.

    Args:
        rounds: The most steps of L-BFGS.
        regularization: The weight λ of an L2 penalty on θ, for features divided by the game's
            scale. More gives a softer policy.

    Raises:
        InputError: If `rounds` is no whole number from 1 up, or `regularization` is negative.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]]}, [0.5])
        >>> gs.solve(game, gs.MaxEntropy()).policy.probabilities.round(3)
        array([[0.25, 0.75]])
    """

    name = "max-entropy"
    summary = "the causal entropy, among policies that match the expert's feature expectations"
    objective = "distance"
    uses_oracle = False

    rounds: int = 200
    regularization: float = 1e-9

    def __post_init__(self) -> None:
        check_settings(self, rounds=as_count, regularization=as_amount)

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate | None]:
        if not game.has_expert:
            raise Declined("there is no expert to match")
        chain = Chain(game.model)
        steps: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        fit = yield from self._fit(game, chain, np.zeros(game.k), np.zeros(game.model.n_states))
        for _ in range(self.rounds):
            policy = Policy.from_rows(game.model, fit.probabilities)
            yield Candidate(policy, total_rounds=self.rounds, reward=fit.theta / game.scale)
            if np.linalg.norm(fit.gradient) * game.scale < budget.EVALUATION * oracle.tolerance:
                break
            better = yield from self._search(game, chain, fit, _direction(fit, steps, game.horizon))
            if better is None:
                break
            step, change = better.theta - fit.theta, better.gradient - fit.gradient
            if step @ change > 0:
                steps.append((step, change))
            fit = better
        oracle.best_response(-fit.margins)

    def _search(
        self, game: Game, chain: Chain, fit: _Fit, direction: Floats
    ) -> Generator[None, None, _Fit | None]:
        """Backtrack. Near the end the loss is mostly rounding, and the slope decides."""
        slope, length = fit.gradient @ direction, 1.0
        noise = 10 * _PRECISION * (1 + np.abs(fit.values).max())
        for _ in range(_MOST_TRIALS):
            trial = yield from self._fit(game, chain, fit.theta + length * direction, fit.values)
            flatter = trial.gradient @ direction <= -0.8 * slope
            if trial.loss <= fit.loss + (noise if flatter else 1e-4 * length * slope):
                return trial
            length /= 4
        return None

    def _fit(
        self, game: Game, chain: Chain, theta: Floats, values: Floats
    ) -> Generator[None, None, _Fit]:
        """Soft policy iteration from the given values, yielding so that the clock is watched."""
        model = game.model
        reward, firsts = game.features.reward(theta / game.scale), model.state_ptr[:-1]
        for _ in range(_MOST_IMPROVEMENTS):
            q = reward + model.discount * (model.transitions @ values)
            best = np.maximum.reduceat(q, firsts)
            odds = np.exp(q - best[model.row_state])
            totals = np.add.reduceat(odds, firsts)
            probabilities, residual = odds / totals[model.row_state], best + np.log(totals) - values
            chain.use(probabilities)
            error, wanted = np.abs(residual).max(), _PRECISION * (1 + np.abs(values).max())
            if error <= max(wanted / model.horizon, 1e-3 * wanted):
                break
            values = values + chain.values(residual, tol=0.01 * error)
            yield None
        occupancy = chain.visits()[model.row_state] * probabilities
        margins = game.features.expectations(occupancy) - game.expert_expectations
        pull = self.regularization * theta
        loss = model.start @ values + theta @ (pull / 2 - game.expert_expectations / game.scale)
        return _Fit(theta, float(loss), margins / game.scale + pull, margins, values, probabilities)


def _direction(fit: _Fit, steps: deque[tuple[Floats, Floats]], horizon: float) -> Floats:
    from scipy.optimize import LbfgsInvHessProduct

    if not steps:
        return -fit.gradient / float(np.linalg.norm(fit.gradient) * np.sqrt(horizon))
    moves, changes = map(np.array, zip(*steps, strict=True))
    # SciPy starts from the identity, so the usual scaling goes into the gradients.
    unit = (moves[-1] @ changes[-1]) / (changes[-1] @ changes[-1])
    direction: Floats = -LbfgsInvHessProduct(moves, unit * changes).matvec(unit * fit.gradient)
    return direction
