"""Read delimited text: find the header and its separator, and let Polars read the rest."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mdp import limits
from mdp.errors import InputError
from mdp.linalg import split

GROUPED = r"^[-+−]?[1-9]\d{0,2}([.,]\d{3})+$"  # the marks may separate thousands
MOST_LINES_ABOVE = 50

Bytes = NDArray[np.uint8]
Score = Callable[[Sequence[str]], float]  # 1 for headers that fill every required role

_UNREADABLE = "is not text, Parquet, Arrow or .xlsx: save it as CSV UTF-8"
_SEPARATORS = ",;\t|"
_LONGEST_LINE = 1 << 24
_SAMPLE_ROWS = 20
_TITLE_LINES = 10
_BLOCK = 1 << 19  # bytes, so that work on them stays in the cache
_WORTH_TYPING = 1 << 20  # smaller files are read as text, so that errors quote cells as typed


@dataclass(frozen=True)
class Layout:
    """A file's headers, and the first lines and rows under them. `start` counts bytes."""

    separator: str
    first_row: int
    start: int
    headers: list[str]
    commented: bool
    lines: list[str]
    sample: list[list[str]]


def as_utf8(data: bytes, source: str) -> bytes:
    """UTF-8, UTF-16 or Windows-1252 text, as UTF-8 with no byte-order mark."""
    if data.isascii():
        return data  # nothing to convert
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    if decoded.unicode_markup is None or decoded.contains_replacement_characters:
        raise InputError(f"{source} {_UNREADABLE}")
    return decoded.unicode_markup.encode()


def find_layout(data: bytes, source: str, score: Score) -> Layout:
    """The first line and separator that give a `score` of 1, or else those that come nearest."""
    lines = list(islice(_lines(data, source), MOST_LINES_ABOVE + _SAMPLE_ROWS))
    tops = range(min(len(lines), MOST_LINES_ABOVE))
    # Spaces come last and from the bottom up, since a title has them too.
    tries = [(top, mark) for top in tops for mark in _SEPARATORS] + [(t, " ") for t in tops[::-1]]
    best, found = (0.0, 0), None
    for top, separator in tries:
        headers = _headers(next(_rows(lines[top:], separator), []))
        named = min(sum(map(bool, headers)), 2)
        merit = score(headers) if named > 1 else 0.0
        if separator == " " and not lines[top].startswith("# "):
            below = next(filter(None, _rows(lines[top + 1 :], " ")), [])
            merit *= abs(len(below) - len(headers)) <= 1
        if (merit, named) > best and (merit or separator != " "):
            best, found = (merit, named), (top, separator)
        if best[0] == 1:
            break
    if found is None:
        raise InputError(f"{source} is empty")
    return _layout(
        lines, *(_under_a_title(lines, *found, source, score) if best[0] == 1 else found)
    )


def _under_a_title(
    lines: list[str], top: int, separator: str, source: str, score: Score
) -> tuple[int, str]:
    """A title such as "State,Texas" can fill the roles too, but the header has more columns."""

    def cells(line: int, mark: str) -> list[str]:
        return _headers(next(_rows(lines[line:], mark), []))

    def width(line: int, mark: str = separator) -> int:
        return max((i + 1 for i, cell in enumerate(cells(line, mark)) if cell), default=0)

    def words(line: int, mark: str) -> int:
        return sum(cell[:1].isalpha() for cell in cells(line, mark))

    least, named = width(top), sum(map(bool, cells(top, separator)))
    for below, mark in product(range(top + 1, len(lines))[:_TITLE_LINES], _SEPARATORS):
        if lines[below].count(mark) < named:
            continue
        if mark != separator and width(below) > 1 and width(below + 1) != 1:
            continue  # a row of data, with the mark inside a cell
        is_wider = width(below, mark) > least or words(below, mark) > named
        if is_wider and score(cells(below, mark)) == 1:
            if any(width(between) > 1 for between in range(top + 1, below)):
                raise InputError(
                    f"{source}: rows {top + 1} and {below + 1} could each be the header. If the "
                    "rows above the second are a title, delete them. If two tables were joined, "
                    "give them one header"
                )
            return below, mark
    return top, separator


def _headers(cells: list[str]) -> list[str]:
    """NumPy writes "# " before the first."""
    first = [re.sub(r"^# +(?!of )", "", cell) for cell in cells[:1]]
    return [header.strip() for header in (*first, *cells[1:])]


def _layout(lines: list[str], top: int, separator: str) -> Layout:
    headers = _headers(next(_rows(lines[top:], separator)))
    end = top + 1 + sum(len(re.findall(r"\r\n?|\n", header)) for header in headers)
    commented = lines[top].startswith("# ")
    below = [line for line in lines[end:] if not (commented and line.startswith("# "))]
    first = next(filter(str.strip, below), "")
    if lines[top].startswith("#") and separator not in first:  # NumPy's header is free text
        separator = next((mark for mark in f"{_SEPARATORS} " if mark in first), separator)
    sample = list(islice(filter(None, _rows(below, separator)), _SAMPLE_ROWS))
    widths, names = set(map(len, sample)), [row[0] for row in sample]
    if headers[0] == "#" and len(headers) - 1 in widths:
        headers = headers[1:]
    elif widths == {len(headers) + 1}:
        # R gives its row names no header. With commas, a decimal comma adds a cell too.
        counting = names == [str(number + 1) for number in range(len(names))]
        quoted = first.startswith('"') and len(set(names)) == len(names)
        if not any(row[-1] for row in sample):
            headers = [*headers, ""]
        elif quoted + counting + (separator != ",") >= 2:
            headers = ["", *headers]
    start = len("".join(lines[:end]).encode())
    return Layout(separator, top + 2, start, headers, commented, below, sample)


def read_rows(
    data: bytes, source: str, layout: Layout, labels: set[int], mark: str
) -> list[pl.Series]:
    """Every row under the header, blank ones too. Columns that are not plainly numbers are text."""
    width, separator = len(layout.headers), layout.separator
    newline = "\r" if data[layout.start - 1] == ord("\r") else "\n"
    header = (separator.join(map(str, range(width))) + newline).encode()
    if layout.commented:  # NumPy's footer
        footer = re.search(rb"(\n# [^\n]*)+\s*\Z", data[max(layout.start, len(data) - 4096) :])
        data = data[: -len(footer[0])] if footer else data
    body = memoryview(data)[layout.start :]
    rows = _total(lambda block: int(np.count_nonzero(block == ord(newline))), body)
    rows += not data.endswith(newline.encode()) and len(body) > 0
    limits.check_table(source, rows, width)
    # Short rows are filled with nulls, so a small file could unpack to a vast table.
    if rows * width > 4 * len(body) + _WORTH_TYPING:
        raise InputError(f"{source}: most rows have fewer cells than the header's {width:,}")
    guessed = [_guess(layout, i, i in labels, mark) for i in range(width)]
    integers = any(guessed[i] != pl.String for i in labels)
    if integers and not (len(body) > _WORTH_TYPING and _integers_keep_their_text(data, separator)):
        guessed = [pl.String if i in labels else kind for i, kind in enumerate(guessed)]

    def read(contents: bytes) -> pl.DataFrame:
        typed = partial(
            pl.read_csv, contents, separator=separator, eol_char=newline, infer_schema=False
        )
        if len(contents) > _WORTH_TYPING and set(guessed) != {pl.String}:
            # A later cell may differ from the first ones; as text it can be named.
            with suppress(pl.exceptions.ComputeError):
                return typed(schema_overrides=guessed)
        return typed()

    # Polars' result is undefined outside RFC 4180, so it counts only if every line made a row.
    frame = None
    padding = r"^ |  | \r?$" if separator == " " else rf'(^|{re.escape(separator)}) +"'
    if not any(re.search(padding, line) for line in layout.lines):
        with suppress(pl.exceptions.PolarsError):
            # A plain header on the first line can stay, which saves a copy of the file.
            top = data[: layout.start].decode().strip("\r\n")
            plain = top == separator.join(layout.headers) and len(set(layout.headers)) == width
            frame = read(
                data if plain and layout.first_row == 2 and '"' not in top else header + body
            )
    if frame is None or frame.height != rows:
        regular = io.StringIO()
        writer = csv.writer(
            regular, delimiter=separator, lineterminator=newline, quoting=csv.QUOTE_ALL
        )
        writer.writerows(_checked_rows(bytes(body), source, layout))
        frame = read(header + regular.getvalue().encode())
    if rows > _SAMPLE_ROWS and frame[:, -1].null_count() == 1:  # no other row is short
        _refuse_cut_row(data[data.rfind(newline.encode()) + 1 :], source, layout)
    return [column.alias(name) for column, name in zip(frame, layout.headers, strict=True)]


def _refuse_cut_row(last: bytes, source: str, layout: Layout) -> None:
    """`last` is what follows the last line break. Quotes may mean that its row began earlier."""
    text = last.decode().strip()
    if '"' not in text and 0 < len(next(_rows([text], layout.separator), [])) < len(layout.headers):
        raise InputError(
            f"{source} ends in the middle of a row, at {text[:60]!r}: if the file was not cut "
            "short, delete that line or end it with a line break"
        )


def _checked_rows(body: bytes, source: str, layout: Layout) -> Iterator[list[str]]:
    """The rows of a file with stray quotes, padding or line breaks in cells."""
    width, separator, row = len(layout.headers), layout.separator, layout.first_row
    try:
        for cells in _cells(_lines(body, source), separator, strict=True):
            if len(cells) > width:
                raise InputError(
                    f"{source}, row {row}: {len(cells)} cells under {width} headers; "
                    f"put quotes around a value that holds {separator!r}"
                )
            for cell in cells:  # two stray quotes make one cell of the rows between them
                breaks = ("\n" in cell or "\r" in cell) and len(re.findall(r"[\r\n]+", cell))
                if breaks and cell.count(separator) >= breaks * (width - 1):
                    raise csv.Error
            yield cells
            row += 1
    except csv.Error:
        raise InputError(
            f'{source}, row {row}: a quote is misplaced or never closed; within quotes, write ""'
        ) from None


def _lines(data: bytes, source: str) -> Iterator[str]:
    file = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError(f"{source} has a line of over {_LONGEST_LINE:,} characters")
        if "\0" in line:
            raise InputError(f"{source} {_UNREADABLE}")
        yield line


def _cells(lines: Iterator[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    if separator == " ":  # columns may be padded, and R puts a backslash before a quote
        lines = (line.strip().replace('\\"', '""') + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):
        yield from _cells(iter(lines), separator, strict=False)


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
    floats = mark == "." and not is_label
    pattern = r"[-+.eE0-9]+" if floats else r"-?[0-9]{1,18}"
    if not (cells and all(re.fullmatch(pattern, cell) for cell in cells)):
        return pl.String
    return pl.Float64 if floats else pl.Int32 if max(map(len, cells)) < 9 else pl.Int64


def _integers_keep_their_text(data: bytes, separator: str) -> bool:
    """Whether the file surely has no cell such as 007, +7 or -0, so labels can be integers.

    Polars can search only a copy of the text, which would make loading 1.6 times slower.
    """
    has_minus = b"-" in data

    def is_doubtful(block: Bytes) -> bool:
        before, zero, after = block[:-2], block[1:-1] == ord("0"), block[2:]
        opens = before <= ord("-")  # a line break, tab, space, quote, comma or sign
        opens = opens if separator <= "-" else opens | (before == ord(separator))
        if has_minus and (zero & (before == ord("-")) & (after != ord("."))).any():
            return True
        return bool((zero & opens & (after - np.uint8(ord("0")) < 10)).any())

    return not (b"+" in data or data.endswith(b"-0") or _total(is_doubtful, data, overlap=2))


def _total(count: Callable[[Bytes], int], data: bytes | memoryview, overlap: int = 0) -> int:
    everything = np.frombuffer(data, np.uint8)

    def part(begin: int, end: int) -> int:
        stretch = everything[begin : end + overlap]
        return sum(count(stretch[i : i + _BLOCK + overlap]) for i in range(0, end - begin, _BLOCK))

    return int(sum(split(part, len(data), len(data))))
