"""Which labels are the same, though they were saved in different ways."""

import polars as pl

_TUPLE = r"^(\([^\[\]]*[,\s][^\[\]]*\)|\[[^\[\]]*[,\s][^\[\]]*\])$"
_PART = r"""\s*'[^']*'\s*|\s*"[^"]*"\s*|[^,]+"""


def tidy(labels: pl.Series, mark: str = ".") -> pl.Series:
    """Labels that mean the same are the same, and are integers if all of them are.

    Spaces around them go, accents are composed, and 1.0 or 1e+05 is a whole number.
    """
    if labels.dtype != pl.String:
        return labels
    if labels.str.contains(r"^$|[^!-~]").any():
        labels = labels.str.strip_chars().str.normalize("NFC").replace("", None)
    # Beside decimal commas, 1.000 may be a thousand.
    zeros = r"\.0+" if mark == "." else r",0+|\.0{1,2}|\.0{4,}"
    if labels.str.contains(r"^-?\d+[.,eE]").any():
        labels = labels.str.replace(rf"^(?:-?(0)|(-?[1-9]\d*))(?:{zeros})$", "${1}${2}")
        scientific = labels.str.extract(r"^(-?\d(?:[.,]\d+)?[eE]\+\d+)$").str.replace(",", ".")
        values = scientific.cast(pl.Float64, strict=False)
        whole = ((values % 1 == 0) & (values.abs() < 2**53)).fill_null(False)
        labels = values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole, labels)
    integers = labels.cast(pl.Int64, strict=False)
    is_whole = integers.null_count() == labels.null_count()
    return integers if is_whole and integers.cast(pl.String).equals(labels) else labels


def same_tuples(labels: pl.Series) -> pl.Series:
    """Tidy labels, with (1,2), [1, 2] and NumPy's [1. 2.] all written (1, 2)."""
    if labels.dtype != pl.String or not (is_tuple := labels.str.contains(_TUPLE)).any():
        return labels
    where = is_tuple.arg_true()
    parts = parts_of(labels.gather(where))
    cells = pl.DataFrame({"label": where, "part": parts}).filter(parts.list.len() > 1)
    cells = cells.explode("part")
    cells = cells.with_columns(part=_as_part(tidy(cells["part"])))
    joined = cells.group_by("label").agg("part").sort("label")
    return labels.clone().scatter(joined["label"], "(" + joined["part"].list.join(", ") + ")")


def parts_of(tuples: pl.Series) -> pl.Series:
    """The list of the parts of each tuple, as Python and NumPy print them."""
    inside = tuples.str.strip_chars().str.replace(r"(?s)^[(\[](.*)[)\]]$", "${1}").str.strip_chars()
    inside = inside.str.replace_all(r"np\.\w+\(([^()]*)\)", "${1}")
    inside = inside.str.replace_all(r"np\.(True|False)_", "${1}")
    spaced = inside.str.contains(r"^[-+\d.e\s]+$").fill_null(False)
    inside = inside.str.replace_all(r"\.?(\s+|$)", ",").zip_with(spaced, inside)
    unquoted = pl.element().str.strip_chars().str.replace(r"""^(?:'(.*)'|"(.*)")$""", "${1}${2}")
    return inside.str.extract_all(_PART).list.eval(unquoted)


def as_tuples(parts: list[pl.Series]) -> pl.Series:
    """One label from the tidy labels of several columns."""
    frame = pl.DataFrame({str(i): _as_part(part) for i, part in enumerate(parts)})
    return "(" + frame.select(pl.concat_str(pl.all(), separator=", ")).to_series() + ")"


def _as_part(labels: pl.Series) -> pl.Series:
    text = labels.cast(pl.String).fill_null("")
    text = text.replace(["true", "TRUE", "false", "FALSE"], ["True", "True", "False", "False"])
    return ("'" + text + "'").zip_with(text.str.contains(",|^$"), text)
