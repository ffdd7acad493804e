"""Run every experiment, and write its table, its picture and one page about them all."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiments.csv_files import write_csv
from experiments.machine import describe_machine
from experiments.out_folder import NO_MARK, PAGE, OutFolder
from experiments.plots import save_figure
from experiments.report.page import embedded, embedded_figure, write_page
from experiments.reproduce import _driving, _features, _loss, _remarks, _step, _trajectories
from mdp import atomic_write, require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each has `measure(quick)`, which gives named tuples, and `draw(rows)`.
_EXPERIMENTS: dict[str, Any] = {
    "driving": _driving,
    "loss": _loss,
    "features": _features,
    "trajectories": _trajectories,
    "step": _step,
}
_TITLE = "A game-theoretic approach to apprenticeship learning, reproduced"
_FILES = {"report.html": PAGE + _TITLE.encode(), "driving.gif": b"GIF"} | {
    f"{name}.{kind}": mark
    for name in _EXPERIMENTS
    for kind, mark in (("csv", b","), ("png", b"PNG"), ("pdf", NO_MARK))
}


def reproduce(
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, list[Any]]:
    """Write `out/report.html`, with a CSV file and a figure, as PNG and PDF, for each experiment.

    `quick` takes seconds, on smaller games and fewer seeds. Returns each experiment's rows.
    Raises `InputError`, before any work, if a file of the user's has one of those names.
    """
    require("matplotlib", extra="plot")
    from experiments.reproduce._animation import animate  # Pillow comes with matplotlib

    folder = OutFolder(Path(out), _FILES)
    folder.claim()
    notify = progress or (lambda done, total: None)
    tables, figures = {}, {}
    for done, (name, experiment) in enumerate(_EXPERIMENTS.items()):
        notify(done, len(_EXPERIMENTS))
        rows = tables[name] = experiment.measure(quick)
        with folder.writing() as draft:
            write_csv(draft / f"{name}.csv", rows[0]._fields, rows)
            figures[name] = _save(experiment.draw(rows), draft / f"{name}.png")
        folder.discard("report.html")  # it shows an earlier run
    animation = animate(frames=10 if quick else 150)
    with folder.writing() as draft:
        with atomic_write(draft / "driving.gif") as file:
            file.write(animation)
        write_page(
            draft / "report.html",
            "reproduce/paper.html",
            title=_TITLE,
            quick=quick,
            figures=figures,
            animation=embedded(animation, "gif"),
            machines=[describe_machine()],
            remarks=_remarks,
            experiments=_EXPERIMENTS,
            **tables,
        )
    return tables


def _save(figure: "Figure", path: Path) -> str:
    save_figure(figure, path, dpi=110)
    save_figure(figure, path.with_suffix(".pdf"))
    return embedded_figure(figure)
