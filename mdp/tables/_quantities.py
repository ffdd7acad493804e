"""Read a column as numbers or as flags. Nothing ambiguous is guessed."""

import re

import numpy as np
import polars as pl

from mdp.basics import Bools, Floats
from mdp.errors import InputError
from mdp.tables._delimited import GROUPED
from mdp.tables._table import Table, is_blank, is_missing, shown

_YES = "true t yes y on ja wahr oui vrai sí si sim verdadero verdadeiro vero waar ✓ ✔"
_NO = "false f no n off nein nee falsch non faux não falso onwaar ✗ ✘"
_WORDS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)
# A cell that is meant as a quantity, though it may have a unit and be refused.
QUANTITY = (
    r"(?i)^\W*((\pL{1,3}\s)?\d[\d.,'\s]*(e[-+]?\d+|/\d+)?\W*\pL*"
    r"|(\d+\s*\pL+,?\s*)+|(\d+\s*\pL+,?\s*)*\d+:[\d:.]+"
    rf"|{'|'.join(_WORDS)})\W*$"
)
_MARKS = {".": "point", ",": "comma"}


def numbers(table: Table, column: pl.Series) -> Floats:
    """Finite numbers. True and false count as 1 and 0."""
    values = parse(table, column).to_numpy()
    if not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise _refuse(table, column, ~np.isfinite(values), "a finite number")
    return values


def probabilities(table: Table, column: pl.Series) -> Floats:
    """Numbers from 0 to 1."""
    values = numbers(table, column)
    if values.min() < 0 or values.max() > 1 + 1e-5:
        raise _refuse(table, column, (values < 0) | (values > 1 + 1e-5), "a probability")
    return values


def flags(table: Table, column: pl.Series) -> Bools:
    """True or false, where an empty or missing cell is false."""
    values = parse(table, column).to_numpy()
    wrong = (values != 0) & (values != 1)
    if wrong.any():
        wrong &= ~is_missing(column).to_numpy()
    if wrong.any():
        raise _refuse(table, column, wrong, "true, false, 1 or 0")
    return np.asarray(values == 1)


def is_quantity(column: pl.Series) -> bool:
    """Whether a column's type is one of numbers or of flags."""
    return column.dtype.is_numeric() or column.dtype == pl.Boolean


def _refuse(table: Table, column: pl.Series, wrong: Bools, wanted: str) -> InputError:
    index = int(wrong.argmax())
    if is_blank(column[index : index + 1]).all():
        return table.error(index, column, f"the cell is empty, and must be {wanted}")
    grouped = re.search(r"\d[.,'\s]\d{3}\b", str(column[index])) and "finite" in wanted
    hint = "; write it with no mark between thousands" if grouped else ""
    return table.error(index, column, f"{shown(column[index])} is not {wanted}{hint}")


def parse(table: Table, column: pl.Series) -> pl.Series:
    """Floats, with null for what is no number."""
    if is_quantity(column):
        return column.cast(pl.Float64)
    if column.dtype != pl.String:
        raise InputError(f"{table.name}: column {column.name!r} holds {column.dtype}, not numbers")
    usual = table.usual_mark
    if usual == ".":
        values = column.cast(pl.Float64, strict=False)
        if not values.has_nulls():
            return values
    if column.head(1).str.contains(r"^\pL").all():  # words repeat, so each is read only once
        words = column.unique().drop_nulls()
        meanings = _meaning(words.str.strip_chars())
        if not meanings.has_nulls():
            return column.replace_strict(words, meanings, default=None)
    text = column.str.strip_chars().str.replace("−", "-", literal=True)
    if len(text.str.extract(r"(\p{Sc})").drop_nulls().unique()) == 1:  # one currency
        text = text.str.replace(r"\s*\p{Sc}\s*", "")
    text = text.str.replace(r"^\((\d[^()]*)\)$", "-${1}")
    text = text.str.replace_all("(\\d)[\u00a0\u202f'’](\\d{3})", "${1}${2}")
    # Marks between thousands go only where the user, or a cell such as 1,250.5, shows them.
    proven = [mark for mark in ".," if text.str.contains(rf"{_thousands(mark)}\{mark}\d").any()]
    if settled := table.decimal or (proven[0] if len(proven) == 1 else None):
        grouped = text.str.contains(rf"{_thousands(settled)}(\{settled}\d+)?$").fill_null(False)
        text = text.str.replace_all(rf"[^-+\d\{settled}]", "").zip_with(grouped, text)
    if (settled or _decimal_mark(table, text, usual)) == ",":
        # A point would then group thousands, so it must not be read as a decimal one.
        text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = text.str.replace(r"\s*%$", "e-2").cast(pl.Float64, strict=False)
    for other_form in (_meaning, _fraction):
        values = values.fill_null(other_form(text)) if values.has_nulls() else values
    return values


def _thousands(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}([{',' if mark == '.' else '.'}\s]\d{{3}})+"


def _fraction(text: pl.Series) -> pl.Series:
    """3/4 or 1 1/2, but not the date 03/04."""
    parts = text.str.extract_groups(r"^([-+]?)(?:(\d+) +)?(0|[1-9]\d*) ?/ ?([1-9]\d*)$")
    sign, *numbers = parts.struct.unnest()
    whole, above, below = (part.cast(pl.Float64, strict=False) for part in numbers)
    return (whole.fill_null(0) + above / below) * (1 - 2 * (sign == "-").cast(pl.Float64))


def _meaning(words: pl.Series) -> pl.Series:
    return words.str.to_lowercase().replace_strict(_WORDS, default=None, return_dtype=pl.Float64)


def _decimal_mark(table: Table, text: pl.Series, usual: str) -> str:
    """The table's usual mark, unless the column clearly uses the other one."""
    other = "," if usual == "." else "."
    with_other = text.str.contains(other, literal=True).fill_null(False)
    if not with_other.any() or text.str.contains(usual, literal=True).any():
        return usual
    if not text.filter(with_other).str.strip_chars_end("% ").str.contains(GROUPED).all():
        return other
    index = int(with_other.to_numpy().argmax())
    raise table.error(
        index,
        text,
        f"the {_MARKS[other]} in {shown(text[index])} may mark decimals or thousands: write "
        f"thousands without it, or give the decimal mark, as in decimal={other!r}",
    )
