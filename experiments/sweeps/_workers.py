"""Run jobs in processes that can hang or crash at the cost of one row.

The standard process pools fail every pending job when one process dies, need a `__main__` guard in
the caller's script, and cannot start inside a Dask worker. Plain subprocesses have none of that.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from experiments.results import CRASHED, HUNG, Outcome
from experiments.sweeps._inputs import Workspace
from experiments.sweeps._job import Choice, Job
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
_HANG_MARK = "Timeout ("  # how the watchdog's report begins
_KEPT_OUTPUT = 20_000


class _DiedError(Exception):
    def __init__(self, code: int, output: str) -> None:
        self.hung = code == 1 and _HANG_MARK in output
        self.output = output
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        super().__init__(f"its process ended with {how}")


class _Process:
    def __init__(self, workspace: Workspace, threads: int) -> None:
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - lives as long as the process
        settings = dict.fromkeys(_THREAD_SETTINGS, str(threads)) | {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONHASHSEED": "0",
        }
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "experiments.sweeps._child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            cwd=workspace.folder,
            env=os.environ | settings,
            start_new_session=True,  # Ctrl-C is for the parent
        )
        self._unsent: list[Any] = [workspace]
        threading.Thread(target=self._clear_up_after, daemon=True).start()

    def ask(self, method: str, argument: Any) -> Any:
        requests, replies = self._popen.stdin, self._popen.stdout
        assert requests is not None and replies is not None
        self._output.truncate(0)
        messages, self._unsent = [*self._unsent, (method, argument)], []
        try:
            requests.write(b"".join(map(pickle.dumps, messages)))
            requests.flush()
            return pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            code = self._popen.wait()
            self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
            raise _DiedError(code, self._output.read().decode(errors="replace")) from None

    def kill(self) -> None:
        self._popen.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._output, self._popen:
            pass

    def _clear_up_after(self) -> None:
        """A process that the solver forked would keep the pipe open, and `ask` waiting."""
        self._popen.wait()
        with suppress(OSError, AttributeError):  # the group is gone, or this is Windows
            os.killpg(self._popen.pid, signal.SIGKILL)


class Workers:
    """As many processes as there are threads calling at once. They are reused until they die."""

    def __init__(self, workspace: Workspace, threads: int) -> None:
        self._workspace, self._threads = workspace, threads
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._closed = False
        self._lock = threading.Lock()

    def start(self, count: int) -> None:
        """Let processes import their libraries side by side, ahead of their first jobs."""
        self._idle += [_Process(self._workspace, self._threads) for _ in range(count)]

    def check(self, problems: Sequence[Choice], solvers: Sequence[Choice]) -> list[str]:
        """Refuse unknown names and options. Returns a digest of each choice's installed code."""
        try:
            with self._process() as process:
                reply: list[str] | InputError = process.ask("check", (problems, solvers))
        except _DiedError as died:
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
                outcome: Outcome | None = process.ask("build", job)
                stage = "the solver", "kill_after", job.limits.kill_after
                return outcome or process.ask("measure", job)
        except _DiedError as died:
            what, key, seconds = stage
            if died.hung:
                reason = f"{what} had not returned after {seconds:g} s ({key})"
                return Outcome(status=HUNG, reason=reason, traceback=died.output)
            return Outcome(status=CRASHED, reason=f"{what} crashed: {died}", traceback=died.output)

    @contextmanager
    def _process(self, *, fresh: bool = False) -> Iterator[_Process]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the sweep has ended")
            reuse = self._idle and not fresh
            process = self._idle.pop() if reuse else _Process(self._workspace, self._threads)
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
