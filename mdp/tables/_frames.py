"""Turn other libraries' data frames into Polars columns."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl

from mdp.basics import FilePath
from mdp.errors import InputError


class _Frame(Protocol):
    def __arrow_c_stream__(self) -> object: ...


TableSource: TypeAlias = FilePath | _Frame | pl.LazyFrame | Mapping[str, Iterable[object]]


def columns_of(given: TableSource, source: str) -> list[pl.Series]:
    """The columns of a Polars, pandas or Arrow frame, or of a mapping from header to values."""
    frame: Any = given  # pandas' frames are told by their attributes, so that it is not imported
    try:
        if isinstance(frame, pl.LazyFrame):
            frame = frame.collect()
        if hasattr(frame, "reset_index") and any(name is not None for name in frame.index.names):
            frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
        if isinstance(frame, Mapping) or (hasattr(frame, "iloc") and hasattr(frame, "columns")):
            columns = [_series(str(header), values) for header, values in frame.items()]
        elif isinstance(frame, pl.DataFrame) or hasattr(frame, "__arrow_c_stream__"):
            columns = pl.DataFrame(frame).get_columns()
        else:
            raise TypeError(f"it is of type {type(frame).__name__}")
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{source} must be a file's path or a data frame: {error}") from error
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"the columns of {source} differ in length")
    return columns


def _series(header: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(header)
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "biuf":
        return pl.Series(header, np.asarray(values))
    # Polars' own conversion of pandas' other types would need Arrow.
    cells = values.to_numpy(object, na_value=None) if hasattr(values, "iloc") else values
    cells = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
    try:
        # Polars would give the parts of a tuple one type, so that False became 0.
        if not (cells and isinstance(cells[0], tuple)):
            series = pl.Series(header, cells)
            if series.dtype != pl.Object:
                return series
    except (TypeError, OverflowError):
        pass
    return pl.Series(header, [None if cell is None else _text(cell) for cell in cells], pl.String)


def _text(cell: Any) -> str | None:
    """A cell of a column of mixed types."""
    if isinstance(cell, float):
        return None if cell != cell else repr(float(cell)).removesuffix(".0")
    return str(cell)
