"""What all figures share: colours, axes, and labels that stay plain text."""

import io
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mdp import InputError, atomic_write, require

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
_DASHES = ("-", "--", "-.", (0, (3, 1, 1, 1, 1, 1)))  # so that lines differ in grey print too
_UNDATED = {"pdf": "CreationDate", "svg": "Date", "png": "Creation Time"}
_LINE, _MOST_LINES = 44, 4  # of a label
_LINE_INCHES = 0.17


def line_style(index: int) -> dict[str, Any]:
    laps, place = divmod(index, len(COLOURS))
    return {"color": COLOURS[place], "marker": _MARKERS[(place + laps) % len(_MARKERS)]}


def curve_style(index: int) -> dict[str, Any]:
    """For a line with few markers, which may lie on another."""
    return line_style(index) | {"linestyle": _DASHES[index % len(_DASHES)], "markersize": 5}


def plain(label: str) -> str:
    """A user's label in a form that matplotlib neither typesets, hides nor chokes on."""
    text = "".join(letter if letter.isprintable() else " " for letter in label)
    # Labels may differ anywhere, so a long one is wrapped, between settings where it can be.
    lines = re.findall(rf".{{1,{_LINE}}}$|.{{{_LINE // 2},{_LINE - 1}}}[,(: ]|.{{{_LINE}}}", text)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"…{text[1 - _LINE :]}"]
    text = "\n".join(lines)
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def new_figure(
    width: float, height: float, columns: int = 1, **grid: Any
) -> tuple["Figure", list["Axes"]]:
    """A row of axes that needs no screen and that pyplot does not keep alive."""
    figure = require("matplotlib.figure", extra="plot").Figure(
        figsize=(width, height), layout="constrained"
    )
    figure.get_layout_engine().set(wspace=0.05, h_pad=0.08)
    return figure, list(figure.subplots(1, columns, squeeze=False, **grid)[0])


def prepared(ax: "Axes | None", xlabel: str = "", ylabel: str = "") -> "Axes":
    if ax is None:
        _, ax = require("matplotlib.pyplot", extra="plot").subplots(layout="constrained")
        assert ax is not None
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT, linewidth=0.7)
    return ax


def share_legend(figure: "Figure") -> "Figure":
    """Replace the legends of a figure's panels by one below them, in as many columns as fit."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    if entries:
        handles, labels = list(entries.values()), list(entries)
        columns = _columns(labels, figure.get_figwidth())
        lines = sum(label.count("\n") + 1 for label in labels) / columns
        figure.set_figheight(figure.get_figheight() + _LINE_INCHES * max(lines - 2, 0))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def legend_below(ax: "Axes") -> "Axes":
    """Put the legend under the axis and its labels, where it covers nothing."""
    from matplotlib.transforms import ScaledTranslation

    figure, labels = ax.figure, ax.get_legend_handles_labels()[1]
    if labels:
        with _in_any_script():
            below = ax.xaxis.get_tightbbox()
        drop = (ax.bbox.y0 - below.y0) / figure.dpi if below else 0.0
        ax.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, figure.dpi_scale_trans),
            ncols=_columns(labels, 1.15 * ax.bbox.width / figure.dpi),
            frameon=False,
            fontsize="small",
        )
    return ax


def _columns(labels: Sequence[str], room: float) -> int:
    inches = [0.7 + 0.08 * max(map(len, label.split("\n"))) for label in labels]
    return len(inches) if sum(inches) <= room else max(int(room / max(inches)), 1)


@contextmanager
def _in_any_script() -> Iterator[None]:
    """For text that is only measured here, or that a browser draws with its own fonts."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _real_text() -> AbstractContextManager[None]:
    """Text stays text, in fonts that publishers accept: they refuse Type 3."""
    import matplotlib

    return matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42})


def as_svg(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    with _real_text(), _in_any_script():
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def save_figure(drawing: "Axes | Figure", path: str | os.PathLike[str], dpi: int = 200) -> None:
    """Write a figure with nothing cut off, to a file that is never left half written.

    Args:
        drawing: The figure, or any of its axes.
        path: The file to write or replace. It ends in `.pdf`, `.svg` or `.png`.
        dpi: The dots to an inch of what is drawn as pixels.

    Raises:
        InputError: For another ending, or if the file cannot be written.

    Examples:
        >>> from experiments import plots
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> plots.save_figure(plots.plot_margins([gs.solve(game)]), "margins.svg")
    """
    if (kind := Path(path).suffix.lower()[1:]) not in _UNDATED:
        raise InputError(f"a figure's name must end in .pdf, .svg or .png, unlike {str(path)!r}")
    figure: Any = drawing.figure
    with _real_text(), atomic_write(path) as file:
        options = {"metadata": {_UNDATED[kind]: None}, "bbox_inches": "tight", "dpi": dpi}
        figure.figure.savefig(file, format=kind, **options)


def save_pages(figures: Sequence["Figure"], path: str | os.PathLike[str]) -> None:
    """Write one PDF file with a page for each figure."""
    from matplotlib.backends.backend_pdf import PdfPages

    with _real_text(), atomic_write(path) as file, PdfPages(file) as pages:
        for figure in figures:
            pages.savefig(figure)  # type: ignore[no-untyped-call,unused-ignore]


def whole_decades(low: float, high: float) -> tuple[float, float]:
    """Limits that take in two labelled ticks at least."""
    if np.floor(np.log10(high)) > np.ceil(np.log10(low)):
        return low / 1.5, high * 1.5
    return 0.9 * 10 ** np.floor(np.log10(low)), 1.1 * 10 ** np.ceil(np.log10(high * 1.01))
