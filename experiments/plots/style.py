"""What all figures share: colours, axes, and labels that stay plain text."""

import io
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from mdp import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#555555"),
)
INK, FAINT = "#222222", "#e4e4e4"
_MARKERS = "osD^v"
_LONGEST_LABEL = 44


def line_style(index: int) -> dict[str, Any]:
    laps, place = divmod(index, len(COLOURS))
    return {"color": COLOURS[place], "marker": _MARKERS[(place + laps) % len(_MARKERS)]}


def plain(label: str) -> str:
    """A user's label in a form that matplotlib neither typesets, hides nor chokes on."""
    text = "".join(letter if letter.isprintable() else " " for letter in label)
    if len(text) > _LONGEST_LABEL:  # labels of a grid differ at the end
        text = f"{text[: _LONGEST_LABEL // 2 - 1]}…{text[-_LONGEST_LABEL // 2 :]}"
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def new_figure(
    width: float, height: float, columns: int = 1, **grid: Any
) -> tuple["Figure", list["Axes"]]:
    """A row of axes that needs no screen and that pyplot does not keep alive."""
    figure = require("matplotlib.figure", extra="plot").Figure(
        figsize=(width, height), layout="constrained"
    )
    return figure, list(figure.subplots(1, columns, squeeze=False, **grid)[0])


def prepared(ax: "Axes | None", xlabel: str = "", ylabel: str = "") -> "Axes":
    if ax is None:
        _, ax = require("matplotlib.pyplot", extra="plot").subplots(layout="constrained")
        assert ax is not None
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT, linewidth=0.7)
    return ax


def share_legend(figure: "Figure") -> None:
    """Replace the legends of a figure's panels by one below them, in as many columns as fit."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    if entries:
        inches, room = [0.7 + 0.08 * len(label) for label in entries], figure.get_figwidth()
        columns = len(inches) if sum(inches) <= room else max(int(room / max(inches)), 1)
        handles, labels = list(entries.values()), list(entries)
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)


def as_svg(figure: "Figure") -> bytes:
    """Text stays text, so the browser draws it, in any script."""
    import matplotlib

    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def whole_decades(low: float, high: float) -> tuple[float, float]:
    """Limits that take in two labelled ticks at least."""
    if high > 100 * low:
        return low / 1.5, high * 1.5
    return 0.9 * 10 ** np.floor(np.log10(low)), 1.1 * 10 ** np.ceil(np.log10(high * 1.01))
