"""Run every experiment, and write its table, its picture and one page about them all."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiments.csv_files import make_folder, write_csv
from experiments.machine import describe_machine
from experiments.report.page import embedded, embedded_figure, write_page
from experiments.reproduce import _driving, _features, _loss, _step, _trajectories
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


def reproduce(
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, list[Any]]:
    """Write `out/report.html`, with a CSV file and a picture for each experiment.

    `quick` takes seconds, on smaller games and fewer seeds. Returns each experiment's rows.
    """
    require("matplotlib", extra="plot")
    from experiments.reproduce._animation import animate  # Pillow comes with matplotlib

    folder = make_folder(Path(out))
    notify = progress or (lambda done, total: None)
    tables, figures = {}, {}
    for done, (name, experiment) in enumerate(_EXPERIMENTS.items()):
        notify(done, len(_EXPERIMENTS))
        rows = tables[name] = experiment.measure(quick)
        write_csv(folder / f"{name}.csv", rows[0]._fields, rows)
        figures[name] = _save(experiment.draw(rows), folder / f"{name}.png")
    animation = animate(frames=10 if quick else 150)
    with atomic_write(folder / "driving.gif") as file:
        file.write(animation)
    write_page(
        folder / "report.html",
        "reproduce/paper.html",
        title="A game-theoretic approach to apprenticeship learning, reproduced",
        quick=quick,
        figures=figures,
        animation=embedded(animation, "gif"),
        machines=[describe_machine()],
        experiments=_EXPERIMENTS,
        **tables,
    )
    return tables


def _save(figure: "Figure", path: Path) -> str:
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=110)
    return embedded_figure(figure)
