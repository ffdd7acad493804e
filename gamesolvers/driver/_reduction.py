"""A harder game is reduced to an easier one, and the answer is lifted back.

A reduced game has the whole game's margins. Nothing here is trusted: the certificate is of the
whole game.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gamesolvers.driver import budget
from gamesolvers.driver._ledger import Dual
from gamesolvers.game import Game
from mdp import Features, MixedPolicy
from mdp.basics import Bools, Floats, Ints
from mdp.dynamics import Planner, reachable, row_advantages
from mdp.linalg import effort
from mdp.model import ActionTable, LazyPolicies, Restriction, on_rows

_RARE = 1e-5  # a probability, or the share of its range that a feature's expectation makes up
_MOST_SHAPED = 8  # features; each takes a plan, and a value on every row
_LARGE_CONSTANT = 100  # times a feature's range, from which it costs digits that are needed
_LARGE_BEYOND = 4  # times the features within reach, from which those beyond it cost digits
_HUGE_BEYOND = 1e4  # the same with loops or `max_steps`, where leaving them out costs more
_WORTH_DROPPING = 10_000  # rows, if they are also a quarter of all: a smaller model takes building
_DEEPEST = 1e6  # times all that a policy can earn: a loss that is as good as infinite
_LEAST_AT_STAKE = 0.1  # of the widest span: what weight on a penalised feature is taken to cost
_ROUGH, _ROUGH_WORK = 1e-3, 2e7  # of the plan for states that are never reached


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


def reductions(game: Game) -> Iterator[Reduction]:
    """The games to play, in order, until one gives an answer that is certified."""
    if game.model.loops or game.model.n_steps:  # the others rest on one stationary horizon
        within = game.extent.largest
        beyond = game.features.magnitudes > _HUGE_BEYOND * np.where(within, within, within.max())
        if game.extent.penalised.any() or beyond.any():
            yield _Avoiding(game)
        yield Reduction(game)
        return
    shaped = _shaped(game)
    for reduction in _trimmed(shaped.game):
        yield _Both(shaped, reduction)


class _Both(Reduction):
    """One reduction after another."""

    def __init__(self, first: Reduction, second: Reduction) -> None:
        self.whole, self.game, self._steps = first.whole, second.game, (second, first)
        self.is_exact = first.is_exact and second.is_exact

    def lift(self, guess: Guess, margins: Floats, tolerance: float) -> Guess:
        for step in self._steps:
            guess = step.lift(guess, margins, tolerance)
        return guess


def _shaped(game: Game) -> Reduction:
    """Count a rare event where it is risked, if that brings its feature down to its own scale."""
    model, found = game.model, game.extent
    marks, near = (
        game.horizon * np.array([found.low, found.high]),
        _RARE * game.horizon * (found.high - found.low),
    )

    def is_rare(expectations: Floats) -> Bools:
        return np.abs([*(expectations - marks), expectations]).min(axis=0) < near  # type: ignore[no-any-return]

    suspects = np.flatnonzero(is_rare(game.expert_expectations) if game.has_expert else near > 0)
    if not 0 < len(suspects) <= _MOST_SHAPED or model.transitions.data.min(initial=1) > _RARE:
        return Reduction(game)
    potentials = {}
    for feature in suspects.tolist():
        planner = Planner(model)
        planner.run(game.features.reward(np.eye(1, game.k, feature)[0]), 0.0)
        if is_rare(np.full(game.k, planner.best_value))[feature]:
            potentials[feature] = planner.values + (0 if model.may_end else planner.high)
    return _Shaped(game, potentials) if potentials else Reduction(game)


class _Shaped(Reduction):
    """Some features φ become `φ + γ·P·Φ − Φ`. That takes the same `D·Φ` from every policy."""

    def __init__(self, whole: Game, potentials: dict[int, Floats]) -> None:
        self.whole, self._potentials, model = whole, potentials, whole.model
        features, expert = whole.features.matrix().tocsc(), whole.expert_expectations.copy()
        parts, done = [], 0
        for feature, potential in potentials.items():
            own = whole.features.reward(np.eye(1, whole.k, feature)[0])
            shaped, rounding = row_advantages(model, own, potential)
            shaped[np.abs(shaped) <= rounding] = 0
            parts += [features[:, done:feature], sp.csc_array(shaped[:, None])]
            expert[feature] -= model.start @ potential
            done = feature + 1
        table = Features.from_rows(model, sp.hstack([*parts, features[:, done:]]), whole.names)
        self.game = Game(model, table, expert).under_rules_of(whole, _floors_shift(whole, expert))

    def lift(self, guess: Guess, margins: Floats, tolerance: float) -> Guess:
        tangent = guess.tangent and self._lift_dual(guess.tangent)
        return guess._replace(dual=self._lift_dual(guess.dual), tangent=tangent)

    def _lift_dual(self, dual: Dual) -> Dual:
        if dual.values is None:
            return dual
        parts = (dual.weights[feature] * values for feature, values in self._potentials.items())
        return dual._replace(values=sum(parts, dual.values))


def _trimmed(game: Game) -> list[Reduction]:
    """Keep only the rows that matter, and take out large constants, where that is worth it."""
    found, model = game.extent, game.model
    constants = np.zeros(game.k) if found.may_end else np.clip(0, found.low, found.high)
    constants[np.abs(constants) <= _LARGE_CONSTANT * (found.high - found.low)] = 0
    dropped = model.n_rows - np.count_nonzero(found.rows)
    is_worth_it = (
        constants.any()
        or dropped > max(_WORTH_DROPPING, model.n_rows / 4)
        or (game.features.magnitudes > _LARGE_BEYOND * game.extent.largest).any()
    )
    if not is_worth_it:
        return [Reduction(game)]
    trimmed = _Trimmed(game, constants)
    return [trimmed] if trimmed.is_exact else [trimmed, Reduction(game)]


class _Trimmed(Reduction):
    """The game on its extent, less `constants`. A penalty just might have been worth paying."""

    def __init__(self, whole: Game, constants: Floats) -> None:
        self.whole, self._extent, self._constants = whole, whole.extent, constants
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
        self.game.under_rules_of(whole, _floors_shift(whole, expert))

    def lift(self, guess: Guess, margins: Floats, tolerance: float) -> Guess:
        whole, part = self.whole.model, self._part
        weights = guess.dual.weights
        if not self.is_exact:
            weights = _against_penalties(self.whole, weights, margins, tolerance)
        dual, rows = self._lift_dual(guess.dual._replace(weights=weights), True)
        policy, visits = np.zeros(whole.n_rows), np.zeros(whole.n_states)
        policy[np.delete(rows, part.states)] = 1
        policy[part.rows], visits[part.states] = guess.policy, guess.visits
        mixture = guess.mixture
        if mixture is not None and isinstance(parts := mixture.policies, LazyPolicies):
            actions = _LiftedActions(parts.actions, part.states, whole.row_action[rows])
            mixture = MixedPolicy(
                LazyPolicies(actions, parts.keys, whole.n_actions), mixture.weights
            )
        tangent = guess.tangent and self._lift_dual(guess.tangent, False)[0]
        return Guess(policy, visits, dual, tangent, mixture)

    def _lift_dual(self, dual: Dual, with_rows: bool) -> tuple[Dual, Ints]:
        """Values for every state, and perhaps a fair row in each of those that were left out."""
        game, states, found = self.whole, self._part.states, self._extent
        constant = float(dual.weights @ self._constants)
        reward = game.features.reward(dual.weights) - constant
        # A loss must also outweigh what may be gained on the other rows that were left out.
        is_reachable = reachable(game.model)[game.model.row_state]
        reach = game.horizon * max(
            float(np.abs(dual.weights) @ (found.high - found.low)),
            float(reward[is_reachable & ~found.rows].max(initial=0)),
        )
        planner = Planner(game.model)
        if dual.values is not None:
            planner.values[states] = dual.values
        if len(states) < game.model.n_states and with_rows:
            with effort.limited(work=_ROUGH_WORK):
                planner.run(reward, _ROUGH * reach)
        rows = planner.rows.copy()
        # Where nothing ends, values may be off by a constant, which matters once something can.
        if dual.values is None or not self.is_exact or game.model.may_end > self.game.model.may_end:
            # Values for a higher reward prove just as much, and have no huge losses to round.
            reward = np.maximum(reward, -_DEEPEST * reach) * is_reachable
            planner.values[:] = 0
            planner.run(reward, 0.0)
        else:
            planner.values[:] = 0
            planner.values[states] = dual.values
        return dual._replace(values=planner.values + game.horizon * constant), rows


class _Avoiding(Reduction):
    """A game with loops or `max_steps`, less the huge values that it can miss. All states stay."""

    is_exact = False

    def __init__(self, whole: Game) -> None:
        features, self._rows = on_rows(whole.features, whole.extent.rows)
        expert = whole.expert_expectations if whole.has_expert else None
        self.whole, self.game = whole, Game(features.model, features, expert).under_rules_of(whole)

    def lift(self, guess: Guess, margins: Floats, tolerance: float) -> Guess:
        steps = self.whole.model.n_steps or 1
        policy = np.zeros((steps, self.whole.model.n_rows // steps))
        policy[:, self._rows] = guess.policy.reshape(steps, -1)
        weights = _against_penalties(self.whole, guess.dual.weights, margins, tolerance)
        return guess._replace(
            policy=policy.ravel(),
            dual=guess.dual._replace(weights=weights, values=None),
            tangent=guess.tangent and guess.tangent._replace(values=None),
        )


def _against_penalties(game: Game, weights: Floats, margins: Floats, tolerance: float) -> Floats:
    """A penalty shows its rows to be bad only if its feature has some weight."""
    spans = game.horizon * game.extent.spread
    at_stake = np.maximum(margins - margins.min(), _LEAST_AT_STAKE * spans.max())
    extra = (
        game.extent.signs
        * game.extent.penalised
        * budget.LIFT
        * tolerance
        / np.maximum(at_stake, tolerance)
    )
    return weights + extra / max(np.count_nonzero(extra), 1)  # type: ignore[no-any-return]


def _floors_shift(whole: Game, expert: Floats) -> Floats:
    """Floors move with the expert, and keep some of the leeway that their old size gave them."""
    shift = expert - whole.expert_expectations
    return np.where(shift == 0, 0.0, shift - whole.extent.rounding(shift))


class _LiftedActions:
    """A table of actions on some `states`, which takes the `others`' action everywhere else."""

    def __init__(self, table: ActionTable, states: Ints, others: Ints) -> None:
        self._table, self._states, self._others = table, states, others

    def __getitem__(self, key: int) -> Ints:
        actions = self._others.copy()
        actions[self._states] = self._table[key]
        return actions
