"""Ctrl-C waits for code in which it can be lost or crash Python, such as numba's compiler."""

import ctypes
import importlib
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from time import perf_counter
from types import FrameType, ModuleType
from typing import Any

Handler = Callable[[int, FrameType | None], Any]

_PATIENCE = 1.0  # seconds; kernels load in less, and that is where an interruption can crash
_SIGACTION_BYTES = 512  # more than the structure takes on any system
_sigaction = ctypes.CDLL(None).sigaction if os.name == "posix" else None


class _HeldInterrupt:
    """Keeps Ctrl-C until the hold ends, or until it is pressed again after a second's wait."""

    def __init__(self) -> None:
        self._handler: Handler | None = None
        self._presses: list[tuple[float, FrameType | None]] = []

    def __enter__(self) -> None:
        self.begin()

    def __exit__(self, *_: object) -> None:
        self.end()

    def begin(self) -> None:
        """Start to hold. Holds do not nest: the first `end` ends them all."""
        if _hears_signals():
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler) and handler != self._hold:
                self._handler = handler
                _set_python_handler(self._hold)

    def end(self) -> None:
        """Give the former handler its place back, and the presses that have waited."""
        if _hears_signals() and (handler := self._handler) is not None:
            try:
                _set_python_handler(handler)
            finally:
                presses, self._presses, self._handler = self._presses, [], None
            for _, frame in presses:
                handler(signal.SIGINT, frame)

    def _hold(self, _: int, frame: FrameType | None) -> None:
        self._presses.append((now := perf_counter(), frame))
        if now - self._presses[0][0] >= _PATIENCE:
            self.end()


def _hears_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


def _set_python_handler(handler: Handler) -> None:
    """`signal.signal` alone removes a native handler, such as that which stops Polars' queries."""
    if _sigaction is None:
        signal.signal(signal.SIGINT, handler)
        return
    native = ctypes.create_string_buffer(_SIGACTION_BYTES)
    _sigaction(signal.SIGINT, None, native)
    try:
        signal.signal(signal.SIGINT, handler)
    finally:
        _sigaction(signal.SIGINT, native, None)


held_interrupt = _HeldInterrupt()


def imported(name: str) -> ModuleType:
    """Import a module with native parts, which may turn Ctrl-C into an `ImportError`."""
    with nullcontext() if name in sys.modules else held_interrupt:
        return importlib.import_module(name)
