"""One table from a file or a data frame, whose errors name the file, the row and the column."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from mdp import limits
from mdp._errors import InputError
from mdp._types import Ints
from mdp.tables._columns import LABEL_ROLES, Columns, Kind, key
from mdp.tables._delimited import find_layout, read_rows, usual_mark
from mdp.tables._frames import columns_of, read_parquet


class Table:
    """The columns of one table, less its blank rows. `table[role]` is the column with that role.

    Rows of text files are numbered as in a spreadsheet, those of Parquet files from 1 and those of
    data frames from 0. Each column's name is its header.
    """

    def __init__(
        self, source: Any, kind: Kind, columns: Columns, decimal: str | None = None
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        self.decimal = decimal
        self.usual_mark = decimal or "."
        self._first_row = 0
        self._kept: Ints | None = None
        if isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
            try:
                series = self._read_file(Path(source).expanduser().absolute(), kind, columns)
            except OSError as error:
                raise InputError(f"cannot read {self.name}: {error.strerror or error}") from error
        else:
            self.name = f"the table of {kind.name}"
            series = columns_of(source, self.name)
        roles, rest = columns.assign(kind, [column.name.strip() for column in series], self.name)
        series = self._without_blank_rows([_plain(column) for column in series])
        self._roles = {role: series[position] for role, position in roles.items()}
        self.others = [series[position] for position in rest]
        self.first, self.n_rows = series[0], len(series[0])
        if not self.n_rows:
            raise InputError(f"{self.name} has no rows")

    def __getitem__(self, role: str) -> pl.Series:
        return self._roles[role]

    def __contains__(self, role: str) -> bool:
        return role in self._roles

    def rows(self, indices: Ints) -> "Table":
        """The columns that have roles, at some of the rows."""
        part = copy.copy(self)
        part._roles = {role: column.gather(indices) for role, column in self._roles.items()}
        part._kept = indices if self._kept is None else self._kept[indices]
        part.others, part.n_rows = [], len(indices)
        return part

    def refuse_unclear_ending(self) -> None:
        """A column such as `done` may mark real ends or time limits, which differ in value."""
        for column in () if "terminated" in self else self.others:
            if key(column.name) in ("done", "dones", "terminal", "isterminal", "terminations"):
                raise InputError(
                    f"{self.name}: if column {column.name!r} marks real ends and not time limits, "
                    f"give --column terminated={column.name}; otherwise give "
                    f"--column ignore={column.name} (in Python, columns=)"
                )

    def row_number(self, index: int) -> int:
        """The number by which the user knows a row."""
        return self._first_row + int(index if self._kept is None else self._kept[index])

    def error(self, index: int, column: pl.Series | None, message: str) -> InputError:
        """An error about one row, or one cell."""
        place = "" if column is None else f", column {column.name!r}"
        return InputError(f"{self.name}, row {self.row_number(index)}{place}: {message}")

    def _read_file(self, path: Path, kind: Kind, columns: Columns) -> list[pl.Series]:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot read {self.name}: it is not an ordinary file")
        limits.check(f"bytes in {self.name}", path.stat().st_size, limits.MAX_FILE_BYTES)
        with path.open("rb") as file:
            if file.read(4) == b"PAR1":
                self._first_row = 1
                return read_parquet(path, self.name)

        def score(headers: Sequence[str]) -> float:
            found = columns.find(kind, headers)
            return sum(role in found for role in kind.required) / len(kind.required)

        layout = find_layout(path, self.name, score)
        limits.check(f"columns in {self.name}", len(layout.headers), limits.MAX_FEATURES + 10)
        roles, _ = columns.assign(kind, layout.headers, self.name)
        labels = {roles[role] for role in (*LABEL_ROLES, "step") if role in roles}
        self.usual_mark = self.decimal or usual_mark(layout, labels)
        frame = read_rows(path, self.name, layout, labels, self.usual_mark)
        if frame.width != len(layout.headers):
            raise InputError(f"{self.name}, row {layout.lines_above + 1}: a quote is misplaced")
        self._first_row = layout.lines_above + 2
        return [column.alias(header) for column, header in zip(frame, layout.headers, strict=True)]

    def _without_blank_rows(self, series: list[pl.Series]) -> list[pl.Series]:
        blank = pl.Series([True])
        # Numbers first: they settle the matter without a look at any text.
        for column in sorted(series, key=lambda column: column.dtype == pl.String):
            blank = is_blank(column) & blank
            if not blank.any():
                return series
        self._kept = np.flatnonzero(~blank.to_numpy())
        return [column.filter(~blank) for column in series]


def is_blank(column: pl.Series) -> pl.Series:
    """Which cells are empty."""
    if column.dtype == pl.String:
        return (column.str.strip_chars() == "").fill_null(True)
    return column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null()


def _plain(column: pl.Series) -> pl.Series:
    column = column.alias(column.name.strip())
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    return column.cast(pl.Float64) if column.dtype.is_decimal() else column


def shown(cell: object) -> str:
    """A cell as messages quote it."""
    text = str(cell).strip()
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
