"""The figures of a sweep's report."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from experiments import plots
from experiments.plots.style import new_figure, plain, share_legend
from experiments.results import Results, Row, grouped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Past these, figures are slow to draw and nobody can read them. The tables hold everything.
MOST_PROBLEMS, MOST_SOLVERS, _MOST_TRENDS = 12, 12, 6
LOOSE = 1000
_WIDTH = 10.0  # inches


class Figures(NamedTuple):
    claims: "Figure"
    profiles: "Figure"
    trends: list["Figure"]
    problems: dict[str, "Figure"]

    def in_order(self) -> list["Figure"]:
        return [self.claims, self.profiles, *self.trends, *self.problems.values()]


def draw(results: Results) -> Figures:
    solvers = list(grouped(results.rows, lambda row: row.solver))[:MOST_SOLVERS]
    rows = [row for row in results.rows if row.solver in solvers]
    problems = islice(grouped(rows, lambda row: row.problem).items(), MOST_PROBLEMS)
    return Figures(
        _claims(rows, len(solvers)),
        _profiles(rows),
        list(islice(_trends(rows, results.metrics), _MOST_TRENDS)),
        {name: _problem(own) for name, own in problems if any(r.margins for r in own)},
    )


def _claims(rows: list[Row], solvers: int) -> "Figure":
    figure, (ax,) = new_figure(_WIDTH, 1 + 0.36 * solvers)
    plots.plot_claims(rows, ax=ax)
    return share_legend(figure)


def _profiles(rows: list[Row]) -> "Figure":
    figure, axes = new_figure(_WIDTH, 3.8, columns=2)
    for ax, slack, title in zip(axes, (1, LOOSE), ("", f"{LOOSE:,} times "), strict=True):
        plots.plot_profile(rows, measure="objective", slack=slack, ax=ax)
        ax.set_title(f"to {title}the tolerance", fontsize="medium")
    return share_legend(figure)


def _trends(rows: list[Row], metrics: list[str]) -> Iterator["Figure"]:
    """The true return and the user's metrics, against each number that a grid varies."""
    for option in plots.numeric_options(rows):
        having = [row for row in rows if option in plots.numeric_options([row])]
        families = _families(having, option)
        for problem, own in families.items():
            if len(plots.numeric_options(own)[option]) == 1:
                continue
            for metric in ("true_return", "true_loss", *(f"metric.{name}" for name in metrics)):
                if any(row.figure(metric) is not None for row in own):
                    figure, (ax,) = new_figure(0.6 * _WIDTH, 3.8)
                    plots.plot_metric(own, metric, option, ax=ax)
                    ax.set_title(plain(problem), fontsize="medium")
                    yield share_legend(figure)


def _families(rows: list[Row], option: str) -> dict[str, list[Row]]:
    return grouped(rows, lambda row: plots.family(row, option)[0])


def _problem(rows: list[Row]) -> "Figure":
    counts: tuple[plots.Cost, ...] = ("oracle_calls", "samples")
    measured = [c for c in counts if any(plots.is_measured(row, c) for row in rows)] or ["rounds"]
    costs: list[plots.Cost] = ["seconds", *measured]
    ratios = [1.0] * len(costs) + [1.2]
    figure, (*axes, margins) = new_figure(_WIDTH, 3.8, len(ratios), width_ratios=ratios)
    for ax, cost in zip(axes, costs, strict=True):
        plots.plot_progress(rows, "objective", cost, ax=ax)
        if ax is not axes[0]:
            ax.set_ylabel("")
    limits = [limit for ax in axes if ax.lines for limit in ax.get_ylim()]
    for ax in axes if limits else ():
        ax.set_ylim(min(limits), max(limits))
    plots.plot_margins(rows, ax=margins)
    figure.suptitle(plain(rows[0].problem), fontsize="medium")
    return share_legend(figure)
