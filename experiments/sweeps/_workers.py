"""Run jobs in processes that can hang or crash at the cost of one row."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from experiments.results import CRASHED, HUNG, Outcome
from experiments.sweeps._inputs import Workspace
from experiments.sweeps._job import Choice, Job
from gamesolvers.process import Process, ProcessDied
from mdp import InputError

_THREAD_SETTINGS = (
    "GAMESOLVERS_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


def _serve(workspace: Workspace) -> Callable[[str, Any], Any]:
    """Runs in the worker."""
    from experiments.sweeps._measure import Bench

    # Only now, so that a user's own `mdp.py` cannot stand in for ours.
    sys.path.insert(0, str(workspace.folder))
    for name in ("mdp", "experiments"):  # the user may have folders of these names
        sys.modules[name].__path__.append(str(workspace.folder / name))
    bench = Bench(workspace)
    return lambda method, argument: getattr(bench, method)(argument)


class Workers:
    """As many processes as there are threads calling at once. They are reused until they die."""

    def __init__(self, workspace: Workspace, threads: int) -> None:
        settings = dict.fromkeys(_THREAD_SETTINGS, str(threads)) | {"PYTHONHASHSEED": "0"}
        self._new = partial(
            Process, partial(_serve, workspace), folder=workspace.folder, settings=settings
        )
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._closed = False
        self._lock = threading.Lock()

    def start(self, count: int) -> None:
        """Let processes import their libraries side by side, ahead of their first jobs."""
        self._idle += [self._new() for _ in range(count)]

    def check(self, choices: Sequence[tuple[str, Choice]]) -> list[str]:
        """Refuse unknown names and options. Returns a digest of each choice's installed code."""
        try:
            with self._process() as process:
                reply: list[str] | InputError = process.call("check", choices)
        except ProcessDied as died:
            raise InputError(f"loading the spec's code failed: {died}\n{died.output}") from None
        if isinstance(reply, InputError):
            raise reply
        return reply

    def run(self, job: Job) -> Outcome:
        """A crash may be the doing of an earlier job or of the system, so it gets a second try."""
        outcome = self._attempt(job, fresh=False)
        return self._attempt(job, fresh=True) if outcome.status == CRASHED else outcome

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.kill()
            while self._idle:
                self._idle.pop().close()

    def _attempt(self, job: Job, *, fresh: bool) -> Outcome:
        try:
            with self._process(fresh=fresh) as process:
                stage = "building the problem", "build_limit", job.limits.build_limit
                outcome: Outcome | None = process.call("build", job)
                solving = "the solver" + " or a metric" * bool(job.metrics)
                stage = solving, "kill_after", job.limits.kill_after
                return outcome or process.call("measure", job)
        except ProcessDied as died:
            what, key, seconds = stage
            if died.has_hung:
                reason = f"{what} had not returned after {seconds:g} s ({key})"
                return Outcome(status=HUNG, reason=reason, traceback=died.output)
            return Outcome(status=CRASHED, reason=f"{what} crashed: {died}", traceback=died.output)

    @contextmanager
    def _process(self, *, fresh: bool = False) -> Iterator[Process]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the sweep has ended")
            reuse = self._idle and not fresh
            process = self._idle.pop() if reuse else self._new()
            self._busy.add(process)
        healthy = False
        try:
            yield process
            healthy = True
        finally:
            with self._lock:
                self._busy.remove(process)
                if healthy and not self._closed:
                    self._idle.append(process)
                else:
                    process.close()
