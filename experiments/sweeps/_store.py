"""A sweep's folder: one file for each finished job, and the tables that are made from them."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from experiments.csv_files import write_csv
from experiments.out_folder import PAGE, OutFolder
from experiments.results import TRACE_COLUMNS, Outcome, Results, Row
from mdp import InputError, atomic_write

_PLACE = ("problem", "solver", "seed")
_MEASURES = tuple(field.name for field in dataclasses.fields(Outcome) if field.repr)
_REPORT = "report.html"
_TABLES = {
    "sweep.json": b'", "rows": [{"problem": ',
    "results.csv": b"problem,solver,seed,status,lower,upper,",
    "margins.csv": b"problem,solver,seed,feature,margin",
    "traces.csv": b"problem,solver,seed,round,seconds,",
    "machines.json": b"[",
}


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._jobs = folder / "jobs"
        self._out = OutFolder(folder, _TABLES | {_REPORT: PAGE})

    def create(self, report: bool) -> None:
        """Refuses before any work if a file of the user's is in the way."""
        self._out.claim(*_TABLES, *[_REPORT] * report)
        OutFolder(self._jobs, {}).claim()

    def get(self, key: str) -> Outcome | None:
        """A file that is damaged counts as missing, so its job is done again."""
        try:
            return Outcome(**json.loads((self._jobs / f"{key}.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def put(self, key: str, outcome: Outcome) -> None:
        _write_json(self._jobs / f"{key}.json", vars(outcome))

    def write(self, results: Results, report: bool) -> None:
        """An earlier report goes in any case, since it is about other rows."""
        with self._out.writing() as draft:
            self._write_tables(results, draft)
            self._out.discard(_REPORT)
        if report:
            from experiments.report import write_report

            with self._out.writing() as draft:
                write_report(results, draft / _REPORT)

    @staticmethod
    def _write_tables(results: Results, folder: Path) -> None:
        rows = results.rows
        options = sorted({name for row in rows for name in row.options})
        write_csv(
            folder / "results.csv",
            [*_PLACE, *_MEASURES, *options, "key"],
            (
                [*(getattr(r, c) for c in _PLACE + _MEASURES), *map(r.options.get, options), r.key]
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
        _write_json(folder / "machines.json", results.machines, indent=2)
        index = [{c: getattr(r, c) for c in (*_PLACE, "options", "key")} for r in rows]
        _write_json(folder / "sweep.json", {"title": results.title, "rows": index})

    def load(self) -> Results:
        try:
            sweep = json.loads((self.folder / "sweep.json").read_bytes())
            rows = [Row(**place, **vars(self.get(place["key"]))) for place in sweep["rows"]]
            return Results(sweep["title"], rows, reused=len(rows))
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{self.folder} holds no complete sweep: run its spec again to finish it"
            ) from error


def _write_json(path: Path, value: Any, indent: int | None = None) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(value, indent=indent).encode())
