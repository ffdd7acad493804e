"""Time one contender in a process of its own, which a timer ends if it runs past the cap."""

import atexit
import gc
import importlib
import math
import multiprocessing
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing.connection import Connection

from experiments.bench._case import Answer, Case, Contender, ThenRead
from gamesolvers.process import Process, ProcessDied
from mdp import InputError
from mdp.linalg import compiler, working_clock

_LONG_RUN = 1.5  # seconds; a longer one is made once
_ENOUGH_SECONDS, _ENOUGH_RUNS = 0.3, 15
_PREPARATION_LIMIT = 600.0  # compiling included
_LOSER_RUNS = 3

_warmed: set[str] = set()  # in the server


@dataclass(frozen=True)
class Measurement:
    """`seconds` is the fastest run. With no answer, either `capped` holds or `failure` says why."""

    answer: Answer | None = None
    seconds: float | None = None
    repetitions: int = 0
    megabytes: float | None = None
    capped: bool = False
    failure: str = ""


@dataclass(frozen=True)
class Trial:
    """A contender is run on `warm_up`, and then repeated on `case`, for `cap` seconds at most.

    One that stays above `hopeless` seconds is repeated less. With no warm-up, the first run is one.
    One that `preloads` is also warmed up where the forks come from, so it must be safe to fork.
    """

    contender: Contender
    case: Case
    warm_up: Case | None
    cap: float
    hopeless: float = math.inf
    preloads: bool = False


def measure(trial: Trial) -> Measurement:
    if "fork" not in multiprocessing.get_all_start_methods():
        raise InputError("the benchmark needs Linux or macOS")
    server = _server()
    try:
        measured: Measurement = server.call(trial)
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


def _load_kernels(trial: Trial) -> None:
    """Warming up here once spares every fork the reading of the compiled code."""
    import highspy

    name = trial.contender.name
    if trial.preloads and trial.warm_up and name not in _warmed:
        _warmed.add(name)
        with suppress(Exception):  # the fork will report it
            trial.contender.prepare(replace(trial.warm_up, time_limit=trial.cap))()
        highspy.Highs.resetGlobalScheduler(True)  # its threads would not survive the fork
        gc.freeze()


def _in_a_fork(trial: Trial) -> Measurement:
    _load_kernels(trial)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(trial, sender))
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
        return Measurement(seconds=trial.cap, capped=True)
    return Measurement(failure=str(ProcessDied(process.exitcode or 0)))


def _child(trial: Trial, pipe: Connection) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # ends compiled code too
    _pause_timer_for_compiler()
    try:
        _repeat(trial, pipe)
    except Exception as error:
        pipe.send(Measurement(failure=f"{type(error).__name__}: {error}"))


def _pause_timer_for_compiler() -> None:
    """Loading a kernel that the warm-up did not need counts towards neither time nor cap."""
    left = _PREPARATION_LIMIT

    def exchange() -> None:
        nonlocal left
        left, _ = signal.setitimer(signal.ITIMER_REAL, left)

    compiler.watchers.append(exchange)


def _repeat(trial: Trial, pipe: Connection) -> None:
    prepare, before = trial.contender.prepare, _peak_megabytes()
    signal.setitimer(signal.ITIMER_REAL, _PREPARATION_LIMIT)
    if trial.warm_up:
        prepare(trial.warm_up)()
    times: list[float] = []
    peak, began = None, time.perf_counter()
    while _wants_another(trial, times, time.perf_counter() - began):
        compilations = compiler.compilations
        gc.collect()
        run = prepare(trial.case)
        work, read = (run.work, run.read) if isinstance(run, ThenRead) else (run, None)
        signal.setitimer(signal.ITIMER_REAL, trial.cap)
        started = working_clock()
        result = work()
        seconds = working_clock() - started
        signal.setitimer(signal.ITIMER_REAL, _PREPARATION_LIMIT)
        answer = read(result) if read else result
        del run, work, read, result
        if compiler.compilations == compilations:
            times.append(seconds)
            peak = peak or _peak_megabytes()
            pipe.send(Measurement(answer, min(times), len(times), peak - before))


def _wants_another(trial: Trial, times: list[float], elapsed: float) -> bool:
    if len(times) < 2:
        return not times or times[0] < _LONG_RUN or trial.warm_up is None
    most = _LOSER_RUNS if min(times) > trial.hopeless else _ENOUGH_RUNS
    return elapsed < _ENOUGH_SECONDS and len(times) < most


def _peak_megabytes() -> float:
    import resource  # Windows has none

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
