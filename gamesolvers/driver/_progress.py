"""A progress bar on standard error that appears only once a solve has taken a while."""

from typing import Any

from gamesolvers.driver._record import Progress
from gamesolvers.text import at_least, at_most

_QUIET_SECONDS = 1.0


class ProgressBar:
    """A callback that draws; use it as a context manager."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._next = _QUIET_SECONDS

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def __call__(self, progress: Progress) -> None:
        if progress.seconds < self._next:
            return
        self._next = progress.seconds + 0.1
        if self._bar is None:
            self._start()
        self._bar.update(
            self._bar.task_ids[0],
            description=(
                f"{progress.solver}: round {progress.round:,}, "
                f"value in [{at_least(progress.lower)}, {at_most(progress.upper)}]"
            ),
            completed=progress.round,
            total=progress.total_rounds,
        )

    def _start(self) -> None:
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._bar.add_task("", total=None)
        self._bar.start()
