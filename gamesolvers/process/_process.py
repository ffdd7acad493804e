"""Run functions in a process that can be killed, and that never outlives this one.

The pools of multiprocessing, and those built on it, need a `__main__` guard in the caller's script
or cannot start in a daemon such as a Dask worker, and outlive a parent that is killed.
"""

import operator
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self, TypeVar

from mdp.linalg import on_a_thread

Result = TypeVar("Result")

_KEPT_OUTPUT = 20_000  # bytes
_HANG_MARK = "Timeout ("  # how the watchdog's report begins
_SECONDS_BETWEEN_YIELDS = 0.05
# Its input closes when we end, in whatever way. Unlike a thread of the child, it needs no GIL.
_GUARD = 'read _; kill -s KILL -- "-$0"'

_lifelines: "weakref.WeakSet[IO[bytes]]" = weakref.WeakSet()


def _drop_lifelines() -> None:
    for lifeline in _lifelines:
        lifeline.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_lifelines)  # a fork of ours may outlive us


class ProcessDied(Exception):
    """The process ended before it answered. `output` is the last that it printed."""

    def __init__(self, code: int, output: str = "") -> None:
        super().__init__(code, output)
        self.code, self.output = code, output

    @classmethod
    def having_printed(cls, code: int, output: IO[bytes]) -> Self:
        """The death of a process that printed to this file."""
        output.seek(max(0, output.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
        return cls(code, output.read().decode(errors="replace"))

    @property
    def has_hung(self) -> bool:
        """Whether it ran past what `allowing` allowed."""
        return self.code == 1 and _HANG_MARK in self.output

    def __str__(self) -> str:
        if self.code < 0:
            return f"its process ended with signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"its process ended with exit code {self.code}"


class Process:
    """A fresh interpreter that answers one call at a time.

        with Process() as process:
            result = yield from process.wait_for(function, *arguments)

    To keep state between calls, give `build`: the child calls it once, and the function that it
    returns gets the arguments of every call. The child runs in `folder`, with `settings` added to
    its environment. Everything travels by cloudpickle, so a notebook's functions can too.
    """

    def __init__(
        self,
        build: Callable[[], Callable[..., Any]] = lambda: operator.call,
        *,
        folder: Path | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        first = _message(build)
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed with the process
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-u", Path(__file__).with_name("_child.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            cwd=folder,
            env={**os.environ, "PYTHONPATH": path, **(settings or {})},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()
        self._send(first)

    def call(self, *arguments: Any) -> Any:
        """The child's answer. Raises what the child raised, or `ProcessDied`."""
        assert self._child.stdout is not None
        self._send(_message(arguments))
        try:
            result, error = pickle.load(self._child.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise ProcessDied.having_printed(self._child.wait(), self._output) from None
        self._output.seek(0)  # the child shares this position
        self._output.truncate()
        if error is not None:
            raise error
        return result

    def wait_for(self, *arguments: Any) -> Generator[None, None, Any]:
        """`call`, yielding while it waits. Closing the generator kills the process."""
        return in_background(lambda: self.call(*arguments), self.kill)

    def kill(self) -> None:
        """End the process. Any thread may, and a call that is waiting raises `ProcessDied`."""
        self._child.kill()

    def close(self) -> None:
        """End the process and all that it started, and free its files."""
        self.kill()
        self._supervisor.join()
        with suppress(OSError), self._output, self._child:
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, message: bytes) -> None:
        assert self._child.stdin is not None
        with suppress(OSError):  # if it has died, reading the answer says how
            pickle.dump(message, self._child.stdin)
            self._child.stdin.flush()

    def _supervise(self) -> None:
        """When the child ends or we do, end its group: a fork of it would keep `call` waiting."""
        if os.name == "posix":
            with subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, str(self._child.pid)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as guard:
                assert guard.stdin is not None
                _lifelines.add(guard.stdin)
                self._child.wait()


def _message(value: Any) -> bytes:
    import cloudpickle

    message: bytes = cloudpickle.dumps(value)
    return message


def in_background(
    work: Callable[[], Result], stop: Callable[[], None]
) -> Generator[None, None, Result]:
    """Do `work` on a thread, yielding meanwhile. Closing calls `stop`, and waits for the end."""
    outcome = on_a_thread(work)
    try:
        while not wait([outcome], _SECONDS_BETWEEN_YIELDS).done:
            yield
    finally:
        if not outcome.done():
            stop()
            wait([outcome])
    return outcome.result()
