"""`gamesolvers bench`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli.output import FAILED, Failures, note, print_table, say


def bench(
    quick: Annotated[bool, typer.Option("--quick", help="A few instances, in a minute.")] = False,
    jobs: Annotated[
        list[str] | None,
        typer.Option(
            "--job",
            metavar="JOB",
            help="exact, million, weights, overhead, mwal, projection, plan, front, auto, "
            "horizon-plan, horizon-game, convert or end-to-end. Default: all.",
        ),
    ] = None,
    patterns: Annotated[
        list[str] | None,
        typer.Option("--instance", metavar="NAME", help="An instance, or a pattern: 'grid-*'."),
    ] = None,
    held_out: Annotated[
        bool | None,
        typer.Option(
            "--held-out/--tuning",
            help="Only the instances kept out of tuning, or only the others. Default: both.",
        ),
    ] = None,
    cap: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="The time for a baseline, stretched on large games."),
    ] = 10.0,
    baselines: Annotated[bool, typer.Option(help="Time the baselines too.")] = True,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="GAMESOLVERS_DATA",
            help="Holds icu-sepsis/dynamics.npz and prism/*.npz.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Add the rows to this folder, with a table and a plot."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Leave out what --out already holds.")
    ] = False,
    stored: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="Report a bench.json, and time nothing."),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the instances.")] = False,
) -> None:
    """Time our solvers beside LP solvers, QuantEcon, mdpsolver and Storm.

    The full run takes about 35 minutes. It exits with 1 if one of our answers is wrong.
    """
    from experiments import bench as benchmark

    if stored:
        results = benchmark.Results.load(stored)
    else:
        chosen = benchmark.select(jobs, patterns, held_out=held_out, quick=quick)
        if listing:
            rows = [(i.name, " ".join(i.jobs), "held out" if i.held_out else "") for i in chosen]
            print_table([("instance", "jobs", ""), *rows])
            return
        results = benchmark.run_bench(
            chosen, cap=cap, baselines=baselines, data=data, out=out, resume=resume, report=note
        )
    for job in results.jobs:
        say(f"\n{benchmark.JOBS[job].title}\n")
        print_table(benchmark.table(results, job))
    if (summary := benchmark.summary(results))[1:]:
        say("")
        print_table(summary)
        say(
            "\nA baseline is capped once it cannot beat the best one, and the summary counts the "
            "instances where all were. MB is the peak memory that a run adds, as ours / theirs."
        )
    failures = Failures()
    if out and not stored:
        failures.attempt(benchmark.save_results, results, out)
    if out:
        failures.attempt(benchmark.write_report, results, out)
    failures.report()
    if any(row.ours and row.status in ("wrong", "failed") for row in results.rows):
        raise typer.Exit(FAILED)
