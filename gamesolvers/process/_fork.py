"""A throwaway copy of a `Process`, which starts at once with all that the process has loaded."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from gamesolvers.process._process import ProcessDied

Result = TypeVar("Result")

CAN_FORK = hasattr(os, "fork")


def in_a_fork(work: Callable[[], Iterable[Result]]) -> Iterator[Result]:
    """Yield what `work` yields in a fork, and then raise `ProcessDied` if it did not end well.

    Call it inside a `Process`, with which the fork and all that it starts will end.
    """
    import multiprocessing

    def run() -> None:
        os.dup2(output.fileno(), 2)
        for result in work():
            sender.send(result)

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryFile(buffering=0) as output, receiver:
        with sender:
            (fork := context.Process(target=run)).start()
        try:
            while True:
                yield receiver.recv()
        except EOFError:
            fork.join()
        finally:
            fork.kill()  # if the caller has stopped listening
            fork.join()
        if fork.exitcode:
            raise ProcessDied.having_printed(fork.exitcode, output)
