"""Stationary and mixed policies. They belong to no model, and are checked against one on use."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from mdp import limits
from mdp.basics import (
    SUM_TOLERANCE,
    Floats,
    Frozen,
    Ints,
    Matrix,
    Sparse,
    as_csr,
    as_distribution,
    as_floats,
    as_indices,
    divisors,
    drop_noise,
    first_improper,
    frozen,
    is_sparse,
    labels_of,
    locate,
    order_of,
)
from mdp.dynamics import Chain
from mdp.errors import InputError
from mdp.linalg import kernel
from mdp.model._model import MDP, check_model


def normalised(model: MDP, weights: Floats) -> tuple[Floats, Floats]:
    """Weights on the rows as probabilities, uniform where a state has none, and their totals."""
    probabilities, totals = np.array(weights), np.empty(model.n_states)
    _normalise(model.first_row, probabilities, totals)
    return probabilities, totals


@kernel
def _normalise(first_row: Ints, weights: Floats, totals: Floats) -> None:
    for state in range(len(totals)):
        begin, end = first_row[state], first_row[state + 1]
        total = 0.0
        for row in range(begin, end):
            total += weights[row]
        totals[state] = total
        for row in range(begin, end):
            weights[row] = weights[row] / total if total > 0 else 1 / (end - begin)


class Policy(Frozen):
    """A stationary policy, from an (S, A) table of probabilities or an action for each state.

    The table may be sparse, and its rows may be all zero in terminal states.
    """

    _labels: Sequence[list[str]] = ()  # of a data frame, to check against the model

    def __init__(self, table: Matrix, n_actions: int | None = None) -> None:
        self._labels = labels_of(table)
        given: Any = table if is_sparse(table) else as_floats(table, "the policy")
        if given.ndim == 1:
            actions = as_indices(given, "the policy's actions", n_actions)
            width = n_actions or int(actions.max(initial=0)) + 1
            limits.check("state-action pairs", len(actions) * width, limits.MAX_PAIRS)
            self._build(np.arange(len(actions) + 1), actions.copy(), np.ones(len(actions)), width)
            return
        matrix = as_csr(given, "the policy's probabilities")
        drop_noise(matrix)
        if (bad := first_improper(matrix.data)) is not None:
            state, action = locate(matrix, bad)
            raise InputError(
                f"the policy has probability {matrix.data[bad]} for state {state}, action {action}"
            )
        totals = matrix @ np.ones(matrix.shape[1])
        if (wrong := np.flatnonzero((np.abs(totals - 1) > SUM_TOLERANCE) & (totals != 0))).size:
            raise InputError(
                f"the policy's probabilities in state {wrong[0]} sum to "
                f"{totals[wrong[0]]:.9g}, not 1"
            )
        chances = matrix.data / np.repeat(divisors(totals), np.diff(matrix.indptr))
        self._build(matrix.indptr, matrix.indices, chances, matrix.shape[1])

    def _build(self, ptr: Ints, actions: Ints, chances: Floats, n_actions: int) -> "Policy":
        self._ptr, self._actions, self._chances = frozen(ptr), frozen(actions), frozen(chances)
        self.n_states, self.n_actions = len(ptr) - 1, int(n_actions)
        self._freeze()
        return self

    @classmethod
    def choosing(cls, model: MDP, rows: Ints) -> "Policy":
        """The deterministic policy that takes one of the model's rows in each state."""
        size = model.n_states
        parts = np.arange(size + 1), model.row_action[rows], np.ones(size)
        return cls.__new__(cls)._build(*parts, model.n_actions)

    @classmethod
    def from_rows(cls, model: MDP, weights: ArrayLike) -> "Policy":
        """Normalise weights on the rows, such as an occupancy. Uniform where a state has none."""
        weights = as_floats(weights, "row weights")
        if weights.shape != (model.n_rows,) or first_improper(weights) is not None:
            raise InputError(f"row weights must be {model.n_rows} finite, non-negative numbers")
        chances = normalised(model, weights)[0]
        rows = np.flatnonzero(chances > 0)
        ptr = np.append(0, np.cumsum(np.bincount(model.row_state[rows])))
        return cls.__new__(cls)._build(ptr, model.row_action[rows], chances[rows], model.n_actions)

    @property
    def sparse(self) -> Sparse:
        """The probabilities as a new sparse (S, A) matrix."""
        parts = self._chances, self._actions, self._ptr
        return sp.csr_array(parts, shape=(self.n_states, self.n_actions), copy=True)

    @cached_property
    def probabilities(self) -> Floats:
        """The probabilities as an (S, A) array."""
        return frozen(np.asarray(self.sparse.toarray(), dtype=np.float64))

    @property
    def is_deterministic(self) -> bool:
        """Whether every state has exactly one action."""
        return bool((np.diff(self._ptr) == 1).all())

    @cached_property
    def actions(self) -> Ints:
        """The likeliest action in each state."""
        return self._actions if self.is_deterministic else frozen(self.probabilities.argmax(axis=1))

    def act(self, state: int, rng: np.random.Generator | int | None = None) -> int:
        """Draw an action. Keep one generator for a whole run; a seed gives the same draw again."""
        state = int(as_indices(state, "the state", self.n_states))
        entries = slice(self._ptr[state], self._ptr[state + 1])
        actions = self._actions[entries]
        if not len(actions):
            raise InputError(f"the policy has no action in state {state}")
        if len(actions) == 1:
            return int(actions[0])
        return int(np.random.default_rng(rng).choice(actions, p=self._chances[entries]))

    def row_probabilities(self, model: MDP) -> Floats:
        """The probability of each of the model's rows, given its state."""
        if self.n_states != model.n_states or self.n_actions > model.n_actions:
            raise InputError(
                f"the policy has {self.n_states} states and {self.n_actions} actions, "
                f"the model {model.n_states} and {model.n_actions}"
            )
        kinds = ("state", model.state_names), ("action", model.action_names)
        for labels, (kind, names) in zip(self._labels, kinds, strict=False):
            if order_of(labels, names, kind):
                raise InputError(f"the policy's {kind}s are not in the model's order: reindex them")
        counts = np.diff(self._ptr)
        if (idle := np.flatnonzero((counts == 0) & ~model.terminal)).size:
            raise InputError(f"the policy has no action in {model.describe(idle[0])}")
        states = np.repeat(np.arange(self.n_states), counts)
        rows = model.rows(states, self._actions)
        if (bad := np.flatnonzero(rows < 0)).size:
            place = model.describe(states[bad[0]], self._actions[bad[0]])
            raise InputError(f"the policy uses {place}, which is unavailable")
        result = np.zeros(model.n_rows)
        result[rows] = self._chances
        result[model.state_ptr[:-1][model.terminal]] = 1
        return result

    def __repr__(self) -> str:
        kind = "deterministic" if self.is_deterministic else "stochastic"
        return f"Policy({kind}, {self.n_states:,} states, {self.n_actions:,} actions)"

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self.sparse,), {"_labels": self._labels}


class MixedPolicy(Frozen):
    """Draw one of `policies` at the start of an episode, and follow it throughout."""

    def __init__(self, policies: Sequence[Policy | Matrix], weights: ArrayLike) -> None:
        # Other sequences are kept as they are: they may build their policies on demand.
        if isinstance(policies, list | tuple) or not isinstance(policies, Sequence):
            policies = tuple(p if isinstance(p, Policy) else Policy(p) for p in policies)
        self.policies: Sequence[Policy] = cast(Sequence[Policy], policies)
        self.weights = as_distribution(weights, "the mixture's weights", len(policies))
        self._freeze()

    def stationary(self, model: MDP) -> Policy:
        """The stationary policy with the same occupancy, for this start and discount.

        States that no component visits get the components' average.
        """
        occupancy = row_occupancy(model, self)
        unvisited = (model.sum_by_state(occupancy) == 0)[model.row_state]
        if unvisited.any():
            for policy, weight in zip(self.policies, self.weights, strict=True):
                occupancy[unvisited] += weight * policy.row_probabilities(model)[unvisited]
        return Policy.from_rows(model, occupancy)

    def __repr__(self) -> str:
        return f"MixedPolicy({len(self.policies):,} policies)"

    def __reduce__(self) -> tuple[Any, ...]:
        return MixedPolicy, (self.policies, self.weights)


def components(model: MDP, policy: Policy | MixedPolicy) -> Iterator[tuple[float, Floats, Chain]]:
    """Each stationary component's weight, row probabilities and chain."""
    mixture = policy if isinstance(policy, MixedPolicy) else MixedPolicy([policy], [1.0])
    chain = Chain(model)
    for component, weight in zip(mixture.policies, mixture.weights, strict=True):
        probabilities = component.row_probabilities(model)
        chain.use(probabilities)
        yield weight, probabilities, chain


def row_occupancy(model: MDP, policy: Policy | MixedPolicy) -> Floats:
    """The expected discounted number of times that each of the model's rows is taken."""
    check_model(model)
    total, visits = np.zeros(model.n_rows), None
    for weight, probabilities, chain in components(model, policy):
        visits = chain.visits()
        total += weight * visits[model.row_state] * probabilities
    return total
