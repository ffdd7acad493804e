"""The model: an MDP with no reward.

Notation: S states, A actions, discount γ, start distribution D. A *row* is an available
state-action pair; the R rows are sorted by state and then by action. `transitions[row, s']` is the
probability that the episode goes on in s', and what a row lacks of 1 is the chance that it ends.
A terminal state has one row, with no successors. The *horizon* h bounds the expected discounted
number of steps from any state under any policy. It is infinite if there are *loops*: with no
discount and no `max_steps`, a policy can go on for ever, or all but for ever.
"""

import math
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, NotRequired, TypedDict, Unpack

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
    Names,
    Sparse,
    Start,
    States,
    as_count,
    as_csr,
    as_distribution,
    as_indices,
    as_names,
    as_number,
    as_vector,
    divisors,
    drop_noise,
    first_improper,
    freeze_matrix,
    frozen,
    in_order,
    locate,
    mask_note,
    refuse_masked,
    unsigned,
)
from mdp.dynamics import Backend, longest_episode
from mdp.errors import InputError
from mdp.linalg import ONE, kernel
from mdp.model import _layouts
from mdp.model._axes import Axes, InLayout, InputOrder


class ModelOptions(TypedDict):
    """The arguments that every way to build a model takes."""

    start: Start
    discount: float
    max_steps: NotRequired[int | None]
    terminal: NotRequired[States | None]
    state_names: NotRequired[Names | None]
    action_names: NotRequired[Names | None]


class MDP(Frozen):
    """A finite Markov decision process with no reward. It is checked, sparse and immutable.

    Most users build one with `from_arrays` or `from_transitions`. The constructor takes the model's
    own form, which has a *row* for each available pair of a state and an action.

    Args:
        transitions: An (R, S) matrix with the probabilities of each row's next states. Rows of
            terminal states are ignored.
        row_state: The state of each row.
        row_action: The action of each row.
        start: A distribution over the states, or one state.
        discount: The discount, from 0 to 1.
        n_actions: The number of actions.
        max_steps: The number of actions after which every episode ends, by default unlimited.
            Policies may then depend on the step.
        endings: An (R, S) matrix of the transitions that end the episode on arrival, by default
            none.
        terminal: The states that end the episode, as a list or a mask, by default none.
        state_names: A name for each state. By default states are known by number.
        action_names: A name for each action. By default actions are known by number.
        input_order: The order that an earlier form of the same model came in, so that a reward in
            that order is not misread. By default it is that of these rows.

    Attributes:
        n_states: The number of states, S.
        n_actions: The number of actions, A.
        n_rows: The number of rows, R. They are sorted by state and then by action.
        transitions: The sparse (R, S) probabilities of going on. What a row lacks of 1 is the
            chance that the episode ends. A terminal state has one empty row.
        row_state: The state of each row.
        row_action: The action of each row.
        available: The (S, A) mask of the pairs that have a row.
        terminal: The (S,) mask of the states that end the episode.
        start: The distribution of the first state.
        discount: The discount.
        max_steps: The limit on the steps, or None.
        horizon: A bound on the expected discounted number of steps. With a discount of 1 it bounds
            the longest expected episode, and is infinite if a policy can go on for ever.
        state_names: The states' names, or None.
        action_names: The actions' names, or None.
        axes: The sizes and names, with the order that the rows came in.

    Raises:
        InputError: If the arguments do not make a model. The message names the state and action.

    Examples:
        >>> mdp.MDP([[0, 1], [1, 0]], [0, 1], [0, 0], start=0, discount=0.5, n_actions=1)
        MDP(2 states, 1 actions, 2 transitions, discount 0.5)
    """

    max_steps: int | None = None
    n_steps: int | None = None  # in a standard form whose states count the step
    loops = False

    def __init__(
        self,
        transitions: Matrix,
        row_state: ArrayLike,
        row_action: ArrayLike,
        *,
        start: Start,
        discount: float,
        n_actions: int,
        max_steps: int | None = None,
        endings: Matrix | None = None,
        terminal: States | None = None,
        state_names: Names | None = None,
        action_names: Names | None = None,
        input_order: InputOrder | None = None,
    ) -> None:
        matrices = [as_csr(m, "transitions") for m in (transitions, endings) if m is not None]
        self.n_states: int = int(matrices[0].shape[1])
        self.n_actions = as_count(n_actions, "the number of actions", least=0)
        _layouts.check_size(self.n_states, self.n_actions)
        self.state_names = as_names(state_names, "state", self.n_states)
        self.action_names = as_names(action_names, "action", self.n_actions)
        self.discount = as_number(discount, "the discount")
        if not 0 <= self.discount <= 1:
            raise InputError(f"the discount must be from 0 to 1, not {discount!r}")
        if max_steps is not None:
            self.max_steps = steps = as_count(max_steps, "max_steps")
            limits.check("states over all steps", steps * self.n_states, limits.MAX_STATES)
            pairs_in_all = steps * self.n_states * self.n_actions
            limits.check("state-action pairs over all steps", pairs_in_all, limits.MAX_PAIRS)
        self.start = self._read_start(start)
        self.terminal = self._read_terminal(terminal)

        states = as_indices(row_state, "row states", self.n_states)
        actions = as_indices(row_action, "row actions", self.n_actions)
        pairs, matrices = self._arrange_rows(states, actions, matrices)
        sizes = self.n_states, self.n_actions
        input_order = input_order or InputOrder.of_rows(states, actions, *sizes)
        self.axes = Axes(*sizes, self.state_names, self.action_names, input_order)
        self.n_rows = len(pairs)
        self.row_state: Ints = frozen((pairs // self.n_actions).astype(np.int32))
        self.row_action: Ints = frozen((pairs % self.n_actions).astype(np.int32))
        self.state_ptr = self._index_states()
        self._normalise(matrices)
        if self.max_steps and self.terminal.any():  # so that the last action's arrival counts too
            matrices = _ending_on_arrival(self.terminal, *matrices)
        self.transitions: Sparse = matrices[0]
        self.n_transitions = int(self.transitions.nnz)
        self.endings: Sparse | None = matrices[1] if matrices[1:] and matrices[1].nnz else None
        self.may_end = self.endings is not None or bool(self.terminal.any())

        # The same arrays as kernels take them.
        self.successors, *_ = map(freeze_matrix, matrices)
        self.first_row = unsigned(self.state_ptr)
        self.analyses: dict[str, Any] = {}  # what the backend has worked out about the graph
        self.horizon = self._find_horizon()
        self._freeze()

    @classmethod
    def from_arrays(
        cls,
        P: Matrix,
        *,
        layout: str,
        start: Start,
        discount: float,
        max_steps: int | None = None,
        available: Matrix | InLayout | None = None,
        terminal: States | None = None,
        state_names: Names | None = None,
        action_names: Names | None = None,
    ) -> "MDP":
        """Build a model from dense or sparse transition probabilities.

        Masks, rewards and features may then be in the order state, action, next state, or in
        `layout`. Where their shape fits both, `InLayout` says which is meant.

        Args:
            P: The probabilities, as a dense array with three axes. Sparse input is one (S·A, S)
                matrix with row `s·A + a` under `"san"`, or a list of A matrices under `"asn"`.
            layout: The order of the axes for the state, the action and the next state: `"san"`,
                `"asn"` or `"sna"`.
            start: A distribution over the states, or one state.
            discount: The discount, from 0 to 1. At 1, only policies that end count.
            max_steps: The number of actions after which every episode ends, by default unlimited.
            available: An (S, A) mask of the actions that may be taken, by default all.
            terminal: The states that end the episode, as a list or a mask, by default none. Their
                state features count once, on arrival.
            state_names: A name for each state. By default states are known by number.
            action_names: A name for each action. By default actions are known by number.

        Returns:
            The model.

        Raises:
            InputError: If the shapes disagree, a probability is negative or not finite, those of an
                available pair do not sum to 1 within 1e-5, or a state that is not terminal has no
                action.

        Examples:
            >>> P = [[[0.8, 0.2], [1.0, 0.0]], [[0.0, 1.0], [0.9, 0.1]]]
            >>> mdp.MDP.from_arrays(P, layout="san", start=[1, 0], discount=0.9)
            MDP(2 states, 2 actions, 6 transitions, discount 0.9)
        """
        state_names, action_names = _listed(state_names), _listed(action_names)
        matrix, pairs, n_actions = _layouts.rows_of_arrays(
            P, layout, available, state_names, action_names
        )
        return cls(
            matrix,
            *np.divmod(pairs, n_actions),
            start=start,
            discount=discount,
            n_actions=n_actions,
            max_steps=max_steps,
            terminal=terminal,
            state_names=state_names,
            action_names=action_names,
            input_order=InputOrder(layout),
        )

    @classmethod
    def from_transitions(
        cls,
        state: ArrayLike,
        action: ArrayLike,
        next_state: ArrayLike,
        probability: ArrayLike,
        *,
        n_states: int | None = None,
        n_actions: int | None = None,
        ends: ArrayLike | None = None,
        **options: Unpack[ModelOptions],
    ) -> "MDP":
        """Build a model from one entry for each transition, in any order.

        A pair of a state and an action is available if it is listed, and repeated entries add up.

        Args:
            state: The number of the state that each transition leaves.
            action: The number of its action.
            next_state: The number of the state that it reaches.
            probability: Its probability.
            n_states: The number of states, by default one more than the highest listed.
            n_actions: The number of actions, by default one more than the highest listed.
            ends: A flag for each transition that ends the episode, as in Gymnasium. By default none
                does.
            **options: `start` and `discount`, which are required, and any of `max_steps`,
                `terminal`, `state_names` and `action_names`, all as in `from_arrays`.

        Returns:
            The model.

        Raises:
            InputError: If the lists differ in length, a number is out of range, a pair's
                probabilities do not sum to 1, or a state that is not terminal has no action.

        Examples:
            >>> mdp.MDP.from_transitions(
            ...     [0, 0], [0, 0], [0, 1], [0.9, 0.1], start=0, discount=0.9, terminal=[1]
            ... )
            MDP(2 states, 1 actions, 2 transitions, discount 0.9)
        """
        going, ending, pairs, n_actions, order = _layouts.rows_of_entries(
            state, action, next_state, probability, ends, n_states, n_actions
        )
        return cls(
            going,
            *np.divmod(pairs, n_actions),
            n_actions=n_actions,
            endings=ending,
            input_order=order,
            **options,
        )

    def with_discount(self, discount: float) -> "MDP":
        """Copy the model with another discount.

        Args:
            discount: The new discount, from 0 to 1.

        Returns:
            The new model.

        Raises:
            InputError: If the discount is out of range.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> model.with_discount(0.75).horizon
            4.0
        """
        return self._recipe(discount)()

    def with_max_steps(self, max_steps: int | None) -> "MDP":
        """Copy the model with another limit on the steps.

        Args:
            max_steps: The number of actions after which every episode ends, or None for no limit.

        Returns:
            The new model.

        Raises:
            InputError: If the limit is no whole number from 1 up, or makes the model too large.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> model.with_max_steps(10).max_steps
            10
        """
        return self._recipe(self.discount)(max_steps=max_steps)

    @property
    def source(self) -> "MDP":
        """The user's model, of which this may be the standard form."""
        return self

    @property
    def is_standard(self) -> bool:
        """Whether planners and chains take it as it is. `standard` converts the others."""
        return self.source is not self or not (self.loops or self.max_steps)

    @property
    def backend(self) -> Backend:
        """The kinds of planner and chain that it needs."""
        if not self.is_standard:
            what = "`max_steps`" if self.max_steps else "a discount of 1 and loops"
            raise InputError(f"this is not available for a model with {what}")
        return Backend()

    def adopt(self, probabilities: Floats) -> Floats:
        """A policy's probabilities on the rows of `source`, as those on this model's."""
        if len(probabilities) > self.n_rows:
            raise InputError("this is not available for a policy that depends on the step")
        return probabilities

    def made_to_end(self, weights: Floats) -> Floats:
        """Weights on the rows, with a way out for any state that they leave without one."""
        return weights

    def actions_of(self, rows: Ints) -> Ints:
        """The action of each of these rows."""
        return self.row_action[rows]

    @cached_property
    def available(self) -> Bools:
        """The (S, A) mask of the pairs that have a row."""
        mask = np.zeros((self.n_states, self.n_actions), bool)
        mask[self.row_state, self.row_action] = True
        return frozen(mask)

    @cached_property
    def pairs(self) -> Ints:
        """Each row's `state·A + action`."""
        return frozen(self.row_state.astype(np.int64) * self.n_actions + self.row_action)

    @property
    def is_full(self) -> bool:
        """Whether every pair is available, so that a row's number is `state·A + action`."""
        return self.n_rows == self.n_states * self.n_actions

    def rows(self, states: ArrayLike, actions: ArrayLike) -> Ints:
        """The row of each pair, or -1 if it is unavailable. Any action gives a terminal's row."""
        states = as_indices(states, "states", self.n_states)
        wanted: Ints = states * self.n_actions + as_indices(actions, "actions", self.n_actions)
        if self.is_full:
            return wanted
        return np.where(self.terminal[states], self.state_ptr[states], self._row_of_pair[wanted])

    @cached_property
    def _row_of_pair(self) -> Ints:
        table = np.full(self.n_states * self.n_actions, -1, np.int32)
        table[self.pairs] = np.arange(self.n_rows)
        return table

    def sum_by_state(self, by_row: Floats) -> Floats:
        """Add up a number per row over each state's rows."""
        totals = np.empty(self.n_states)
        by_row = as_vector(by_row, "the numbers", self.n_rows, finite=False)
        _add_up(self.first_row, frozen(by_row.view()), totals)
        return totals

    def state_label(self, state: int) -> str:
        """Give the text by which a state is known.

        Args:
            state: The state's number.

        Returns:
            Its name, or else its number as text.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> model.state_label(0)
            '0'
        """
        return str(state) if self.state_names is None else self.state_names[state]

    def describe(self, state: int, action: int | None = None) -> str:
        """A state or a pair as messages name it."""
        text = f"state {int(state) if self.state_names is None else self.state_names[state]!r}"
        if action is None:
            return text
        name = int(action) if self.action_names is None else self.action_names[action]
        return f"{text}, action {name!r}"

    def describe_row(self, row: int) -> str:
        """A row as messages name it."""
        return self.describe(self.row_state[row], self.row_action[row])

    def __repr__(self) -> str:
        limit = f", at most {self.max_steps:,} steps" if self.max_steps else ""
        return (
            f"MDP({self.n_states:,} states, {self.n_actions:,} actions, "
            f"{self.n_transitions:,} transitions, discount {self.discount}{limit})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe(self.discount), ()

    def _recipe(self, discount: float) -> "partial[MDP]":
        return partial(
            MDP,
            self.transitions,
            self.row_state,
            self.row_action,
            start=self.start,
            discount=discount,
            n_actions=self.n_actions,
            max_steps=self.max_steps,
            endings=self.endings,
            terminal=self.terminal,
            state_names=self.state_names,
            action_names=self.action_names,
            input_order=self.axes.order,
        )

    def _numbers_of(self, states: Any, what: str) -> Ints:
        """States given by number or by name."""
        listed = list(states) if isinstance(states, set | frozenset | range) else states
        array = np.atleast_1d(np.asarray(listed, dtype=object))
        number = {name: index for index, name in enumerate(self.state_names or ())}
        if not number or not any(isinstance(state, str) for state in array.flat):
            numbers = np.atleast_1d(as_indices(listed, what, self.n_states))
            for state in numbers.ravel().tolist() if number else ():
                if number.get(str(state), state) != state:
                    raise InputError(
                        f"{what}: {state} is one state's number and another's name; "
                        f"give the name, as in {str(state)!r}"
                    )
            return numbers
        if unknown := [state for state in array.flat if state not in number]:
            raise InputError(f"{what}: no state is named {unknown[0]!r}")
        return np.array([number[state] for state in array.flat])

    def _read_start(self, start: Any) -> Floats:
        if isinstance(start, int | np.integer | str):
            start = np.bincount(self._numbers_of(start, "the start state"), minlength=self.n_states)
        start = in_order(start, "s", self.state_names)
        return as_distribution(start, "the start distribution", self.n_states)

    def _read_terminal(self, terminal: Any) -> Bools:
        mask = np.zeros(self.n_states, bool)
        if terminal is None:
            return frozen(mask)
        refuse_masked(terminal, "terminal")
        given = terminal if isinstance(terminal, np.ndarray) else np.asarray(terminal, dtype=object)
        is_boolean = given.dtype == bool or (
            given.dtype == object
            and given.size
            and all(type(x) in (bool, np.bool_) for x in given.flat)
        )
        # A list of states has no reason to repeat 0 and 1 once for every state.
        is_binary = given.shape == mask.shape and len(mask) > 1 and np.isin(given, (0, 1)).all()
        if is_binary and not is_boolean and len(set(given.tolist())) == len(mask):
            raise InputError(
                f"terminal={given.tolist()} may be a mask or list both states: "
                "give True or False for each state"
            )
        if not (is_boolean or is_binary):
            mask[self._numbers_of(terminal, "terminal states")] = True
        elif given.shape == mask.shape:
            mask[:] = in_order(terminal, "s", self.state_names)
        else:
            raise InputError(f"a terminal mask must have shape {mask.shape}, not {given.shape}")
        return frozen(mask)

    def _arrange_rows(
        self, states: Ints, actions: Ints, matrices: list[Sparse]
    ) -> tuple[Ints, list[Sparse]]:
        """Sort the rows, and give each terminal state one empty row in place of its own."""
        count = matrices[0].shape[0]
        if {states.shape, actions.shape} != {(count,)} or matrices[-1].shape != matrices[0].shape:
            raise InputError("transitions, endings, row_state and row_action differ in length")
        pairs = states * self.n_actions + actions
        if not self.terminal.any() and (pairs[1:] > pairs[:-1]).all():
            return pairs, matrices

        # The empty row carries the state's first available action, so that policies stay valid.
        live = ~self.terminal[states]
        first_action = np.full(self.n_states, self.n_actions)
        np.minimum.at(first_action, states[~live], actions[~live])
        ended = np.flatnonzero(self.terminal)
        stops = ended * self.n_actions + first_action[ended] % self.n_actions
        source = np.concatenate([np.flatnonzero(live), np.full(len(ended), count)])
        pairs = np.concatenate([pairs[live], stops])
        order = np.argsort(pairs, kind="stable")
        pairs = pairs[order]
        if (repeated := pairs[1:][pairs[1:] == pairs[:-1]]).size:
            raise InputError(f"{self.describe(*divmod(repeated[0], self.n_actions))} has two rows")
        empty = sp.csr_array((1, self.n_states))
        return pairs, [sp.vstack([m, empty], format="csr")[source[order]] for m in matrices]

    def _index_states(self) -> Ints:
        counts = np.bincount(self.row_state, minlength=self.n_states)
        if not counts.all():
            raise InputError(
                f"{self.describe(int(counts.argmin()))} has no available action and is not terminal"
            )
        return frozen(np.concatenate([[0], np.cumsum(counts)]).astype(np.int32))

    def _normalise(self, matrices: list[Sparse]) -> None:
        limits.check("transitions", sum(m.nnz for m in matrices), limits.MAX_NONZEROS)
        totals = np.zeros(self.n_rows)
        for matrix in matrices:
            drop_noise(matrix)
            if (bad := first_improper(matrix.data)) is not None:
                row, successor = locate(matrix, bad)
                raise InputError(
                    f"{self.describe_row(row)} has probability {matrix.data[bad]} "
                    f"for next {self.describe(successor)}{mask_note(matrix.data[bad])}"
                )
            totals += matrix.sum(axis=1)
        wrong = (np.abs(totals - 1) > SUM_TOLERANCE) & ~self.terminal[self.row_state]
        if wrong.any():
            row = int(wrong.argmax())
            hint = "; mark the action unavailable or the state terminal" if not totals[row] else ""
            raise InputError(
                f"the probabilities of {self.describe_row(row)} sum to {totals[row]:.9g}, "
                f"not 1{hint}"
            )
        divisor = divisors(totals)
        if (divisor != 1).any():
            for matrix in matrices:
                matrix.data /= np.repeat(divisor, np.diff(matrix.indptr))

    def _find_horizon(self) -> float:
        if self.discount < 1 or self.max_steps is not None:
            return discounted_steps(self.discount, self.max_steps)
        horizon = longest_episode(self)
        self.loops = horizon == np.inf
        return horizon


@kernel
def _add_up(first_row: Ints, by_row: Floats, totals: Floats) -> None:
    for state in range(len(totals)):
        row, total = np.uint64(first_row[state]), 0.0
        while row < first_row[state + 1]:
            total += by_row[row]
            row += ONE
        totals[state] = total


def discounted_steps(discount: float, steps: int | None) -> float:
    """The sum of γ^t over so many steps, or else over all."""
    if steps is None:
        return 1 / (1 - discount)
    if discount in (0, 1):
        return float(steps if discount else min(steps, 1))
    return -math.expm1(steps * math.log(discount)) / (1 - discount)


def _ending_on_arrival(terminal: Bools, going: Sparse, *endings: Sparse) -> list[Sparse]:
    """The transitions and the endings, with the moves into `terminal` states among the latter."""
    arriving = going.copy()
    arriving.data *= terminal[going.indices]
    arriving.eliminate_zeros()
    return [as_csr(m, "transitions") for m in (going - arriving, sum(endings, arriving))]


def _listed(names: Any) -> Any:
    """Names as text, read once. What is no list of names is left for the constructor to refuse."""
    return (
        tuple(map(str, names))
        if isinstance(names, Iterable) and not isinstance(names, str)
        else names
    )


def check_model(model: object) -> None:
    """Refuse anything but a model, with a pointer to how one is made."""
    if not isinstance(model, MDP):
        raise InputError(
            f"the model must be an mdp.MDP, not {type(model).__name__}: see MDP.from_arrays"
        )
