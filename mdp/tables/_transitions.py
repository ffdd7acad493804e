"""The tables of transitions and of start states."""

from collections.abc import Iterable

import numpy as np

from mdp.basics import SUM_TOLERANCE, Bools, Floats
from mdp.errors import InputError
from mdp.model import MDP, Features
from mdp.tables._feature_choice import choose_features, feature_values
from mdp.tables._numbering import LabelColumn, Numbering, label_columns
from mdp.tables._quantities import flags, probabilities
from mdp.tables._roles import FEATURE_ROLES, Kind
from mdp.tables._table import Table

TRANSITIONS = Kind(
    "transitions",
    "transitions",
    ("state", "action", "next_state", "probability"),
    ("terminated", *FEATURE_ROLES),
)
START = Kind("start", "start states", ("state", "probability"))


class Transitions:
    """A table of transitions, which settles the labels of the states and the actions."""

    def __init__(self, table: Table) -> None:
        self._table = table
        state, action, following = label_columns(table, ("state", "action", "next_state"))
        self.states = Numbering.found_in([state, following], "state")
        self.actions = Numbering.found_in([action], "action")
        self._state, self._next = self.states.encode(state), self.states.encode(following)
        self._action = self.actions.encode(action)
        self._chance = probabilities(table, table["probability"])
        self._ends = flags(table, table["terminated"]) if "terminated" in table else None
        self._acting = np.zeros(len(self.states), bool)
        self._acting[self.states.numbers_of_distinct(state)] = True

    def model(
        self, start: Floats, discount: float, terminal: Iterable[object], max_steps: int | None
    ) -> MDP:
        """The model. States that only terminated transitions lead to are terminal too."""
        ended = np.zeros(len(self.states), bool)
        ended[self.states.numbers(terminal, "terminal")] = True
        self._refuse_dead_ends(ended)
        try:
            return MDP.from_transitions(
                self._state,
                self._action,
                self._next,
                self._chance,
                ends=self._ends,
                n_states=len(self.states),
                n_actions=len(self.actions),
                start=start,
                discount=discount,
                max_steps=max_steps,
                terminal=ended | ~self._acting,
                state_names=self.states.names(),
                action_names=self.actions.names(),
            )
        except InputError:
            self._refuse_wrong_sums(ended)
            raise

    def features(self, model: MDP) -> Features | None:
        """The further numeric columns, averaged over each pair's transitions."""
        table = self._table
        choose_features(table)
        if not (columns := table.features):
            return None
        rows = model.rows(self._state, self._action)
        totals = np.bincount(rows, self._chance, model.n_rows)
        totals[model.state_ptr[:-1][model.terminal]] = np.inf  # no action is taken there
        means = [
            np.bincount(rows, self._chance * feature_values(table, column), model.n_rows) / totals
            for column in columns
        ]
        return Features.from_rows(model, np.stack(means, axis=1), table.feature_names)

    def _refuse_dead_ends(self, ended: Bools) -> None:
        """A state with no actions is more often a typing slip than an end."""
        idle = ~self._acting & ~ended
        if not idle.any():
            return
        wrong = idle[self._next] if self._ends is None else idle[self._next] & ~self._ends
        if wrong.any():
            index = int(wrong.argmax())
            raise self._table.error(
                index,
                self._table["next_state"],
                f"{self.states.describe(self._next[index])} has no transitions of its own; if it "
                "ends the episode, name it with `terminal`",
            )

    def _refuse_wrong_sums(self, ended: Bools) -> None:
        pairs = self._state.astype(np.int64) * len(self.actions) + self._action
        groups = np.unique(pairs, return_inverse=True)[1]
        totals = np.bincount(groups, self._chance)[groups]
        if (wrong := (np.abs(totals - 1) > SUM_TOLERANCE) & ~ended[self._state]).any():
            i = int(wrong.argmax())
            pair = (
                f"{self.states.describe(self._state[i])}, {self.actions.describe(self._action[i])}"
            )
            message = f"the probabilities of {pair} sum to {totals[i]:.9g}, not 1"
            raise self._table.error(i, self._table["probability"], message) from None


def read_start(table: Table, states: Numbering) -> Floats:
    """The start distribution. States that are not listed have probability 0."""
    listed = states.encode(LabelColumn(table, "state"))
    start = np.bincount(listed, probabilities(table, table["probability"]), len(states))
    if abs(start.sum() - 1) > SUM_TOLERANCE:
        raise InputError(
            f"{table.name}: column {table['probability'].name!r} sums to {start.sum():.9g}, not 1"
        )
    return start.astype(np.float64)
