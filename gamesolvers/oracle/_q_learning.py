"""Tabular Q-learning with sampled evaluation. What it tells a solver comes from draws alone."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.game import NO_HORIZON, Game
from gamesolvers.oracle._oracle import Responder
from gamesolvers.oracle._policy_store import PolicyStore, Response
from gamesolvers.oracle._recipe import OracleRecipe
from mdp import InputError
from mdp.basics import Floats, Ints, as_amount, as_count, as_vector, check_settings, frozen
from mdp.linalg import inline, kernel

_MOST_DRAWS = 10**8  # in one call, which neither the clock nor Ctrl-C can cut short
_DECAY = 0.6  # a pair's n-th update has the step n^−0.6, until that falls to the learning rate
_LEAST_WEIGHT = 0.05  # of a step; from here on, discounting is a chance that the episode stops
_HORIZONS = 4  # the mean length of such an episode

# Where each state's rows begin, the rows' successors, the start's running sum, and the discount.
Simulator = tuple[Ints, Ints, Ints, Floats, Floats, float]


@dataclass(frozen=True)
class QLearning(OracleRecipe):
    """An oracle that learns from transitions drawn from the model. Its name is `"q-learning"`.

    Each call improves a table of Q-values, which is kept from call to call, and then averages the
    features over sampled episodes.

    Args:
        steps: The number of transitions to learn from in each call.
        episodes: The number of episodes to average over in each call.
        exploration: The chance of a random action while it learns.
        learning_rate: The least step of an update. A pair's n-th update has the step n^−0.6 until
            that falls to this rate.
        seed: The seed of the draws.

    Raises:
        InputError: If a setting is out of range. A solve also raises it if one call would draw more
            than 10⁸ transitions, or the model has a discount of 1 and loops.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> solution = gs.solve(game, "mwal:rounds=10", oracle=gs.QLearning(steps=100))
        >>> solution.samples > 10 * 100
        True
    """

    name = "q-learning"
    summary = "learns a table of Q-values and samples episodes, and only draws from the model"

    steps: int = 20_000
    episodes: int = 100
    exploration: float = 0.3
    learning_rate: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        seed, shares = partial(as_count, least=0), {"exploration": _share, "learning_rate": _share}
        check_settings(self, steps=as_count, episodes=as_count, seed=seed, **shares)

    def build(self, game: Game) -> Responder:
        if game.model.loops:
            raise InputError(NO_HORIZON)
        if (draws := self.steps + _HORIZONS * self.episodes * game.horizon) > _MOST_DRAWS:
            raise InputError(
                f"one call of q-learning would draw {draws:.2g} transitions, and the limit is "
                f"{_MOST_DRAWS:.0e}: lower the steps, the episodes or the discount"
            )
        return _Learner(game, self)


def _share(value: object, what: str) -> None:
    if as_amount(value, what) > 1:
        raise InputError(f"{what} must be from 0 to 1, not {value!r}")


class _Learner:
    def __init__(self, game: Game, settings: QLearning) -> None:
        model = game.model
        self.game, self._settings, self._store = game, settings, PolicyStore(game)
        self._simulator = (model.first_row, *model.successors, model.start.cumsum(), model.discount)
        self._q, self._updates = np.zeros(model.n_rows), np.zeros(model.n_rows)
        self._rng = np.random.default_rng(settings.seed)

    def best_response(
        self,
        weights: ArrayLike,
        planning_error: float | None = None,
        evaluation_error: float | None = None,
    ) -> Response:
        game, settings, simulator = self.game, self._settings, self._simulator
        w = frozen(as_vector(weights, "the weights", game.k).copy())
        reward = game.features.reward(
            w / (np.abs(w).sum() or 1.0)
        )  # so that the table carries over
        rates = float(settings.exploration), float(settings.learning_rate), 1 / game.horizon
        rows, visits = np.empty(game.model.n_states, np.uint32), np.zeros(game.model.n_rows)
        _learn(simulator, reward, settings.steps, rates, self._q, self._updates, rows, self._rng)
        drawn = _visit(simulator, rows, settings.episodes, visits, self._rng)
        # The store evaluates the policy on the model, for the driver's bounds alone.
        key = self._store.add(rows, None, evaluation_error or 0.0)
        return replace(
            self._store.response(key, w, np.inf),
            feature_expectations=game.features.expectations(visits / settings.episodes),
            samples=settings.steps + drawn,
        )


@kernel
def _learn(
    simulator: Simulator,
    reward: Floats,
    steps: int,
    rates: tuple[float, float, float],
    q: Floats,
    updates: Floats,
    rows: Ints,
    rng: np.random.Generator,
) -> None:
    """Update `q` along ε-greedy episodes, and leave each state's greedy row in `rows`."""
    first_row, discount = simulator[0], simulator[5]
    exploration, least_step, restart = rates
    state = -1
    for _ in range(steps):
        if state < 0 or rng.random() < restart:
            state = _first_state(simulator, rng.random())
        row = _greedy(first_row, q, state)
        if rng.random() < exploration:
            begin, end = np.int64(first_row[state]).item(), np.int64(first_row[state + 1]).item()
            row = begin + int(rng.random() * (end - begin))
        state = _next_state(simulator, row, rng.random())
        target = reward[row] + (discount * q[_greedy(first_row, q, state)] if state >= 0 else 0.0)
        updates[row] += 1
        q[row] += max(updates[row] ** -_DECAY, least_step) * (target - q[row])
    for state in range(len(rows)):
        rows[state] = _greedy(first_row, q, state)


@kernel
def _visit(
    simulator: Simulator, rows: Ints, episodes: int, visits: Floats, rng: np.random.Generator
) -> int:
    """Add up discounted visits to the rows, with no bias. Returns the transitions drawn."""
    discount, drawn = simulator[5], 0
    for _ in range(episodes):
        state, weight = _first_state(simulator, rng.random()), 1.0
        while state >= 0:
            visits[rows[state]] += weight
            if weight * discount >= _LEAST_WEIGHT:
                weight *= discount
            elif rng.random() >= discount:
                break
            state = _next_state(simulator, np.int64(rows[state]).item(), rng.random())
            drawn += 1
    return drawn


@inline
def _greedy(first_row: Ints, q: Floats, state: int) -> int:
    best = np.int64(first_row[state]).item()
    for row in range(best + 1, np.int64(first_row[state + 1]).item()):
        best = row if q[row] > q[best] else best
    return best


@inline
def _first_state(simulator: Simulator, draw: float) -> int:
    start = simulator[4]
    return int(np.searchsorted(start, draw * start[-1], side="right"))


@inline
def _next_state(simulator: Simulator, row: int, draw: float) -> int:
    """Or −1, if the episode ends."""
    _, ptr, successor, chance, _, _ = simulator
    for entry in range(ptr[row], ptr[row + 1]):
        draw -= chance[entry]
        if draw < 0:
            return np.int64(successor[entry]).item()
    return -1
