"""`gamesolvers solve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.output import Failures, print_comparison, print_json, say
from experiments.cli.source import Source, what_was_read, with_source


@with_source
def solve(
    source: Source,
    solver: Annotated[
        str, typer.Option(metavar="NAME", help="The solver, with any options: mwal:rounds=1000.")
    ] = "auto",
    tol: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
    delta: options.Delta = 0.05,
    save_policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the policy: .csv, .tsv or .parquet.")
    ] = None,
    save_solution: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the whole solution, as .npz.")
    ] = None,
    save_game: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the game, as .npz.")
    ] = None,
) -> None:
    """Solve one game, with proven bounds on its value.

    Give a PROBLEM, or your own tables as CSV, Excel, Parquet or Arrow. Ctrl-C prints the best
    certified answer so far.
    """
    import gamesolvers as gs
    from gamesolvers.proof import has_logs
    from mdp.basics import as_chance

    chosen, delta = options.read_solver(solver), as_chance(delta, "delta")
    _check_outputs([path for path in (save_policy, save_solution, save_game) if path], source)
    if save_policy:
        from mdp.tables import check_table_path

        check_table_path(save_policy)
    game = source.game()
    failures = Failures()
    if save_game:
        failures.attempt(game.save, save_game)
    if failures.interruption:
        raise failures.interruption
    try:
        solution = gs.solve(game, chosen, tol=tol, time_limit=time_limit)
    except gs.Interrupted as caught:
        solution, failures.interruption = caught.solution, caught
    if save_solution:
        failures.attempt(solution.save, save_solution)
    if save_policy:
        failures.attempt(gs.save_policy, game, solution.policy, save_policy)
    if not as_json:
        print_comparison(gs.Comparison(game, [solution]), [solver])
    trust = None
    if has_logs(game) and not failures.interruption:
        trust = failures.attempt(gs.confidence, game, solution, delta)
    if as_json:
        print_json(
            solution.to_dict()
            | what_was_read(game)
            | ({"confidence": trust.to_dict()} if trust else {})
        )
    elif trust:
        say(f"\n{trust}")
    failures.report()


def _check_outputs(paths: list[Path], source: Source) -> None:
    """Find out before the work, and never write over what is being read."""
    from mdp import InputError

    taken = {os.path.realpath(name) for name in source.files()}
    for path in paths:
        if not os.path.isdir(path.parent):
            raise InputError(f"cannot write {path}: there is no folder {str(path.parent)!r}")
        if os.path.realpath(path) in taken:
            raise InputError(f"cannot write {path}: this command already uses that file")
        taken.add(os.path.realpath(path))
