"""End this process if it hangs, with compilation kept off its clock."""

import faulthandler
from collections.abc import Iterator
from contextlib import contextmanager

from mdp.linalg import compiler, working_clock


@contextmanager
def allowing(seconds: float) -> Iterator[None]:
    """faulthandler's timer needs no GIL, so it ends a compiled loop too, and says where it was."""
    deadline = working_clock() + seconds

    def set_timer() -> None:
        faulthandler.cancel_dump_traceback_later()
        if compiler.busy_since is None:
            faulthandler.dump_traceback_later(max(deadline - working_clock(), 1e-3), exit=True)

    set_timer()
    compiler.watchers.append(set_timer)
    try:
        yield
    finally:
        compiler.watchers.remove(set_timer)
        faulthandler.cancel_dump_traceback_later()
