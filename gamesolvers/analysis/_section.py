"""One part of an explanation, and how its figures and labels are written."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from gamesolvers.text import Tabular, printable

VISIBLE = 1e-6  # of a figure's size: less does not show in the digits that are printed
FEW_EPISODES = 1e-6  # a share that is not worth an alert
_LONGEST_LABEL = 60


class Bar(NamedTuple):
    """A figure to draw beside its row, with the half-width of its interval if it has one."""

    value: float
    error: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Section(Tabular):
    """A titled table of text, which may be empty, and the `remarks` that say how to read it.

    The first `labels` columns hold words, and the last `sums` rows hold totals. `bars` has an entry
    for each of the first rows under the header.
    """

    key: str
    title: str
    rows: list[list[str]]
    remarks: list[str]
    labels: int = 1
    sums: int = 0
    bars: Sequence[Bar] = field(default_factory=list)

    def table(self) -> list[list[str]]:
        return self.rows

    def notes(self) -> list[str]:
        return self.remarks

    def __repr__(self) -> str:
        body = super().__repr__() if self.rows else "\n".join(map(printable, self.remarks))
        return f"{self.title}\n{'-' * len(self.title)}\n{body.rstrip()}"

    def _repr_html_(self) -> str:
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)
        return f"<h4>{escape(self.title)}</h4>{super()._repr_html_() if self.rows else remarks}"


def figure(value: float, noise: float = 0.0, digits: int = 4, sign: str = "") -> str:
    """A number, or 0 if it is within its `noise` of that."""
    if abs(value) <= noise:
        return "0"
    whole = 10**digits - 0.5 <= abs(value) < 1e9
    return f"{value:{sign},.0f}" if whole else f"{value:{sign}.{digits}g}"


def percent(share: float) -> str:
    """A share, which is never rounded to all or to none."""
    if 0.9995 <= share < 1 - 1e-8:
        return ">99.9%"
    return f"{100 * share:.{3 if share >= 0.1 else 2}g}%"


def label(text: str) -> str:
    """A user's label, cut in the middle if it would swamp a table."""
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
