"""Run the jobs of a spec that its folder does not hold yet."""

import os
import platform
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from experiments.machine import versions
from experiments.own_code import name_and_settings
from experiments.results import Outcome, Results, Row
from experiments.sweeps._inputs import Inputs, Workspace, code_version, digest
from experiments.sweeps._job import Choice, Job
from experiments.sweeps._local import run_locally
from experiments.sweeps._spec import SpecSource, read_spec
from experiments.sweeps._store import Store
from experiments.sweeps._workers import Workers
from mdp import InputError, require
from mdp.linalg import available_cores


def run(
    spec: SpecSource,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    report: bool = True,
    pdf: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Results:
    """Run a sweep into a folder. Jobs that the folder already holds are not run again.

    Args:
        spec: The path of a TOML file, or a dictionary with the same keys.
        out: The folder of the results.
        workers: The number of local processes, by default as many as the cores can serve.
        scheduler: The address of a Dask cluster to run on instead.
        retry_failed: Whether to run failed jobs again.
        report: Whether to write the HTML report.
        pdf: Whether to write the report's figures as `figures.pdf` too.
        progress: A function that is called with the numbers of finished jobs and of all jobs, by
            default none.

    Returns:
        A row for each job.

    Raises:
        InputError: At once for a mistake in the spec, and if the folder cannot be written.
        MissingExtra: If the figures or the cluster need an extra that is not installed.

    Examples:
        >>> from experiments import sweeps
        >>> spec = {"problems": [{"name": "queue", "states": 5}], "solvers": ["auto"]}
        >>> [row.status for row in sweeps.run(spec, "results", workers=1, report=False).rows]
        ['converged']
    """
    plan = read_spec(spec)
    _check_where(workers, scheduler)
    if pdf:
        require("matplotlib", extra="plot")
    jobs = plan.jobs()
    threads = jobs[0].limits.threads
    count = workers or max(1, available_cores() // threads)
    oracles = plan.oracles()
    choices = [
        *(("problem", problem) for problem in plan.problems),
        *(("solver", solver) for solver, _ in plan.solvers),
        *(("oracle", oracle) for oracle in oracles.values()),
        *(("metric", metric) for metric in plan.metrics),
    ]
    inputs = Inputs(plan.folder, plan.files)
    files = {id(choice): inputs.of(choice) for _, choice in choices}
    contents = {at: [inputs.content(path) for path in paths] for at, paths in files.items()}
    store = Store(Path(out))

    with closing(Workers(Workspace(plan.folder), threads)) as local:
        local.start(1 if scheduler else min(count, len(jobs), 2))
        code = dict(zip(files, local.check(choices), strict=True))
        environment = digest([code_version(), versions()])

        def identity(choice: Choice) -> object:
            return choice.name, choice.options, contents[id(choice)], code[id(choice)]

        def parts(job: Job) -> list[Choice]:
            oracle = [oracles[job.limits.oracle]] if job.limits.oracle else []
            return [job.problem, job.solver, *oracle, *job.metrics]

        columns = [metric.label for metric in plan.metrics]
        keys = [
            digest([*map(identity, parts(j)), columns, j.seed, vars(j.limits), environment])
            for j in jobs
        ]
        store.create(report, pdf)
        wanted = dict(zip(keys, jobs, strict=True))
        stored = {key: store.get(key, plan.keep_policies) for key in wanted}
        done = {k: o for k, o in stored.items() if o and not (retry_failed and o.has_failure)}
        reused = sum(key in done for key in keys)
        missing = {key: job for key, job in wanted.items() if key not in done}
        if scheduler and missing:
            from experiments.sweeps._cluster import run_on_cluster

            place = digest([platform.node(), str(store.folder.resolve())])
            finished = run_on_cluster(missing, scheduler, inputs, threads, place)
        else:
            finished = run_locally(missing, local, count)
        notify = progress or (lambda done, total: None)
        notify(len(done), len(wanted))
        with closing(finished):
            for key, outcome in finished:
                job = wanted[key]
                inputs.refuse_changed(path for part in parts(job) for path in files[id(part)])
                done[key] = store.put(key, outcome)
                notify(len(done), len(wanted))

    rows = [_row(job, key, done[key]) for job, key in zip(jobs, keys, strict=True)]
    results = Results(plan.title, rows, reused, store.jobs)
    try:
        store.write(results, report, pdf)
    except InputError as error:
        raise InputError(
            f"{error}. Every job is finished and kept: the same command writes the rest"
        ) from error
    return results


def load(out: str | os.PathLike[str]) -> Results:
    """Read the results of the last sweep that was completed in a folder.

    Args:
        out: The folder of the results.

    Returns:
        A row for each job.

    Raises:
        InputError: If the folder holds no finished sweep.

    Examples:
        >>> from experiments import sweeps
        >>> spec = {"problems": [{"name": "queue", "states": 5}], "solvers": ["auto"]}
        >>> _ = sweeps.run(spec, "results", workers=1, report=False)
        >>> sweeps.load("results").rows[0].solver
        'auto'
    """
    return Store(Path(out)).load()


def _check_where(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"the number of workers must be at least 1, not {workers}")
    if scheduler is not None:
        if workers is not None:
            raise InputError("give workers or a scheduler, not both: a cluster has its own workers")
        require("distributed", extra="cluster")


def _row(job: Job, key: str, outcome: Outcome) -> Row:
    settings = name_and_settings(job.solver.name)[1] | job.solver.options
    # The sweep's own oracle has no part in a solver that works on the model.
    if job.solver.oracle or (job.limits.oracle and outcome.oracle_calls and outcome.uses_oracle):
        settings["oracle"] = job.limits.oracle
    options = {
        f"{role}.{name}": value
        for role, own in (("problem", job.problem.options), ("solver", settings))
        for name, value in own.items()
    }
    place = {"problem": job.problem.label, "solver": job.solver.label, "seed": job.seed}
    return Row(**place, options=options, key=key, **vars(outcome))  # type: ignore[arg-type]
