"""Pages that work offline. Every value is escaped, and pictures are part of the file."""

import base64
import os
from typing import TYPE_CHECKING, Any

import jinja2

from experiments.intervals import Interval
from experiments.plots.style import as_svg
from gamesolvers.text import at_least, at_most
from mdp import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    """Fill a template, named by its path inside the package `experiments`."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("experiments", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number, "half_width": half_width}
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


def half_width(interval: Interval) -> str:
    """Nothing where the seeds agree to the digits shown."""
    half = (interval.high - interval.low) / 2
    return f"± {number(half, 2)}" if half > 1e-7 * abs(interval.mean) else ""
