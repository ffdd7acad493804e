"""`gamesolvers solve`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.files import Report, check_outputs, write_report
from experiments.cli.output import (
    Failures,
    exit_if_floors_unmet,
    note,
    print_comparison,
    print_json,
    say,
)
from experiments.cli.source import Source, what_was_read, with_source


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
    from gamesolvers.game import caveat_of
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
    comparison, is_fitted = gs.Comparison(game, [solution]), bool(caveat_of(game))
    if save_policy and not comparison.meets_floors:
        note(f"{save_policy} is not written, since no policy was found that meets the floors.")
    elif save_policy:
        failures.attempt(gs.save_policy, game, solution.policy, save_policy)

    # With no model the solver's figures are fitted ones, so those of held-out episodes go first.
    # So does the news that the logs contradict a given model.
    trust_leads = is_fitted or game.is_replayed
    if not (as_json or trust_leads):
        print_comparison(comparison, [solver])
    trust = explained = None
    if report and not failures.interruption:
        explained = failures.attempt(partial(gs.explain, delta=delta), game, solution)
    if explained and report:
        trust = explained.score.confidence if solution.meets_floors else None
        failures.attempt(write_report, explained, report, source)
    elif has_logs(game) and solution.meets_floors and not failures.interruption:
        trust = failures.attempt(gs.confidence, game, solution, delta)
    alerts = explained.alerts if explained else ending_alerts(game, solution.policy)
    if as_json:
        first = {"confidence": trust.to_dict()} if trust else {}
        print_json(first | solution.to_dict() | {"alerts": alerts} | what_was_read(game))
    else:
        if trust:
            say(f"{trust}\n" if trust_leads else f"\n{trust}")
        if trust_leads:
            say(f"In the {'fitted' if is_fitted else 'given'} model only:")
            print_comparison(comparison, [solver])
        for alert in alerts:
            say(f"\n{alert}")
    failures.report()
    exit_if_floors_unmet(comparison)
