"""Number the labels of states, actions and episodes. A label is text, and never a size."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import SupportsInt

import numpy as np
import polars as pl

from mdp.basics import FORMULA, Bools, Ints
from mdp.errors import InputError, suggestion
from mdp.linalg import threads_for, together
from mdp.tables._table import MISSING, Table, is_blank, shown

BLANK = -1
_NARROW = (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)
_MOST_COMPARED = 20_000  # labels, for a suggestion


class LabelColumn:
    """A column as its `distinct` labels, null among them, and each cell's position there."""

    def __init__(self, table: Table, role: str, *, blank_allowed: bool = False) -> None:
        self.table, self.column = table, table[role]
        self.as_typed, self.codes = _distinct_cells(_as_labels(table, self.column))
        self.distinct = _tidy(self.as_typed, table.usual_mark)
        if self.distinct.has_nulls() and not blank_allowed:
            index = int(is_blank(self.column).to_numpy().argmax())
            merged = (
                "; if it is merged with the one above, unmerge them and repeat the label, as "
                "pandas does with to_excel(merge_cells=False)"
            )
            raise table.error(index, self.column, "the cell is empty" + merged * table.is_workbook)

    def blank_missing(self, known: Iterable[pl.Series]) -> None:
        """Take NA and its like for empty cells, unless they are among the `known` labels."""
        if self.distinct.dtype == pl.String:
            real = {cell for part in known for cell in _marks_of_missing(part)}
            missing = self.distinct.is_in([mark for mark in MISSING if mark not in real])
            self.as_typed = self.as_typed.set(missing.fill_null(False), None)
            self.distinct = _tidy(self.as_typed, self.table.usual_mark)

    def is_blank(self, rows: Ints) -> Bools:
        """Which of these rows have no label."""
        return np.asarray(self.distinct.is_null().to_numpy()[self.codes[rows]])


def label_columns(table: Table, roles: Sequence[str], may_be_blank: str = "") -> list[LabelColumn]:
    """Several columns, at the same time if they are long."""
    jobs = [partial(LabelColumn, table, role, blank_allowed=role == may_be_blank) for role in roles]
    return together(jobs) if threads_for(table.n_rows) > 1 else [job() for job in jobs]


class Numbering:
    """Distinct labels, numbered from 0. Integers are held as integers while all of them are."""

    def __init__(self, values: pl.Series, what: str, *, as_typed: bool = False) -> None:
        self.values, self.what, self._as_typed = values, what, as_typed
        self._found: dict[LabelColumn, Ints] = {}
        self._are_numbers = values.dtype == pl.Int64 and np.array_equal(
            values.to_numpy(), np.arange(len(values))
        )

    @classmethod
    def found_in(cls, columns: Iterable[LabelColumn], what: str) -> "Numbering":
        """Integers in order and then text, so that the order of the rows does not matter."""
        parts = _alike([column.distinct for column in columns])
        values = pl.concat(parts).drop_nulls().unique()
        if values.dtype == pl.String:
            keys = pl.DataFrame({"number": values.cast(pl.Int64, strict=False), "text": values})
            if keys["number"].is_not_null().any():
                return cls(keys.sort("number", "text", nulls_last=True)["text"], what)
        return cls(values.sort(), what)

    @classmethod
    def named(cls, names: Sequence[str] | None, size: int, what: str) -> "Numbering":
        """A model's names, or else its numbers. Names such as 1 and 1.0 must be typed exactly."""
        if names is None:
            return cls(pl.Series(np.arange(size)), what)
        tidy = _tidy(pl.Series(names))
        apart = tidy.n_unique() == size and not tidy.has_nulls()
        return cls(tidy if apart else pl.Series(names), what, as_typed=not apart)

    def __len__(self) -> int:
        return len(self.values)

    def names(self) -> list[str] | None:
        """The labels as a model's names. None if each is its own number."""
        return None if self._are_numbers else self.values.cast(pl.String).to_list()

    def describe(self, number: SupportsInt) -> str:
        """A label as messages name it."""
        return f"{self.what} {shown(self.values[int(number)])}"

    def numbers(self, labels: Iterable[object], where: str) -> Ints:
        """The numbers of labels that the user typed."""
        typed = pl.Series([str(label) for label in labels], dtype=pl.String)
        numbers = self._look_up(_tidy(typed))
        if (numbers < 0).any():
            raise InputError(f"{where}: {self._unknown(typed[int(numbers.argmin())])}")
        return numbers

    def encode(self, column: LabelColumn) -> Ints:
        """The number of each cell's label, or BLANK."""
        numbers = self.numbers_of_distinct(column)
        if np.array_equal(numbers, np.arange(len(numbers))):
            return column.codes
        return numbers.take(column.codes)

    def numbers_of_distinct(self, column: LabelColumn) -> Ints:
        """The numbers of a column's distinct labels, each of which must be known."""
        if column in self._found:
            return self._found[column]
        distinct = column.as_typed if self._as_typed else column.distinct
        numbers, filled = self._look_up(distinct), column.distinct.is_not_null().to_numpy()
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


def _distinct_cells(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct cells, null among them, and each cell's position there."""
    least, most = (column.min(), column.max()) if column.dtype != pl.String else (None, None)
    if isinstance(least, int) and isinstance(most, int) and 0 <= least <= most < len(column):
        # Counting small integers is far quicker than hashing them.
        cells = column.cast(pl.Int32).fill_null(most + 1).to_numpy()
        present = np.bincount(cells, minlength=most + 2) > 0
        distinct = pl.Series(np.flatnonzero(present)).replace(most + 1, None)
        if present[:-1].all():
            return distinct, cells
        return distinct, (np.cumsum(present, dtype=np.int32) - 1).take(cells)
    text = column.cast(pl.String)
    text = text.fill_null("") if text.has_nulls() else text
    coded = text.cast(pl.Categorical(pl.Categories.random())).to_physical()
    codes = coded.to_numpy().view(np.int32)
    examples = np.empty(codes.max() + 1, np.int32)
    examples[codes] = np.arange(len(codes), dtype=np.int32)
    return text.gather(examples), codes


def _tidy(labels: pl.Series, mark: str = ".") -> pl.Series:
    """Labels that mean the same are the same, and are integers if all of them are.

    Spaces around them go, accents are composed, and 1.0 or 1e+05 is a whole number.
    """
    if labels.dtype != pl.String:
        return labels
    labels = labels.str.strip_chars().str.normalize("NFC").replace("", None)
    # Beside decimal commas, 1.000 may be a thousand.
    zeros = r"\.0+" if mark == "." else r",0+|\.0{1,2}|\.0{4,}"
    if labels.str.contains(r"^-?\d+[.,eE]").any():
        labels = labels.str.replace(rf"^(?:-?(0)|(-?[1-9]\d*))(?:{zeros})$", "${1}${2}")
        scientific = labels.str.extract(r"^(-?\d(?:[.,]\d+)?[eE]\+\d+)$").str.replace(",", ".")
        values = scientific.cast(pl.Float64, strict=False)
        whole = ((values % 1 == 0) & (values.abs() < 2**53)).fill_null(False)
        labels = values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole, labels)
    integers = labels.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).equals(labels) else labels


def _marks_of_missing(labels: pl.Series) -> list[str]:
    return labels.filter(labels.is_in(MISSING)).to_list() if labels.dtype == pl.String else []


def _alike(parts: list[pl.Series]) -> list[pl.Series]:
    if all(part.dtype == pl.Int64 for part in parts):
        return parts
    return [part.cast(pl.String) for part in parts]


def _as_labels(table: Table, column: pl.Series) -> pl.Series:
    """Integers or text."""
    if column.dtype.is_integer() or column.dtype == pl.String:
        return column.cast(pl.Int64) if column.dtype in _NARROW else column
    if column.dtype.is_float():  # what pandas makes of integers with a gap
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        if whole.cast(column.dtype).equals(column):
            return whole
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        message = f"{table.name}: column {column.name!r} holds {column.dtype}, not labels"
        raise InputError(message) from error
