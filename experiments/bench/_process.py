"""Time one contender in a process of its own, which a timer ends if it runs past the cap."""

import atexit
import gc
import importlib
import multiprocessing
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection

from experiments.bench._case import Answer, Case, Contender
from gamesolvers.process import Process, ProcessDied
from mdp import InputError
from mdp.linalg import compiler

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
    if "fork" not in multiprocessing.get_all_start_methods():
        raise InputError("the benchmark needs Linux or macOS")
    server = _server()
    try:
        measured: Measurement = server.call(contender, case, warm_up, cap)
    except BaseException as error:  # Ctrl-C must end the contender too
        _server.cache_clear()
        server.close()
        if isinstance(error, ProcessDied):
            return Measurement(failure=str(error))
        raise
    return measured


@cache
def _server() -> Process:
    server = Process(_preloaded)
    atexit.register(server.close)
    return server


def _preloaded() -> Callable[..., Measurement]:
    importlib.import_module("experiments.bench._preload")
    return _in_a_fork


def _in_a_fork(contender: Contender, case: Case, warm_up: Case, cap: float) -> Measurement:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(contender, case, warm_up, cap, sender))
    process.start()
    sender.close()
    latest = None
    with receiver, suppress(EOFError):
        while True:
            latest = receiver.recv()
    process.join()
    if isinstance(latest, Measurement):
        return latest
    if process.exitcode == -signal.SIGALRM:
        return Measurement(seconds=cap, capped=True)
    return Measurement(failure=str(ProcessDied(process.exitcode or 0)))


def _child(contender: Contender, case: Case, warm_up: Case, cap: float, pipe: Connection) -> None:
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
    peak, began = None, time.perf_counter()
    while _wants_another(times, time.perf_counter() - began):
        compilations = compiler.compilations
        gc.collect()
        run = contender.prepare(case)
        signal.setitimer(signal.ITIMER_REAL, cap)
        started = time.perf_counter()
        answer = run()
        seconds = time.perf_counter() - started
        signal.setitimer(signal.ITIMER_REAL, _PREPARATION_LIMIT)
        del run
        if compiler.compilations == compilations:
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
