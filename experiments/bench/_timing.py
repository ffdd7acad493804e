"""Time one contender in a process of its own, which a timer ends if it runs past the cap."""

import atexit
import gc
import importlib
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from experiments.bench._case import Answer, Case, Contender, ThenRead
from experiments.machine import peak_megabytes
from gamesolvers.process import CAN_FORK, Process, ProcessDied, allowing, in_a_fork
from mdp import InputError
from mdp.linalg import compiler, working_clock

_LONG_RUN = 1.5  # seconds; a longer one is made once
_ENOUGH_SECONDS, _ENOUGH_RUNS = 0.3, 15
_PREPARATION_LIMIT = 600.0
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
    if not CAN_FORK:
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
    latest: deque[Measurement] = deque(maxlen=1)
    try:
        latest.extend(in_a_fork(partial(_repeat, trial)))
    except ProcessDied as died:
        if not latest and died.has_hung:
            return Measurement(seconds=trial.cap, capped=True)
        if not latest:
            return Measurement(failure=str(died))
    return latest[0]


def _repeat(trial: Trial) -> Iterator[Measurement]:
    prepare, before = trial.contender.prepare, peak_megabytes()
    times: list[float] = []
    try:
        with allowing(_PREPARATION_LIMIT):
            if trial.warm_up:
                prepare(trial.warm_up)()
        peak, began = None, time.perf_counter()
        while _wants_another(trial, times, time.perf_counter() - began):
            compilations = compiler.compilations
            gc.collect()
            answer, seconds = _run_once(trial)
            if compiler.compilations == compilations:
                times.append(seconds)
                peak = peak or peak_megabytes()
                yield Measurement(answer, min(times), len(times), peak - before)
    except Exception as error:
        yield Measurement(failure=f"{type(error).__name__}: {error}")


def _run_once(trial: Trial) -> tuple[Answer, float]:
    with allowing(_PREPARATION_LIMIT):
        run = trial.contender.prepare(trial.case)
    work, read = (run.work, run.read) if isinstance(run, ThenRead) else (run, None)
    with allowing(trial.cap):
        started = working_clock()
        result = work()
        seconds = working_clock() - started
    with allowing(_PREPARATION_LIMIT):
        return read(result) if read else result, seconds


def _wants_another(trial: Trial, times: list[float], elapsed: float) -> bool:
    if len(times) < 2:
        return not times or times[0] < _LONG_RUN or trial.warm_up is None
    most = _LOSER_RUNS if min(times) > trial.hopeless else _ENOUGH_RUNS
    return elapsed < _ENOUGH_SECONDS and len(times) < most
