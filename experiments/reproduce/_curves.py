"""Lines with intervals over seeds."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from experiments.intervals import Interval
from experiments.plots.style import curve_style
from experiments.results import grouped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curves = dict[str, dict[int, Interval]]


def curves_of(
    points: Iterable[tuple[str, int, float]], interval: Callable[[Sequence[float]], Interval]
) -> Curves:
    """From (method, x, y) for every seed, each method's interval at each x."""
    curves: Curves = {}
    for (method, x), same in grouped(points, lambda point: point[:2]).items():
        curves.setdefault(method, {})[x] = interval([y for _, _, y in same])
    return curves


def draw_curves(ax: "Axes", curves: Curves) -> None:
    for index, (method, curve) in enumerate(curves.items()):
        mean, low, high = np.transpose(list(curve.values()))
        style = curve_style(index)
        ax.fill_between(list(curve), low, high, color=style["color"], alpha=0.15, lw=0)
        ax.plot(list(curve), mean, label=method, **style)
