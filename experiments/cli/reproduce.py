"""`gamesolvers reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli.output import say
from experiments.cli.progress import progress_bar


def reproduce(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for tables and pictures.")],
    quick: Annotated[
        bool, typer.Option("--quick", help="Smaller games and fewer seeds, in seconds.")
    ] = False,
) -> None:
    """Repeat the paper's experiments and test its claims, in a few minutes."""
    from experiments import reproduce as paper

    with progress_bar("experiments") as advance:
        paper.reproduce(out, quick=quick, progress=advance)
    say(f"Wrote {out / 'report.html'}, with a CSV file and a figure for each experiment.")
