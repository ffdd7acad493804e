"""One job on one instance: our contender, then each baseline that can win, and their verdicts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from experiments.bench._case import Answer, Case, Contender
from experiments.bench._instances import Instance
from experiments.bench._jobs import Job
from experiments.bench._rows import Status
from experiments.bench._timing import Measurement, Trial, measure

QUICK_SECONDS = 0.5
_OUR_PATIENCE = 4  # caps; a slow answer of ours says more than none
_HEAD_ROOM, _LEAST_CAP = 1.25, 0.1  # for a baseline that has another's time to beat
_FIRST_RUN = 0.5  # seconds at most, by which a first run may be slower than the best of many


class Outcome(NamedTuple):
    contender: Contender
    measured: Measurement
    status: Status
    detail: str


def race(
    job: Job,
    instance: Instance,
    rivals: Sequence[Contender],
    case: Case,
    warm_up: Case | None,
    cap: float,
) -> Iterator[Outcome]:
    """Ours, then each rival. Once one is right, the rest get little more than its time."""
    cap, ours = cap * job.stretch, None
    limited = replace(case, time_limit=_OUR_PATIENCE * cap)
    for contender in (job.ours,) if job.race else (job.ours, *job.baselines):
        if contender.runs(case):
            # The timer is for a hang. It leaves room for the certificate.
            hang = 2 * _OUR_PATIENCE * cap + 120
            measured = measure(
                Trial(contender, limited, warm_up, hang, preloads=not contender.library)
            )
            ours = ours or measured.answer
            yield _judged(job, case, ours, contender, measured)

    cap, best = cap * instance.stretch, math.inf
    waiting = _in_order(job, instance.family, rivals, ours) if job.race else []
    while waiting:
        rival = waiting.pop(0)
        if rival.is_long_shot(instance.family) and best >= QUICK_SECONDS:
            continue
        trial = Trial(rival, case, warm_up, cap, _HEAD_ROOM * best, preloads=not rival.library)
        yield (outcome := _judged(job, case, ours, rival, measure(trial)))
        if outcome.status == "ok" and outcome.measured.seconds:
            best = min(best, outcome.measured.seconds)
            cap = min(cap, _HEAD_ROOM * best + min(best, _FIRST_RUN) + _LEAST_CAP)
        elif outcome.status != "capped" and rival.safer:
            waiting.insert(0, rival.safer)


def _in_order(
    job: Job, family: str, rivals: Sequence[Contender], ours: Answer | None
) -> list[Contender]:
    """The likely winner goes first, which only saves time: it lowers the others' cap.

    Among our own methods, that is the one with which `auto` ended.
    """
    first, methods = job.first.get(family), ours.detail if ours else ""
    return sorted(
        rivals, key=lambda r: (r.is_long_shot(family), r.name != first, -methods.rfind(r.name))
    )


def _judged(
    job: Job, case: Case, ours: Answer | None, contender: Contender, measured: Measurement
) -> Outcome:
    if (answer := measured.answer) is None:
        status: Status = "capped" if measured.capped else "failed"
        return Outcome(contender, measured, status, measured.failure)
    if not answer.finished:
        return Outcome(contender, measured, "unfinished", answer.detail)
    fault = job.check(case, ours, answer)
    return Outcome(contender, measured, "wrong" if fault else "ok", fault or answer.detail)
