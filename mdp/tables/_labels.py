"""Number the labels of states, actions and episodes. A label is text, and never a size."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from mdp._errors import InputError, suggestion
from mdp._files import FORMULA
from mdp._threads import threads_for, together
from mdp._types import Ints
from mdp.tables._factorise import factorise, take
from mdp.tables._table import Table, is_blank, shown

BLANK = -1
_MOST_COMPARED = 20_000  # labels, for a suggestion


class Coded:
    """A column as its `distinct` labels and each cell's position among them."""

    def __init__(self, table: Table, role: str, *, blank_allowed: bool = False) -> None:
        self.table, self.column = table, table[role]
        distinct, self.codes = factorise(_as_labels(table, self.column))
        if distinct.dtype == pl.String:
            distinct = _tidy(distinct).replace("", None)
        self.distinct = _as_integers_if_exact(distinct)
        if self.distinct.has_nulls() and not blank_allowed:
            index = int(is_blank(self.column).to_numpy().argmax())
            raise table.error(index, self.column, "the cell is empty")


def coded(table: Table, roles: Sequence[str], may_be_blank: str = "") -> list[Coded]:
    """Several columns, at the same time if they are long."""
    jobs = [partial(Coded, table, role, blank_allowed=role == may_be_blank) for role in roles]
    return together(jobs) if threads_for(table.n_rows) > 1 else [job() for job in jobs]


class Labels:
    """Distinct labels, numbered from 0. Integers are held as integers while all of them are."""

    def __init__(self, values: pl.Series, what: str) -> None:
        self.values, self.what = values, what
        self._found: dict[Coded, Ints] = {}
        self._are_numbers = values.dtype == pl.Int64 and np.array_equal(
            values.to_numpy(), np.arange(len(values))
        )

    @classmethod
    def found_in(cls, columns: Iterable[Coded], what: str) -> "Labels":
        """Integers in order and then text, so that the order of the rows does not matter."""
        parts = _alike([column.distinct for column in columns])
        values = pl.concat(parts).drop_nulls().unique()
        if values.dtype == pl.String:
            keys = pl.DataFrame({"number": values.cast(pl.Int64, strict=False), "text": values})
            if keys["number"].is_not_null().any():
                return cls(keys.sort("number", "text", nulls_last=True)["text"], what)
        return cls(values.sort(), what)

    @classmethod
    def named(cls, names: Sequence[str] | None, size: int, what: str) -> "Labels":
        """A model's names, or else its numbers."""
        if names is None:
            return cls(pl.Series(np.arange(size)), what)
        tidy = _tidy(pl.Series(names))
        return cls(
            _as_integers_if_exact(tidy if tidy.n_unique() == size else pl.Series(names)), what
        )

    def __len__(self) -> int:
        return len(self.values)

    def names(self) -> list[str] | None:
        """The labels as a model's names. None if each is its own number."""
        return None if self._are_numbers else self.values.cast(pl.String).to_list()

    def describe(self, number: Any) -> str:
        """A label as messages name it."""
        return f"{self.what} {shown(self.values[int(number)])}"

    def numbers(self, labels: Iterable[Any], where: str) -> Ints:
        """The numbers of labels that the user typed."""
        typed = _tidy(pl.Series([str(label) for label in labels], dtype=pl.String))
        numbers = self._look_up(_as_integers_if_exact(typed))
        if (numbers < 0).any():
            raise InputError(f"{where}: {self._unknown(typed[int(numbers.argmin())])}")
        return numbers

    def encode(self, column: Coded) -> Ints:
        """The number of each cell's label, or BLANK."""
        numbers = self.numbers_of_distinct(column)
        if np.array_equal(numbers, np.arange(len(numbers))):
            return column.codes
        return take(numbers, column.codes)

    def numbers_of_distinct(self, column: Coded) -> Ints:
        """The numbers of a column's distinct labels, each of which must be known."""
        if column in self._found:
            return self._found[column]
        distinct = column.distinct
        numbers, filled = self._look_up(distinct), distinct.is_not_null().to_numpy()
        if (numbers[filled] < 0).any() and distinct.dtype == pl.String:
            # Our own tables guard labels that look like formulas with an apostrophe.
            bare = self._look_up(distinct.str.replace(rf"^'({FORMULA[1:]})", "${1}"))
            numbers = bare if (bare[filled] >= 0).all() else numbers
        if (unknown := (numbers < 0) & filled).any():
            index = int(unknown[column.codes].argmax())
            label = distinct[int(column.codes[index])]
            raise column.table.error(index, column.column, self._unknown(label))
        return self._found.setdefault(column, numbers)

    def _look_up(self, labels: pl.Series) -> Ints:
        labels, values = _alike([labels, self.values])
        if labels.equals(values):
            return np.arange(len(values), dtype=np.int32)
        if self._are_numbers and labels.dtype == pl.Int64:
            own = labels.fill_null(BLANK).to_numpy()
            return np.where((own >= 0) & (own < len(values)), own, BLANK).astype(np.int32)
        numbers = pl.Series(np.arange(len(values), dtype=np.int32))
        if 100 * len(labels) < len(values):  # a few labels need no table of them all
            wanted = values.is_in(labels.implode())
            values, numbers = values.filter(wanted), numbers.filter(wanted)
        return labels.replace_strict(values, numbers, default=BLANK).fill_null(BLANK).to_numpy()

    def _unknown(self, label: object) -> str:
        known = self.values.head(_MOST_COMPARED).cast(pl.String).str.head(60)
        return f"the model has no {self.what} {shown(label)}: {suggestion(str(label)[:60], known)}"


def _tidy(labels: pl.Series) -> pl.Series:
    """Labels that look the same are the same: spaces around them go, and accents are composed."""
    return labels.str.strip_chars().str.normalize("NFC")


def _alike(parts: list[pl.Series]) -> list[pl.Series]:
    if all(part.dtype == pl.Int64 for part in parts):
        return parts
    return [part.cast(pl.String) for part in parts]


def _as_labels(table: Table, column: pl.Series) -> pl.Series:
    """Integers or text."""
    if column.dtype in (pl.Int32, pl.Int64, pl.String):
        return column
    if column.dtype.is_float():  # what pandas makes of integers with a gap
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        if whole.cast(column.dtype).equals(column):
            return whole
        return column.cast(pl.String).str.strip_suffix(".0")
    if column.dtype in (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16, pl.UInt32):
        return column.cast(pl.Int64)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        message = f"{table.name}: column {column.name!r} holds {column.dtype}, not labels"
        raise InputError(message) from error


def _as_integers_if_exact(labels: pl.Series) -> pl.Series:
    integers = labels.cast(pl.Int64, strict=False)
    exact = labels.dtype != pl.String or integers.cast(pl.String).equals(labels)
    return integers if exact else labels
