"""Policies. They belong to no model, and are checked against one on use."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from mdp import limits
from mdp.basics import (
    SUM_TOLERANCE,
    Bools,
    Floats,
    Frozen,
    Ints,
    Matrix,
    Sparse,
    as_count,
    as_csr,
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
    unsigned,
)
from mdp.errors import InputError
from mdp.linalg import kernel
from mdp.model._model import MDP


def normalised(model: MDP, weights: Floats) -> tuple[Floats, Floats]:
    """Weights on the rows as probabilities, uniform where a state has none, and their totals."""
    if (ending := model.made_to_end(weights)) is not weights:
        return normalised(model, ending)[0], model.sum_by_state(weights)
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


@kernel
def _list_taken(first_row: Ints, chances: Floats, ptr: Ints, rows: Ints) -> None:
    """List the rows with a chance, and move their chances to the front."""
    ptr[0] = count = 0
    for state in range(len(ptr) - 1):
        for row in range(first_row[state], first_row[state + 1]):
            if chances[row] != 0:
                rows[count], chances[count] = row, chances[row]
                count += 1
        ptr[state + 1] = count


@kernel
def _lay_on_rows(
    ptr: Ints,
    actions: Ints,
    chances: Floats,
    first_row: Ints,
    row_action: Ints,
    terminal: Bools,
    result: Floats,
) -> tuple[int, int]:
    """Fill in a row of `result` for each step. Returns any line and action that do not fit."""
    size = len(terminal)
    for step in range(len(result)):
        for state in range(size):
            line, row = step * size + state, np.int64(first_row[state])
            if terminal[state]:
                result[step, row] = 1.0
            elif ptr[line] == ptr[line + 1]:
                return line, -1
            else:
                for j in range(ptr[line], ptr[line + 1]):
                    while row + 1 < first_row[state + 1] and row_action[row] < actions[j]:
                        row += 1
                    if row_action[row] != actions[j]:
                        return line, int(np.int64(actions[j]))
                    result[step, row] = chances[j] if len(chances) else 1.0
    return -1, -1


class Policy(Frozen):
    """An immutable policy. It belongs to no model, and is checked against one when it is used.

    Args:
        table: An action for each state, or an (S, A) table of probabilities. The table may be
            sparse, and its rows may be all zero in terminal states. A policy that depends on the
            step is an (H, S, A) table.
        n_actions: The number of actions, where `table` lists actions. By default it is one more
            than the highest listed.
        steps: The number of steps H, for a policy that depends on the step. With it, `table` may
            also be (H·S, A), or H·S actions. With `n_actions` too, an (H, S) table is of actions.

    Attributes:
        probabilities: The probabilities as an (S, A) array, or (H, S, A) if they depend on the
            step.
        sparse: The same as a new sparse (S, A) or (H·S, A) matrix.
        actions: The likeliest action in each state, as an (S,) or (H, S) array.
        is_deterministic: Whether every state has exactly one action.
        n_states: The number of states.
        n_actions: The number of actions.
        steps: The number of steps, or None if the policy is stationary.

    Raises:
        InputError: If an action is out of range, or a state's probabilities are negative or do not
            sum to 1.

    Examples:
        >>> mdp.Policy([1, 0]).probabilities.tolist()
        [[0.0, 1.0], [1.0, 0.0]]
        >>> mdp.Policy([[0.7, 0.3], [0.1, 0.9]]).actions.tolist()
        [0, 1]
    """

    _labels: Sequence[list[str]] = ()  # of a data frame, to check against the model

    def __init__(
        self, table: Matrix, n_actions: int | None = None, *, steps: int | None = None
    ) -> None:
        self._labels = labels_of(table)
        given: Any = table if is_sparse(table) else as_floats(table, "the policy")
        if n_actions and given.ndim == 2 and given.shape[0] == steps and not is_sparse(given):
            given = given.ravel()
        if given.ndim == 3 and steps in (None, given.shape[0]):
            steps, given = given.shape[0], given.reshape((-1, given.shape[2] or 1))
        if steps is not None:
            steps = as_count(steps, "the policy's steps")
            if not given.ndim or given.shape[0] % steps:
                raise InputError(f"a table of shape {given.shape} is not one of {steps:,} steps")
        if given.ndim == 1:
            actions = as_indices(given, "the policy's actions", n_actions)
            width = n_actions or int(actions.max(initial=0)) + 1
            limits.check("state-action pairs", len(actions) * width, limits.MAX_PAIRS)
            self._build(None, actions.copy(), None, width, steps)
            return
        matrix = as_csr(given, "the policy's probabilities")
        drop_noise(matrix)
        if (bad := first_improper(matrix.data)) is not None:
            state, action = locate(matrix, bad)
            raise InputError(
                f"the policy has probability {matrix.data[bad]} for "
                f"{_place(state, matrix.shape[0], steps)}, action {action}"
            )
        totals = matrix @ np.ones(matrix.shape[1])
        if (wrong := np.flatnonzero((np.abs(totals - 1) > SUM_TOLERANCE) & (totals != 0))).size:
            raise InputError(
                f"the policy's probabilities in {_place(wrong[0], len(totals), steps)} sum to "
                f"{totals[wrong[0]]:.9g}, not 1"
            )
        chances = matrix.data / np.repeat(divisors(totals), np.diff(matrix.indptr))
        self._build(matrix.indptr, matrix.indices, chances, matrix.shape[1], steps)

    def _build(
        self,
        ptr: Ints | None,
        actions: Ints,
        chances: Floats | None,
        n_actions: int,
        steps: int | None,
    ) -> "Policy":
        """Without `ptr` and `chances`, there is one action a state."""
        self._ptr = frozen(np.arange(len(actions) + 1, dtype=np.int32) if ptr is None else ptr)
        self._actions = frozen(actions)
        self._chances = np.broadcast_to(1.0, len(actions)) if chances is None else frozen(chances)
        self.n_states, self.n_actions = (len(self._ptr) - 1) // (steps or 1), int(n_actions)
        self.steps = steps
        self._freeze()
        return self

    @classmethod
    def choosing(cls, model: MDP, rows: Ints) -> "Policy":
        """The deterministic policy that takes one of the model's rows in each state."""
        actions = model.actions_of(rows)
        return cls.__new__(cls)._build(None, actions, None, model.n_actions, model.n_steps)

    @classmethod
    def from_rows(cls, model: MDP, weights: ArrayLike) -> "Policy":
        """Normalise weights on the rows, such as an occupancy. Uniform where a state has none."""
        weights = as_floats(weights, "row weights")
        if weights.shape != (model.n_rows,) or first_improper(weights) is not None:
            raise InputError(f"row weights must be {model.n_rows} finite, non-negative numbers")
        chances = normalised(model, weights)[0]
        ptr, rows = (
            np.empty(model.n_states + 1, np.int32),
            np.empty(np.count_nonzero(chances), np.int32),
        )
        _list_taken(model.first_row, chances, ptr, rows)
        parts = ptr, model.actions_of(rows), chances[: len(rows)].copy()
        return cls.__new__(cls)._build(*parts, model.n_actions, model.n_steps)

    @property
    def sparse(self) -> Sparse:
        """The probabilities as a new sparse (S, A) matrix, or (H·S, A) over several steps."""
        parts = self._chances, self._actions, self._ptr
        return sp.csr_array(parts, shape=(len(self._ptr) - 1, self.n_actions), copy=True)

    @cached_property
    def probabilities(self) -> Floats:
        """The probabilities as an (S, A) array, or (H, S, A) if they depend on the step."""
        table: Floats = self._by_step(np.asarray(self.sparse.toarray(), dtype=np.float64))
        return frozen(table)

    @property
    def is_deterministic(self) -> bool:
        """Whether every state has exactly one action."""
        return bool((np.diff(self._ptr) == 1).all())

    @cached_property
    def actions(self) -> Ints:
        """The likeliest action in each state: (S,), or (H, S) if it depends on the step."""
        if self.is_deterministic:
            return self._by_step(self._actions)  # type: ignore[no-any-return]
        return frozen(self.probabilities.argmax(axis=-1))  # type: ignore[no-any-return]

    def _by_step(self, lines: Any) -> Any:
        return lines if self.steps is None else lines.reshape(self.steps, -1, *lines.shape[1:])

    def act(
        self, state: int, rng: np.random.Generator | int | None = None, *, step: int | None = None
    ) -> int:
        """Draw an action.

        Args:
            state: The number of the current state.
            rng: A NumPy generator or a seed, by default fresh randomness. Keep one generator for a
                whole run, since a seed gives the same draw again.
            step: The number of actions taken so far. Only a policy that depends on the step needs
                it.

        Returns:
            The action's number.

        Raises:
            InputError: If the state or the step is out of range, a step that is needed is missing,
                or the policy has no action in this state.

        Examples:
            >>> mdp.Policy([1, 0]).act(0, np.random.default_rng(0))
            1
        """
        line = state = int(as_indices(state, "the state", self.n_states))
        if self.steps is not None:
            if step is None:
                raise InputError("this policy depends on the step: give `step`, counted from 0")
            line += self.n_states * int(as_indices(step, "the step", self.steps))
        entries = slice(self._ptr[line], self._ptr[line + 1])
        actions = self._actions[entries]
        if not len(actions):
            raise InputError(f"the policy has no action in state {state}")
        if len(actions) == 1:
            return int(actions[0])
        return int(np.random.default_rng(rng).choice(actions, p=self._chances[entries]))

    def row_probabilities(self, model: MDP) -> Floats:
        """The probability of each of the model's rows, given its state."""
        if self.n_states == model.n_states != model.source.n_states and self.steps is None:
            return Policy(self.sparse, steps=model.n_steps).row_probabilities(model)
        source = model.source
        self._check_fits(source)
        result = np.zeros((self.steps or 1, source.n_rows))
        chances = self._chances if self._chances.strides[0] else np.empty(0)  # none for all ones
        own = unsigned(self._ptr), unsigned(self._actions), frozen(chances.view())
        line, action = _lay_on_rows(
            *own, source.first_row, source.row_action, source.terminal, result
        )
        if line >= 0 and action < 0:
            raise InputError(f"the policy has no action in {self._describe(source, line)}")
        if line >= 0:
            place = self._describe(source, line, action)
            raise InputError(f"the policy uses {place}, which is unavailable")
        return model.adopt(result.ravel())

    def _describe(self, model: MDP, line: int, action: int | None = None) -> str:
        step, state = divmod(int(line), self.n_states)
        return model.describe(state, action) + ("" if self.steps is None else f" at step {step}")

    def _check_fits(self, model: MDP) -> None:
        if self.steps not in (None, model.max_steps):
            raise InputError(
                f"the policy is for {self.steps:,} steps, but the model has "
                f"max_steps={model.max_steps}"
            )
        if self.n_states != model.n_states or self.n_actions > model.n_actions:
            raise InputError(
                f"the policy has {self.n_states} states and {self.n_actions} actions, "
                f"the model {model.n_states} and {model.n_actions}"
            )
        kinds = ("state", model.state_names), ("action", model.action_names)
        for labels, (kind, names) in zip(self._labels, kinds, strict=False):
            if order_of(labels, names, kind):
                raise InputError(f"the policy's {kind}s are not in the model's order: reindex them")

    def __repr__(self) -> str:
        kind = "deterministic" if self.is_deterministic else "stochastic"
        steps = "" if self.steps is None else f", {self.steps:,} steps"
        return f"Policy({kind}, {self.n_states:,} states, {self.n_actions:,} actions{steps})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Policy, steps=self.steps), (self.sparse,), {"_labels": self._labels}


def _place(line: int, lines: int, steps: int | None) -> str:
    step, state = divmod(int(line), lines // (steps or 1))
    return f"state {state}" + ("" if steps is None else f" at step {step}")
