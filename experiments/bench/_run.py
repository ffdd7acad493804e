"""Build each instance, run its jobs, and store the rows as they come."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import gamesolvers as gs
import mdp
from experiments.bench._case import Case
from experiments.bench._end_to_end import Task
from experiments.bench._instances import Instance, Unavailable
from experiments.bench._jobs import JOBS
from experiments.bench._race import Outcome, race
from experiments.bench._rows import REPORT_FILES, RESULTS_FILE, Results, Row, out_folder, race_name
from experiments.environments import Shape, scattered
from experiments.machine import describe_machine
from mdp.basics import as_positive

_EXTRAS = {"mdpsolver": "bench", "piqp": "piqp", "quantecon": "bench", "stormpy": "storm"}

Sizes = tuple[int, int | None, float | None]  # states, features and discount


def run_bench(
    instances: Sequence[Instance],
    *,
    cap: float = 10.0,
    baselines: bool = True,
    data: Path | None = None,
    out: Path | None = None,
    resume: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Results:
    """Time each instance's jobs. The rows join those in `out`, if that is given, as they come.

    A job that `out` already has for an instance is timed again, unless the run is to `resume`.
    A save that fails midway does not end the run: `save_results` tries again, and says why not.
    """
    cap = min(as_positive(cap, "the cap"), 1e6)
    if resume and not out:
        raise mdp.InputError("--resume needs the folder of the earlier run, as --out")
    record = _Record(instances, out, report)
    with tempfile.TemporaryDirectory() as scratch:
        runner = _Runner(Path(scratch), cap, baselines, data, record)
        for instance in instances:
            jobs = [job for job in instance.jobs if not (resume and record.has(job, instance))]
            runner.run(instance, jobs)
    return record.results


def save_results(results: Results, out: Path) -> None:
    """Write `out/bench.json`, and remove the report of earlier rows."""
    with out_folder(out).writing() as draft:
        results.save(draft / RESULTS_FILE)
    out_folder(out).discard(*REPORT_FILES)


class _Record:
    """The results so far, which begin with those that `out` holds."""

    def __init__(
        self, instances: Sequence[Instance], out: Path | None, report: Callable[[str], None]
    ) -> None:
        peers = {module: metadata.version(module) for module in _EXTRAS if find_spec(module)}
        self.results, self._out, self._report = Results(describe_machine() | peers), out, report
        if out:
            out_folder(out).claim()
            if (out / RESULTS_FILE).exists():
                self._carry_on(Results.load(out / RESULTS_FILE), instances)
            save_results(self.results, out)  # fails now, if it is going to

    def _carry_on(self, earlier: Results, instances: Sequence[Instance]) -> None:
        """Where the machine or a version differs from the earlier rows', both are named."""
        machine, again = self.results.machine, {n for i in instances for n in (i.name, *i.jobs)}
        for key, value in earlier.machine.items() if earlier.rows else ():
            both = [*value.split(" or "), machine.get(key, "none")]
            machine[key] = " or ".join(dict.fromkeys(both))
        skipped = [reason for reason in earlier.skipped if reason.partition(":")[0] not in again]
        self.results = replace(earlier, machine=machine, skipped=skipped)

    def has(self, job: str, instance: Instance) -> bool:
        name, results = race_name(job, instance.name), self.results
        return name not in results.open_races and any(row.race == name for row in results.rows)

    def skip(self, reason: str) -> None:
        if reason not in self.results.skipped:
            self.results.skipped.append(reason)
            self._report(f"Skipped {reason}")
            self._save()

    def add(self, name: str, rows: Iterable[Row]) -> None:
        """Times compare only within one race, so its first row takes the place of all earlier."""
        results = self.results
        for index, row in enumerate(rows):
            if not index:
                results.rows = [old for old in results.rows if old.race != name]
                results.open_races = sorted({*results.open_races, name})
            results.rows.append(row)
            self._save()
            self._report(_line(row))
        results.open_races = [other for other in results.open_races if other != name]
        self._save()

    def _save(self) -> None:
        if self._out:
            with suppress(mdp.InputError):
                save_results(self.results, self._out)


class _Runner:
    def __init__(
        self, scratch: Path, cap: float, baselines: bool, data: Path | None, record: _Record
    ) -> None:
        self.scratch, self.cap, self.baselines, self.data = scratch, cap, baselines, data
        self.record = record

    def run(self, instance: Instance, jobs: list[str]) -> None:
        jobs = [name for name in jobs if self._can_import(name, *JOBS[name].needs)]
        needs = instance.problem.needs if isinstance(instance.problem, Task) else ()
        if not (jobs and self._can_import(instance.name, *needs)):
            return
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            try:
                case, sizes = _stored(instance, jobs, Path(folder, "case"), self.data)
            except (Unavailable, mdp.MissingExtra) as reason:
                self.record.skip(f"{instance.name}: {reason}")
                return
            warm_up = _warm_up(instance, Path(folder, "warm-up"))
            for name in jobs:
                rows = map(
                    partial(_row, name, instance, sizes), self._race(name, instance, case, warm_up)
                )
                self.record.add(race_name(name, instance.name), rows)

    def _race(
        self, name: str, instance: Instance, case: Case, warm_up: Case | None
    ) -> Iterator[Outcome]:
        rivals = [
            rival
            for rival in JOBS[name].baselines
            if self.baselines and rival.runs(case)
            if self._can_import(f"{name}: a baseline", rival.library)
        ]
        return race(JOBS[name], instance, rivals, case, warm_up, self.cap)

    def _can_import(self, user: str, *modules: str | None) -> bool:
        try:
            for module in modules:
                if module in _EXTRAS and not find_spec(module):
                    mdp.require(module, extra=_EXTRAS[module])
        except mdp.MissingExtra as reason:
            self.record.skip(f"{user}: {reason}")
            return False
        return True


def _stored(
    instance: Instance, jobs: Sequence[str], folder: Path, data: Path | None = None
) -> tuple[Case, Sizes]:
    if isinstance(instance.problem, Task):
        return instance.problem.case(folder), (instance.problem.size, None, None)
    game, distance = instance.build(data), 0.0
    rules = instance.rules(game, np.random.default_rng(0)) if instance.rules else {}
    if "projection" in jobs:
        first = gs.Oracle(game).best_response(np.full(game.k, 1 / game.k))
        distance = instance.nearness * float(np.linalg.norm(first.margins))
    case = Case(folder, instance.rounds, distance, outside=instance.outside)
    # Storm takes no reward that changes sign, so there the first feature is planned for.
    mixed = np.random.default_rng(0).dirichlet(np.ones(game.k))
    weights = np.eye(1, game.k)[0] if instance.outside else mixed
    case.store(game, weights, rules, behaviour="auto" in jobs)
    return case, (game.model.n_states, game.k, game.model.discount)


def _warm_up(instance: Instance, folder: Path) -> Case | None:
    """A small instance of the same kind. A task that starts an interpreter has none."""
    small: str | Shape | Task = "random"
    if isinstance(problem := instance.problem, Task):
        if problem.script or problem.command:
            return None
        small = replace(problem, size=100)
    elif instance.outside:
        small = Shape(scattered, 4, k=2)  # Storm takes long over the front of any larger game
    elif isinstance(problem, Shape) and problem.max_steps:
        small = replace(problem, size=100, max_steps=5)
    options = {"states": 120, "features": 3}
    jobs = [job for job in instance.jobs if job == "projection"]
    return _stored(Instance("warm-up", small, options, rounds=20), jobs, folder)[0]


def _row(job: str, instance: Instance, sizes: Sizes, outcome: Outcome) -> Row:
    measured, answer, is_race = outcome.measured, outcome.measured.answer, JOBS[job].race
    return Row(
        *(job, instance.name, instance.family, instance.held_out),
        *sizes,
        contender=outcome.contender.name,
        ours=outcome.contender is JOBS[job].ours or not is_race,
        status=outcome.status,
        seconds=measured.seconds,
        repetitions=measured.repetitions,
        megabytes=measured.megabytes if is_race else None,  # the work is in another process
        oracle_calls=answer.oracle_calls if answer else None,
        value=float(answer.value) if answer else None,
        detail=outcome.detail,
        outside=instance.outside,
    )


def _line(row: Row) -> str:
    seconds = "" if row.seconds is None else f"{row.seconds:.4g} s"
    cells = f"{row.job:<13}{row.instance:<24}{row.contender:<32}{seconds:>12}  {row.status}"
    return cells + (f" ({row.detail})" if row.detail else "")
