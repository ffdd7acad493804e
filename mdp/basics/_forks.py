"""Polars hangs in a process that was forked after its threads started. Refuse to use it there.

This lies outside `mdp.tables`, so that forks are watched without loading Polars.
"""

import os
import sys
from pathlib import Path

from mdp.errors import InputError

_started = _lost = False


def check_polars_can_run() -> None:
    """Refuse to go on in a child whose parent had Polars' threads."""
    if _lost:
        raise InputError(
            "tables cannot be used in a process that was forked after Polars had run: start it "
            'with multiprocessing.get_context("spawn"), or build the game before the fork'
        )


def _before_fork() -> None:
    global _started
    if "polars" in sys.modules and not _started:
        try:
            names = [(task / "comm").read_text() for task in Path("/proc/self/task").iterdir()]
        except OSError:  # the threads cannot be listed, so assume the worst
            names = ["polars-0"]
        _started = any(name.startswith(("polars-0", "async-executor", "tokio")) for name in names)


def _in_child() -> None:
    global _lost
    _lost = _started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
