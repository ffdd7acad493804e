"""`gamesolvers verify`: MWAL against the exact optimum and the theorem."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.output import FAILED, print_json, print_table, say
from experiments.cli.source import Source, what_was_read, with_source


@with_source
def verify(
    source: Source,
    rounds: Annotated[
        list[int] | None,
        typer.Option(
            metavar="T",
            help="Rounds of a run; repeat it for several. Default: from 10 to 10,000, or as many "
            "as the game allows in seconds.",
        ),
    ] = None,
    solver: Annotated[
        str,
        typer.Option(metavar="NAME", help="MWAL with settings, as in mwal:planning_error=0.01."),
    ] = "mwal",
    oracle: options.Oracle = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check MWAL's updates and guarantee against the exact optimum. Exits with 1 if broken."""
    import gamesolvers as gs
    from experiments.plots import check_picture, save_verification

    mwal, planner = options.load_solver(solver), options.load_oracle(oracle)
    if plot is not None:
        check_picture(plot)
    game = source.game()
    result = gs.verify(game, rounds, solver=mwal, oracle=planner)
    if as_json:
        print_json(result.to_dict() | what_was_read(game))
    else:
        print_table(result.table())
        for line in ("", *result.notes()):
            say(line)
    if plot is not None:
        save_verification(result, plot)
    if not result.passed:
        raise typer.Exit(FAILED)
