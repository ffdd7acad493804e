"""`gamesolvers compare`."""

from functools import partial
from typing import Annotated

import typer

from experiments.cli import options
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
def compare(
    source: Source,
    solvers: Annotated[
        list[str] | None,
        typer.Option(
            "--solver",
            metavar="NAME",
            help="A solver, with any options: mwal:rounds=1000. Repeat it for each. "
            "Default: mwal, lp and projection.",
        ),
    ] = None,
    tol: options.Tolerance = None,
    time_limit: options.TimeLimit = None,
    oracle: options.Oracle = None,
    as_json: options.Json = False,
    delta: options.Delta = 0.05,
) -> None:
    """Run several solvers on one game, side by side.

    Ctrl-C prints the finished solvers and the best certified answer of the current one.
    """
    import gamesolvers as gs
    from gamesolvers.analysis import numbered
    from gamesolvers.game import is_fitted
    from gamesolvers.proof import has_logs
    from gamesolvers.text import at_least
    from mdp.basics import as_chance

    delta = as_chance(delta, "delta")
    names = solvers or ["mwal", "lp", "projection"]
    chosen = dict(zip(numbered(names), map(options.load_solver, names), strict=True))
    planner = options.load_oracle(oracle)
    game = source.game()
    failures = Failures()
    try:
        comparison = gs.compare(game, chosen, tol=tol, time_limit=time_limit, oracle=planner)
    except gs.Interrupted as caught:
        solutions = [*caught.finished, caught.solution]
        played = (label for label in chosen if label not in caught.declined)
        comparison = gs.Comparison(
            game, dict(zip(played, solutions, strict=False)), caught.declined
        )
        failures.interruption = caught
    if not comparison:
        raise gs.InputError("; ".join(comparison.refusals()))
    objects = [
        solution.to_dict() | {"label": label} | what_was_read(game)
        for label, solution in zip(comparison.labels, comparison, strict=True)
    ]
    proven, held_out = [], []
    misfit: tuple[str, ...] = ()
    judge = partial(gs.confidence, delta=delta, resamples=None if as_json else 0)
    for solution, entry in zip(comparison, objects, strict=True):
        if (
            has_logs(game)
            and solution.meets_floors
            and not failures.interruption
            and (trust := failures.attempt(judge, game, solution))
        ):
            entry["confidence"] = trust.to_dict()
            misfit = trust.misfit
            held_out.append(f"{entry['label']}: {trust.notes()[0]}")
            proven.append(f"{at_least(trust.margin, 4)} for {entry['label']}")
    if as_json:
        print_json(objects)
        for line in comparison.refusals():
            note(line)
    elif is_fitted(game) or game.unmarked_ends:
        say("\n".join([*held_out, ""]))
        print_comparison(comparison)
    else:
        print_comparison(comparison)
        if misfit:
            say("\n".join(["\nThe logs contradict the model, so nothing is claimed.", *misfit]))
        elif proven:
            say(
                f"\nWith probability {100 * (1 - delta):.10g}%, the {game.weights.payoff_name} "
                f"over the true expert is at least {', '.join(proven)}."
            )
    failures.report()
    exit_if_floors_unmet(comparison)
