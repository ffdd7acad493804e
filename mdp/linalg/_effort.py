"""Count the work that is done, and let a caller cut long work short.

Work is in multiply-adds of a sparse sweep, each about a nanosecond. It does not depend on a clock,
so choices that rest on it repeat. Loops that can run long look at `effort.is_spent`, and then
return what they have, with its true error.
"""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar

from mdp.linalg._kernel import working_clock

Result = TypeVar("Result")

_BRIEF = 1e8  # work that nobody would want to interrupt
_SECONDS_BETWEEN_LOOKS = 0.02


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

    @property
    def seconds_left(self) -> float:
        """Until the deadline."""
        return self.deadline - working_clock()

    @contextmanager
    def limited(self, *, work: float = math.inf, seconds: float = math.inf) -> Iterator[None]:
        """Allow at most this much more, and no more than any limit outside."""
        before = self.most_work, self.deadline
        self.most_work = min(self.most_work, self.work + work)
        self.deadline = min(self.deadline, working_clock() + seconds)
        try:
            yield
        finally:
            self.most_work, self.deadline = before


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
