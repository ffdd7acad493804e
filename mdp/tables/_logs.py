"""The table of demonstrations."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from mdp.basics import Bools, Ints, frozen, unsigned
from mdp.errors import InputError
from mdp.linalg import kernel
from mdp.logs import NO_ACTION, BadStep, Demonstrations
from mdp.tables._numbering import BLANK, LabelColumn, Numbering, label_columns
from mdp.tables._quantities import flags, is_quantity, whole_numbers
from mdp.tables._roles import Kind, key, plain_text
from mdp.tables._table import Table, is_missing

DEMOS = Kind(
    "demos", "demonstrations", ("episode", "step", "state"), ("action", "terminated", "next_state")
)
# Keys of headers that explain why a flag is set only on last rows, and mark no real end.
_NO_ENDING = r"trunc|timeout|timelimit|cutoff|censor|reward|^rews?$|^r$|note|comment"
_MOST_STATUSES = 8
_BY_CHANCE = 1e-2  # a value that falls on last rows less often than this is tied to them


class LogTable:
    """One row for each step, in any order. An episode's steps count up by one."""

    def __init__(self, table: Table) -> None:
        self._table, self.name = table, table.name
        roles = [role for role in ("state", "episode", "action") if role in table]
        self.state, episode, *actions = label_columns(table, roles, may_be_blank="action")
        self.action = actions[0] if actions else None
        self._episodes = Numbering.found_in([episode], "episode")
        self._episode = self._episodes.encode(episode)
        self._step = whole_numbers(table, table["step"])
        self._lengths, self._order = self._arrange()
        self._last = np.cumsum(self._lengths) - 1
        # Where each row has its next state, the last one says where the episode got to.
        self.arrival = None
        if "next_state" in table:
            closing = table.rows(self._rows(self._last))
            self.arrival = LabelColumn(closing, "next_state", blank_allowed=True)

    def actions_before_the_last(self) -> list[pl.Series]:
        """The labels that are surely actions, since the episode went on after them."""
        if self.action is None or self.action.distinct.dtype != pl.String:
            return []
        earlier = np.bincount(np.delete(self.action.codes, self._rows(self._last)))
        return [self.action.distinct.gather(np.flatnonzero(earlier))]

    def blank_missing(self, states: Sequence[pl.Series], actions: Sequence[pl.Series]) -> None:
        """Take NA and its like for no action or next state, unless these labels have them."""
        if self.arrival is not None:
            self.arrival.blank_missing(states)
        if self.action is not None:
            self.action.blank_missing(actions)
            self.action = None if self.action.distinct.is_null().all() else self.action

    def demonstrations(self, states: Numbering, actions: Numbering, strict: bool) -> Demonstrations:
        """The episodes, in the order of their labels."""
        if strict:
            self._refuse_late_starts()
        state = self._in_order(states.encode(self.state))
        action = None if self.action is None else self._in_order(actions.encode(self.action))
        lengths, terminated = self._lengths, self._read_endings()
        if self.arrival is not None:
            arrival = states.encode(self.arrival)
            added = arrival != BLANK
            if action is not None:
                added &= action[self._last] != BLANK
                action = np.insert(action, self._last[added] + 1, NO_ACTION)
            state = np.insert(state, self._last[added] + 1, arrival[added])
            lengths = lengths + added
        with naming_rows([self]):
            return Demonstrations.from_steps(state, action, lengths, terminated, strict=strict)

    def __len__(self) -> int:
        return len(self._lengths)

    def error_at(self, episode: int, step: int, reason: str) -> InputError:
        """An error about a step, with its row and the table's own episode and step."""
        length = self._lengths[episode]
        position = self._last[episode] + 1 - length + min(step, length - 1)
        return self._error(int(self._rows(position)), None, reason)

    def _error(self, index: int, role: str | None, reason: str) -> InputError:
        place = f"{self._episodes.describe(self._episode[index])}, step {self._step[index]}"
        return self._table.error(index, self._table[role] if role else None, f"{place}: {reason}")

    def _rows(self, positions: Any) -> Any:
        return positions if self._order is None else self._order[positions]

    def _in_order(self, values: Ints) -> Ints:
        return values if self._order is None else values.take(self._order)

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
                "are missing, renumber the steps or give strict=False"
            )
            raise self._error(int(rows[np.argmax(firsts != firsts.min())]), "step", reason)

    def _read_endings(self) -> Bools:
        """The flag is on the last row, on the last action, or on every row of the episode."""
        if "terminated" not in self._table:
            self._refuse_unnamed_endings()
            return np.zeros(len(self._lengths), bool)
        marked = flags(self._table, self._table["terminated"])[self._rows(slice(None))]
        last, lengths = self._last, self._lengths
        counts = np.add.reduceat(marked, last + 1 - lengths, dtype=np.int64)
        on_action = marked[last - 1] & (lengths > 1)
        if self.action is not None:
            on_action &= self.action.is_blank(self._rows(last)) | marked[last]
        early = (counts > marked[last].astype(int) + on_action) & (counts < lengths)
        if early.any():
            first = int((last + 1 - lengths)[early.argmax()])
            index = int(self._rows(first + marked[first:].argmax()))
            raise self._error(index, "terminated", "the episode is terminated here, but goes on")
        return np.asarray(counts > 0)

    def _refuse_unnamed_endings(self) -> None:
        """Under any header, a value that occurs only on last rows may mark real ends."""
        table = self._table
        for column in table.others if len(self) < table.n_rows else ():
            if re.search(_NO_ENDING, key(column.name)) or not key(column.name):
                continue
            if not (is_quantity(column) or column.dtype == pl.String):
                continue
            if column.head(1000).n_unique() <= _MOST_STATUSES and (mark := self._end_mark(column)):
                is_flag = mark in ("1", "true") and column.drop_nulls().n_unique() <= 2
                raise table.unclear(column, "terminated", None if is_flag else mark)

    def _end_mark(self, column: pl.Series) -> str | None:
        """A value that only last rows have, unless chance, the state or the step explains it."""
        is_last = np.zeros(len(column), bool)
        is_last[self._rows(self._last)] = True
        earlier, final = column.filter(~is_last).unique(), column.filter(is_last)
        marks = final.filter(~final.is_in(earlier.implode()) & ~is_missing(final))
        if marks.is_empty() or len(earlier) > _MOST_STATUSES:
            return None
        mark = marks.mode().sort().head(1)
        if (~is_missing(earlier)).sum() > 1:
            if is_last.mean() ** (marks == mark).sum() > _BY_CHANCE:
                return None
            for cause in (self.state.codes, self._step):
                if pl.DataFrame({"a": cause, "b": column}).n_unique() == len(np.unique(cause)):
                    return None
        return str(plain_text(mark)[0])


def joined_logs(tables: Sequence[LogTable], parts: Sequence[Demonstrations]) -> Demonstrations:
    """The tables' episodes one after another, apart even where their labels are the same."""
    if len(parts) == 1:
        return parts[0]
    actions = [part.step_actions for part in parts if part.step_actions is not None]
    if 0 < len(actions) < len(parts):
        bare = next(table for table in tables if table.action is None)
        raise InputError(f"{bare.name} has no actions, but other demonstrations have them")
    return Demonstrations.from_steps(
        np.concatenate([part.step_states for part in parts]),
        np.concatenate(actions) if actions else None,
        np.concatenate([part.lengths for part in parts]),
        np.concatenate([part.terminated for part in parts]),
        strict=parts[0].strict,
    )


@contextmanager
def naming_rows(tables: Sequence[LogTable]) -> Iterator[None]:
    """Reword an error about a step of these tables' joined episodes, so that it names the row."""
    try:
        yield
    except BadStep as error:
        episode = error.episode
        for table in tables:
            if episode < len(table):
                raise table.error_at(episode, error.step, error.reason) from None
            episode -= len(table)
        raise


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
