"""What the commands print. Results go to standard output and everything else to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

import typer

from experiments.cli.flags import with_flags

if TYPE_CHECKING:
    from rich.console import Console

    import gamesolvers as gs

FAILED, BAD_INPUT, FLOORS_UNMET, INTERRUPTED = 1, 2, 3, 130

_UNLIMITED = 10_000

Result = TypeVar("Result")

lost_output: list[str] = []  # why standard output could not be written


class Failures:
    """Lets a command try each of its outputs, and report afterwards those that failed."""

    def __init__(self) -> None:
        self.interruption: KeyboardInterrupt | None = None
        self._reasons: list[str] = []

    def attempt(self, step: Callable[..., Result], *arguments: object) -> Result | None:
        from mdp import InputError

        try:
            return step(*arguments)
        except (InputError, OSError, MemoryError) as error:
            self._reasons.append(str(error) or "there is not enough memory")
        except KeyboardInterrupt as interruption:
            self.interruption = interruption
        return None

    def report(self) -> None:
        from mdp import InputError

        if self._reasons:
            raise InputError("; ".join(self._reasons))
        if self.interruption:
            raise self.interruption


def _write(stream: TextIO | None, text: str) -> None:
    """A closed pipe or a full disk must not end a command that still has files to write."""
    try:
        if stream is not None:
            stream.write(text)
            stream.flush()
    except OSError as error:
        assert stream is not None
        if stream is sys.stdout:
            lost_output.append(error.strerror or str(error))
        with open(os.devnull, "wb") as nowhere:  # or Python would try again as it exits
            os.dup2(nowhere.fileno(), stream.fileno())


def _print(console: "Console", content: Any, soft_wrap: bool = False) -> None:
    with console.capture() as captured:
        console.print(content, soft_wrap=soft_wrap)
    _write(sys.stdout, captured.get())


def plain(text: str) -> str:
    """Spell out control characters, so that a user's label cannot drive the terminal."""
    from gamesolvers.text import printable

    return "\n".join(map(printable, text.split("\n")))


def _console() -> "Console":
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def _encodable(text: str) -> str:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return plain(text).encode(encoding, "backslashreplace").decode(encoding)


def note(text: str) -> None:
    """A line on standard error."""
    _write(sys.stderr, plain(text) + "\n")


def say(text: str) -> None:
    """A paragraph on standard output, wrapped only in a terminal."""
    console = _console()
    _print(console, _encodable(text), soft_wrap=not console.is_terminal)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """A table whose first row is its header and whose first column holds labels."""
    from rich import box
    from rich.table import Table

    header, *body = ([_encodable(cell) for cell in row] for row in rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        # A number that does not fit is folded, never cut short.
        table.add_column(title, justify="right" if index else "left", overflow="fold")
    for row in body:
        table.add_row(*row)
    console = _console()
    if not console.is_terminal:
        console.width = _UNLIMITED
    _print(console, table)


def print_comparison(comparison: "gs.Comparison", labels: Sequence[str] | None = None) -> None:
    """The solutions under the names that they were asked for by, and what they mean."""
    from gamesolvers.text import with_method

    header, advice = [""], []
    for label, solution in zip(labels or comparison.labels, comparison, strict=True):
        header.append(with_method(label, solution.solver, solution.method))
        if not solution.converged:
            advice.append(f"{label}: {solution.status.advice}")
    first, *others = comparison.tables()
    print_table([header, *first[1:]])
    for table in others:
        say("")
        print_table(table)
    say(with_flags("\n".join(["", *comparison.notes(), *advice])))


def exit_if_floors_unmet(comparison: "gs.Comparison") -> None:
    """End with its own code if no policy is proven to meet the floors."""
    if not comparison.meets_floors:
        raise typer.Exit(FLOORS_UNMET)


def print_json(value: Any) -> None:
    """One JSON value, and nothing else."""
    _write(sys.stdout, json.dumps(value, indent=2, allow_nan=False) + "\n")
