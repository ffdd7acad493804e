"""Open a table's file, whatever its format. Sizes are checked before anything is unpacked."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from mdp import limits
from mdp.errors import InputError
from mdp.tables._delimited import MOST_LINES_ABOVE, Score
from mdp.tables._roles import key

_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@contextmanager
def _damage(source: str, what: str, *errors: type[BaseException]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except errors as error:
        detail = str(error).partition("\n")[0][:120]
        raise InputError(f"{source} is a damaged {what} ({detail!r})") from error


def first_bytes(path: Path, source: str) -> bytes:
    """Enough of a file to tell its format."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot read {source}: it is not an ordinary file")
    limits.check(f"bytes in {source}", path.stat().st_size, limits.MAX_FILE_BYTES)
    with path.open("rb") as file:
        return file.read(8)


def gunzipped(data: bytes, source: str) -> bytes:
    """The contents of a gzip file."""
    with _damage(source, "gzip file", OSError, EOFError, zlib.error):
        # The stated size wraps at 4 GiB, so it is counted: seeking keeps nothing.
        limit = limits.most_unpacked(len(data))
        if gzip.GzipFile(fileobj=io.BytesIO(data)).seek(limit + 1) > limit:
            raise InputError(f"{source} unpacks past the limit of {limit:,} bytes for its size")
        return gzip.decompress(data)


def read_columnar(
    data: Path | bytes, start: bytes, source: str, size: int
) -> list[pl.Series] | None:
    """The columns of a Parquet or Arrow file of `size` bytes, or None if `start` shows neither."""
    with _damage(source, "Parquet or Arrow file", *_POLARS_ERRORS, OSError):
        if start.startswith(b"PAR1"):
            return _collected(
                pl.scan_parquet(data, glob=False, hive_partitioning=False), source, size
            )
        if start.startswith(b"ARROW1"):
            return _collected(pl.scan_ipc(data, glob=False, hive_partitioning=False), source, size)
        if start.startswith(b"\xff\xff\xff\xff"):  # a stream, which does not state its length
            width = max(pl.read_ipc_stream(data, n_rows=1).width, 1)
            too_many = limits.most_unpacked(size) // (8 * width) + 1
            return _collected(pl.read_ipc_stream(data, n_rows=too_many).lazy(), source, size)
    return None


def read_folder(path: Path, source: str) -> list[pl.Series]:
    """The Parquet files under a folder, with the columns that folders such as `episode=3` name."""
    files = [file for file in path.rglob("*") if file.is_file()]
    first = next((file for file in sorted(files) if file.suffix in (".parquet", ".pq")), None)
    if first is None:
        raise InputError(f"cannot read {source}: it is a folder with no .parquet files")
    named = [part.partition("=")[0] for part in first.relative_to(path).parts[:-1] if "=" in part]
    with _damage(source, "folder of Parquet files", *_POLARS_ERRORS):
        scan = pl.scan_parquet(
            path,
            glob=False,
            hidden_file_prefix=["_", "."],
            hive_partitioning=bool(named),
            hive_schema=dict.fromkeys(named, pl.String) or None,  # 007 is not 7
        )
        return _collected(scan, source, sum(file.stat().st_size for file in files))


def _collected(scan: pl.LazyFrame, source: str, size: int) -> list[pl.Series]:
    rows, width = scan.select(pl.len()).collect().item(), scan.collect_schema().len()
    limits.check_table(source, rows, width)
    limits.check_unpacked(source, 8 * rows * width, size)
    return scan.collect().get_columns()


def read_workbook(
    data: bytes, source: str, score: Score, sheet_name: str
) -> tuple[list[pl.Series], int]:
    """The columns of the sheet that fits, as text, and the number of their first row."""
    from fastexcel import FastExcelError

    def sheets(kind: str) -> dict[str, pl.DataFrame]:
        return pl.read_excel(
            data,
            sheet_id=0,
            has_header=False,
            read_options={"dtypes": kind, "skip_rows": 0},
            drop_empty_rows=False,
            drop_empty_cols=False,
            raise_if_empty=False,
        )

    damage = (*_POLARS_ERRORS, FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError)
    with _damage(source, "workbook, or another kind of archive", *damage, EOFError, ValueError):
        _check_workbook(data, source)
        texts, numbers = sheets("string"), sheets("float")
    tops = {}  # each sheet's best score, row and headers
    for name, frame in texts.items():
        rows = frame.head(MOST_LINES_ABOVE).fill_null("").rows()
        if found := [(score(r) * (sum(map(bool, r)) > 1), any(r), -i) for i, r in enumerate(rows)]:
            tops[name] = max(found)
    if not tops:
        raise InputError(f"{source} is empty")
    fitting = [name for name in tops if tops[name][0] == 1]
    fitting = [name for name in tops if key(name) == key(sheet_name)] or fitting
    if len(fitting) > 1:
        raise InputError(
            f"{source}: sheets {fitting[0]!r} and {fitting[1]!r} both fit; "
            f"name the right one {sheet_name!r}"
        )
    name = fitting[0] if fitting else max(tops, key=tops.__getitem__)
    top, columns = -tops[name][2], []
    for text, number in zip(texts[name], numbers[name].cast(pl.Float64), strict=True):
        # As text a number has only nine decimals, and as a number "007" would be 7.
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        exact = number.cast(pl.String).zip_with(rounded, text.cast(pl.String))
        columns.append(exact[top + 1 :].alias(text[top] or ""))
    return columns, top + 2


def _check_workbook(data: bytes, source: str) -> None:
    """A sheet is unpacked as far as its last cell, however empty it is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        for name in archive.namelist():
            head = archive.open(name).read(4096)
            if last := re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', head):
                width = sum((c - 64) * 26**place for place, c in enumerate(last[1][::-1]))
                unpacked += 8 * width * int(last[2])
    limits.check_unpacked(source, unpacked, len(data))
