"""Replace the numeric observations in logs by the numbers of their bins."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import polars as pl

from mdp.errors import InputError, suggestion
from mdp.logs import Bins
from mdp.tables._numbering import as_labels
from mdp.tables._quantities import numbers, parse
from mdp.tables._roles import key
from mdp.tables._spelling import parts_of
from mdp.tables._table import Table, is_missing, shown

Edges: TypeAlias = Sequence[float] | Sequence[Sequence[float]] | Bins


def put_in_bins(table: Table, bins: Mapping[str, Edges]) -> None:
    """Bin the columns of the state or the action that are named, and the next state alike."""
    if not isinstance(bins, Mapping):
        raise InputError('`bins` must map headers to edges, as in {"speed": [0, 10, 20]}')
    left = {key(str(header)): header for header in bins}
    roles = [role for role in ("state", "action") if role in table]
    known = [column.name for role in roles for column in table.parts(role)]
    for role in roles:
        headers = [left.pop(key(column.name), None) for column in table.parts(role)]
        grids = [None if header is None else _as_bins(bins[header]) for header in headers]
        for header, grid in zip(headers, grids, strict=True):
            if grid:
                table.bins[str(header)] = [
                    ", ".join(f"{e:.10g}" for e in axis) for axis in grid.edges
                ]
        if any(grids):
            _bin_role(table, role, grids)
            if role == "state" and "next_state" in table:
                _bin_role(table, "next_state", grids)
    for header in left.values():
        raise InputError(
            f"`bins` names {header!r}, which is no column of the state or the action in "
            f"{table.name}: {suggestion(header, known)}"
        )


def _bin_role(table: Table, role: str, grids: list[Bins | None]) -> None:
    parts = table.parts(role)
    if len(parts) != len(grids):
        raise InputError(f"{table.name}: to be binned, the next state needs the state's columns")
    pairs = zip(parts, grids, strict=True)
    table.assign(role, [_binned(table, part, grid, role) if grid else part for part, grid in pairs])


def _as_bins(edges: Edges) -> Bins:
    if isinstance(edges, Bins):
        return edges
    is_nested = isinstance(edges, Sequence | np.ndarray) and any(np.ndim(e) for e in edges)
    return Bins(*edges) if is_nested else Bins(edges)


def _binned(table: Table, column: pl.Series, bins: Bins, role: str) -> pl.Series:
    """Missing cells stay empty, except in a state. Tuples have a list of edges for each part."""
    parts, width = [column], len(bins.shape)
    if column.dtype.is_nested() or width > 1 or str(column[0]).lstrip().startswith("["):
        lists = parts_of(as_labels(table, column).cast(pl.String))
        lists = lists.zip_with(~is_missing(column), pl.Series([None], dtype=lists.dtype))
        if (wrong := lists.list.len() != width).any():
            index = wrong.arg_true()[0]
            message = f"{shown(column[index])} must have a number for each list of edges ({width})"
            raise table.error(index, column, message)
        parts = [lists.list.get(axis) for axis in range(width)]
    found = {}
    for axis, part in enumerate(parts):
        missing = is_missing(part) & (role != "state")
        if (parse(table, part).is_null() & ~missing).any():  # name the cell that is no number
            numbers(table, part.cast(pl.String).set(missing, "0"))
        values = parse(table, part).to_numpy()
        number = bins.along(axis, values)
        if (outside := (number < 0) & ~missing.to_numpy()).any():
            index = int(outside.argmax())
            raise table.error(index, column, bins.outside(axis, values[index]))
        found[f"{column.name} {axis}"] = pl.Series(number).set(missing, None)
    frame = pl.DataFrame(found)
    return (frame.to_struct() if width > 1 else frame.to_series()).alias(column.name)
