"""A figure of each finished job, against an option that the sweep varies."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from experiments.intervals import Interval, cost_interval, mean_interval
from experiments.plots.style import INK, curve_style, legend_below, plain, prepared
from experiments.results import COSTS, FIGURES, Row, grouped
from mdp import InputError
from mdp.basics import as_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOGARITHMIC = 20  # the ratio of the largest value to the least, from which the axis is
_MOST_TICKS = 8
_SPREAD = 0.2  # inches over which the points at one value stand side by side


def plot_metric(
    runs: Iterable[Row], metric: str, against: str, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot a figure of a sweep's results against an option that the sweep varies.

    Each line is a mean over seeds, with its 95% interval. Rows that differ in anything else get
    lines of their own.

    Args:
        runs: The rows of a sweep.
        metric: A figure of the results, such as `"true_return"`, or a metric of your own.
        against: The option, such as `"problem.episodes"` or `"solver.rounds"`.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: If no row has the metric, or a number for the option.

    Examples:
        >>> from experiments import plots
        >>> from experiments.results import Row
        >>> job = {"problem": "queue", "solver": "mwal", "seed": 0, "status": "round_limit"}
        >>> rows = [Row(**job, gap=1 / n, options={"solver.rounds": n}) for n in (10, 100)]
        >>> plots.plot_metric(rows, "gap", "solver.rounds").get_xlabel()
        'rounds'
    """
    rows = list(runs)
    as_choice(against, "numeric option", list(numeric_options(rows)))
    own = {name: None for row in rows for name in row.metrics}
    as_choice(metric, "metric", [*FIGURES, *own, *(f"metric.{name}" for name in own)])
    rows = [row for row in rows if _is_number(row.options.get(against))]
    if all(row.figure(metric) is None for row in rows):
        raise InputError(f"no row with the option {against!r} has a figure for {metric!r}")
    title = metric.replace("_", " ") if metric in FIGURES else metric.removeprefix("metric.")
    ax = prepared(ax, plain(against.partition(".")[2]), plain(title))
    families = {family(row, against)[0] for row in rows}
    lines = grouped(rows, lambda row: family(row, against))
    for index, ((problem, solver), same) in enumerate(lines.items()):
        if curve := _curve(same, metric, against):
            label = plain(solver if len(families) == 1 else f"{solver} on {problem}")
            _draw_with_bars(ax, curve, label, index, (index - (len(lines) - 1) / 2) / len(lines))
    if metric == "true_return" and len(families) == 1:
        best = _curve(rows, "best_return", against)
        means = [interval.mean for interval in best.values()]
        ax.plot(list(best), means, ":", color=INK, linewidth=1, label="optimal policy")
    at = sorted({row.options[against] for row in rows})
    if at[0] > 0 and at[-1] >= _LOGARITHMIC * at[0]:
        ax.set_xscale("log")
    if len(at) <= _MOST_TICKS:
        ax.set_xticks(at, [f"{x:,.10g}" for x in at])
    if metric in COSTS and ax.dataLim.y0 > 0:
        ax.set_yscale("log")
    ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    return legend_below(ax)


def _draw_with_bars(
    ax: "Axes", curve: dict[float, Interval], label: str, index: int, shift: float
) -> None:
    """Bars and not bands, since the bands of several solvers would hide each other."""
    from matplotlib.transforms import ScaledTranslation

    mean, low, high = np.transpose(list(curve.values()))
    style = curve_style(index)
    (line,) = ax.plot(list(curve), mean, label=label, **style)
    bars = ax.vlines(list(curve), low, high, color=style["color"], linewidth=0.9, alpha=0.7)
    aside = ScaledTranslation(_SPREAD * shift, 0, ax.figure.dpi_scale_trans)
    for drawn in (line, bars):
        drawn.set_transform(ax.transData + aside)


def numeric_options(rows: Iterable[Row]) -> dict[str, set[float]]:
    """The numbers that each option takes."""
    found: dict[str, set[float]] = {}
    for row in rows:
        for name, value in row.options.items():
            if _is_number(value):
                found.setdefault(name, set()).add(value)
    return found


def family(row: Row, option: str) -> tuple[str, str]:
    """The labels of the row's problem and solver, less one option."""
    role, _, name = option.partition(".")
    setting = re.escape(f"{name}={row.options.get(option)}")
    labels = {"problem": row.problem, "solver": row.solver}
    labels[role] = re.sub(
        rf"\({setting}\)|(?<=\(){setting}, |, {setting}(?=[,)])", "", labels[role]
    )
    if role == "solver":  # it may also be written as in "mwal:rounds=60"
        stem, bracket, grid = labels[role].partition("(")
        written = rf"\s*{re.escape(name).replace('_', '[-_]')}\s*=[^,]*"
        stem = re.sub(rf"(?<=:){written},|,{written}|:{written}$", "", stem)
        labels[role] = stem + bracket + grid
    return labels["problem"], labels["solver"]


def _is_number(value: object) -> bool:
    return (
        isinstance(value, int | float) and not isinstance(value, bool) and bool(np.isfinite(value))
    )


def _curve(rows: list[Row], metric: str, against: str) -> dict[float, Interval]:
    interval = cost_interval if metric in COSTS else mean_interval
    points = [(r.options[against], y) for r in rows if (y := r.figure(metric)) is not None]
    at = grouped(sorted(points), lambda point: point[0])
    return {x: interval([y for _, y in same]) for x, same in at.items()}
