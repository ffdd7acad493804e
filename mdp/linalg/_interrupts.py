"""Ctrl-C waits for numba's compiler, in which it can be lost or crash the interpreter."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from numba.core import event


class HeldInterrupt(event.Listener):  # type: ignore[misc,unused-ignore]
    """Passes Ctrl-C on once a kernel is compiled or loaded. A second one does not wait."""

    def __init__(self) -> None:
        self._depth, self._is_waiting = 0, False
        self._handler: Callable[[int, FrameType | None], Any] | None = None

    def on_start(self, _: object) -> None:
        if threading.current_thread() is threading.main_thread():  # no other hears signals
            self._depth += 1
            if self._depth == 1 and callable(handler := signal.getsignal(signal.SIGINT)):
                self._handler = handler
                signal.signal(signal.SIGINT, self._hold)

    def on_end(self, _: object) -> None:
        if threading.current_thread() is threading.main_thread():
            self._depth = max(self._depth - 1, 0)
            if not self._depth:
                self._release()

    def _hold(self, number: int, frame: FrameType | None) -> None:
        if self._is_waiting:
            self._release()
        else:
            self._is_waiting = True

    def _release(self) -> None:
        handler, self._handler = self._handler, None
        if handler is not None:
            signal.signal(signal.SIGINT, handler)
            was_waiting, self._is_waiting = self._is_waiting, False
            if was_waiting:
                handler(signal.SIGINT, None)
