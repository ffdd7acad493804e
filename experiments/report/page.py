"""Pages that work offline. Every value is escaped, and pictures are part of the file."""

import base64
import math
import os
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import TYPE_CHECKING, Any

import jinja2

from experiments.intervals import Interval
from experiments.plots.style import as_svg
from gamesolvers.text import at_least, at_most
from mdp import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DECIMALS = 8


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    """Fill a template, named by its path inside the package `experiments`."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("experiments", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number}
    page = pages.get_template(template).render(**values)
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def embedded(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def embedded_figure(figure: "Figure") -> str:
    return embedded(as_svg(figure), "svg+xml")


def number(value: float, digits: int = 3, bound: str = "") -> str:
    """A figure. A "lower" or "upper" bound is rounded so that it stays one."""
    if bound:
        value = float({"lower": at_least, "upper": at_most}[bound](value, digits))
    whole = 10**digits <= abs(value) < 1e9
    text = f"{value:,.0f}" if whole else f"{value + 0.0:.{digits}g}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("-", "−").replace("inf", "∞")


def with_spread(interval: Interval, bound: str = "") -> tuple[str, str]:
    """The mean and "± half the width", to the same last digit. Seeds that agree have no spread."""
    mean, half = interval.mean, (interval.high - interval.low) / 2
    if not half > 1e-7 * abs(mean):
        return number(mean, 6 if bound else 4, bound), ""
    if not math.isfinite(half):
        return number(mean, 4, bound), "± ∞"
    place = Decimal(f"{half:.1e}").adjusted() - 1
    direction = {"lower": ROUND_FLOOR, "upper": ROUND_CEILING}.get(bound)
    rounded = Decimal(mean).quantize(Decimal(1).scaleb(place), direction)
    figures = float(rounded) + 0.0, float(f"{half:.1e}")
    if place < -_MOST_DECIMALS or max(map(abs, figures)) >= 1e9:
        centre, width = (number(figure, len(rounded.as_tuple().digits) + 1) for figure in figures)
    else:
        centre, width = (f"{x:,.{max(-place, 0)}f}".replace("-", "−") for x in figures)
    return centre, f"± {width}"
