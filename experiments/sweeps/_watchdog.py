"""End a worker that hangs, and keep compilation off both its clock and the solver's."""

import faulthandler
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class Watchdog(event.Listener):  # type: ignore[misc,unused-ignore]
    """faulthandler's timer needs no GIL, so it ends a compiled loop too, and says where it was."""

    def __init__(self) -> None:
        self.compiling_seconds = 0.0  # reading numba's cache included
        self._depth = 0
        self._began = 0.0
        self._deadline: float | None = None
        event.register("numba:compiler_lock", self)  # type: ignore[no-untyped-call,unused-ignore]

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        self._deadline = time.monotonic() + seconds
        self._arm()
        try:
            yield
        finally:
            self._deadline = None
            faulthandler.cancel_dump_traceback_later()

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._began = time.monotonic()
            faulthandler.cancel_dump_traceback_later()

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            spent = time.monotonic() - self._began
            self.compiling_seconds += spent
            if self._deadline is not None:
                self._deadline += spent
                self._arm()

    def _arm(self) -> None:
        assert self._deadline is not None
        faulthandler.dump_traceback_later(max(self._deadline - time.monotonic(), 1e-3), exit=True)
