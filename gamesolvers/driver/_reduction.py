"""A harder game is reduced to an easier one, and the answer is lifted back.

The reduced game has only the rows that matter, and features with no large constant in them. Its
margins are the whole game's. Nothing here is trusted: the certificate is of the whole game.
"""

from typing import NamedTuple

import numpy as np

from gamesolvers.driver import budget
from gamesolvers.driver._ledger import Dual
from gamesolvers.game import Game, extent
from mdp import Features, MixedPolicy
from mdp.basics import Floats, Ints
from mdp.dynamics import Planner, reachable
from mdp.model import ActionTable, LazyPolicies, Restriction

_LARGE_CONSTANT = 100  # times a feature's range, from which it costs digits that are needed
_LARGE_BEYOND = 4  # times the features within reach, from which those beyond it cost digits
_WORTH_DROPPING = 10_000  # rows, if they are also a quarter of all: a smaller model takes building
_DEEPEST = 1e6  # times all that a policy can earn: a loss that is as good as infinite
_ROUGH, _ROUGH_ITERATIONS = 1e-3, 20  # of the plan for states that are never reached


class Guess(NamedTuple):
    """An answer before it is certified. All of it is by the rows and states of one game."""

    policy: Floats  # the rows' weights, in proportion within each state
    visits: Floats
    dual: Dual
    tangent: Dual | None
    mixture: MixedPolicy | None


class Reduction:
    """The identity: `game` is played as it is. `is_exact` says that no better policy is lost."""

    is_exact = True

    def __init__(self, whole: Game) -> None:
        self.whole = self.game = whole

    def lift(self, guess: Guess, margins: Floats, tolerance: float) -> Guess:
        """The same answer in the whole game."""
        return guess


def reductions(game: Game) -> list[Reduction]:
    """The games to play, in order, until one gives an answer that is certified."""
    found, model = extent(game), game.model
    constants = np.zeros(game.k) if model.may_end else np.clip(0, found.low, found.high)
    constants[np.abs(constants) <= _LARGE_CONSTANT * (found.high - found.low)] = 0
    dropped = model.n_rows - np.count_nonzero(found.rows)
    is_worth_it = (
        constants.any()
        or dropped > max(_WORTH_DROPPING, model.n_rows / 4)
        or (game.features.magnitudes > _LARGE_BEYOND * np.maximum(found.high, -found.low)).any()
    )
    if not is_worth_it:
        return [Reduction(game)]
    trimmed = _Trimmed(game, constants)
    return [trimmed] if trimmed.is_exact else [trimmed, Reduction(game)]


class _Trimmed(Reduction):
    """The game on its extent, less `constants`. A penalty just might have been worth paying."""

    def __init__(self, whole: Game, constants: Floats) -> None:
        self.whole, self._extent, self._constants = whole, extent(whole), constants
        self.is_exact = not self._extent.penalised.any()
        self._part = part = Restriction(whole.model, self._extent.rows)
        features, expert = part.features(whole.features), whole.expert_expectations
        if constants.any():
            table = (features.matrix() if features.by_state is None else features.by_state).copy()
            table.data -= constants[table.indices]  # such a feature is stored on every row
            build = Features.from_rows if features.by_state is None else Features
            features = build(part.model, table, whole.names)
            rest = expert - whole.horizon * constants
            is_constant = self._extent.low == self._extent.high
            expert = np.where(
                is_constant & (np.abs(rest) <= self._extent.rounding(expert)), 0, rest
            )
        self.game = Game(part.model, features, expert if whole.has_expert or expert.any() else None)

    def lift(self, guess: Guess, margins: Floats, tolerance: float) -> Guess:
        whole, part = self.whole.model, self._part
        weights = guess.dual.weights
        if not self.is_exact:
            # A penalty shows its rows to be bad only if its feature has some weight.
            spans = self.whole.horizon * (self._extent.high - self._extent.low)
            at_stake = np.maximum(margins - margins.min(), budget.EVALUATION * spans.max())
            extra = (
                self._extent.penalised * budget.LIFT * tolerance / np.maximum(at_stake, tolerance)
            )
            weights = weights + extra / np.count_nonzero(extra)
            weights /= weights.sum()
        dual, rows = self._lift_dual(Dual(weights, guess.dual.values))
        policy, visits = np.zeros(whole.n_rows), np.zeros(whole.n_states)
        policy[np.delete(rows, part.states)] = 1
        policy[part.rows], visits[part.states] = guess.policy, guess.visits
        mixture = guess.mixture
        if mixture is not None and isinstance(parts := mixture.policies, LazyPolicies):
            actions = _LiftedActions(parts.actions, part.states, whole.row_action[rows])
            mixture = MixedPolicy(
                LazyPolicies(actions, parts.keys, whole.n_actions), mixture.weights
            )
        tangent = guess.tangent and self._lift_dual(guess.tangent)[0]
        return Guess(policy, visits, dual, tangent, mixture)

    def _lift_dual(self, dual: Dual) -> tuple[Dual, Ints]:
        """Values for every state, and a good row in each of those that were left out."""
        game, states, found = self.whole, self._part.states, self._extent
        constant = float(dual.weights @ self._constants)
        reach = game.horizon * float(dual.weights @ (np.abs(found.high - found.low))) or game.scale
        reward = game.features.reward(dual.weights) - constant
        planner = Planner(game.model)
        if dual.values is not None:
            planner.values[states] = dual.values
        if len(states) < game.model.n_states:
            planner.run(reward, _ROUGH * reach, most_iterations=_ROUGH_ITERATIONS)
        rows = planner.rows.copy()
        # Where nothing ends, values may be off by a constant, which matters once something can.
        if dual.values is None or not self.is_exact or game.model.may_end > self.game.model.may_end:
            # Values for a higher reward prove just as much, and have no huge losses to round.
            reward = (
                np.maximum(reward, -_DEEPEST * reach) * reachable(game.model)[game.model.row_state]
            )
            planner.values[:] = 0
            planner.run(reward, 0.0)
        else:
            planner.values[:] = 0
            planner.values[states] = dual.values
        return Dual(dual.weights, planner.values + game.horizon * constant), rows


class _LiftedActions:
    """A table of actions on some `states`, which takes the `others`' action everywhere else."""

    def __init__(self, table: ActionTable, states: Ints, others: Ints) -> None:
        self._table, self._states, self._others = table, states, others

    def __getitem__(self, key: int) -> Ints:
        actions = self._others.copy()
        actions[self._states] = self._table[key]
        return actions
