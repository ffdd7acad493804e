"""The program of a `Process`. It is run as a script, so it loads only what its requests need."""

import faulthandler
import os
import pickle
import queue
import threading
from typing import BinaryIO

import cloudpickle


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What users' code reads or prints must not touch the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()

    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    handler = pickle.loads(waiting.get())()
    reply: tuple[object, Exception | None]
    while True:
        try:
            reply = handler(*pickle.loads(waiting.get())), None
        except Exception as error:
            reply = None, error
        cloudpickle.dump(reply, replies)
        replies.flush()


def _listen(requests: BinaryIO, waiting: "queue.SimpleQueue[bytes]") -> None:
    """Reads on during a call, so as to end with the parent even where there is no guard."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
