"""Which columns are features. With no list from the user, a doubtful column is refused by name."""

import re
from collections import Counter

import numpy as np
import polars as pl

from mdp import limits
from mdp.basics import Floats
from mdp.errors import InputError
from mdp.tables._quantities import QUANTITY, is_quantity, parse
from mdp.tables._roles import FEATURE, IGNORE, LOOKALIKES, key, naming
from mdp.tables._table import Table, is_blank

# These match a header's words, in lower case with a space between them.
_NOTES = r"(.* )?(note|comment|remark|description|desc|name|label|source|author|date|text)s?( \d+)?"
_IDENTIFIER = (
    r"(.* )?(u?uid|idx?|index|key|code|no|nr|num|number|seed|run|trial|fold|version|label|note"
    r"|row|line|record|obs|outcome|episode|step|timestep|timestamp|date|year|unnamed|v|var)( \d+)?"
    r"|id (.*)|id(?!le|ea|ling)\w+|row ?n\w+|level \d+|\d+"
    r"|\w*(?<!a)(?<!val)(?<!gr)(?<!vo)(?<!b)(?<!sol)(?<!rap)(?<!u)(?<!ac)(?<!hum)(?<!hybr)id"
)
# These match a header's key.
_UNNAMED = r"|unnamed:\d+|indexlevel\d+"
_RESERVED = r"index|id|row|rowid|nextstate|probability|truncat(ed|ion)s?|timeouts"
_ENDING = rf"{LOOKALIKES['terminated']}|timeout|timelimit(truncated)?"
# And this a cell: three words, or a date.
_PROSE = r"\pL\S*\s+\S+\s+\S|^\d{4}-\d\d-\d\d|^\d\d?[./]\d\d?[./]\d{4}"
# Fewer integers than this may be distinct, or consecutive in any order, by chance.
_FEW, _SEVERAL = 4, 8


def choose_features(table: Table) -> None:
    """Set the table's `features`."""
    if table.listed is not None:
        table.features = table.listed
    for i, column in enumerate(table.others if table.listed is None else ()):
        leading = i < table.leading
        if re.fullmatch(_UNNAMED, key(column.name)):
            if not (is_blank(column).all() or _is_saved_index(table, column, leading)):
                raise InputError(f"{table.name} has a column of values with no header: name it")
        elif not _is_notes(table, column):
            if doubt := _doubt(table, column, leading):
                raise InputError(
                    f"{table.name}: column {column.name!r} {doubt}; leave it out with "
                    f"{naming(IGNORE, column.name)}, or list every feature, as in "
                    f"{naming(FEATURE, 'NAME')}"
                )
            table.features.append(column)
    limits.check(f"features in {table.name}", len(table.features), limits.MAX_FEATURES)
    for name, count in Counter(column.name for column in table.features).items():
        if count > 1:
            raise InputError(f"{table.name} has two columns {name!r}")


def _words(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))


def _is_saved_index(table: Table, column: pl.Series, leading: bool) -> bool:
    """Whether a column with no header holds what pandas or R name rows by."""
    if _counts(table, column) is not None:
        return leading or key(column.name).startswith("indexlevel")
    return leading and column.dtype == pl.String and not _has_quantities(column)


def _has_quantities(text: pl.Series) -> bool:
    return bool(text.head(100).str.contains(QUANTITY).any() or text.str.contains(QUANTITY).any())


def _is_notes(table: Table, column: pl.Series) -> bool:
    """Whether a column is empty, or plainly one of notes or dates."""
    if column.dtype in (pl.Date, pl.Datetime) or is_blank(column).all():
        return True
    if column.dtype != pl.String:
        return False
    if re.fullmatch(_NOTES, _words(column.name)):
        return parse(table, column).null_count() > is_blank(column).sum()
    return not _has_quantities(column) and bool(column.str.contains(_PROSE).any())


def _counts(table: Table, column: pl.Series) -> Floats | None:
    """The cells, if all are whole numbers from 0 up."""
    if column.dtype == pl.Boolean or not (column.dtype == pl.String or is_quantity(column)):
        return None
    for cells in (column.head(100), column):  # the first few usually settle it
        values = cells.cast(pl.Float64, strict=False).to_numpy()
        if np.isnan(values).any() and table.usual_mark == ",":
            values = parse(table, cells).to_numpy()
        if not (np.isfinite(values) & (values >= 0) & (values == np.floor(values))).all():
            return None
    return values


def _doubt(table: Table, column: pl.Series, leading: bool) -> str | None:
    """Why a column may be no feature."""
    if column.dtype == pl.String and not _has_quantities(column):
        return "holds no numbers"
    if column.dtype != pl.String and not is_quantity(column):
        return f"holds {column.dtype}, not numbers"
    if re.fullmatch(_RESERVED, key(column.name)):
        return "would count as a feature"
    if re.fullmatch(_ENDING, key(column.name)) and parse(table, column).is_in([0.0, 1.0]).all():
        return "may mark the end of an episode"
    if (values := _counts(table, column)) is None:
        return None
    rows, least, most = len(values), values.min(), values.max()
    if re.fullmatch(_IDENTIFIER, _words(column.name)):
        return "may be an identifier"
    if most - least < rows - 1 or len(np.unique(values)) < rows:
        return None
    consecutive, in_order = most - least == rows - 1, bool((np.diff(values) == 1).all())
    if leading or column.name == "X":  # as R heads the row names that it has read back
        numbered = rows >= _FEW or (consecutive and least <= 1)
    else:
        numbered = consecutive and rows >= (_FEW if in_order else _SEVERAL)
    return "may hold row numbers" if numbered else None
