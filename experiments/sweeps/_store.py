"""A sweep's folder: one file for each finished job, and the tables that are made from them."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from experiments.csv_files import write_csv
from experiments.out_folder import NO_MARK, PAGE, OutFolder
from experiments.report import Summary, write_report
from experiments.results import TRACE_COLUMNS, Outcome, Results, Row
from gamesolvers.driver import BUILT_IN, Solver
from mdp import InputError, atomic_write

_PLACE = ("problem", "solver", "seed")
_MEASURES = tuple(field.name for field in dataclasses.fields(Outcome) if field.repr)
_REPORT, _FIGURES = "report.html", "figures.pdf"
_TABLES = {
    "sweep.json": b'", "rows": [{"problem": ',
    "results.csv": b"problem,solver,seed,status,lower,upper,",
    "margins.csv": b"problem,solver,seed,feature,margin",
    "traces.csv": b"problem,solver,seed,round,seconds,",
    "machines.json": b"[",
    "summary.md": b" | Verified | Lower | Upper | ",
    "summary.tex": b" & Verified & Lower & Upper & ",
}


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.jobs = folder / "jobs"
        self._out = OutFolder(folder, _TABLES | {_REPORT: PAGE, _FIGURES: NO_MARK})

    def create(self, report: bool, pdf: bool = False) -> None:
        """Refuses before any work if a file of the user's is in the way."""
        self._out.claim(*_TABLES, *[_REPORT] * report, *[_FIGURES] * pdf)
        OutFolder(self.jobs, {}).claim()

    def get(self, key: str, with_policy: bool = False) -> Outcome | None:
        """A file that is damaged counts as missing, so its job is done again."""
        try:
            stored = json.loads((self.jobs / f"{key}.json").read_bytes())
            outcome = Outcome(**stored)
        except (OSError, ValueError, TypeError):
            return None
        if outcome.lower is None:
            return outcome
        if "uses_oracle" not in stored:  # from version 0.1
            solver = BUILT_IN.get(outcome.method.partition(",")[0], Solver)
            uses_oracle = solver.uses_oracle and bool(outcome.oracle_calls)
            outcome = dataclasses.replace(outcome, uses_oracle=uses_oracle)
        return None if with_policy and not (self.jobs / f"{key}.npz").is_file() else outcome

    def put(self, key: str, outcome: Outcome) -> Outcome:
        """Returns the outcome without its solution's file, which need not stay in memory."""
        figures, solution = self.jobs / f"{key}.json", self.jobs / f"{key}.npz"
        if solution.exists() or outcome.solution_file:  # the two must never be of different runs
            figures.unlink(missing_ok=True)
            solution.unlink(missing_ok=True)
        if outcome.solution_file:
            with atomic_write(solution) as file:
                file.write(outcome.solution_file)
        _write_json(figures, {k: v for k, v in vars(outcome).items() if k != "solution_file"})
        return dataclasses.replace(outcome, solution_file=b"")

    def write(self, results: Results, report: bool, pdf: bool = False) -> None:
        """An earlier report goes in any case, since it is about other rows."""
        with self._out.writing() as draft:
            self._write_tables(results, draft)
            self._out.discard(_REPORT, _FIGURES)
        if report or pdf:
            with self._out.writing() as draft:
                write_report(
                    results, draft / _REPORT if report else None, draft / _FIGURES if pdf else None
                )

    @staticmethod
    def _write_tables(results: Results, folder: Path) -> None:
        rows = results.rows
        options = sorted({name for row in rows for name in row.options})
        metrics = results.metrics
        write_csv(
            folder / "results.csv",
            [*_PLACE, *_MEASURES, *(f"metric.{name}" for name in metrics), *options, "key"],
            (
                [
                    *(getattr(r, c) for c in _PLACE + _MEASURES),
                    *map(r.metrics.get, metrics),
                    *map(r.options.get, options),
                    r.key,
                ]
                for r in rows
            ),
        )
        write_csv(
            folder / "margins.csv",
            [*_PLACE, "feature", "margin"],
            ((r.problem, r.solver, r.seed, *item) for r in rows for item in r.margins.items()),
        )
        write_csv(
            folder / "traces.csv",
            [*_PLACE, *TRACE_COLUMNS],
            (
                (r.problem, r.solver, r.seed, *point)
                for r in rows
                for point in zip(*r.trace.values(), strict=True)
            ),
        )
        summary = Summary(results)
        for name, text in (
            ("summary.md", summary.to_markdown()),
            ("summary.tex", summary.to_latex()),
        ):
            with atomic_write(folder / name) as file:
                file.write(text.encode())
        _write_json(folder / "machines.json", results.machines, indent=2)
        index = [{c: getattr(r, c) for c in (*_PLACE, "options", "key")} for r in rows]
        _write_json(folder / "sweep.json", {"title": results.title, "rows": index})

    def load(self) -> Results:
        try:
            sweep = json.loads((self.folder / "sweep.json").read_bytes())
            rows = [Row(**place, **vars(self.get(place["key"]))) for place in sweep["rows"]]
            return Results(sweep["title"], rows, len(rows), self.jobs)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{self.folder} holds no complete sweep: run its spec again to finish it"
            ) from error


def _write_json(path: Path, value: Any, indent: int | None = None) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=indent).encode())
