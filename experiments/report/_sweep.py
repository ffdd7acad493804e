"""The tables and figures of a sweep's report."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from experiments import plots
from experiments.intervals import Interval, cost_interval, mean_interval
from experiments.plots.style import new_figure, share_legend
from experiments.report.page import embedded_figure, write_page
from experiments.results import DECLINED, Results, Row, grouped

# Past these, figures are slow to draw and nobody can read them. The tables hold everything.
_MOST_PROBLEMS_DRAWN = 12
_MOST_SOLVERS_DRAWN = 12
_MOST_FAILURES_SHOWN = 50
_LOOSE = 1000


@dataclass(frozen=True)
class _Summary:
    """One solver's rows, on one problem or on all."""

    solver: str
    rows: list[Row]

    def count(self, flag: str) -> int:
        return sum(getattr(row, flag) for row in self.rows)

    @property
    def statuses(self) -> list[tuple[str, int]]:
        return Counter(row.status for row in self.rows).most_common()

    @property
    def unfounded(self) -> int:
        return sum(row.claimed and not row.converged for row in self.rows)

    @property
    def objective(self) -> str:
        return next((row.objective for row in self.rows if row.objective), "")

    def mean(self, column: str) -> Interval | None:
        return self._interval(column, mean_interval)

    def cost(self, column: str) -> Interval | None:
        return self._interval(column, cost_interval)

    def _interval(self, column: str, of: Callable[[list[float]], Interval]) -> Interval | None:
        values = [value for row in self.rows if (value := getattr(row, column)) is not None]
        return of(values) if values else None


def write_report(results: Results, path: str | os.PathLike[str]) -> None:
    """Write the page. Without matplotlib it has the tables, and says how to get the figures."""
    rows = results.rows
    problems = grouped(rows, lambda row: row.problem)
    solvers = _summaries(rows)
    can_draw = find_spec("matplotlib") is not None
    drawn_solvers = {summary.solver for summary in solvers[:_MOST_SOLVERS_DRAWN]}
    drawn_problems = list(problems)[:_MOST_PROBLEMS_DRAWN] if can_draw else []

    def drawn(some: list[Row]) -> list[Row]:
        return [row for row in some if row.solver in drawn_solvers]

    unsolved = grouped(
        (row for row in rows if row.failed or row.status == DECLINED),
        lambda row: (row.problem, row.solver, row.status, row.reason),
    )
    write_page(
        path,
        "report/sweep.html",
        title=results.title,
        total=_Summary("", rows),
        seeds=len({row.seed for row in rows}),
        solvers=solvers,
        problems={name: _summaries(own) for name, own in problems.items()},
        unsolved=sorted(unsolved.values(), key=lambda same: not same[0].failed),
        machines=results.machines,
        can_draw=can_draw,
        claims=_claims_figure(drawn(rows), len(drawn_solvers)) if can_draw else None,
        profiles=_profile_figure(drawn(rows)) if can_draw else None,
        figures={name: _problem_figure(drawn(problems[name])) for name in drawn_problems},
        loose=_LOOSE,
        most_solvers=_MOST_SOLVERS_DRAWN,
        most_failures=_MOST_FAILURES_SHOWN,
    )


def _summaries(rows: list[Row]) -> list[_Summary]:
    return [_Summary(*item) for item in grouped(rows, lambda row: row.solver).items()]


def _claims_figure(rows: list[Row], solvers: int) -> str:
    figure, (ax,) = new_figure(12, 1 + 0.36 * solvers)
    plots.plot_claims(rows, ax=ax)
    share_legend(figure)
    return embedded_figure(figure)


def _profile_figure(rows: list[Row]) -> str:
    figure, (tight, loose) = new_figure(12, 4, columns=2)
    plots.plot_profile(rows, ax=tight).set_title("to the tolerance")
    plots.plot_profile(rows, slack=_LOOSE, ax=loose).set_title(f"to {_LOOSE:,} times the tolerance")
    share_legend(figure)
    return embedded_figure(figure)


def _problem_figure(rows: list[Row]) -> str | None:
    if all(row.lower is None for row in rows):
        return None
    figure, (time, calls, margins) = new_figure(12, 4, columns=3, width_ratios=(1, 1, 1.5))
    plots.plot_gap(rows, "seconds", ax=time)
    plots.plot_gap(rows, "oracle_calls", ax=calls).set_ylabel("")
    plots.plot_margins(rows, ax=margins)
    share_legend(figure)
    return embedded_figure(figure)
