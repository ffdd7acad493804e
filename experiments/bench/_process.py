"""Time one contender in a process of its own, which a timer ends if it runs past the cap."""

import gc
import multiprocessing
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

from experiments.bench._case import Answer, Case, Contender
from mdp import InputError
from mdp._kernel import on_compile

_LONG_RUN = 1.5  # seconds; a longer one is made once
_ENOUGH_SECONDS, _ENOUGH_RUNS = 0.3, 15
_PREPARATION_LIMIT = 600.0  # compiling included


@dataclass(frozen=True)
class Measurement:
    """`seconds` is the fastest run. With no answer, either `capped` holds or `failure` says why."""

    answer: Answer | None = None
    seconds: float | None = None
    repetitions: int = 0
    megabytes: float | None = None
    capped: bool = False
    failure: str = ""


def measure(contender: Contender, case: Case, warm_up: Case, cap: float) -> Measurement:
    """Run the contender on `warm_up`, then repeat it on `case`."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        raise InputError("the benchmark needs Linux or macOS")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["experiments.bench._preload"])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(contender, case, warm_up, cap, sender))
    process.start()
    sender.close()
    latest = None
    try:
        with receiver, suppress(EOFError):
            while True:
                latest = receiver.recv()
        process.join()
    finally:
        process.kill()
    if isinstance(latest, Measurement):
        return latest
    if process.exitcode == -signal.SIGALRM:
        return Measurement(seconds=cap, capped=True)
    return Measurement(failure=f"its process ended with code {process.exitcode}")


def _child(contender: Contender, case: Case, warm_up: Case, cap: float, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # ends compiled code too
    try:
        _repeat(contender, case, warm_up, cap, pipe)
    except Exception as error:
        pipe.send(Measurement(failure=f"{type(error).__name__}: {error}"))


def _repeat(contender: Contender, case: Case, warm_up: Case, cap: float, pipe: Connection) -> None:
    before = _peak_megabytes()
    signal.setitimer(signal.ITIMER_REAL, _PREPARATION_LIMIT)
    contender.prepare(warm_up)()
    times: list[float] = []
    compiled = threading.Event()
    peak, began = None, time.perf_counter()
    while _wants_another(times, time.perf_counter() - began):
        compiled.clear()
        on_compile(compiled.set)
        gc.collect()
        run = contender.prepare(case)
        signal.setitimer(signal.ITIMER_REAL, cap)
        started = time.perf_counter()
        answer = run()
        seconds = time.perf_counter() - started
        signal.setitimer(signal.ITIMER_REAL, _PREPARATION_LIMIT)
        del run
        if not compiled.is_set():
            times.append(seconds)
            peak = peak or _peak_megabytes()
            pipe.send(Measurement(answer, min(times), len(times), peak - before))


def _wants_another(times: list[float], elapsed: float) -> bool:
    if len(times) < 2:
        return not times or times[0] < _LONG_RUN
    return elapsed < _ENOUGH_SECONDS and len(times) < _ENOUGH_RUNS


def _peak_megabytes() -> float:
    import resource  # Windows has none

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
