"""The table of demonstrations."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mdp._arrays import frozen, unsigned
from mdp._errors import InputError
from mdp._kernel import kernel
from mdp._types import Bools, Ints
from mdp.logs._demonstrations import NO_ACTION, BadStep, Demonstrations
from mdp.tables._columns import Kind
from mdp.tables._factorise import take
from mdp.tables._labels import BLANK, Coded, Labels, coded
from mdp.tables._numbers import flags, whole_numbers
from mdp.tables._table import Table

DEMOS = Kind("demonstrations", ("episode", "step", "state"), ("action", "terminated", "next_state"))


class LogTable:
    """One row for each step, in any order. An episode's steps count up by one."""

    def __init__(self, table: Table) -> None:
        table.refuse_unclear_ending()
        self._table = table
        roles = [role for role in ("state", "episode", "action") if role in table]
        self.state, episode, *actions = coded(table, roles, may_be_blank="action")
        self.action = next((a for a in actions if not a.distinct.is_null().all()), None)
        self._episodes = Labels.found_in([episode], "episode")
        self._episode = self._episodes.encode(episode)
        self._step = whole_numbers(table, table["step"])
        self._lengths, self._order = self._arrange()
        self._last = np.cumsum(self._lengths) - 1
        self._terminated = self._read_endings()
        # Where each row has its next state, the last one says where the episode ended.
        self.arrival = None
        if "next_state" in table and self._terminated.any():
            closing = self._rows(self._last[self._terminated])
            self.arrival = Coded(table.rows(closing), "next_state", blank_allowed=True)

    def demonstrations(self, states: Labels, actions: Labels, strict: bool) -> Demonstrations:
        """The episodes, in the order of their labels."""
        if strict:
            self._refuse_late_starts()
        state = self._in_order(states.encode(self.state))
        action = None if self.action is None else self._in_order(actions.encode(self.action))
        lengths = self._lengths
        if self.arrival is not None:
            arrival = np.full(len(lengths), BLANK, np.int32)
            arrival[self._terminated] = states.encode(self.arrival)
            added = arrival != BLANK
            if action is not None:
                added &= action[self._last] != BLANK
                action = np.insert(action, self._last[added] + 1, NO_ACTION)
            state = np.insert(state, self._last[added] + 1, arrival[added])
            lengths = lengths + added
        with self.naming_rows():
            return Demonstrations.from_steps(
                state, action, lengths, self._terminated, strict=strict
            )

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Reword an error about a step, with its row and the table's own episode and step."""
        try:
            yield
        except BadStep as error:
            length = self._lengths[error.episode]
            position = self._last[error.episode] + 1 - length + min(error.step, length - 1)
            raise self._error(int(self._rows(position)), None, error.reason) from None

    def _error(self, index: int, role: str | None, reason: str) -> InputError:
        place = f"{self._episodes.describe(self._episode[index])}, step {self._step[index]}"
        return self._table.error(index, self._table[role] if role else None, f"{place}: {reason}")

    def _rows(self, positions: Any) -> Any:
        return positions if self._order is None else self._order[positions]

    def _in_order(self, values: Ints) -> Ints:
        return values if self._order is None else take(values, self._order)

    def _arrange(self) -> tuple[Ints, Ints | None]:
        """The episodes' lengths, and the rows by episode and step unless they come that way."""
        episode, step = self._episode, self._step
        changes = np.flatnonzero(episode[1:] != episode[:-1])
        if len(changes) + 1 == len(self._episodes) and (np.diff(episode[changes + 1]) > 0).all():
            follows = step[1:] - step[:-1] == 1
            follows[changes] = True
            if episode[0] == 0 and follows.all():
                return np.diff(changes, prepend=-1, append=len(step) - 1), None
        lengths = np.bincount(episode)
        order: Ints = np.full(len(step), -1, np.int32)
        if _place(unsigned(episode), frozen(step.astype(np.int64)), lengths, order):
            return lengths, order
        order = np.lexsort((step, episode))
        wrong = (np.diff(episode[order]) == 0) & (np.diff(step[order].astype(np.int64)) != 1)
        before, index = order[int(wrong.argmax()) :][:2]
        if step[before] == step[index]:
            reason = f"this step is also in row {self._table.row_number(before)}"
        else:
            reason = f"step {step[before] + 1} is missing; steps must count up by one"
        raise self._error(index, "step", reason)

    def _refuse_late_starts(self) -> None:
        """They are the only trace of lost first rows, or of a slip in an episode's label."""
        rows = self._rows(self._last + 1 - self._lengths)
        firsts = self._step[rows]
        if firsts.min() != firsts.max():
            reason = (
                f"the episode starts here, but others start at step {firsts.min()}; if no rows "
                "are missing, renumber the steps or give --lenient (in Python, strict=False)"
            )
            raise self._error(int(rows[np.argmax(firsts != firsts.min())]), "step", reason)

    def _read_endings(self) -> Bools:
        """The flag is on the last row, on the last action, or on every row of the episode."""
        if "terminated" not in self._table:
            return np.zeros(len(self._lengths), bool)
        marked = flags(self._table, self._table["terminated"])[self._rows(slice(None))]
        last, lengths = self._last, self._lengths
        counts = np.add.reduceat(marked, last + 1 - lengths, dtype=np.int64)
        on_action = marked[last - 1] & (lengths > 1)
        if self.action is not None:
            blank = self.action.distinct.is_null().to_numpy()
            on_action &= blank[self.action.codes[self._rows(last)]] | marked[last]
        early = (counts > marked[last].astype(int) + on_action) & (counts < lengths)
        if early.any():
            first = int((last + 1 - lengths)[early.argmax()])
            index = int(self._rows(first + marked[first:].argmax()))
            raise self._error(index, "terminated", "the episode is terminated here, but goes on")
        return np.asarray(counts > 0)


@kernel
def _place(episode: Ints, step: Ints, lengths: Ints, order: Ints) -> bool:
    """Put each row where its step belongs, with no sorting. False at a gap or a repeat."""
    spans = np.empty((len(lengths), 3), np.int64)  # an episode's first step, start and length
    start = 0
    for e in range(len(lengths)):
        spans[e, 0], spans[e, 1], spans[e, 2] = 2**62, start, lengths[e]
        start += lengths[e]
    for i in range(len(step)):
        spans[episode[i], 0] = min(spans[episode[i], 0], step[i])
    for i in range(len(step)):
        time = step[i] - spans[episode[i], 0]
        if time >= spans[episode[i], 2]:
            return False
        order[spans[episode[i], 1] + time] = i
    for position in range(len(order)):  # noqa: SIM110 - numba has no generator expressions
        if order[position] < 0:
            return False
    return True
