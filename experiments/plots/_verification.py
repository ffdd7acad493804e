"""The picture of `gamesolvers.verify`."""

from pathlib import Path
from typing import TYPE_CHECKING

import gamesolvers as gs
from experiments.plots.style import line_style, new_figure, prepared
from mdp import InputError, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUFFIXES = (".png", ".svg", ".pdf")


def plot_verification(verification: gs.Verification, ax: "Axes | None" = None) -> "Axes":
    """The theorem's bound, the certified gap and the observed loss, against the rounds.

    A figure below the exact solver's tolerance is drawn at the tolerance.
    """
    ax = prepared(ax, "rounds of MWAL", "shortfall from the game's value")
    trials, floor = verification.trials, verification.exact.tolerance
    curves = {
        "theorem's bound": [trial.bound for trial in trials],
        "certified gap": [trial.gap for trial in trials],
        "observed loss": [trial.loss for trial in trials],
    }
    rounds = [trial.rounds for trial in trials]
    for index, (label, figures) in enumerate(curves.items()):
        style = line_style(index) | {"linestyle": "--" if index == 2 else "-"}
        ax.loglog(rounds, [max(figure, floor) for figure in figures], label=label, **style)
    if min(map(min, curves.values())) <= floor:
        ax.axhline(floor, color="grey", linestyle=":", label="tolerance")
    if any(trial.is_loose for trial in trials):
        worst = max(verification.worst_loss, floor)
        ax.axhline(worst, color="grey", linestyle="-.", label="worst policy's loss")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def check_picture(path: Path) -> None:
    """Refuse, before any work, a picture that could not be written."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"a picture's name must end in {', '.join(_SUFFIXES)}, not {path.name!r}")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {str(path.parent)!r}")
    require("matplotlib", extra="plot")


def save_verification(verification: gs.Verification, path: Path) -> None:
    """Write the picture to a file."""
    figure, (ax,) = new_figure(6.4, 4.2)
    plot_verification(verification, ax)
    try:
        figure.savefig(path, dpi=150)
    except OSError as error:
        raise InputError(f"cannot write {str(path)!r}: {error.strerror}") from error
