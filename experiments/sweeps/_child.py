"""The worker process: answers pickled requests on its standard input until that closes."""

import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any, BinaryIO


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What users' code reads or prints must not touch the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()

    from experiments.sweeps._measure import Bench

    workspace = pickle.load(requests)
    # Only now, so that a user's own `mdp.py` cannot stand in for ours.
    sys.path.insert(0, str(workspace.folder))
    bench = Bench(workspace)
    waiting: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    while True:
        method, argument = waiting.get()
        pickle.dump(getattr(bench, method)(argument), replies)
        replies.flush()


def _listen(requests: BinaryIO, waiting: "queue.SimpleQueue[tuple[str, Any]]") -> None:
    """Reads on during a job, so that the worker does not outlive a parent that was killed."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        if hasattr(os, "killpg"):
            os.killpg(os.getpid(), signal.SIGKILL)  # and any process that a solver started
        os._exit(0)


if __name__ == "__main__":
    main()
