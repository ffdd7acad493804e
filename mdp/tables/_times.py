"""Read a column of steps or times as numbers that put the rows in order."""

import polars as pl

from mdp.basics import Floats, Ints
from mdp.tables._quantities import numbers
from mdp.tables._table import Table, is_blank, shown

# How a date may look, once its marks are hyphens, and what it may mean.
_DATES = {
    r"^\d{4}-": ("%Y-%m-%d",),
    r"^\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"^\d\d?-\d\d?-\d\d\b": ("%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    r"^\d\d?[- ]\pL": ("%d-%B-%Y", "%d %B %Y"),
    r"^\pL": ("%B %d, %Y",),
}
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")
_CLOCK = r"^\d+(:\d\d){1,2}([.,]\d+)?( ?[AaPp][Mm])?$"


def readings(table: Table, column: pl.Series) -> list[Ints | Floats]:
    """The cells as numbers, under each meaning that fits them all: 01/02/2024 has two."""
    if column.dtype.is_temporal() or column.dtype == pl.String:
        whole = column.to_physical().cast(pl.Int64, strict=False)  # floats lose nanoseconds
        if whole.has_nulls() and column.dtype == pl.String:
            if found := _from_text(table, column):
                return found
        else:
            column = whole
    if column.dtype in (pl.Int32, pl.Int64) and not column.has_nulls():
        return [column.to_numpy()]
    return [numbers(table, column)]


def is_clock(column: pl.Series) -> bool:
    """Whether these may be times of day, which start again at midnight."""
    return column.dtype == pl.Time or bool(column[:1].cast(pl.String).str.contains(_CLOCK).any())


def _from_text(table: Table, column: pl.Series) -> list[Ints | Floats]:
    """Dates and times, or nothing if the first cell is neither."""
    text = column.str.strip_chars()
    if is_clock(text):
        text = "2000-01-01 " + text.str.replace(",", ".")
    text = text.str.replace(r"^(\d+)[./](\d+)[./](\d+)", "${1}-${2}-${3}")
    text = text.str.replace(r"^(\d{4}-\d\d)$", "${1}-01").str.replace(r"(\d)T(\d)", "${1} ${2}")
    text = text.str.replace(r" ?(Z|UTC)$", "+00:00")
    dates = next((d for start, d in _DATES.items() if text[:1].str.contains(start).any()), ())
    found = [_parsed(text, date) for date in dates]
    best = min(found, key=pl.Series.null_count, default=None)
    if best is None or best.is_null().all():
        return []
    if best.has_nulls():
        index = best.is_null().arg_true()[0]
        cell = "the cell is empty, and" if is_blank(column)[index] else shown(column[index])
        raise table.error(index, column, f"{cell} is not a time like the others")
    return [times.to_numpy() for times in found if not times.has_nulls()]


def _parsed(text: pl.Series, date: str) -> pl.Series:
    times = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    for clock in _CLOCKS:
        if times.has_nulls():
            read = text.str.to_datetime(date + clock, time_unit="us", strict=False)
            times = times.fill_null(read.to_physical())
    return times
