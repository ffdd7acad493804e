"""Read delimited text: find the header and its separator, and let Polars read the rest."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from mdp import limits
from mdp._errors import InputError
from mdp._kernel import kernel
from mdp._threads import split
from mdp._types import Ints

GROUPED = r"^[-+−]?[1-9]\d{0,2}([.,]\d{3})+$"  # the marks may separate thousands

_SEPARATORS = ",;\t|"
_MOST_LINES_ABOVE = 50
_LONGEST_LINE = 1 << 24
_SAMPLE_ROWS = 20
# Smaller files are read as text, since the scan for padded numbers would not repay compiling it.
_WORTH_TYPING = 1 << 20


@dataclass(frozen=True)
class Layout:
    """Where a file's header is, and what it and the first rows hold."""

    separator: str
    newline: str
    lines_above: int
    headers: list[str]
    sample: list[list[str]]


def find_layout(path: Path, source: str, score: Callable[[Sequence[str]], float]) -> Layout:
    """The first line and separator that give a `score` of 1, or else those that come nearest."""
    with _open(path) as file:
        lines = list(islice(_lines(file, source), _MOST_LINES_ABOVE + _SAMPLE_ROWS))
    best, found = (-1.0, 0), None
    for above in range(min(len(lines), _MOST_LINES_ABOVE)):
        for separator in _SEPARATORS:
            rows = _rows(lines[above:], separator)
            headers = [header.strip() for header in next(rows, [])]
            named = sum(map(bool, headers))
            merit = score(headers) if named > 1 else 0.0
            if (merit, min(named, 2)) > best:
                best, found = (merit, min(named, 2)), (separator, above, headers, rows)
        if best[0] == 1:
            break
    if found is None or not best[1]:
        raise InputError(f"{source} is empty")
    separator, above, headers, rows = found
    newline = "\r" if lines[above].endswith("\r") else "\n"
    return Layout(separator, newline, above, headers, list(islice(rows, _SAMPLE_ROWS)))


def read_rows(path: Path, source: str, layout: Layout, labels: set[int], mark: str) -> pl.DataFrame:
    """Every row under the header, blank ones too. Columns that are not plainly numbers are text."""
    width, size = len(layout.headers), path.stat().st_size
    # Short rows are filled with nulls, so a small file could unpack to a vast table.
    padded = True
    if size > _WORTH_TYPING or size * width > _WORTH_TYPING**1.25:
        data = np.memmap(path, np.uint8, "r").view(np.ndarray)
        scans = split(_scan, size - 3, size, data, ord(layout.separator), ord(layout.newline))
        # The scan looks three bytes ahead, so the end is scanned again with room after it.
        ending = np.frombuffer(data[-3:].tobytes() + b"   ", np.uint8)
        scans.append(_scan(0, 3, ending, ord(layout.separator), ord(layout.newline)))
        most_rows, padded = sum(rows for rows, _ in scans), any(found for _, found in scans)
        limits.check(f"rows in {source}", most_rows, limits.MAX_ROWS)
        limits.check(f"cells in {source}", most_rows * width, limits.MAX_CELLS)
        if most_rows * width > 4 * size + _WORTH_TYPING:
            raise InputError(f"{source}: most rows have fewer cells than the header's {width:,}")

    def read(types: Sequence[type[pl.DataType]]) -> pl.DataFrame:
        return pl.read_csv(
            path,
            separator=layout.separator,
            eol_char=layout.newline,
            skip_lines=layout.lines_above,
            new_columns=[str(position) for position in range(width)],
            schema_overrides=list(types),
            infer_schema_length=0,
            glob=False,
        )

    text = [pl.String] * width
    guessed = [
        pl.String
        if padded and position in labels
        else _guess(layout, position, position in labels, mark)
        for position in range(width)
    ]
    try:
        if size > _WORTH_TYPING and guessed != text:
            try:
                return read(guessed)
            except pl.exceptions.ComputeError:
                pass  # a later cell differs from the first ones; as text it can be named
        return read(text)
    except pl.exceptions.PolarsError as error:
        raise _explain(path, source, layout, error) from error


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", newline="")


def _lines(file: TextIO, source: str) -> Iterator[str]:
    try:
        while line := file.readline(_LONGEST_LINE):
            if len(line) == _LONGEST_LINE:
                raise InputError(f"{source} has a line of over {_LONGEST_LINE:,} characters")
            if "\0" in line:
                raise UnicodeError
            yield line
    except UnicodeError as error:
        raise InputError(
            f"{source} is neither UTF-8 text nor Parquet: save it as CSV UTF-8, uncompressed"
        ) from error


def _rows(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:
        return


def usual_mark(layout: Layout, labels: set[int]) -> str:
    """The decimal mark that the first rows clearly use, or else the separator's usual one."""
    cells = [cell.strip() for row in layout.sample for i, cell in enumerate(row) if i not in labels]
    clear = "".join(
        cell
        for cell in cells
        if re.fullmatch(r"[-+−]?\d+[.,]\d+", cell) and not re.match(GROUPED, cell)
    )
    if ("," in clear) != ("." in clear):
        return "," if "," in clear else "."
    return "," if layout.separator == ";" else "."


def _guess(layout: Layout, position: int, is_label: bool, mark: str) -> type[pl.DataType]:
    cells = [row[position] for row in layout.sample if len(row) > position and row[position]]
    # Where the decimal mark is a comma, a point may group thousands, and is looked at as text.
    if mark == "." and not is_label:
        return (
            pl.Float64
            if cells and all(re.fullmatch(r"[-+.eE0-9]+", c) for c in cells)
            else pl.String
        )
    if not (cells and all(re.fullmatch(r"-?[0-9]{1,18}", cell) for cell in cells)):
        return pl.String
    return pl.Int32 if max(map(len, cells)) < 9 else pl.Int64


def _explain(path: Path, source: str, layout: Layout, error: Exception) -> InputError:
    """Polars does not say where a file is malformed, so look for the place."""
    width, row = len(layout.headers), layout.lines_above
    with _open(path) as file:
        lines = islice(_lines(file, source), layout.lines_above, None)
        try:
            for cells in csv.reader(lines, delimiter=layout.separator, strict=True):
                row += 1
                if len(cells) > width:
                    return InputError(
                        f"{source}, row {row}: {len(cells)} cells under {width} headers; "
                        f"put quotes around a value that holds {layout.separator!r}"
                    )
        except csv.Error:
            return InputError(f"{source}, row {row + 1}: a quote is misplaced or never closed")
    detail = str(error).partition("\n")[0][:120]
    return InputError(
        f"{source} is not valid CSV; a value that holds a quote must be quoted ({detail!r})"
    )


@kernel
def _scan(begin: int, end: int, data: Ints, separator: int, newline: int) -> tuple[int, bool]:
    """Count lines, and look for a cell such as 007, +7 or -0, which an integer would not keep."""
    lines, padded = 0, False
    mark, line_end = np.uint8(separator), np.uint8(newline)
    before, first = data[begin:end], data[begin + 1 : end + 1]
    second, third = data[begin + 2 : end + 2], data[begin + 3 : end + 3]
    for i in range(len(before)):
        starts = (before[i] == mark) | (before[i] <= np.uint8(34))  # or a quote, space or newline
        zero = (first[i] == np.uint8(48)) & (np.uint8(second[i] - np.uint8(48)) < np.uint8(10))
        minus = (
            (first[i] == np.uint8(45)) & (second[i] == np.uint8(48)) & (third[i] != np.uint8(46))
        )
        padded |= starts & (zero | minus | (first[i] == np.uint8(43)))
        lines += before[i] == line_end
    return lines, padded
