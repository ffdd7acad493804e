"""A sweep's figures, as means over seeds."""

import math
from collections import Counter
from dataclasses import dataclass

from experiments.intervals import cost_interval, mean_interval
from experiments.report.page import number, with_spread
from experiments.results import COSTS, CRASHED, DECLINED, ERROR, HUNG, Results, Row, grouped
from gamesolvers import Status
from gamesolvers.text import Rows, Tabular

_TITLES = {
    "lower": "Lower",
    "upper": "Upper",
    "distance": "Distance to expert",
    "true_return": "True return",
    "seconds": "Seconds",
    "oracle_calls": "Oracle calls",
    "samples": "Samples",
}


@dataclass(frozen=True)
class Tally:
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
        return sum(
            row.claimed and not row.converged and row.status != Status.INFEASIBLE
            for row in self.rows
        )

    @property
    def objective(self) -> str:
        return next((row.objective for row in self.rows if row.objective), "")

    def cell(self, column: str) -> tuple[str, str]:
        """The mean, and its 95% interval where the seeds differ."""
        values = [value for row in self.rows if (value := row.figure(column)) is not None]
        if not values:
            return "–", ""
        if column in COSTS:
            mean, low, high = cost_interval(values)
            ends = number(low, 2), number(high, 2)
            return number(mean), "" if ends[0] == ends[1] else " to ".join(ends)
        interval = mean_interval(values)
        bound = column if column in ("lower", "upper") else ""
        if bound and max(map(abs, values)) <= min(row.tolerance or math.inf for row in self.rows):
            return number(interval.mean, 2, bound), ""  # further digits are rounding
        return with_spread(interval, bound)

    @property
    def caveat(self) -> str:
        return next((row.caveat for row in self.rows if row.caveat), "")

    @property
    def legend(self) -> str:
        return next((row.legend for row in self.rows if row.legend), "")


def tallies(rows: list[Row]) -> list[Tally]:
    return [Tally(*item) for item in grouped(rows, lambda row: row.solver).items()]


def columns(results: Results) -> dict[str, str]:
    """The title of each figure that these results have."""
    always = ("lower", "upper", "seconds")
    return {
        name: title
        for name, title in _TITLES.items()
        if name in always or any(row.figure(name) for row in results.rows)
    } | {f"metric.{name}": name for name in results.metrics}


class Summary(Tabular):
    """A sweep's figures as means over seeds, with a table for each problem.

    Each table has a row for each solver. It prints as text, and has `to_markdown` and `to_latex`.

    Args:
        results: The results of a sweep.

    Examples:
        >>> from experiments.report import Summary
        >>> from experiments.results import Results, as_rows
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> results = Results("Two solvers", as_rows(gs.compare(game, ["auto", "lp"])))
        >>> "Verified" in Summary(results).to_markdown()
        True
    """

    def __init__(self, results: Results) -> None:
        self._results, self._columns = results, columns(results)

    def table(self) -> Rows:
        """That of the first problem."""
        return self.tables()[0]

    def tables(self) -> list[Rows]:
        return [
            [[problem, "Verified", *self._columns.values()], *map(self._row, tallies(rows))]
            for problem, rows in grouped(self._results.rows, lambda row: row.problem).items()
        ]

    def notes(self) -> list[str]:
        rows = self._results.rows
        remarks = {
            f"{r.problem}: {text}": None for r in rows for text in (r.caveat, r.legend) if text
        }
        return [
            *remarks,
            "Means over the seeds that gave an answer, with 95% intervals. For costs the mean is "
            "geometric. A job is verified if the gap of its solver's objective is proven closed.",
        ]

    def _row(self, tally: Tally) -> list[str]:
        cells = []
        for column in self._columns:
            mean, spread = tally.cell(column)
            cells.append(f"{mean} ({spread})" if spread and column in COSTS else f"{mean} {spread}")
        verified = f"{tally.count('converged')}/{len(tally.rows)}"
        for status, count in tally.statuses:
            if status in (Status.INFEASIBLE, DECLINED, ERROR, HUNG, CRASHED):
                verified += f", {count} {status}"
        return [tally.solver, verified, *map(str.strip, cells)]
