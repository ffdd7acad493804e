"""`gamesolvers solve`."""

from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.output import print_comparison, print_json


def solve(
    problem: options.Problem,
    solver: Annotated[
        str, typer.Option(metavar="NAME", help="The solver, with any options: mwal:rounds=1000.")
    ] = "auto",
    discount: options.Discount = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    tol: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
) -> None:
    """Solve one game, with proven bounds on its value.

    Ctrl-C prints the best certified answer so far.
    """
    import gamesolvers as gs

    chosen = options.read_solver(solver)
    game = options.load_game(problem, discount, seed, settings)
    interruption = None
    try:
        solution = gs.solve(game, chosen, tol=tol, time_limit=time_limit)
    except gs.Interrupted as caught:
        solution, interruption = caught.solution, caught
    if as_json:
        print_json(solution.to_dict())
    else:
        print_comparison(gs.Comparison(game, [solution]), [solver])
    if interruption:
        raise interruption
