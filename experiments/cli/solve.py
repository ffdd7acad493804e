"""`gamesolvers solve`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli import options
from experiments.cli.files import Report, check_outputs, write_report
from experiments.cli.flags import with_flags
from experiments.cli.output import (
    Failures,
    exit_if_floors_unmet,
    note,
    print_comparison,
    print_json,
    say,
)
from experiments.cli.source import Source, what_was_read, with_source

if TYPE_CHECKING:
    import gamesolvers as gs


@with_source
def solve(
    source: Source,
    solver: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The solver, with any options: mwal:rounds=1000. Your own is MODULE:NAME.",
        ),
    ] = "auto",
    oracle: options.Oracle = None,
    tol: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    as_json: options.Json = False,
    delta: options.Delta = 0.05,
    report: Report = None,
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
    from experiments.own_code import check_pairing
    from gamesolvers.analysis import ending_alerts
    from gamesolvers.proof import has_logs
    from mdp.basics import as_chance

    chosen, delta = options.load_solver(solver), as_chance(delta, "delta")
    planner = options.load_oracle(oracle)
    check_pairing(chosen, planner)
    check_outputs(source.files(), report, save_policy, save_solution, save_game)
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
        solution = gs.solve(game, chosen, oracle=planner, tol=tol, time_limit=time_limit)
    except gs.Interrupted as caught:
        solution, failures.interruption = caught.solution, caught
    if save_solution:
        failures.attempt(solution.save, save_solution)
    comparison = gs.Comparison(game, [solution])
    if save_policy and not comparison.meets_floors:
        note(f"{save_policy} is not written, since no policy was found that meets the floors.")
    elif save_policy:
        failures.attempt(gs.save_policy, game, solution.policy, save_policy)

    trust = explained = None
    is_printed = not (as_json or has_logs(game))
    if is_printed:
        print_comparison(comparison, [solver])
    if report and not failures.interruption:
        explained = failures.attempt(partial(gs.explain, delta=delta), game, solution)
    if explained and report:
        trust = explained.score.confidence if solution.meets_floors else None
        failures.attempt(write_report, explained, report, source)
    elif has_logs(game) and solution.meets_floors and not failures.interruption:
        trust = failures.attempt(gs.confidence, game, solution, delta)
    alerts = [
        *map(with_flags, explained.alerts if explained else ending_alerts(game, solution.policy))
    ]
    if as_json:
        first = {"confidence": trust.to_dict()} if trust else {}
        print_json(first | solution.to_dict() | {"alerts": alerts} | what_was_read(game))
    else:
        heading = _heading(game, solution, trust)
        if heading:
            say(f"{trust}\n\n{heading}" if trust else heading)
        if not is_printed:
            print_comparison(comparison, [solver])
        if trust and not heading:
            say(f"\n{trust}")
        said = [*map(with_flags, comparison.notes())] if alerts else []
        for alert in (alert for alert in alerts if alert not in said):
            say(f"\n{alert}")
    failures.report()
    exit_if_floors_unmet(comparison)


def _heading(game: "gs.Game", solution: "gs.Solution", trust: "gs.Confidence | None") -> str:
    """The words over the solver's figures, where the logs' verdict must come before them."""
    from gamesolvers.game import is_fitted

    if is_fitted(game):
        return "In the fitted model only:"
    if solution.caveat:
        return "In the given model only:"
    if trust is None:
        return ""
    is_doubtful = (
        trust.interval is None or max(trust.interval[0], trust.margin) <= 0 < solution.lower
    )
    return "Against the logs' estimate of the expert only:" * is_doubtful
