"""MWAL's loss against its number of rounds, beside the exact optimum and the theorem's bound."""

from typing import TYPE_CHECKING, NamedTuple

import gamesolvers as gs
from experiments.environments import driving, random_game
from experiments.plots.style import line_style, new_figure, prepared, share_legend
from experiments.results import grouped

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Loss(NamedTuple):
    game: str
    value: float
    rounds: int
    loss: float
    certified_gap: float
    bound: float


def measure(quick: bool) -> list[Loss]:
    games = {
        "driving, bad expert": (driving("bad"), 1_000_000),
        "driving, no expert": (driving("none"), 1_000_000),
        "random MDP, 10 features": (random_game(states=50), 10_000),
    }
    counts = [lead * 10**power for power in range(1, 7) for lead in (1, 3)]
    rows = []
    for name, (game, most) in games.items():
        wanted = [count for count in counts if count <= (300 if quick else most)]
        found = gs.verify(game, wanted, progress=False)
        rows += [
            Loss(name, found.exact.lower, t.rounds, t.loss, t.gap, t.bound) for t in found.trials
        ]
    return rows


def draw(rows: list[Loss]) -> "Figure":
    games = grouped(rows, lambda row: row.game)
    figure, axes = new_figure(9, 3.2, columns=len(games))
    lines = {"theorem's bound": "bound", "certified gap": "certified_gap", "loss": "loss"}
    for ax, (name, own) in zip(axes, games.items(), strict=True):
        prepared(ax, "rounds T", "below the exact optimum" if ax is axes[0] else "")
        for index, (label, column) in enumerate(lines.items()):
            figures = [getattr(row, column) for row in own]
            style = line_style(index) | {"markersize": 4, "label": label}
            ax.loglog([row.rounds for row in own], figures, **style)
        ax.set_title(f"{name}\nv* = {own[0].value:.4g}", fontsize="medium")
    share_legend(figure)
    return figure
