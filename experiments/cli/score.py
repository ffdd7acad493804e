"""`gamesolvers score`: a given policy against a model, or against fresh logs."""

from dataclasses import replace
from typing import Annotated

import typer

from experiments.cli import options
from experiments.cli.files import Report, check_outputs, write_report
from experiments.cli.flags import with_flags
from experiments.cli.output import print_json, print_table, say
from experiments.cli.source import Source, what_was_read, with_source


@with_source
def score(
    source: Source,
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="The policy to score: a table of state, action and optionally probability, or a "
            "saved solution, FILE.npz.",
        ),
    ] = None,
    fresh: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE", help="New logs to judge it on, where --demos are those it came from."
        ),
    ] = None,
    report: Report = None,
    delta: options.Delta = 0.05,
    as_json: options.Json = False,
) -> None:
    """Measure a given policy against the expert.

    Give the game as for solve. With no model, the policy is judged on episodes that it was not
    fitted to: those of --fresh, or else of --demos.
    """
    import gamesolvers as gs
    from gamesolvers.analysis import ending_alerts
    from mdp.basics import as_chance

    if policy is None:
        raise gs.InputError("give the policy to score with --policy FILE")
    delta = as_chance(delta, "delta")
    check_outputs([*source.files(), *(fresh or ()), policy], report)
    if fresh and not source.demos:
        raise gs.InputError(
            "--fresh is read with the options of --demos, so give the earlier logs there and not "
            "as a saved game. With one set of logs, give --demos alone"
        )
    game = source.game()
    logs = replace(source, demos=fresh).game() if fresh else None
    result = gs.score(game, policy, logs, delta=delta, decimal=source.decimal)
    explained = gs.explain(game, result) if report else None
    alerts = [
        *map(with_flags, explained.alerts if explained else ending_alerts(game, result.policy))
    ]
    if as_json:
        print_json(result.to_dict() | {"alerts": alerts} | what_was_read(game))
    else:
        say("\n".join([*result.notes(), ""]))
        print_table(result.table())
        for alert in alerts:
            say(f"\n{alert}")
    if explained and report:
        write_report(explained, report, source)
