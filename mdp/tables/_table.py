"""One table from a file or a data frame, whose errors name the file, the row and the column."""

import copy
import os
import re
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from mdp import limits
from mdp.basics import Ints
from mdp.errors import InputError
from mdp.tables._delimited import MOST_LINES_ABOVE, as_utf8, find_layout, read_rows, usual_mark
from mdp.tables._formats import first_bytes, gunzipped, read_columnar, read_folder, read_workbook
from mdp.tables._frames import TableSource, columns_of
from mdp.tables._reading import TableRead
from mdp.tables._roles import (
    COST,
    FEATURE_ROLES,
    GAIN,
    IGNORE,
    LABEL_ROLES,
    LOOKALIKES,
    Kind,
    MissingColumn,
    Roles,
    key,
    naming,
)

MISSING = ["NA", "NaN", "nan", ".", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "\\N"]


class Table:
    """The columns of one table, less its blank rows. `table[role]` is the column with that role.

    `features` starts as the columns that the user names as such, and is whole if `has_list`.
    `costs` and `gains` are the headers whose sign the user has settled.
    `others` has the columns with no role, and `leading` how many of them precede all that have one.

    Rows of text files and workbooks are numbered as in a spreadsheet, those of other files from 1
    and those of data frames from 0. Each column's name is its header.
    """

    def __init__(
        self, source: TableSource, kind: Kind, roles: Roles, decimal: str | None, which: str = ""
    ) -> None:
        if decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        self.decimal = decimal
        self.usual_mark = decimal or "."
        self._first_row = 0
        self.format = ""  # "workbook" or "folder", where that matters
        self.bins: dict[str, list[str]] = {}  # the edges as text, by header
        self._kept: Ints | None = None  # of the source's rows
        self._chosen: Ints | None = None  # of the rows of `_columns`
        if isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
            try:
                series = self._read_file(Path(source).expanduser().absolute(), kind, roles)
            except OSError as error:
                raise InputError(f"cannot read {self.name}: {error.strerror or error}") from error
        else:
            self.name = f"{which or 'the table'} of {kind.name}"
            series = columns_of(source, self.name)
        series = [_plain(column) for column in series]
        found = roles.assign(kind, [column.name for column in series], self.name)
        series = self._columns = self._without_blank_rows(series)
        taken = {position for positions in found.values() for position in positions}
        self.costs, self.gains = ({series[p].name for p in found.get(r, ())} for r in (COST, GAIN))
        named = sorted({position for role in FEATURE_ROLES for position in found.pop(role, ())})
        ignored = [series[position] for position in found.pop(IGNORE, ())]
        self._roles: dict[str, pl.Series] = {}
        for role, positions in found.items():
            self.assign(role, [series[position] for position in positions])
        if "terminated" in self:
            self._roles["terminated"] = roles.as_endings(self["terminated"])
        self.others = [column for position, column in enumerate(series) if position not in taken]
        self.leading = len(set(range(min(min(found.values())))) - taken)
        self.has_list, self.features = roles.lists_features, [series[p] for p in named]
        self.possible_costs: dict[str, str] = {}  # a refusal for each such feature
        self._spare, self.n_rows = [*self.others, *ignored], len(series[0])
        if not self.n_rows:
            raise InputError(f"{self.name} has no rows")
        self._refuse_lookalikes(kind)

    def __getitem__(self, role: str) -> pl.Series:
        return self._roles[role]

    def __contains__(self, role: str) -> bool:
        return role in self._roles

    @property
    def feature_names(self) -> list[str]:
        """The features' headers. A cost is negated, and gains a minus sign."""
        return ["-" * (column.name in self.costs) + column.name for column in self.features]

    def assign(self, role: str, parts: list[pl.Series]) -> None:
        """Give a role its column. Several become one of structs."""
        self._roles[role] = parts[0]
        if len(parts) > 1:
            self._roles[role] = pl.DataFrame(parts).to_struct(", ".join(p.name for p in parts))

    def parts(self, role: str) -> list[pl.Series]:
        """The columns that a role's labels are in."""
        column = self[role]
        return column.struct.unnest().get_columns() if column.dtype == pl.Struct else [column]

    def rows(self, indices: Ints) -> "Table":
        """The columns that have roles, at some of the rows."""
        part = copy.copy(self)
        part._roles = {role: column.gather(indices) for role, column in self._roles.items()}
        part._kept = indices if self._kept is None else self._kept[indices]
        part._chosen = indices if self._chosen is None else self._chosen[indices]
        part.others, part.n_rows = [], len(indices)
        return part

    def summary(self) -> TableRead:
        """What became of the columns."""
        used = set(map(id, self.features))
        unused = (column for column in self._spare if id(column) not in used)
        ignored = [column.name for column in unused if column.name or not is_blank(column).all()]
        features = self.feature_names
        is_unsorted = "episode" in self and "step" not in self and "time" not in self
        parts = [part.name for part in self.parts("state")] if "state" in self else []
        headers = parts if len(parts) > 1 else []
        return TableRead(self.name, self.n_rows, features, ignored, is_unsorted, headers, self.bins)

    def row_number(self, index: int) -> int:
        """The number by which the user knows a row."""
        return self._first_row + int(index if self._kept is None else self._kept[index])

    def error(self, index: int, column: pl.Series | None, message: str) -> InputError:
        """An error about one row, or one cell."""
        place = "" if column is None else f", column {column.name!r}"
        # A column with no role may hide debris, as a file's name does, or be all that shows it.
        with_roles = [part for role in self._roles for part in self.parts(role)]
        place_in_all = index if self._chosen is None else self._chosen[index]
        message += _debris(with_roles, int(index)) or _debris(self._columns, int(place_in_all))
        return InputError(f"{self.name}, row {self.row_number(index)}{place}: {message}")

    def unclear(self, column: pl.Series, role: str, value: str | None = None) -> InputError:
        """An error about a column, or one value in it, that may or may not have this role."""
        chosen = column.name if value is None else f"{column.name}={value}"
        meaning = {"terminated": "marks real ends and not time limits"}.get(role, f"is the {role}")
        return InputError(
            f"{self.name}: if column {column.name!r} {meaning}, give {naming(role, chosen)}; "
            f"otherwise give {naming(IGNORE, column.name)}"
        )

    def _refuse_lookalikes(self, kind: Kind) -> None:
        """Such a column changes the game, whether it is taken or left."""
        for role in (role for role in kind.optional if role in LOOKALIKES and role not in self):
            # A table of features that lacks its action repeats its states, and is refused for that.
            for column in self.others if kind.argument != "features" else ():
                alike = re.fullmatch(LOOKALIKES[role], key(column.name))
                if alike and (role != "terminated" or _few_values(column)):
                    raise self.unclear(column, role)

    def _read_file(self, path: Path, kind: Kind, roles: Roles) -> list[pl.Series]:
        self._first_row = 1
        if path.is_dir():
            self.format = "folder"
            return read_folder(path, self.name)
        start, size, data = first_bytes(path, self.name), path.stat().st_size, None
        if start.startswith(b"\x1f\x8b"):
            start = data = gunzipped(path.read_bytes(), self.name)
        if (series := read_columnar(data or path, start, self.name, size)) is not None:
            return series
        data = path.read_bytes() if data is None else data
        score = partial(roles.share_found, kind)
        if data.startswith(b"PK\x03\x04"):
            self.format = "workbook"
            series, self._first_row = read_workbook(data, self.name, score, kind.argument)
            return series
        data = as_utf8(data, self.name)
        layout = find_layout(data, self.name, score)
        limits.check(f"columns in {self.name}", len(layout.headers), limits.MAX_FEATURES + 10)
        try:
            found = roles.assign(kind, layout.headers, self.name)
        except MissingColumn as error:
            if score(layout.headers):
                raise
            where = f"The header must be within the first {MOST_LINES_ABOVE} lines"
            raise MissingColumn(f"{error}. {where}") from None
        labels = {p for role in (*LABEL_ROLES, "step", "time") for p in found.get(role, ())}
        self.usual_mark = self.decimal or usual_mark(layout, labels)
        self._first_row = layout.first_row
        return read_rows(data, self.name, layout, labels, self.usual_mark)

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


def is_missing(column: pl.Series) -> pl.Series:
    """Which cells are empty, or say NA or the like."""
    if column.dtype == pl.String:
        return column.str.strip_chars().is_in(["", *MISSING]).fill_null(True)
    return is_blank(column)


def _few_values(column: pl.Series) -> bool:
    """As flags have in their several spellings, and the dates under `end` have not."""
    return column.dtype != pl.Object and not column.dtype.is_temporal() and column.n_unique() <= 8


def _plain(column: pl.Series) -> pl.Series:
    column = column.alias(" ".join(column.name.split()))
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    return column.cast(pl.Float64) if column.dtype.is_decimal() else column


def shown(cell: object) -> str:
    """A cell as messages quote it."""
    text = str(cell).strip()
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def _debris(columns: list[pl.Series], index: int) -> str:
    """What a faulty row is, if it seems to be no data at all."""
    cells = {c.name: str(c[index]).strip() for c in columns if c[index] is not None}
    filled = [cell for cell in cells.values() if cell]
    if len(filled) > 1 and all(key(cell) == key(name) for name, cell in cells.items()):
        return ". This row repeats the header, as when files are joined: delete it"
    if len(filled) == 1 < len(columns) and " " in filled[0]:
        return f". The row has only {shown(filled[0])}: if that is a footer, delete it"
    return ""
