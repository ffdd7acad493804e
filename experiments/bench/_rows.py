"""The stored measurements, from which alone the tables and the plot are made."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from experiments.out_folder import OutFolder
from mdp import InputError, atomic_write

# "unfinished": the contender gave up. "wrong": it claimed an answer that failed the check.
Status = Literal["ok", "capped", "unfinished", "wrong", "failed"]

RESULTS_FILE = "bench.json"
REPORT_FILES = {
    "bench.csv": b"job,instance,family,",
    "bench.md": b"| :-- | --: |",
    "bench.png": b"PNG",
}


def race_name(job: str, instance: str) -> str:
    return f"{job} on {instance}"


def out_folder(path: Path) -> OutFolder:
    return OutFolder(path, {RESULTS_FILE: b'{\n "machine": {'} | REPORT_FILES)


@dataclass(frozen=True)
class Row:
    """One contender on one instance. A capped row has the cap as its `seconds`.

    A task that is no game has its size as its `states`.
    """

    job: str
    instance: str
    family: str
    held_out: bool
    states: int
    features: int | None
    discount: float | None
    contender: str
    ours: bool
    status: Status
    seconds: float | None
    repetitions: int
    megabytes: float | None
    oracle_calls: int | None
    value: float | None
    detail: str
    outside: bool = False

    @property
    def race(self) -> str:
        return race_name(self.job, self.instance)


@dataclass
class Results:
    """`machine` holds the hardware and versions, and `skipped` what could not be run, with why.

    `open_races` are those whose contenders have not all run, so that they give no ratio.
    """

    machine: dict[str, str]
    rows: list[Row] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    open_races: list[str] = field(default_factory=list)

    @property
    def jobs(self) -> list[str]:
        return list(dict.fromkeys(row.job for row in self.rows))

    def save(self, path: Path) -> None:
        with atomic_write(path) as file:
            file.write(json.dumps(self, indent=1, default=vars).encode())

    @classmethod
    def load(cls, path: Path) -> "Results":
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            rows = [Row(**row) for row in stored["rows"]]
            return cls(stored["machine"], rows, stored["skipped"], stored.get("open_races", []))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} holds no benchmark results: {error}") from error
