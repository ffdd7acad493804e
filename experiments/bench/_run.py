"""Run the contenders on each instance, one at a time, and judge their answers."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import numpy as np

import gamesolvers as gs
import mdp
from experiments.bench._case import Answer, Case, Contender, Role
from experiments.bench._instances import Instance, Unavailable
from experiments.bench._jobs import JOBS, Job
from experiments.bench._process import Measurement, measure
from experiments.bench._rows import REPORT_FILES, RESULTS_FILE, Results, Row, Status, out_folder
from experiments.environments import random_game
from experiments.machine import describe_machine
from mdp.basics import as_positive

_OUR_PATIENCE = 4  # caps; a slow answer of ours says more than none
_QUICK_SECONDS = 0.5
_HEAD_ROOM, _LEAST_CAP = 1.25, 0.1  # for a baseline that has another's time to beat


def run_bench(
    instances: Sequence[Instance],
    *,
    cap: float = 10.0,
    baselines: bool = True,
    data: Path | None = None,
    out: Path | None = None,
    report: Callable[[str], None] = lambda line: None,
) -> Results:
    """Time each instance's jobs. What is done so far is kept in `out`, if that is given.

    A save that fails midway does not end the run: `save_results` tries again, and says why not.
    """
    cap = min(as_positive(cap, "the cap"), 1e6)
    results = Results(describe_machine() | _peer_versions())
    if out:
        out_folder(out).claim()
        save_results(results, out)  # fails now, if it is going to
    with tempfile.TemporaryDirectory() as scratch:
        runner = _Runner(Path(scratch), cap, baselines, data)
        for outcome in chain.from_iterable(map(runner.outcomes, instances)):
            if isinstance(outcome, Row):
                results.rows.append(outcome)
                report(_line(outcome))
            elif outcome not in results.skipped:
                results.skipped.append(outcome)
                report(f"Skipped {outcome}")
            if out:
                with suppress(mdp.InputError):
                    save_results(results, out)
    return results


def save_results(results: Results, out: Path) -> None:
    """Write `out/bench.json`, and remove the report of earlier rows."""
    with out_folder(out).writing() as draft:
        results.save(draft / RESULTS_FILE)
    out_folder(out).discard(*REPORT_FILES)


def _peer_versions() -> dict[str, str]:
    peers = sorted({module for job in JOBS.values() for module in job.needs})
    return {module: metadata.version(module) for module in peers if find_spec(module)}


class _Runner:
    def __init__(self, scratch: Path, cap: float, baselines: bool, data: Path | None) -> None:
        self.scratch, self.cap, self.baselines, self.data = scratch, cap, baselines, data
        self.warm_up = _stored(random_game(states=120, features=3), scratch / "warm-up", 20, 1e-3)
        # Storm takes long over the front of even that game.
        self.front_warm_up = _stored(
            random_game(4, 2, features=2), scratch / "front-warm-up", 20, 1e-3
        )
        self.winners: dict[tuple[str, str], str] = {}

    def outcomes(self, instance: Instance) -> Iterator[Row | str]:
        """The instance's rows, and the reason for anything that is skipped."""
        jobs = []
        for name in instance.jobs:
            try:
                for module in JOBS[name].needs:
                    mdp.require(module, extra="storm" if module == "stormpy" else "bench")
                jobs.append(name)
            except mdp.MissingExtra as reason:
                yield f"{name}: {reason}"
        if not jobs:
            return
        try:
            game = instance.build(self.data)
        except (Unavailable, mdp.MissingExtra) as reason:
            yield f"{instance.name}: {reason}"
            return
        nearness = instance.nearness if "projection" in jobs else 0
        rules = instance.rules(game, np.random.default_rng(0)) if instance.rules else {}
        case = _stored(game, self.scratch / "case", instance.rounds, nearness, **rules)
        facts = instance.name, instance.family, instance.held_out
        sizes = game.model.n_states, game.k, game.model.discount
        del game
        for name in jobs:
            for contender, measured, status, detail in self._race(name, instance.family, case):
                answer = measured.answer
                yield Row(
                    name,
                    *facts,
                    *sizes,
                    contender=contender.name,
                    ours=contender is JOBS[name].ours,
                    status=status,
                    seconds=measured.seconds,
                    repetitions=measured.repetitions,
                    megabytes=measured.megabytes,
                    oracle_calls=answer.oracle_calls if answer else None,
                    value=float(answer.value) if answer else None,
                    detail=detail,
                )

    def _race(
        self, name: str, family: str, case: Case
    ) -> Iterator[tuple[Contender, Measurement, Status, str]]:
        """Ours, then each baseline. Once one is right, the rest get little more than its time."""
        job, warm_up = JOBS[name], self.front_warm_up if name == "front" else self.warm_up
        cap = self.cap * job.stretch
        limit = _OUR_PATIENCE * cap
        # The timer is for a hang. It leaves room for the certificate, and for compiling.
        measured = measure(job.ours, replace(case, time_limit=limit), warm_up, 2 * limit + 120)
        ours = measured.answer
        yield job.ours, measured, *_verdict(job, case, ours, measured)

        # Trying the family's last winner first only saves time: it lowers the others' cap.
        favourite = self.winners.get((name, family))
        rivals = sorted(job.baselines, key=lambda rival: (rival.role, rival.name != favourite))
        best, has_gone_wrong = math.inf, False
        for rival in rivals if self.baselines else ():
            due = {Role.SMALL: best < _QUICK_SECONDS, Role.RESERVE: has_gone_wrong}
            if not due.get(rival.role, True):
                continue
            measured = measure(rival, case, warm_up, cap)
            status, detail = _verdict(job, case, ours, measured)
            if status == "ok" and measured.seconds and measured.seconds < best:
                best, self.winners[name, family] = measured.seconds, rival.name
                cap = min(cap, max(_HEAD_ROOM * best, _LEAST_CAP))
            has_gone_wrong |= status not in ("ok", "capped")
            yield rival, measured, status, detail


def _stored(game: gs.Game, folder: Path, rounds: int, nearness: float, **rules: object) -> Case:
    distance = 0.0
    if nearness:
        first = gs.Oracle(game).best_response(np.full(game.k, 1 / game.k))
        distance = nearness * float(np.linalg.norm(first.margins))
    case = Case(folder, rounds, distance)
    case.store(game, np.random.default_rng(0).dirichlet(np.ones(game.k)), rules)
    return case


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
    cells = f"{row.job:<11}{row.instance:<24}{row.contender:<30}{seconds:>12}  {row.status}"
    return cells + (f" ({row.detail})" if row.detail else "")
