"""The table of demonstrations."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl

from mdp.basics import Bools, Ints
from mdp.errors import InputError
from mdp.logs import NO_ACTION, BadStep, Demonstrations
from mdp.tables._binning import Edges, put_in_bins
from mdp.tables._episodes import Episodes
from mdp.tables._numbering import BLANK, LabelColumn, Numbering, as_labels, label_columns
from mdp.tables._quantities import flags, is_quantity
from mdp.tables._roles import Kind, key, plain_text
from mdp.tables._table import Table, is_missing

DEMOS = Kind(
    "demos",
    "demonstrations",
    ("episode", "state"),
    ("step", "time", "action", "terminated", "next_state"),
)
# Keys of headers that explain why a flag is set only on last rows, and mark no real end.
_NO_ENDING = r"trunc|timeout|timelimit|cutoff|censor|reward|^rews?$|^r$|note|comment"
_UNKNOWN_STATE = r"no row for state|the model has no state"
_DECIMALS, _SAMPLE = r"\d\.\d*[1-9]|^-?\d+,\d*[1-9]\d*$", 1_000
_MOST_STATUSES = 8
_BY_CHANCE = 1e-2  # a value that falls on last rows less often than this is tied to them


class LogTable:
    """One row for each step."""

    def __init__(self, table: Table, bins: Mapping[str, Edges] | None, strict: bool) -> None:
        self._table, self.name, self._strict = table, table.name, strict
        if bins:
            put_in_bins(table, bins)
        roles = [role for role in ("state", "episode", "action") if role in table]
        self.state, episode, *actions = label_columns(table, roles, may_be_blank="action")
        self.action = actions[0] if actions else None
        self._episodes = episodes = Episodes(table, episode, strict)
        self._last_rows = episodes.rows(episodes.last)
        # Where each row has its next state, the last one says where the episode got to.
        self.arrival = None
        if "next_state" in table:
            closing = table.rows(self._last_rows)
            self.arrival = LabelColumn(closing, "next_state", blank_allowed=True)

    def actions_before_the_last(self) -> list[pl.Series]:
        """The labels that are surely actions, since the episode went on after them."""
        if self.action is None or self.action.distinct.dtype != pl.String:
            return []
        earlier = np.bincount(np.delete(self.action.codes, self._last_rows))
        return [self.action.distinct.gather(np.flatnonzero(earlier))]

    def blank_missing(self, states: Sequence[pl.Series], actions: Sequence[pl.Series]) -> None:
        """Take NA and its like for no action or next state, unless these labels have them."""
        if self.arrival is not None:
            self.arrival.blank_missing(states)
        if self.action is not None:
            self.action.blank_missing(actions)
            self.action = None if self.action.distinct.is_null().all() else self.action

    def demonstrations(self, states: Numbering, actions: Numbering) -> Demonstrations:
        """The episodes, in the order of their labels."""
        episodes = self._episodes
        state = episodes.in_order(states.encode(self.state))
        action = None if self.action is None else episodes.in_order(actions.encode(self.action))
        lengths, last, terminated = episodes.lengths, episodes.last, self._read_endings()
        if self.arrival is not None:
            if episodes.role is None:
                self._refuse_broken_chains(states, state)
            arrival = states.encode(self.arrival)
            added = arrival != BLANK
            if action is not None:
                added &= action[last] != BLANK
                action = np.insert(action, last[added] + 1, NO_ACTION)
            state = np.insert(state, last[added] + 1, arrival[added])
            lengths = lengths + added
        with naming_rows([self]):
            return Demonstrations.from_steps(
                state, action, lengths, terminated, strict=self._strict
            )

    def measured(self) -> str | None:
        """The header of a column of the state that has numbers with decimals."""
        for part in self._table.parts("state"):
            labels = as_labels(self._table, part.head(_SAMPLE)).cast(pl.String)
            if labels.str.contains(_DECIMALS).any():
                return part.name
        return None

    def __len__(self) -> int:
        return len(self._episodes)

    def error_at(self, episode: int, step: int, reason: str) -> InputError:
        """An error about a step, with its row and the table's own episode and step."""
        episodes = self._episodes
        position = min(episodes.first[episode] + step, episodes.last[episode])
        return episodes.error(position, None, reason)

    def _refuse_broken_chains(self, states: Numbering, state: Ints) -> None:
        """With no steps, the next states are the evidence that the rows are in order."""
        earlier = np.delete(np.arange(len(state)), self._episodes.last)
        if not len(earlier):
            return
        moves = self._table.rows(self._episodes.rows(earlier))
        following = states.encode(LabelColumn(moves, "next_state", blank_allowed=True))
        if (wrong := (following != state[earlier + 1]) & (following != BLANK)).any():
            reason = (
                "the next row has another state, so rows are missing or out of order; if a row "
                "was lost, split the episode there by giving the later rows a new label"
            )
            raise self._episodes.error(earlier[wrong.argmax()], "next_state", reason)

    def _read_endings(self) -> Bools:
        """The flag is on the last row, on the last action, or on every row of the episode."""
        episodes = self._episodes
        if "terminated" not in self._table:
            self._refuse_unnamed_endings()
            return np.zeros(len(episodes), bool)
        marked = episodes.in_order(flags(self._table, self._table["terminated"]))
        last, lengths = episodes.last, episodes.lengths
        counts = np.add.reduceat(marked, episodes.first, dtype=np.int64)
        on_action = marked[last - 1] & (lengths > 1)
        if self.action is not None:
            on_action &= self.action.is_blank(self._last_rows) | marked[last]
        early = (counts > marked[last].astype(int) + on_action) & (counts < lengths)
        if early.any():
            first = episodes.first[early.argmax()]
            reason = "the episode is terminated here, but goes on"
            raise episodes.error(first + marked[first:].argmax(), "terminated", reason)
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
        is_last[self._last_rows] = True
        earlier, final = column.filter(~is_last).unique(), column.filter(is_last)
        marks = final.filter(~final.is_in(earlier.implode()) & ~is_missing(final))
        if marks.is_empty() or len(earlier) > _MOST_STATUSES:
            return None
        mark = marks.mode().sort().head(1)
        if (~is_missing(earlier)).sum() > 1:
            if is_last.mean() ** (marks == mark).sum() > _BY_CHANCE:
                return None
            episodes, rows = self._episodes, np.arange(len(column))
            steps = rows - np.repeat(episodes.first, episodes.lengths)
            ordered = column.gather(episodes.rows(rows))
            for cause in (episodes.in_order(self.state.codes), steps):
                if pl.DataFrame({"a": cause, "b": ordered}).n_unique() == len(np.unique(cause)):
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
    return parts[0].joined(*parts[1:])


@contextmanager
def suggesting_bins(tables: Sequence[LogTable]) -> Iterator[None]:
    """Add to an error about an unknown state that measurements need bins, if the logs have any."""
    try:
        yield
    except InputError as error:
        is_unknown = re.search(_UNKNOWN_STATE, str(error))
        if is_unknown and (header := next(filter(None, (t.measured() for t in tables)), None)):
            raise InputError(
                f"{str(error).rstrip('.')}{'.' * (str(error)[-1] != '?')} If column {header!r} "
                "holds measurements, give `bins` to group its values into states"
            ) from None
        raise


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
