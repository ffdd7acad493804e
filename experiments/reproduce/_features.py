"""Rounds against the number of features: the paper claims O(ln k) against O(k ln k).

The expert is optimal for a hidden reward, so the game's value is 0 and both algorithms can be held
to the same guarantee: a worst margin of −ε or better.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import gamesolvers as gs
from experiments.environments import random_game
from experiments.intervals import cost_interval
from experiments.plots.style import new_figure, prepared, share_legend
from experiments.reproduce._curves import Curves, curves_of, draw_curves

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STATES, ACTIONS, DISCOUNT, EPSILON = 30, 30, 0.9, 0.5
MWAL, PROJECTION, MATCHING = "MWAL", "projection", "projection, to a distance of ε"
_GROWTH = 1.2  # from one T that is tried to the next


class Rounds(NamedTuple):
    method: str
    features: int
    seed: int
    rounds: int


def measure(quick: bool) -> list[Rounds]:
    rows = []
    for k in (4, 16) if quick else (4, 8, 16, 32, 64, 128, 256, 512, 1024):
        for seed in range(2 if quick else 8):
            game = random_game(STATES, ACTIONS, 3, k, DISCOUNT, seed, expert="optimal")
            rows += [
                Rounds(method, k, seed, count) for method, count in rounds_needed(game).items()
            ]
    return rows


def rounds_needed(game: gs.Game) -> dict[str, int]:
    """MWAL's step depends on T, so each T is a run of its own."""
    rounds = 1
    while gs.solve(game, gs.MWAL(rounds=rounds), progress=False).lower < -EPSILON:
        rounds = math.ceil(_GROWTH * rounds)
    seen: list[gs.Progress] = []

    def is_near(progress: gs.Progress) -> bool:
        seen.append(progress)
        return progress.distance <= EPSILON

    enough = math.ceil(game.k * (2 * game.horizon / EPSILON) ** 2)  # the paper's bound
    gs.solve(game, gs.Projection(enough, qp=False), callback=is_near, progress=False)
    as_good = next(progress.round for progress in seen if progress.lower >= -EPSILON)
    return {MWAL: rounds, PROJECTION: as_good, MATCHING: seen[-1].round}


def curves(rows: list[Rounds]) -> Curves:
    return curves_of(((row.method, row.features, row.rounds) for row in rows), cost_interval)


def exponents(rows: list[Rounds]) -> dict[str, float]:
    """The p of the power law k^p that fits each method best."""
    return {
        method: float(np.polyfit(np.log(list(own)), np.log([i.mean for i in own.values()]), 1)[0])
        for method, own in curves(rows).items()
    }


def draw(rows: list[Rounds]) -> "Figure":
    figure, (ax,) = new_figure(7, 3.8)
    prepared(ax, "features k", "rounds needed")
    measured = curves(rows)
    draw_curves(ax, measured)
    k = np.array(list(measured[MWAL]))
    for method, shape, label, dashes in (
        (MWAL, np.log(k), "growth as ln k", "--"),
        (PROJECTION, k * np.log(k), "growth as k ln k", ":"),
    ):
        start = measured[method][k[0]].mean
        ax.plot(k, start * shape / shape[0], dashes, color="grey", label=label)
    ax.set(xscale="log", yscale="log")
    ax.set_xticks(k, [f"{count:,}" for count in k])
    ax.set_xticks([], minor=True)
    share_legend(figure)
    return figure
