"""Number the labels of states, actions and episodes. A label is text, and never a size."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import SupportsInt

import numpy as np
import polars as pl

from mdp.basics import FORMULA, Bools, Ints
from mdp.errors import InputError, suggestion
from mdp.linalg import threads_for, together
from mdp.tables._spelling import as_tuples, same_tuples, tidy
from mdp.tables._table import MISSING, Table, is_missing, shown

BLANK = -1
_NARROW = (pl.Int8, pl.Int16, pl.UInt8, pl.UInt16)
_SAMPLE, _FEW = 2_000, 6  # cells that show what a column is like, and labels worth comparing
_MOST_COMPARED = 20_000  # labels, for a suggestion


class LabelColumn:
    """A column as its `distinct` labels, null among them, and each cell's position there.

    `as_typed` has the labels as they came, and `spelt` tidied but with tuples as they were written.
    """

    def __init__(self, table: Table, role: str, *, blank_allowed: bool = False) -> None:
        self.table, self.column = table, table[role]
        self.as_typed, self.codes = _distinct_labels(table, self.column, blank_allowed)
        self._tidy()
        if not blank_allowed:
            _refuse_blanks(table, self.column, self.distinct.is_null(), self.codes)

    def _tidy(self) -> None:
        self.spelt = tidy(self.as_typed, self.table.usual_mark)
        self.distinct = same_tuples(self.spelt)
        if self.distinct is not self.spelt:
            brackets = pl.DataFrame({"label": self.distinct, "opens": self.spelt.str.head(1)})
            if (twice := brackets.unique()["label"]).is_duplicated().any():
                raise InputError(
                    f"{self.table.name}: column {self.column.name!r} has "
                    f"{twice.filter(twice.is_duplicated())[0]} in both round and square brackets, "
                    "which may be one label or two"
                )

    def blank_missing(self, known: Iterable[pl.Series]) -> None:
        """Take NA and its like for empty cells, unless they are among the `known` labels."""
        if self.distinct.dtype == pl.String:
            real = {cell for part in known for cell in _marks_of_missing(part)}
            missing = self.distinct.is_in([mark for mark in MISSING if mark not in real])
            self.as_typed = self.as_typed.set(missing.fill_null(False), None)
            self._tidy()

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
        self._spellings: list[LabelColumn] = []
        self._found: dict[LabelColumn, Ints] = {}
        self._are_numbers = values.dtype == pl.Int64 and np.array_equal(
            values.to_numpy(), np.arange(len(values))
        )

    @classmethod
    def found_in(cls, columns: Sequence[LabelColumn], what: str) -> "Numbering":
        """Integers in order and then text, so that the order of the rows does not matter."""
        parts = _alike([column.distinct for column in columns])
        values = pl.concat(parts).drop_nulls().unique().sort()
        if values.dtype == pl.String and (whole := values.cast(pl.Int64, strict=False)).count():
            keys = pl.DataFrame({"number": whole, "text": values})
            values = keys.sort("number", "text", nulls_last=True)["text"]
        numbering = cls(values, what)
        numbering._spellings = [column for column in columns if column.spelt is not column.distinct]
        return numbering

    @classmethod
    def named(cls, names: Sequence[str] | None, size: int, what: str) -> "Numbering":
        """A model's names, or else its numbers. Names such as 1 and 1.0 must be typed exactly."""
        if names is None:
            return cls(pl.Series(np.arange(size)), what)
        labels = same_tuples(tidy(pl.Series(names)))
        apart = labels.n_unique() == size and not labels.has_nulls()
        return cls(labels if apart else pl.Series(names), what, as_typed=not apart)

    def __len__(self) -> int:
        return len(self.values)

    def names(self) -> list[str] | None:
        """The labels as a model's names. None if each is its own number."""
        if self._are_numbers:
            return None
        names = self.values.cast(pl.String)
        for column in reversed(self._spellings):  # a tuple is written as in the first that has it
            pairs = pl.DataFrame({"label": column.distinct, "spelt": column.spelt}).drop_nulls()
            label, spelt = pairs.group_by("label").min()
            names = self.values.replace_strict(label, spelt, default=names)
        return names.to_list()

    def has(self, label: object) -> bool:
        """Whether a label that the user typed is among these."""
        return bool(self._look_up(same_tuples(tidy(pl.Series([str(label)]))))[0] >= 0)

    def describe(self, number: SupportsInt) -> str:
        """A label as messages name it."""
        return f"{self.what} {shown(self.values[int(number)])}"

    def numbers(self, labels: Iterable[object], where: str) -> Ints:
        """The numbers of labels that the user typed."""
        typed = pl.Series([str(label) for label in labels], dtype=pl.String)
        numbers = self._look_up(same_tuples(tidy(typed)))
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


def _distinct_labels(
    table: Table, column: pl.Series, blank_allowed: bool
) -> tuple[pl.Series, Ints]:
    """As `_distinct_cells`. The columns of a struct are read one by one, and joined as tuples."""
    if column.dtype != pl.Struct:
        return _distinct_cells(as_labels(table, column))
    columns = column.struct.unnest().get_columns()
    parts = [_distinct_labels(table, part, blank_allowed) for part in columns]
    codes = parts[0][1]
    for labels, own in parts[1:]:
        codes = _distinct_cells(pl.Series(codes.astype(np.int64) * len(labels) + own))[1]
    examples = _examples(codes)
    cells = [tidy(labels, table.usual_mark).gather(own[examples]) for labels, own in parts]
    # A last action is missing only if all its parts are.
    absent = pl.Series(np.all([is_missing(c) for c in cells], axis=0) & blank_allowed)
    for part, labels in zip(columns, cells, strict=True):
        _refuse_blanks(table, part, labels.is_null() & ~absent, codes)
    return cells[0].cast(pl.String).zip_with(absent, as_tuples(cells)), codes


def _refuse_blanks(table: Table, column: pl.Series, blank: pl.Series, codes: Ints) -> None:
    if blank.any():
        merged = (
            "; if it is merged with the one above, unmerge them and repeat the label, as "
            "pandas does with to_excel(merge_cells=False)"
        ) * (table.format == "workbook")
        raise table.error(
            int(blank.to_numpy()[codes].argmax()), column, f"the cell is empty{merged}"
        )


def _examples(codes: Ints) -> Ints:
    """A row that has each code."""
    examples = np.empty(codes.max() + 1, np.int32)
    examples[codes] = np.arange(len(codes), dtype=np.int32)
    return examples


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
    return _distinct_text(text.fill_null("") if text.has_nulls() else text)


def _distinct_text(text: pl.Series) -> tuple[pl.Series, Ints]:
    """Comparing cells costs a tenth of hashing them, which pays for runs and for few labels."""
    head = text.head(_SAMPLE)
    if len(text) > _SAMPLE and head.rle_id()[-1] < _SAMPLE // 4:
        starts = np.flatnonzero(np.append(True, (text[1:] != text[:-1]).to_numpy()))
        if 2 * len(starts) < len(text):
            distinct, codes = _distinct_text(text.gather(starts))
            return distinct, np.repeat(codes, np.diff(starts, append=len(text)))
    if len(few := head.unique()) <= _FEW:
        places = np.zeros(len(text), np.uint8)
        for place, label in enumerate(few, 1):
            places += (text == label).to_numpy().view(np.uint8) * np.uint8(place)
        if places.all():
            return few, np.subtract(places, 1, dtype=np.int32)
    coded = text.cast(pl.Categorical(pl.Categories.random())).to_physical()
    codes = coded.to_numpy().view(np.int32)
    return text.gather(_examples(codes)), codes


def _marks_of_missing(labels: pl.Series) -> list[str]:
    return labels.filter(labels.is_in(MISSING)).to_list() if labels.dtype == pl.String else []


def _alike(parts: list[pl.Series]) -> list[pl.Series]:
    if all(part.dtype == pl.Int64 for part in parts):
        return parts
    return [part.cast(pl.String) for part in parts]


def as_labels(table: Table, column: pl.Series) -> pl.Series:
    """Integers or text."""
    if column.dtype.is_integer() or column.dtype == pl.String:
        return column.cast(pl.Int64) if column.dtype in _NARROW else column
    if column.dtype.is_float():  # what pandas makes of integers with a gap
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        if whole.cast(column.dtype).equals(column):
            return whole
    try:
        if column.dtype in (pl.List, pl.Array):
            quoted = pl.element().fill_null("").str.replace(r"^(.*,.*|)$", "'${1}'")
            parts = column.cast(pl.List(pl.String)).list.eval(quoted)
            return ("(" + parts.list.join(", ") + ")").alias(column.name)
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        message = f"{table.name}: column {column.name!r} holds {column.dtype}, not labels"
        raise InputError(message) from error
