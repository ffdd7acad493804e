"""Plots that compare solvers. A solver's colour follows from where it first appears in `runs`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from experiments.intervals import mean_interval
from experiments.plots._measures import Cost, Measure, Measurer, cost_name, is_measured
from experiments.plots.style import (
    COLOURS,
    INK,
    curve_style,
    legend_below,
    plain,
    prepared,
    whole_decades,
)
from experiments.results import Row, as_rows, grouped
from mdp import InputError
from mdp.basics import as_choice, as_positive

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gamesolvers import Solution

Runs: TypeAlias = Iterable["Row | Solution"]

_MOST_NAMED_FEATURES = 16
_NAMES_AN_INCH = 3.5
_CURVE_POINTS = 120
_IN_SIGHT = 100  # times the tolerance; its line would only squeeze curves that stay above this
_SAME_GOAL = 10  # the most by which default tolerances count as the same


def plot_progress(
    runs: Runs, measure: Measure = "loss", against: Cost = "seconds", *, ax: "Axes | None" = None
) -> "Axes":
    """Plot the best figure so far on one problem, against what it has cost.

    Over several seeds the line is the median and the band the range. Figures below a tenth of the
    tolerance are drawn there, and the tolerance is marked if a line comes near it.

    Args:
        runs: The rows of a sweep, a comparison, or any solutions.
        measure: The `"gap"` between the bounds, the `"loss"` from the game's optimum, the loss in
            each solver's own `"objective"`, the worst `"margin"` or the `"distance"` to the expert.
        against: The cost: `"seconds"`, `"oracle_calls"`, `"samples"` or `"rounds"`. A solver whose
            work it does not measure is left out.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: For an unknown measure or cost, or rows of several problems.

    Examples:
        >>> from experiments import plots
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> runs = gs.compare(game, ["mwal:rounds=50", "auto"])
        >>> plots.plot_progress(runs, "loss", "oracle_calls").get_yscale()
        'log'
    """
    rows = _of_one_problem(runs)
    measurer, falls = Measurer(rows, measure), measure != "margin"
    ax = prepared(ax, cost_name(against), measurer.title)
    tolerances = [row.tolerance for row in rows if row.tolerance]
    tolerance = float(np.median(tolerances)) if tolerances else 1e-12
    for style, solved in _solved_by_solver(rows):
        curves = [measurer.curve(row, against) for row in solved if is_measured(row, against)]
        if not (curves := [curve for curve in curves if len(curve[0])]):
            continue
        first, last = np.median([(costs[0], costs[-1]) for costs, _ in curves], axis=0)
        grid = np.geomspace(first, last, _CURVE_POINTS)
        # At its end the line shows the final figures, also of the seeds that took longer.
        figures = np.array([np.append(_step_values(*c, grid[:-1]), c[1][-1]) for c in curves])
        shown = np.maximum(figures, tolerance / 10) if falls else figures
        low, middle, high = np.quantile(shown, [0, 0.5, 1], axis=0)
        ax.fill_between(grid, low, high, step="post", color=style["color"], alpha=0.12, lw=0)
        ax.plot(grid, middle, drawstyle="steps-post", markevery=[-1], **style)
    if ax.lines:
        if falls and min(np.min(line.get_ydata()) for line in ax.lines) <= _IN_SIGHT * tolerance:
            ax.axhline(tolerance, color=INK, linestyle=":", linewidth=1, label="tolerance")
        ax.set(xscale="log", yscale="log" if falls else "linear")
        ax.minorticks_off()  # they would take most of the time to draw
        ax.set_xlim(whole_decades(*ax.dataLim.intervalx))
        if falls:
            ax.set_ylim(whole_decades(*ax.dataLim.intervaly))
    return legend_below(ax)


def plot_gap(runs: Runs, against: Cost = "seconds", *, ax: "Axes | None" = None) -> "Axes":
    """Plot the best upper bound less the best lower bound so far, as `plot_progress` does.

    Args:
        runs: The rows of a sweep, a comparison, or any solutions.
        against: The cost: `"seconds"`, `"oracle_calls"`, `"samples"` or `"rounds"`.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: For an unknown cost, or rows of several problems.

    Examples:
        >>> from experiments import plots
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> ax = plots.plot_gap([gs.solve(game, "mwal:rounds=50")], against="rounds")
    """
    return plot_progress(runs, "gap", against, ax=ax)


def plot_margins(runs: Runs, *, ax: "Axes | None" = None) -> "Axes":
    """Plot each feature's margin over the expert on one problem, with 95% intervals over seeds.

    Args:
        runs: The rows of a sweep, a comparison, or any solutions.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: For rows of several problems.

    Examples:
        >>> from experiments import plots
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> plots.plot_margins([gs.solve(game)]).get_ylabel()
        'margin'
    """
    solvers = [
        (style, having)
        for style, rows in _solved_by_solver(_of_one_problem(runs))
        if (having := [row for row in rows if row.margins])
    ]
    names = list({name: None for _, rows in solvers for row in rows for name in row.margins})
    ax = prepared(ax, ylabel="margin")
    named = len(names) <= min(_MOST_NAMED_FEATURES, _NAMES_AN_INCH * ax.bbox.width / ax.figure.dpi)
    ax.set_xlabel("" if named else "features, from worst to best")
    ax.use_sticky_edges = False
    width = 0.8 / max(len(solvers), 1)
    for index, (style, rows) in enumerate(solvers):
        if named:
            own = [name for name in names if any(name in row.margins for row in rows)]
            samples = [[row.margins[name] for row in rows if name in row.margins] for name in own]
            mean, low, high = np.transpose([mean_interval(sample) for sample in samples])
            at = np.array([names.index(name) for name in own]) + (index + 0.5) * width - 0.4
            colours = {"color": style["color"], "edgecolor": style["color"]}  # an edge shows 0
            ax.bar(at, mean, width * 0.8, label=style["label"], zorder=2, **colours)
            ax.vlines(at, low, high, color=INK, linewidth=0.7, zorder=3)
        else:
            ranks = np.linspace(0, 1, min(len(names), _CURVE_POINTS))
            curves = [np.quantile(list(row.margins.values()), ranks) for row in rows]
            mean, low, high = np.transpose(
                [mean_interval(c.tolist()) for c in np.transpose(curves)]
            )
            at = 1 + ranks * (len(names) - 1)
            ax.fill_between(at, low, high, color=style["color"], alpha=0.1, lw=0)
            ax.plot(at, mean, markevery=[0], **style)
            ax.locator_params(axis="x", integer=True, nbins=5)
    if named:
        slanted: dict[str, Any] = (
            {"rotation": 35, "ha": "right"} if sum(map(len, names)) > 28 else {}
        )
        ax.set_xticks(range(len(names)), [plain(name) for name in names], **slanted)
        ax.grid(False, axis="x")
    ax.axhline(0, color=INK, linewidth=0.7, zorder=1)
    return legend_below(ax)


def plot_profile(
    runs: Runs,
    cost: Cost = "seconds",
    *,
    measure: Literal["gap", "loss", "objective"] = "gap",
    slack: float = 1.0,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the share of problems that each solver solves within a multiple of the best one's cost.

    This is Dolan and Moré's performance profile, over every problem and seed that is feasible. All
    rivals are held to the loosest of their tolerances, so that they run the same race.

    Args:
        runs: The rows of a sweep, a comparison, or any solutions.
        cost: `"seconds"`, `"oracle_calls"`, `"samples"` or `"rounds"`. A solver whose work it does
            not measure is left out.
        measure: What must be small: the `"gap"`, the `"loss"` or the loss in the solver's own
            `"objective"`. Under the last, a solver races only those that share its objective.
        slack: A problem is solved once the measure is within this many times the tolerance.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.
        InputError: For an unknown measure or cost, or a slack that is not above 0.

    Examples:
        >>> from experiments import plots
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> plots.plot_profile(gs.compare(game, ["auto", "lp"])).get_ylabel()
        'share solved'
    """
    rows = as_rows(runs)
    as_choice(measure, "measure", ["gap", "loss", "objective"])
    measurer, slack = Measurer(rows, measure), as_positive(slack, "slack")
    goal = "the tolerance" if slack == 1 else f"{slack:,.10g} times the tolerance"
    xlabel = f"{cost_name(cost)}, as a multiple of the best solver's"
    ax = prepared(ax, xlabel, "share solved")
    instances = grouped(rows, lambda row: (row.problem, row.seed))
    instances = {at: own for at, own in instances.items() if all(r.upper != -np.inf for r in own)}
    ratios: dict[str, list[float]] = {row.solver: [] for row in rows}
    measured = {row.solver for row in rows if cost == "seconds" or is_measured(row, cost)}
    for runs_on_one in instances.values():
        races = grouped(runs_on_one, lambda row: row.objective if measure == "objective" else "")
        for rivals in races.values():
            tolerance = max(row.tolerance or 0.0 for row in rivals)
            spent = {r.solver: _cost_to_close(r, measurer, cost, tolerance, slack) for r in rivals}
            costs = {solver: own for solver, own in spent.items() if own}
            for solver in costs:
                ratios[solver].append(costs[solver] / min(costs.values()))
    if any(not ratios[solver] for solver in measured):
        ax.set_xlabel(f"{xlabel}\n(at 0%: never within {goal})")
    widest = 2 * max((ratio for own in ratios.values() for ratio in own), default=1.0)
    for index, (solver, own) in enumerate(ratios.items()):
        if solver not in measured:
            continue
        at = np.array([1.0, *sorted(own), max(widest, 10.0)])
        shares = np.searchsorted(sorted(own), at, side="right") / max(len(instances), 1)
        style = curve_style(index)
        ax.plot(at, shares, drawstyle="steps-post", label=plain(solver), markevery=[-1], **style)
    ax.set(xscale="log", ylim=(-0.03, 1.03))
    ax.tick_params(which="minor", labelbottom=False)
    ax.xaxis.set_major_formatter("{x:,.0f}×")
    ax.yaxis.set_major_formatter("{x:.0%}")
    return legend_below(ax)


def plot_claims(runs: Runs, *, ax: "Axes | None" = None) -> "Axes":
    """Plot how often each solver claimed success, beside how often its gap was proven closed.

    Args:
        runs: The rows of a sweep, a comparison, or any solutions.
        ax: The axes to draw on, by default those of a new figure.

    Returns:
        The axes.

    Raises:
        MissingExtra: If matplotlib is not installed.

    Examples:
        >>> from experiments import plots
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> plots.plot_claims(gs.compare(game, ["auto", "lp"])).get_xlabel()
        'share of jobs'
    """
    solvers = grouped(as_rows(runs), lambda row: row.solver)
    ax = prepared(ax, "share of jobs")
    at = np.arange(len(solvers))
    for shift, name, label, colour in (
        (-0.2, "claimed", "claimed", "#b0b0b0"),
        (0.2, "converged", "verified", COLOURS[0]),
    ):
        shares = [np.mean([getattr(row, name) for row in rows]) for rows in solvers.values()]
        bars = ax.barh(at + shift, shares, 0.38, color=colour, label=label)
        ax.bar_label(bars, fmt="{:.0%}", padding=3, fontsize="small")
    ax.set_yticks(at, [plain(solver) for solver in solvers])
    ax.set(xlim=(0, 1.1), ylim=(len(solvers) - 0.4, -0.6), xticks=np.linspace(0, 1, 5))
    ax.xaxis.set_major_formatter("{x:.0%}")
    ax.grid(False, axis="y")
    return legend_below(ax)


def _of_one_problem(runs: Runs) -> list[Row]:
    rows = as_rows(runs)
    if len(problems := {row.problem for row in rows}) > 1:
        raise InputError(
            f"this plot shows one problem, and the rows hold {len(problems)}: "
            "pass results.select(problem=...)"
        )
    return rows


def _solved_by_solver(rows: list[Row]) -> Iterator[tuple[dict[str, Any], list[Row]]]:
    for index, (solver, own) in enumerate(grouped(rows, lambda row: row.solver).items()):
        if solved := [row for row in own if row.lower is not None]:
            yield curve_style(index) | {"label": plain(solver)}, solved


def _step_values(costs: Any, gaps: Any, at: Any) -> Any:
    return gaps[np.maximum(np.searchsorted(costs, at, side="right") - 1, 0)]


def _cost_to_close(
    row: Row, measurer: Measurer, cost: Cost, tolerance: float, slack: float
) -> float | None:
    if row.tolerance is None or not is_measured(row, cost):
        return None
    costs, gaps = measurer.curve(row, cost)
    closed = costs[gaps <= slack * tolerance]
    if not len(closed):
        return None
    # At its own tolerance the job's whole cost counts, its certificate included.
    return float(closed[-1 if slack == 1 and tolerance <= _SAME_GOAL * row.tolerance else 0])
