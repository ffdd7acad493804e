"""A model with a limit on the steps, as an ordinary one whose states count the step too."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from mdp import limits
from mdp.basics import (
    Bools,
    Floats,
    Ints,
    Matrix,
    Names,
    Rows,
    Sparse,
    as_indices,
    as_vector,
    freeze_matrix,
    frozen,
    unsigned,
)
from mdp.dynamics import Backend, StepChain, StepPlanner, flow_depth
from mdp.errors import InputError
from mdp.linalg import kernel
from mdp.model._axes import Axes, InputOrder
from mdp.model._features import Features
from mdp.model._model import MDP


class Unrolled(MDP):
    """State `t·S + s` is state s of `source` at step t, and likewise for the rows.

    Planning and evaluation work from the source's transitions. The arrays of an ordinary model
    are written out only for a method that asks for them.
    """

    n_steps: int

    def __init__(self, source: MDP) -> None:
        assert source.max_steps is not None
        self._source, self.n_steps = source, source.max_steps
        self.n_states, self.n_rows = self.n_steps * source.n_states, self.n_steps * source.n_rows
        self.n_transitions = self.n_steps * source.n_transitions
        self.n_actions, self.action_names = source.n_actions, source.action_names
        self.discount, self.horizon, self.may_end = source.discount, source.horizon, True
        self.state_names, self.analyses = None, {}
        self.axes = Axes(self.n_states, self.n_actions, None, self.action_names, InputOrder("san"))
        start = np.zeros(self.n_states)
        start[: source.n_states] = source.start
        self.start = frozen(start)
        self._freeze()

    @property
    def source(self) -> MDP:
        return self._source

    @property
    def backend(self) -> Backend:
        return Backend(StepPlanner, StepChain)

    @cached_property
    def terminal(self) -> Bools:  # type: ignore[override]
        return frozen(np.tile(self.source.terminal, self.n_steps))

    @cached_property
    def row_state(self) -> Ints:  # type: ignore[override]
        return self._at_every_step(self.source.row_state, self.source.n_states)

    @cached_property
    def row_action(self) -> Ints:  # type: ignore[override]
        return self._at_every_step(self.source.row_action, 0)

    @cached_property
    def state_ptr(self) -> Ints:  # type: ignore[override]
        firsts = self._at_every_step(self.source.state_ptr[:-1], self.source.n_rows)
        return frozen(np.append(firsts, np.int32(self.n_rows)))

    @cached_property
    def first_row(self) -> Ints:  # type: ignore[override]
        return unsigned(self.state_ptr)

    @cached_property
    def transitions(self) -> Sparse:
        self.check_can_be_written_out()
        onward = sp.eye_array(self.n_steps, k=1)
        matrix = sp.csr_array(sp.kron(onward, self.source.transitions, format="csr"))
        freeze_matrix(matrix)
        return matrix

    @cached_property
    def successors(self) -> Rows:  # type: ignore[override]
        return freeze_matrix(self.transitions)

    @cached_property
    def endings(self) -> Sparse:  # type: ignore[override]
        """The state in which an episode ends counts as one of the last action's step."""
        step, last = self.source, self.n_steps - 1
        corner = sp.coo_array(([1.0], ([last], [last])))
        matrix: Sparse = sp.kron(corner, step.transitions, format="csr")
        if step.endings is not None:
            matrix += sp.kron(sp.eye_array(self.n_steps), step.endings, format="csr")
        return sp.csr_array(matrix)

    def check_can_be_written_out(self) -> None:
        """Refuse a model whose transitions at all steps are too many."""
        if self.n_transitions > limits.MAX_WRITTEN_OUT:
            raise InputError(
                f"this writes out the transitions of every step, and {self.n_transitions:,} is "
                f"past the limit of {limits.MAX_WRITTEN_OUT:,}: `auto` and `score` do not, or "
                "give a lower `max_steps`"
            )

    def rows(self, states: ArrayLike, actions: ArrayLike) -> Ints:
        steps, own = np.divmod(as_indices(states, "states", self.n_states), self.source.n_states)
        rows = self.source.rows(own, actions)
        return np.where(rows < 0, -1, rows + steps * self.source.n_rows)

    def actions_of(self, rows: Ints) -> Ints:
        step = self.source
        actions = np.empty(len(rows), np.int32)
        _look_up(
            step.row_action, unsigned(rows.view(np.int32) if rows.itemsize == 4 else rows), actions
        )
        return actions

    def adopt(self, probabilities: Floats) -> Floats:
        is_stationary = len(probabilities) < self.n_rows
        return np.tile(probabilities, self.n_steps) if is_stationary else probabilities

    def state_label(self, state: int) -> str:
        step, own = divmod(int(state), self.source.n_states)
        return f"{self.source.state_label(own)} at step {step}"

    def describe(self, state: int, action: int | None = None) -> str:
        step, own = divmod(int(state), self.source.n_states)
        return f"{self.source.describe(own, action)} at step {step}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Unrolled, (self.source,)

    def _at_every_step(self, numbers: Ints, stride: int) -> Ints:
        steps = np.arange(self.n_steps, dtype=np.int32)
        table: Ints = np.add.outer(steps * np.int32(stride), numbers)
        return frozen(table.ravel())


class UnrolledFeatures(Features):
    """The features of `source`, which are the same at every step and are stored once."""

    model: Unrolled
    flow_depth: int  # the roundings that each step adds to the visits

    def __init__(self, source: Features, model: Unrolled | None = None) -> None:
        model = model or Unrolled(source.model)
        vars(self).update(
            {name: getattr(source, name) for name in ("k", "names", "largest", "magnitudes")},
            relative_magnitudes=source.relative_magnitudes,
            summation_depth=source.summation_depth + model.n_steps,
            flow_depth=flow_depth(model),
            model=model,
            by_state=None,
            _source=source,
        )
        self._freeze()

    @property
    def n_entries(self) -> int:
        return self.model.n_steps * self.source.n_entries

    @cached_property
    def _by_row(self) -> Sparse:
        matrix = self.source.matrix()[np.arange(self.model.n_rows) % self.source.model.n_rows]
        freeze_matrix(matrix)
        return matrix

    def distinct_rows(self) -> tuple[Sparse, Ints]:
        table, group = self.source.distinct_rows()
        return table, np.tile(group, self.model.n_steps)

    def reward(self, weights: ArrayLike, *, absolute: bool = False) -> Floats:
        return np.tile(self.source.reward(weights, absolute=absolute), self.model.n_steps)

    def planned_reward(self, weights: ArrayLike) -> Floats:
        return self.source.reward(weights)

    def expectations(self, occupancy: ArrayLike, *, absolute: bool = False) -> Floats:
        occupancy = as_vector(occupancy, "the occupancy", self.model.n_rows, finite=False)
        total = occupancy.reshape(self.model.n_steps, -1).sum(axis=0)
        return self.source.expectations(total, absolute=absolute)

    def transformed(self, matrix: Matrix, names: Names | None = None) -> Features:
        return UnrolledFeatures(self.source.transformed(matrix, names), self.model)

    def __reduce__(self) -> tuple[Any, ...]:
        return UnrolledFeatures, (self.source, self.model)


@kernel
def _look_up(row_action: Ints, rows: Ints, actions: Ints) -> None:
    """The actions of rows of any step. Neighbours mostly share a step, which spares a division."""
    size, first = len(row_action), 0
    for i in range(len(rows)):
        if not 0 <= rows[i] - first < size:
            first = rows[i] // size * size
        actions[i] = row_action[np.uint64(rows[i] - first)]
