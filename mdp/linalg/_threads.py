"""Run kernels on several cores.

numba's own threading layers end the process after a fork or under concurrent callers, so kernels
release the GIL and share a plain thread pool. Results never depend on the number of threads.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

from mdp.errors import InputError
from mdp.linalg._effort import effort

Result = TypeVar("Result")

# Waking a thread costs about as much as this many multiply-adds on sparse data.
_WORTH_A_THREAD = 250_000
_MOST_BY_DEFAULT = 8  # the kernels are bound by memory beyond this

_limit: int | None = None


def set_threads(count: int | None) -> None:
    """Set the most threads that a large kernel uses. Results do not depend on it.

    Args:
        count: The number of threads. None goes back to the environment variable
            `GAMESOLVERS_THREADS`, or else the number of cores, up to 8.

    Raises:
        InputError: If the count is below 1.

    Examples:
        >>> mdp.set_threads(2)
        >>> mdp.get_threads()
        2
        >>> mdp.set_threads(None)
    """
    global _limit
    if count is not None and count < 1:
        raise InputError(f"the number of threads must be at least 1, not {count}")
    _limit = count


def get_threads() -> int:
    """Find the most threads that a large kernel uses.

    Returns:
        The count given to `set_threads`, or else `GAMESOLVERS_THREADS`, or else the number of
        cores, up to 8.

    Raises:
        InputError: If `GAMESOLVERS_THREADS` is no positive integer.

    Examples:
        >>> mdp.get_threads() >= 1
        True
    """
    if _limit is not None:
        return _limit
    if setting := os.environ.get("GAMESOLVERS_THREADS", "").strip():
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"GAMESOLVERS_THREADS must be a positive integer, not {setting!r}")
        return int(setting)
    return min(available_cores(), _MOST_BY_DEFAULT)


def available_cores() -> int:
    """The cores that this process may use, which a batch system can set below the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="mdp")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # the threads do not survive a fork


def threads_for(work: float) -> int:
    """How many threads pay for `work` multiply-adds."""
    return 1 if work < 2 * _WORTH_A_THREAD else min(get_threads(), int(work / _WORTH_A_THREAD))


def together(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run the jobs at the same time, the first on this thread."""
    others = [_pool().submit(job) for job in jobs[1:]]
    try:
        first = jobs[0]()
    finally:
        # Even after Ctrl-C, no kernel may be left writing to the caller's arrays.
        rest = [other.result() for other in others]
    return [first, *rest]


def split(function: Callable[..., Result], size: int, work: int, *arguments: Any) -> list[Result]:
    """Call `function(begin, end, *arguments)` on slices that cover `range(size)`."""
    effort.add(work)
    parts = threads_for(work)
    if parts == 1:
        return [function(0, size, *arguments)]
    edges = [size * part // parts for part in range(parts + 1)]
    return together([partial(function, *edges[i : i + 2], *arguments) for i in range(parts)])
