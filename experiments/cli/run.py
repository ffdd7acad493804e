"""`gamesolvers run`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from experiments.cli.output import INTERRUPTED, note, say
from experiments.cli.progress import progress_bar

_MOST_FAILURES_SHOWN = 5


def run(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.toml", help="Problems, solvers and seeds.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for results and report.")],
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Local processes. Default: one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
    ] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Run again the jobs that failed earlier.")
    ] = False,
    report: Annotated[bool, typer.Option(help="Write DIR/report.html.")] = True,
    pdf: Annotated[
        bool, typer.Option("--pdf", help="Write its figures as DIR/figures.pdf.")
    ] = False,
) -> None:
    """Run a sweep over problems, solvers and seeds.

    Finished jobs are kept in DIR, so the same command continues a sweep that was stopped.
    """
    from experiments import sweeps

    try:
        with progress_bar("jobs") as advance:
            results = sweeps.run(
                spec,
                out,
                workers=workers,
                scheduler=scheduler,
                retry_failed=retry_failed,
                report=report,
                pdf=pdf,
                progress=advance,
            )
    except KeyboardInterrupt:
        note("Interrupted. The finished jobs are kept: the same command does the rest.")
        raise typer.Exit(INTERRUPTED) from None

    rows = results.rows
    statuses = Counter(row.status.replace("_", " ") for row in rows).most_common()
    tally = ", ".join(f"{count:,} {status}" for status, count in statuses)
    say(f"Jobs: {len(rows) - results.reused:,} run, {results.reused:,} already done ({tally}).")
    failures = Counter(f"{r.solver} on {r.problem}: {r.reason}" for r in rows if r.has_failure)
    for failure in list(failures)[:_MOST_FAILURES_SHOWN]:
        note(f"Failed: {failure}")
    if failures:
        note("Each failed row gives its reason. --retry-failed runs those jobs again.")
    written = ["results.csv", *["report.html"] * report, *["figures.pdf"] * pdf]
    say("Wrote " + ", ".join(str(out / name) for name in written))
