"""Put the rows of a log in order: by step, by time, or as they come. None moves on a guess."""

import re
from typing import TypeVar

import numpy as np
import polars as pl

from mdp.basics import Bools, Floats, Ints, frozen, unsigned
from mdp.errors import InputError
from mdp.linalg import kernel
from mdp.tables._numbering import LabelColumn, Numbering
from mdp.tables._quantities import is_quantity
from mdp.tables._roles import IGNORE, key, naming
from mdp.tables._table import Table, is_missing, shown
from mdp.tables._times import is_clock, readings

# Keys of the headers of times, which may start anywhere, and of anything that may give the order.
_TIME = r"(?!time(step|out|limit)).*(time|frame|date|tick|stamp|clock).*|ts|ms|sec(ond)?s?"
_ORDER = (
    rf"{_TIME}|t|seq(uence)?|order|.*(step|turn|period|round|day|week|month|year)(no|number|id)?"
)
# In units of the shortest interval: how long a regular one may be, and one with a row missing.
_REGULAR, _GAP = 1.25, 1.75

Values = TypeVar("Values", Ints, Bools, Floats)


class Episodes:
    """A log's episodes, end to end in the order of their labels.

    `rows` has the table's row at each position, and `last` each episode's last position.
    """

    def __init__(self, table: Table, labels: LabelColumn, strict: bool) -> None:
        self._table, self._labels = table, Numbering.found_in([labels], "episode")
        self._episode = self._labels.encode(labels)
        self.role = next((role for role in ("step", "time") if role in table), None)
        self._order: Ints | None = None
        episode = self._episode
        changes = np.flatnonzero(episode[1:] != episode[:-1])
        self._are_together = len(changes) + 1 == len(self._labels)
        self._are_sorted = self._are_together and bool(
            (episode[changes] < episode[changes + 1]).all()
        )
        self.lengths: Ints = (
            np.diff(changes, prepend=-1, append=len(episode) - 1)
            if self._are_sorted
            else np.bincount(episode)
        )
        self.last: Ints = np.cumsum(self.lengths) - 1
        self.first: Ints = self.last + 1 - self.lengths
        self._refuse_lost_labels()
        if self.role is None:
            self._keep_the_order()
        else:
            self._sort_by(table[self.role], strict)

    def __len__(self) -> int:
        return len(self.lengths)

    def rows(self, positions: Ints) -> Ints:
        """The table's rows at these positions."""
        return positions if self._order is None else self._order[positions]

    def in_order(self, by_row: Values) -> Values:
        """Values of the table's rows, by position."""
        return by_row if self._order is None else by_row.take(self._order)

    def error(self, position: int | np.integer, role: str | None, reason: str) -> InputError:
        """An error that names the row, with the table's own episode and step."""
        row = int(position if self._order is None else self._order[position])
        place = self._labels.describe(self._episode[row])
        if self.role:
            place += f", {self.role} {shown(self._table[self.role][row])[1:-1]}"
        return self._table.error(row, self._table[role] if role else None, f"{place}: {reason}")

    def _refuse_lost_labels(self) -> None:
        """NA would gather rows from several episodes into one of its own.

        Among names it may be a name, but what a program writes for an error never is.
        """
        labels = self._labels.values
        if labels.dtype == pl.String and "step" not in self._table:
            lost = labels.str.contains(r"^(#.*[!?]|#N/A|NaN|nan)$")
            missing = lost | is_missing(labels)
            if missing.sum() == labels.cast(pl.Int64, strict=False).null_count():
                lost = missing
            if 0 < lost.sum() < len(labels):
                row = int(lost.to_numpy()[self._episode].argmax())
                raise self._table.error(row, self._table["episode"], "the episode is missing")

    def _intervals(self, by_row: Ints | Floats) -> tuple[Floats, Bools]:
        """From each position to the next, and whether both are in one episode."""
        within = np.ones(len(by_row) - 1, bool)
        within[self.last[:-1]] = False
        ordered = by_row if self._order is None else by_row.take(self._order)
        return np.diff(ordered.astype(np.result_type(ordered, np.int64))), within

    def _sort_by(self, column: pl.Series, strict: bool) -> None:
        step, *others = readings(self._table, column)
        is_count = self.role == "step" and not re.fullmatch(_TIME, key(column.name))
        if step.dtype.kind == "f":
            is_count &= bool(((step == np.floor(step)) & (np.abs(step) < 2**53)).all())
            step = step.astype(np.int64) if is_count else step
        if others or not self._count_up_by_one(step):
            self._order = np.lexsort((step, self._episode))
            self._refuse_unclear_order(column, step, others)
            # Dates, and numbers with decimals, are times under any header.
            is_count &= not column[:1].cast(pl.Float64, strict=False).has_nulls()
            is_count &= not column.dtype.is_temporal()
            if self.role == "step":
                self._refuse_gaps(column, step, is_count)
        elif column.dtype.is_temporal():
            is_count = False
        if strict and is_count:
            self._refuse_late_starts(column, step)

    def _count_up_by_one(self, step: Ints | Floats) -> bool:
        """Arrange the rows with no sorting, if that is what their steps do."""
        if step.dtype.kind == "f" or not -(2**53) < step.min() <= step.max() < 2**53:
            return False
        if self._are_sorted:
            follows = step[1:] - step[:-1] == 1
            follows[self.last[:-1]] = True
            if follows.all():
                return True
        self._order = np.full(len(step), -1, np.int32)
        steps = frozen(step.astype(np.int64))
        return _place(unsigned(self._episode), steps, self.lengths, self._order)

    def _refuse_unclear_order(
        self, column: pl.Series, step: Ints | Floats, others: list[Ints | Floats]
    ) -> None:
        intervals, within = self._intervals(step)
        if (tied := within & (intervals == 0)).any():
            other = self._table.row_number(int(self.rows(np.flatnonzero(tied))[0]))
            raise self.error(
                tied.argmax() + 1, self.role, f"this {self.role} is also in row {other}"
            )
        doubts = [(other, "day, month and year could be in another order") for other in others]
        if is_clock(column):
            doubts.append(
                (np.arange(len(step)), "the rows are out of order, or midnight has passed")
            )
        for times, doubt in doubts:
            if (back := within & (self._intervals(times)[0] <= 0)).any():
                reason = f"{doubt}; write times as in 2024-01-31 23:59"
                raise self.error(back.argmax(), self.role, reason)

    def _refuse_gaps(self, column: pl.Series, step: Ints | Floats, is_count: bool) -> None:
        """Where most steps are evenly spaced, a longer interval is the trace of a lost row."""
        intervals, within = self._intervals(step)
        if not within.any():
            return
        stride = intervals[within].min()
        if is_count and (stride == 1 or within.sum() == 1):
            stride = 1
        elif np.mean(intervals[within] <= _REGULAR * stride) < 0.5:
            return
        if (gaps := within & (intervals >= _GAP * stride)).any():
            before = step[self.rows(np.flatnonzero(gaps))[0]]
            missing = f"step {before + stride} is" if is_count else "the step before seems to be"
            raise self.error(
                gaps.argmax() + 1,
                "step",
                f"{missing} missing; if a row was lost, split the episode there by giving the "
                f"later rows a new label{', and count their steps afresh' * is_count}; if "
                "these are times at uneven intervals, give "
                f"{naming('time', column.name)}",
            )

    def _refuse_late_starts(self, column: pl.Series, step: Ints | Floats) -> None:
        """They are the only trace of lost first rows, or of a slip in an episode's label."""
        firsts = step[self.rows(self.first)]
        if firsts.min() != firsts.max():
            raise self.error(
                self.first[np.argmax(firsts != firsts.min())],
                "step",
                f"the episode starts here, but others start at step {firsts.min()}, so its "
                "first rows may be lost or have a slip in the episode's label; if neither, give "
                f"{naming('time', column.name)} or strict=False",
            )

    def _keep_the_order(self) -> None:
        """With no steps, an episode's rows must be together, and no column may gainsay them."""
        table, advice = self._table, f"name a column of steps, as in {naming('step', 'NAME')}"
        if table.format == "folder":
            raise InputError(f"{table.name} is a folder, whose rows have no order: {advice}")
        if not self._are_sorted:
            self._order = np.argsort(self._episode, kind="stable")
        if not self._are_together:
            intervals, within = self._intervals(np.arange(table.n_rows))
            raise self.error(
                np.argmax(within & (intervals > 1)) + 1,
                "episode",
                "its rows are not together, so they may be out of order or belong to two "
                f"episodes; {advice}",
            )
        for column in filter(self._gainsays, table.others):
            raise InputError(
                f"{table.name} has no steps, and its rows do not follow column {column.name!r} "
                f"step by step: give {naming('step', column.name)} to sort by it, or "
                f"{naming(IGNORE, column.name)} to keep their order"
            )

    def _gainsays(self, column: pl.Series) -> bool:
        """Whether a column may hold steps or times, and then shows rows moved or lost."""
        if not (is_quantity(column) or column.dtype.is_temporal() or column.dtype == pl.String):
            return False
        try:
            found = readings(self._table, column)
        except InputError:
            return bool(re.fullmatch(_ORDER, key(column.name)))
        intervals, within = self._intervals(found[0])
        intervals = intervals[within]
        is_date = column.dtype != pl.Duration and re.search(r"\d[-/:.]\d+[-/:.]\d", str(column[0]))
        if is_date or re.fullmatch(_ORDER, key(column.name)):
            skips = np.isin(intervals, (0, 1)).sum() < len(intervals) <= 2 * (intervals == 1).sum()
            return skips or all((self._intervals(times)[0][within] < 0).any() for times in found)
        # Under any other header, steps show as the same numbers once each in every episode.
        frame = pl.DataFrame({"episode": self._episode, "value": found[0]})
        spans = frame.group_by("episode").agg(
            least=pl.col("value").min(),
            counts=(pl.col("value").n_unique() == pl.len())
            & (pl.col("value").max() - pl.col("value").min() + 1 == pl.len()),
        )
        counts = spans["counts"].all() and spans["least"].n_unique() == 1
        return counts and self.lengths.max() > 2 and bool((intervals != 1).any())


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
