"""Count the work that is done, and let a caller cut long work short.

Work is in multiply-adds of a sparse sweep, each about a nanosecond. It does not depend on a clock,
so choices that rest on it repeat. Loops that can run long look at `effort.is_spent`, and then
return what they have, with its true error.
"""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from typing import TypeVar

from mdp.linalg._kernel import working_clock

Result = TypeVar("Result")

_BRIEF = 1e8  # work that nobody would want to interrupt
_SECONDS_BETWEEN_LOOKS = 0.02
_SPARED_SHARE, _SPARED_SECONDS = 0.6, 0.3


class Effort(threading.local):
    """One thread's `work` so far. `deadline` is a time on the working clock."""

    work = 0
    most_work = deadline = math.inf

    def add(self, work: float) -> None:
        """Count some work."""
        self.work += int(work)

    @property
    def is_spent(self) -> bool:
        """Whether long work should end now."""
        return self.work > self.most_work or working_clock() > self.deadline

    def check(self) -> None:
        """Raise `Abandoned` in place of a result that may be cut short and shows no error."""
        if self.is_spent:
            raise Abandoned

    def limited(
        self, *, work: float = math.inf, seconds: float = math.inf
    ) -> AbstractContextManager[None]:
        """Allow at most this much more, and no more than any limit outside."""
        most_work = min(self.most_work, self.work + work)
        return _Limits(most_work, min(self.deadline, working_clock() + seconds))

    def sparing(self) -> AbstractContextManager[None]:
        """End a little before the deadline, since something that matters more comes next."""
        left = self.deadline - working_clock()
        return self.limited(seconds=left - min(_SPARED_SHARE * left, _SPARED_SECONDS))

    def unlimited(self) -> AbstractContextManager[None]:
        """For work that is of no use unless it is finished."""
        return _Limits(math.inf, math.inf)


class _Limits:
    """A class, since it is entered several times a round and a generator costs twice as much."""

    def __init__(self, most_work: float, deadline: float) -> None:
        self._other = most_work, deadline

    def __enter__(self) -> None:
        self._swap()

    def __exit__(self, *_: object) -> None:
        self._swap()

    def _swap(self) -> None:
        now = effort.most_work, effort.deadline
        (effort.most_work, effort.deadline), self._other = self._other, now


effort = Effort()


class Abandoned(Exception):
    """The deadline came before a result."""


def interruptibly(function: Callable[[], Result], work: float) -> Result:
    """Call compiled code that releases the GIL, so that neither Ctrl-C nor a deadline waits for it.

    It is then left to end on its own thread, so it must write to nothing that is used again.
    """
    effort.add(work)
    if work < _BRIEF:
        return function()
    outcome = on_a_thread(function)
    while not wait([outcome], _SECONDS_BETWEEN_LOOKS).done:
        if working_clock() > effort.deadline:
            raise Abandoned
    return outcome.result()


def on_a_thread(function: Callable[[], Result]) -> "Future[Result]":
    """Start a function on a thread that does not keep the process alive."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
