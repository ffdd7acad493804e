"""The policies that one solve has met, each stored once and compactly."""

import hashlib
import zlib
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gamesolvers.game import Game
from mdp import Policy
from mdp.basics import Floats, Ints, frozen
from mdp.dynamics import Chain
from mdp.model import LazyPolicies

# Visits are kept for the policies last used, and solved again on demand for the others.
_CACHE_POLICIES = 96
_CACHE_BYTES = 256 * 2**20
_AT_ROUNDING = 1e-14  # an error, per squared horizon, that evaluating again would not lessen


class ActionLog:
    """Action vectors, most of them stored as their few changes from the one before."""

    def __init__(self, n_actions: int) -> None:
        self.n_actions = n_actions
        self._entries: list[tuple[Any, Ints]] = []
        self._whole: list[int] = []  # which entries hold every state
        self._last: Ints = np.empty(0, np.uint8)
        self._changes = 0

    def append(self, actions: Ints) -> None:
        """Store the next vector."""
        actions = actions.astype(np.min_scalar_type(self.n_actions))
        states: Any = np.flatnonzero(actions != self._last) if self._entries else actions
        self._changes += len(states) + 1
        # A whole copy now and then bounds the replay, and at most doubles the memory.
        if 4 * self._changes > len(actions):
            self._whole.append(len(self._entries))
            states, self._changes = slice(None), 0
        else:
            states = states.astype(np.int32)
        self._entries.append((states, actions[states]))
        self._last = actions

    def __getitem__(self, key: int) -> Ints:
        first = self._whole[bisect_right(self._whole, key) - 1]
        actions = self._entries[first][1].copy()
        for states, changed in self._entries[first + 1 : key + 1]:
            actions[states] = changed
        return actions


class PackedActionLog(ActionLog):
    """For policies that depend on the step, which mostly repeat the step before."""

    def append(self, actions: Ints) -> None:
        small = actions.astype(np.min_scalar_type(self.n_actions))
        self._entries.append((zlib.compress(small.data, 1), small[:0].copy()))

    def __getitem__(self, key: int) -> Ints:
        packed, like = self._entries[key]
        return np.frombuffer(zlib.decompress(packed), like.dtype)


class PolicyStore:
    """Numbers each distinct policy with a key, and keeps its feature expectations."""

    def __init__(self, game: Game) -> None:
        self.game = game = game.played
        self.log = (PackedActionLog if game.model.n_steps else ActionLog)(game.model.n_actions)
        self.expectations: list[Floats] = []
        self.errors: list[float] = []  # of the expectations, in any one feature
        self._keys: dict[bytes, int] = {}
        self._solved: OrderedDict[int, tuple[Ints, Floats]] = OrderedDict()
        self._room = min(
            _CACHE_POLICIES + 2 * game.k, max(_CACHE_BYTES // (12 * game.model.n_states), 2)
        )
        self._largest = game.features.largest
        self._latest_visits: Floats | None = None
        self.latest_values: tuple[object, Floats] | None = None  # and the weights they are for
        self.latest_exact: Response | None = None  # the exact oracle's last answer
        self._stochastic: dict[int, Policy] = {}  # for these, `rows` gives the likeliest

    def add(self, rows: Ints, chain: Chain | None, error: float) -> int:
        """The key of the policy that takes these rows, evaluated to within `error`."""
        key = self._key(rows, rows.data)
        self.refine(key, error, rows, chain)
        return key

    def add_policy(self, policy: Policy, error: float) -> int:
        """The same for any policy."""
        model = self.game.model
        chances = policy.row_probabilities(model)
        rows = np.lexsort((-chances, model.row_state))[model.state_ptr[:-1]].astype(np.uint32)
        if np.count_nonzero(chances) == model.n_states:
            return self.add(rows, None, error)
        key = self._key(rows, chances.tobytes())
        self._stochastic[key] = policy
        self.refine(key, error)
        return key

    def policies(self, keys: Ints) -> Sequence[Policy]:
        """The policies with these keys."""
        if not self._stochastic:
            return LazyPolicies(self.log, keys, self.log.n_actions, self.game.model.n_steps)
        return [self.policy(key) for key in keys.tolist()]

    def policy(self, key: int) -> Policy:
        """The policy with this key."""
        return self._stochastic.get(key) or Policy.choosing(self.game.model, self.rows(key))

    def _key(self, rows: Ints, identity: bytes | memoryview) -> int:
        digest = hashlib.sha1(identity, usedforsecurity=False).digest()
        key = self._keys.get(digest, len(self.errors))
        if key == len(self.errors):
            self.log.append(self.game.model.actions_of(rows))
            self.expectations.append(self.game.expert_expectations)
            self.errors.append(np.inf)
            self._keys[digest] = key
        return key

    def response(self, key: int, weights: Floats, bound: float) -> "Response":
        """A stored policy as the answer to these weights."""
        return Response(weights, self.expectations[key], bound, self.errors[key], key, self)

    def refine(
        self, key: int, error: float, rows: Ints | None = None, chain: Chain | None = None
    ) -> None:
        """Evaluate a policy again if its expectations may be off by more than `error`."""
        floor = _AT_ROUNDING * self._largest * self.game.horizon**2
        if self.errors[key] > max(error, floor):
            self._evaluate(key, error, rows, chain)

    def solved(self, key: int) -> tuple[Ints, Floats]:
        """The row and the visits of each state."""
        if key not in self._solved:
            self._evaluate(key, self.errors[key])
        self._solved.move_to_end(key)
        return self._solved[key]

    def taken(self, key: int) -> tuple[Ints, Floats]:
        """The rows that the policy takes, and the occupancy of each."""
        rows, visits = self.solved(key)
        if key not in self._stochastic:
            return rows, visits
        model = self.game.model
        chances = self._stochastic[key].row_probabilities(model)
        return np.arange(model.n_rows), visits[model.row_state] * chances

    def occupancy(self, key: int) -> Floats:
        """The occupancy of each row."""
        rows, visits = self.taken(key)
        occupancy = np.zeros(self.game.model.n_rows)
        occupancy[rows] = visits
        return occupancy

    def rows(self, key: int) -> Ints:
        """The row of each state."""
        if key in self._solved:
            return self._solved[key][0]
        model = self.game.model
        return model.rows(np.arange(model.n_states), self.log[key]).astype(np.uint32)

    def values(self, key: int, weights: Floats) -> Floats:
        """Each state's value under the policy."""
        model, reward = self.game.model, self.game.features.reward(weights)
        if key not in self._stochastic:
            rows = self.rows(key)
            return self.chain(rows).values(reward[rows])
        chain, chances = Chain(model), self._stochastic[key].row_probabilities(model)
        chain.use(chances)
        return chain.values(model.sum_by_state(chances * reward))

    def chain(self, rows: Ints) -> Chain:
        """A new chain that holds these rows."""
        chain = Chain(self.game.model)
        chain.use_rows(rows)
        return chain

    def _evaluate(
        self, key: int, error: float, rows: Ints | None = None, chain: Chain | None = None
    ) -> None:
        rows = self.rows(key) if rows is None else rows.copy()
        guess = self._solved[key][1] if key in self._solved else self._latest_visits
        if key in self._stochastic:
            chain = Chain(self.game.model)
            chain.use(self._stochastic[key].row_probabilities(self.game.model))
        visits, visit_error = (chain or self.chain(rows)).visits_and_error(
            guess, error / (self._largest or 1.0)
        )
        self._solved[key] = rows, visits
        self._solved.move_to_end(key)
        self._latest_visits = visits
        features, occupancy = self.game.features, self.occupancy(key)
        self.expectations[key] = frozen(features.expectations(occupancy))
        self.errors[key] = visit_error * self._largest
        if self.game.model.n_steps:  # each visit is right to its own last digits
            usage = features.expectations(occupancy, absolute=True)
            self.errors[key] = visit_error * float(usage.max() / visits.sum())
        if len(self._solved) > self._room:
            self._solved.popitem(last=False)


@dataclass(frozen=True, eq=False)
class Response:
    """A policy that an oracle found for some weights. The exact oracle's is deterministic.

    The arrays over states are built on demand, so a solver may keep any number of responses. From
    any oracle but the exact one the figures are claims, on which the driver rests nothing. An
    oracle of your own changes them with `dataclasses.replace`.

    Attributes:
        game: The game that it belongs to.
        weights: The weights that it responds to.
        feature_expectations: The policy's expected discounted sum of each feature, μ.
        margins: Those sums, less the expert's.
        value: The policy's value, `weights·μ`.
        bound: A value that no policy exceeds under these weights.
        error: The most that each feature expectation is off by.
        policy: The policy itself.
        rows: The model's row that the policy takes in each state, or its likeliest.
        visits: The expected discounted visits to each state.
        occupancy: The expected discounted visits to each of the model's rows.
        values: Each state's value under these weights.
        samples: The number of transitions that were drawn to find it.
        key: The policy's number in `store`. Equal policies have equal keys.
        store: Where the oracle keeps its policies.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> response = gs.Oracle(game).best_response([1, 0])
        >>> response.policy.actions.tolist(), response.margins.round(3).tolist()
        ([0], [1.5, -1.0])
    """

    weights: Floats
    feature_expectations: Floats
    bound: float
    error: float
    key: int
    store: PolicyStore = field(repr=False)
    samples: int = 0

    @property
    def game(self) -> Game:
        """The game that it belongs to."""
        return self.store.game

    @property
    def margins(self) -> Floats:
        """`μ − μ_E`."""
        return self.feature_expectations - self.game.expert_expectations

    @property
    def value(self) -> float:
        """`weights·μ`."""
        return float(self.weights @ self.feature_expectations)

    @property
    def policy(self) -> Policy:
        """The policy itself."""
        return self.store.policy(self.key)

    @property
    def rows(self) -> Ints:
        """The row that the policy takes in each state, or its likeliest."""
        return self.store.rows(self.key).copy()

    @property
    def visits(self) -> Floats:
        """The visits to each state."""
        return self.store.solved(self.key)[1].copy()

    @property
    def occupancy(self) -> Floats:
        """The occupancy of each of the model's rows."""
        return self.store.occupancy(self.key)

    @property
    def values(self) -> Floats:
        """Each state's value under `weights`."""
        if (planned := self.planned_values) is not None:
            return planned
        return self.store.values(self.key, self.weights)

    @property
    def planned_values(self) -> Floats | None:
        """The planner's values, while this is its latest response."""
        latest = self.store.latest_values
        return latest[1] if latest is not None and latest[0] is self.weights else None

    def refined(self, error: float) -> "Response":
        """The same response, evaluated to within `error`."""
        self.store.refine(self.key, error)
        return self.store.response(self.key, self.weights, self.bound)
