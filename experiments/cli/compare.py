"""`gamesolvers compare`."""

from functools import partial
from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.output import Failures, note, print_comparison, print_json, say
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
    as_json: options.Json = False,
    delta: options.Delta = 0.05,
) -> None:
    """Run several solvers on one game, side by side.

    Ctrl-C prints the finished solvers and the best certified answer of the current one.
    """
    import gamesolvers as gs
    from gamesolvers.proof import has_logs
    from gamesolvers.text import at_least
    from mdp.basics import as_chance

    delta = as_chance(delta, "delta")
    labels = solvers or ["mwal", "lp", "projection"]
    chosen = [options.read_solver(label) for label in labels]
    game = source.game()
    failures = Failures()
    try:
        comparison = gs.compare(game, chosen, tol=tol, time_limit=time_limit)
    except gs.Interrupted as caught:
        comparison = gs.Comparison(game, [*caught.finished, caught.solution])
        failures.interruption = caught
    if not comparison:
        raise gs.InputError("; ".join(comparison.refusals()))
    objects = [solution.to_dict() | what_was_read(game) for solution in comparison]
    proven = []
    judge = partial(gs.confidence, delta=delta, resamples=None if as_json else 0)
    for solution, entry in zip(comparison, objects, strict=True):
        if (
            has_logs(game)
            and not failures.interruption
            and (trust := failures.attempt(judge, game, solution))
        ):
            entry["confidence"] = trust.to_dict()
            proven.append(f"{at_least(trust.margin, 4)} for {solution.solver}")
    if as_json:
        print_json(objects)
        for line in comparison.refusals():
            note(line)
    else:
        played = {solution.solver for solution in comparison}
        typed = zip(labels, chosen, strict=True)
        print_comparison(comparison, [label for label, solver in typed if solver.name in played])
        if proven:
            say(
                f"\nWith probability {100 * (1 - delta):.10g}%, the worst margin over the true "
                f"expert is at least {', '.join(proven)}."
            )
    failures.report()
