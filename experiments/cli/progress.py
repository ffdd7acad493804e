"""Progress of commands that do many pieces of work, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from experiments.cli.output import note

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Gives `advance(done, total)`: a bar in a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
                last = time.monotonic()
                note(f"{done:,} of {total:,} {unit} done")

        yield log
        return

    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    console = Console(stderr=True)
    with progress.Progress(unit, *columns, console=console, transient=True) as bar:
        task = bar.add_task(unit, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
