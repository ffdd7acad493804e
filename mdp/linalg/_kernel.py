"""How every numba kernel is compiled, and the one clock that leaves compiling out."""

import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted

from mdp.interrupts import held_interrupt
from mdp.linalg._kernel_cache import enable_caches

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
    return _compiled(function, _OPTIONS)


def strict_kernel(function: Function) -> Function:
    """A kernel whose arithmetic is done as written, so that it can follow its own rounding."""
    return _compiled(function, _OPTIONS | {"fastmath": False})


def _compiled(function: Function, options: dict[str, Any]) -> Function:
    compiled = numba.njit(**options)(function)
    if is_jitted(compiled):  # type: ignore[no-untyped-call,unused-ignore]
        compiler.uncached.append(compiled)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A piece of a kernel that costs no call. It counts no references, so it cannot allocate."""
    options: dict[str, Any] = _OPTIONS | {
        "forceinline": True,
        "_nrt": False,  # private, but with any public option sparse products are 10 times slower
        "no_cpython_wrapper": True,
    }
    return cast(Function, numba.njit(**options)(function))


class _Compiler(event.Listener):  # type: ignore[misc,unused-ignore]
    """Follows numba's compiler, which is busy while it compiles and while it reads its cache."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.compilations = 0
        self.busy_since: float | None = None
        self.watchers: list[Callable[[], None]] = []  # called when it becomes busy, or idle
        self.awaiting_compilation: list[Callable[[], None]] = []
        self.uncached: list[Any] = []
        self._lock = threading.RLock()
        for kind in ("numba:compiler_lock", "numba:compile"):
            event.register(kind, self)  # type: ignore[no-untyped-call,unused-ignore]

    def on_start(self, started: Any) -> None:
        if not _is_compiling():
            held_interrupt.begin()  # first, since a start that is interrupted has no end
        with self._lock:
            # Not at import, when what a kernel uses may not be defined yet.
            if self.uncached:
                kernels = self.uncached[:]
                del self.uncached[: len(kernels)]
                enable_caches(kernels, __file__)
            if started.kind == "numba:compile":
                self.compilations += 1
                while self.awaiting_compilation:
                    self.awaiting_compilation.pop()()
            if self.busy_since is None:
                self._become(perf_counter())

    def on_end(self, _: object) -> None:
        if _is_compiling():
            return
        with self._lock:
            if self.busy_since is not None:
                self.seconds += perf_counter() - self.busy_since
                self._become(None)
        held_interrupt.end()

    def _become(self, busy_since: float | None) -> None:
        self.busy_since = busy_since
        for watcher in self.watchers:
            watcher()


def _is_compiling() -> bool:
    """Whether this thread is. A count of starts and ends would go wrong at an interruption."""
    return bool(global_compiler_lock.is_locked())  # type: ignore[no-untyped-call,unused-ignore]


compiler = _Compiler()


def on_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, when a kernel is next compiled rather than read from the cache."""
    compiler.awaiting_compilation.append(notify)


def working_clock() -> float:
    """Seconds, not counting those spent compiling kernels or loading them from the cache."""
    return (compiler.busy_since or perf_counter()) - compiler.seconds
