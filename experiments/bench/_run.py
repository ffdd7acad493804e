"""Run the contenders on each instance, one at a time, and judge their answers."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import numpy as np

import gamesolvers as gs
import mdp
from experiments.bench._case import Answer, Case, Contender
from experiments.bench._instances import JOB_NAMES, Instance, Unavailable
from experiments.bench._jobs import JOBS, Job
from experiments.bench._process import Measurement, measure
from experiments.bench._rows import Results, Row, Status
from experiments.environments import random_game
from experiments.machine import describe_machine
from mdp._arrays import as_positive

RESULTS_FILE = "bench.json"

_OUR_PATIENCE = 4  # caps; a slow answer of ours says more than none
_HEAD_ROOM, _LEAST_CAP = 1.25, 0.1  # for a baseline that has another's time to beat
_SHARE_OF_DISTANCE = 1e-3  # of the first response's, that projection must reach


def run_bench(
    instances: Sequence[Instance],
    *,
    cap: float = 10.0,
    baselines: bool = True,
    data: Path | None = None,
    out: Path | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> Results:
    """Time each instance's jobs. The rows so far are stored in `out` after each of them."""
    cap = min(as_positive(cap, "the cap"), 1e6)
    results = Results(describe_machine())

    def skip(what: str, reason: Exception) -> None:
        results.skipped.append(f"{what}: {reason}")
        report(f"Skipped {results.skipped[-1]}")

    jobs = [job for job in JOB_NAMES if any(job in instance.jobs for instance in instances)]
    for name in list(jobs):
        try:
            for module in JOBS[name].needs:
                mdp.require(module, extra="bench")
                results.machine[module] = metadata.version(module)
        except mdp.MissingExtra as missing:
            jobs.remove(name)
            skip(name, missing)
    if out:
        results.save(out / RESULTS_FILE)  # a folder that cannot be written fails before any work

    with tempfile.TemporaryDirectory() as scratch:
        warm_up = _stored(random_game(states=120, features=3), Path(scratch, "warm-up"), 20, True)
        winners: dict[tuple[str, str], str] = {}
        for instance in instances:
            if not (wanted := [name for name in instance.jobs if name in jobs]):
                continue
            try:
                game = instance.build(data)
            except (Unavailable, mdp.MissingExtra) as reason:
                skip(instance.name, reason)
                continue
            case = _stored(game, Path(scratch, "case"), instance.rounds, "projection" in wanted)
            sizes = game.model.n_states, game.k, game.model.discount
            del game
            for name in wanted:
                job, key = JOBS[name], (name, instance.family)
                # Trying the family's last winner first only saves time: it lowers the others' cap.
                rivals = sorted(
                    job.baselines, key=lambda r: (r.is_reserve, r.name != winners.get(key))
                )
                race = _race(job, rivals if baselines else [], case, warm_up, cap * job.stretch)
                best = math.inf
                for contender, measured, status, detail in race:
                    answer, ours = measured.answer, contender is job.ours
                    row = Row(
                        *(name, instance.name, instance.family, instance.held_out, *sizes),
                        *(contender.name, ours, status, measured.seconds, measured.repetitions),
                        measured.megabytes,
                        oracle_calls=answer and answer.oracle_calls,
                        value=answer and float(answer.value),
                        detail=detail,
                    )
                    results.rows.append(row)
                    report(_line(row))
                    if not ours and status == "ok" and row.seconds and row.seconds < best:
                        best, winners[key] = row.seconds, contender.name
                if out:
                    results.save(out / RESULTS_FILE)
    return results


def _stored(game: gs.Game, folder: Path, rounds: int, needs_distance: bool) -> Case:
    distance = 0.0
    if needs_distance:
        first = gs.Oracle(game).best_response(np.full(game.k, 1 / game.k))
        distance = _SHARE_OF_DISTANCE * float(np.linalg.norm(first.margins))
    case = Case(folder, rounds, distance)
    case.store(game, np.random.default_rng(0).dirichlet(np.ones(game.k)))
    return case


def _race(
    job: Job, rivals: Sequence[Contender], case: Case, warm_up: Case, cap: float
) -> Iterator[tuple[Contender, Measurement, Status, str]]:
    """Ours, then each baseline. Once one has finished, the others get little more than its time."""
    limit = _OUR_PATIENCE * cap
    # The timer is for a hang. It leaves room for the certificate, and for compiling.
    measured = measure(job.ours, replace(case, time_limit=limit), warm_up, 2 * limit + 120)
    ours = measured.answer
    yield job.ours, measured, *_verdict(job, case, ours, measured)
    has_gone_wrong = False
    for rival in rivals:
        if rival.is_reserve and not has_gone_wrong:
            continue
        measured = measure(rival, case, warm_up, cap)
        status, detail = _verdict(job, case, ours, measured)
        if status == "ok" and measured.seconds:
            cap = min(cap, max(_HEAD_ROOM * measured.seconds, _LEAST_CAP))
        has_gone_wrong |= status not in ("ok", "capped")
        yield rival, measured, status, detail


def _verdict(
    job: Job, case: Case, ours: Answer | None, measured: Measurement
) -> tuple[Status, str]:
    if (answer := measured.answer) is None:
        return "capped" if measured.capped else "failed", measured.failure
    if not answer.finished:
        return "unfinished", answer.detail
    fault = job.check(case, ours, answer)
    return ("wrong", fault) if fault else ("ok", answer.detail)


def _line(row: Row) -> str:
    seconds = "" if row.seconds is None else f"{row.seconds:.4g} s"
    cells = f"{row.job:<11}{row.instance:<20}{row.contender:<30}{seconds:>12}  {row.status}"
    return cells + (f" ({row.detail})" if row.detail else "")
