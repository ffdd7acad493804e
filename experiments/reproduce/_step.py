"""How many oracle calls an adaptive step needs to prove the gap that the paper's step reaches."""

import statistics
from typing import TYPE_CHECKING, NamedTuple

import gamesolvers as gs
from experiments import environments as built
from experiments.plots.style import INK, line_style, new_figure, prepared, share_legend
from experiments.results import grouped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SEED = 7
LEAST_GAP = 1e-6  # a gap of nothing but rounding is no fair target


class Calls(NamedTuple):
    """A count is None if the gap was still open after as many calls as the paper's step had."""

    game: str
    rounds: int
    gap: float
    adaptive: int | None
    adaptive_uniform: int | None


def measure(quick: bool) -> list[Calls]:
    games = {f"driving:{expert}": built.driving(expert) for expert in ("bad", "fast", "none")}
    games["random"] = built.random_game(states=200, seed=_SEED)
    if not quick:
        games |= {
            "smooth-grid": built.smooth_grid(16, seed=_SEED),
            "queue": built.queue(200, seed=_SEED),
            "inventory": built.inventory(50, seed=_SEED),
            "gridworld:optimal": built.gridworld(16, 16, 0.9, _SEED),
            "gridworld:sampled": built.gridworld(16, 64, 0.95, _SEED, "sampled"),
            "gridworld:suboptimal": built.gridworld(16, 64, 0.95, _SEED, "suboptimal"),
        }
    rows = []
    for name, game in games.items():
        for rounds in (1_000,) if quick else (1_000, 10_000):
            gap = max(gs.solve(game, gs.MWAL(rounds=rounds), progress=False).gap, LEAST_GAP)
            calls = [_calls(game, gs.AdaptiveMWAL(rounds, flag), gap) for flag in (True, False)]
            rows.append(Calls(name, rounds, gap, *calls))
    return rows


def _calls(game: gs.Game, solver: gs.Solver, gap: float) -> int | None:
    solution = gs.solve(game, solver, tol=gap, progress=False)
    return solution.oracle_calls if solution.converged else None


def median_saving(rows: list[Calls], column: str) -> float:
    """The paper's calls for each adaptive one. A gap that stayed open counts as no saving."""
    return statistics.median(row.rounds / (getattr(row, column) or row.rounds) for row in rows)


def draw(rows: list[Calls]) -> "Figure":
    names = list({row.game: None for row in rows})
    figure, (ax,) = new_figure(7, 1.2 + 0.3 * len(names))
    prepared(ax, "oracle calls, as a share of those with the paper's step")
    for index, (rounds, own) in enumerate(grouped(rows, lambda row: row.rounds).items()):
        shares = [(row.adaptive or rounds) / rounds for row in own]
        places, label = [names.index(row.game) for row in own], f"to the gap of T = {rounds:,}"
        ax.plot(shares, places, linestyle="none", label=label, **line_style(index))
    ax.axvline(0.1, color=INK, linestyle=":", linewidth=1, label="a tenth")
    ax.set(xscale="log", xlim=(1e-4, 1.3), ylim=(len(names) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.set_yticks(range(len(names)), names)
    share_legend(figure)
    return figure
