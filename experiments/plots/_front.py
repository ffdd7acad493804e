"""The picture of a trade-off front."""

from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import gamesolvers as gs
from experiments.plots.style import (
    COLOURS,
    INK,
    new_figure,
    plain,
    prepared,
    save_figure,
    share_legend,
)
from gamesolvers.text import at_most
from mdp import InputError, suggestion
from mdp.basics import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MANY = 60  # corners, from which they are drawn small
_PANELS_IN_A_ROW = 3


def plot_front(
    front: gs.Front,
    solution: gs.Solution | None = None,
    ax: "Axes | None" = None,
    features: tuple[str, str] | None = None,
) -> "Axes":
    """Plot a front in two features, with the expert and a solution marked.

    The line is the best trade-off between those two, or a ring if one point is best in both. With
    more features, the corners that give up some of both for another lie inside it. Each axis gives
    its feature's proven error.

    Args:
        front: The front.
        solution: A solution to mark, by default none.
        features: The names of the two features, by default the first two.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: If a name is no feature of the front.

    Examples:
        >>> from experiments import plots
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> ax = plots.plot_front(gs.pareto_front(game), gs.solve(game))
    """
    pair = features or front.names[:2]
    for name in pair:
        if name not in front.names:
            raise InputError(f"{name!r} is no feature: {suggestion(name, front.names)}")
    columns = [front.names.index(name) for name in pair]
    labels = (f"{plain(front.names[i])} (to within {at_most(front.errors[i], 2)})" for i in columns)
    points, ax = front.points[:, columns], prepared(ax, *labels)
    (x, y), edge = points.T, _upper_right_edge(points)
    ring = {"marker": "o", "markersize": 13, "fillstyle": "none"} if len(edge) == 1 else {}
    ax.plot(*edge.T, color=COLOURS[0], label="best trade-off")[0].set(**ring)
    size = 28 if len(front) < _MANY else 5
    ax.scatter(x, y, s=size, color=COLOURS[0], linewidths=0, label="corners", zorder=3)
    if front.expert is not None:
        x, y = front.expert[columns]
        ax.scatter(x, y, s=70, c=INK, marker="X", label="expert", zorder=5)
    if solution is not None and solution.is_evaluated:
        totals = solution.feature_expectations[[solution.names.index(name) for name in pair]]
        x, y = totals * front.units[columns]
        ax.scatter(x, y, c=COLOURS[1], marker="*", label="the game's answer", s=220, zorder=4)
    ax.legend(frameon=False)
    return ax


def save_front(front: gs.Front, solution: gs.Solution | None, path: Path) -> None:
    """Write a picture with a panel for each pair of features."""
    pairs = list(combinations(front.names, 2))
    rows, columns = -(-len(pairs) // _PANELS_IN_A_ROW), min(len(pairs), _PANELS_IN_A_ROW)
    figure, (unused,) = new_figure(max(6.4, 4.0 * columns), 1.0 + 3.6 * rows)
    unused.remove()
    for pair, ax in zip(pairs, figure.subplots(rows, columns, squeeze=False).flat, strict=True):
        plot_front(front, solution, ax, pair)
    rule = " of the policies that meet the floors" * bool(front.floors)
    figure.suptitle(f"The front{rule}. More is better.")
    share_legend(figure)
    save_figure(figure, path)


def _upper_right_edge(points: Floats) -> Floats:
    """The corners of the points' hull that no mixture of them beats in both coordinates."""
    edge: list[Floats] = []
    for point in points[np.lexsort(points.T[::-1])[::-1]]:
        if edge and point[1] <= edge[-1][1]:
            continue
        while len(edge) > 1 and np.linalg.det([edge[-1] - edge[-2], point - edge[-1]]) <= 0:
            edge.pop()
        edge.append(point)
    return np.array(edge)
