"""`gamesolvers front`: the trade-offs between a few features."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.output import Failures, note, print_json, print_table, say
from experiments.cli.source import Source, what_was_read, with_source


@with_source
def front(
    source: Source,
    between: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FEATURE", help="A feature to trade off; give two to four. Default: all."
        ),
    ] = None,
    tol: Annotated[
        float | None,
        typer.Option(
            metavar="ERROR",
            help="The absolute error to reach. Default: 1e-4 of each feature's range on the front "
            "for two features, 1e-3 for three and 1e-2 for four.",
        ),
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Stop after this long, with the corners so far."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Draw it with the expert and the game's answer: .png, .svg or .pdf.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A new folder for front.csv and each corner's policy."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find the corners of the trade-off front of two to four features, with a proven error."""
    import gamesolvers as gs
    from experiments.csv_files import write_csv
    from experiments.plots import check_picture, save_front

    if plot is not None:
        check_picture(plot)
    if out is not None and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise gs.InputError(f"{str(out)!r} already exists: --out takes a new or empty folder")
    game = source.game()
    try:
        found = gs.pareto_front(game, tol, features=between or None, time_limit=time_limit)
    except gs.InputError as error:
        raise gs.InputError(str(error).replace("`features`", "--between")) from error
    if as_json:
        print_json(found.to_dict() | what_was_read(game))
    else:
        print_table(found.table())
        say("\n".join(["", *found.notes()]))

    def write(folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        files = [f"policy-{index}.csv" for index in range(len(found))]
        rows = ([file, *point] for file, point in zip(files, found.points.tolist(), strict=True))
        write_csv(folder / "front.csv", ["policy", *found.names], rows)
        for index, file in enumerate(files):
            gs.save_policy(game, found.policy(index), folder / file)

    def draw(path: Path) -> None:
        solution = gs.solve(game, time_limit=time_limit)
        if not solution.converged:
            note(f"The game's answer is left out of the plot: {solution.status.advice}")
        save_front(found, solution if solution.converged else None, path)

    failures = Failures()
    for step, path in ((write, out), (draw, plot)):
        if path is not None:
            failures.attempt(step, path)
    failures.report()
