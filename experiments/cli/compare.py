"""`gamesolvers compare`."""

from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.output import note, print_comparison, print_json


def compare(
    problem: options.Problem,
    solvers: Annotated[
        list[str] | None,
        typer.Option(
            "--solver",
            metavar="NAME",
            help="A solver, with any options: mwal:rounds=1000. Repeat it for each. "
            "Default: mwal, lp and projection.",
        ),
    ] = None,
    discount: options.Discount = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    tol: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
) -> None:
    """Run several solvers on one game, side by side.

    Ctrl-C prints the finished solvers and the best certified answer of the current one.
    """
    import gamesolvers as gs

    labels = solvers or ["mwal", "lp", "projection"]
    chosen = [options.read_solver(label) for label in labels]
    game = options.load_game(problem, discount, seed, settings)
    interruption = None
    try:
        comparison = gs.compare(game, chosen, tol=tol, time_limit=time_limit)
    except gs.Interrupted as caught:
        comparison, interruption = gs.Comparison(game, [*caught.finished, caught.solution]), caught
    if not comparison:
        raise gs.InputError("; ".join(comparison.notes()[1:]))
    if as_json:
        print_json([solution.to_dict() for solution in comparison])
        for line in comparison.notes()[1:]:
            note(line)
    else:
        played = {solution.solver for solution in comparison}
        typed = zip(labels, chosen, strict=True)
        print_comparison(comparison, [label for label, solver in typed if solver.name in played])
    if interruption:
        raise interruption
