"""How every numba kernel is compiled."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets sums use vector instructions. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where a folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A piece of a kernel that costs no call. It counts no references, so it cannot allocate."""
    options: dict[str, Any] = _OPTIONS | {
        "forceinline": True,
        "_nrt": False,
        "no_cpython_wrapper": True,
    }
    return cast(Function, numba.njit(**options)(function))


def on_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, when a kernel is first compiled rather than read from the cache."""

    class FirstCompilation(event.Listener):  # type: ignore[misc,unused-ignore]
        pending = True

        def on_start(self, _: object) -> None:
            if self.pending:
                self.pending = False
                notify()

        def on_end(self, _: object) -> None:
            return

    event.register("numba:compile", FirstCompilation())  # type: ignore[no-untyped-call,unused-ignore]


_timer: Any = event.TimingListener()  # type: ignore[no-untyped-call,unused-ignore]
event.register("numba:compiler_lock", _timer)  # type: ignore[no-untyped-call,unused-ignore]


def working_clock() -> float:
    """Seconds, not counting those spent compiling kernels or loading them from the cache."""
    return perf_counter() - (float(_timer.duration) if _timer.done else 0.0)
