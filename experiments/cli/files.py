"""The files that `solve` and `score` write."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli.source import Source

if TYPE_CHECKING:
    import gamesolvers as gs

Report = Annotated[
    Path | None,
    typer.Option(metavar="FILE.html", help="Write a page that explains the policy."),
]


def check_outputs(inputs: Iterable[str], report: Path | None, *others: Path | None) -> None:
    """Find out before the work, and never write over what is being read."""
    from mdp import InputError

    taken = {os.path.realpath(name) for name in inputs}
    for path in filter(None, (report, *others)):
        if not os.path.isdir(path.parent):
            raise InputError(f"cannot write {path}: there is no folder {str(path.parent)!r}")
        if os.path.realpath(path) in taken:
            raise InputError(f"cannot write {path}: this command already uses that file")
        taken.add(os.path.realpath(path))
    if report:
        from experiments.report import check_page_path

        check_page_path(report)


def write_report(explanation: "gs.Explanation", path: Path, source: Source) -> None:
    """The page, titled after the problem or the first of its tables."""
    from experiments.report import write_explanation

    named = next(iter([*(source.demos or ()), *source.files()]))
    write_explanation(explanation, path, title=f"A policy for {Path(named).name}")
