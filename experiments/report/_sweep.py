"""A sweep's report."""

import os
from importlib.util import find_spec

from experiments.plots.style import save_pages
from experiments.report._summary import Tally, columns, tallies
from experiments.report._sweep_figures import LOOSE, MOST_PROBLEMS, MOST_SOLVERS, draw
from experiments.report.page import embedded_figure, write_page
from experiments.results import DECLINED, Results, grouped

_MOST_FAILURES_SHOWN = 50


def write_report(
    results: Results,
    path: str | os.PathLike[str] | None,
    pdf: str | os.PathLike[str] | None = None,
) -> None:
    """Write the page to `path`, and its figures to `pdf`, a page for each. Either may be None.

    Without matplotlib the page has the tables, and says how to get the figures.
    """
    figures = draw(results) if pdf or find_spec("matplotlib") else None
    if pdf and figures:
        save_pages(figures.in_order(), pdf)
    if path is None:
        return
    rows = results.rows
    unsolved = grouped(
        (row for row in rows if row.has_failure or row.status == DECLINED),
        lambda row: (row.problem, row.solver, row.status, row.reason),
    )
    write_page(
        path,
        "report/sweep.html",
        title=results.title,
        total=Tally("", rows),
        seeds=len({row.seed for row in rows}),
        solvers=tallies(rows),
        problems={name: tallies(own) for name, own in grouped(rows, lambda r: r.problem).items()},
        columns=columns(results),
        unsolved=sorted(unsolved.values(), key=lambda same: not same[0].has_failure),
        machines=results.machines,
        figures=figures,
        embedded=embedded_figure,
        loose=LOOSE,
        most_problems=MOST_PROBLEMS,
        most_solvers=MOST_SOLVERS,
        most_failures=_MOST_FAILURES_SHOWN,
    )
