"""Tables and a plot, made from stored rows and nothing else."""

from dataclasses import astuple, fields
from itertools import chain
from pathlib import Path
from statistics import geometric_mean
from typing import TYPE_CHECKING, NamedTuple

from experiments.bench._jobs import JOBS
from experiments.bench._rows import REPORT_FILES, Results, Row, out_folder
from experiments.csv_files import write_csv
from experiments.plots.style import (
    COLOURS,
    FAINT,
    new_figure,
    prepared,
    share_legend,
    whole_decades,
)
from mdp import atomic_write

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Duel(NamedTuple):
    """Our row and the best baseline's: the fastest right one, or else the one capped soonest."""

    ours: Row
    rival: Row | None

    @property
    def ratio(self) -> float | None:
        """How many times faster we are. There is none unless our answer passed its check."""
        if self.ours.status != "ok" or not (
            self.rival and self.rival.seconds and self.ours.seconds
        ):
            return None
        return self.rival.seconds / self.ours.seconds

    @property
    def is_floor(self) -> bool:
        return self.rival is not None and self.rival.status == "capped"


def duels(results: Results, job: str) -> list[Duel]:
    rows = [row for row in results.rows if row.job == job]

    def best_against(ours: Row) -> Row | None:
        rivals = [
            row
            for row in rows
            if row.instance == ours.instance and not row.ours and row.status in ("ok", "capped")
        ]
        return min(rivals, key=lambda row: (row.status != "ok", row.seconds), default=None)

    return [Duel(row, best_against(row)) for row in rows if row.ours]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.5 else f"{value:.3g}"


def _ratio(job: str, ratio: float | None, is_floor: bool) -> str:
    if ratio is None:
        return ""
    if job == "million":
        return f"{'≤ ' * is_floor}{_figure(1 / ratio)} solves"
    return f"{'≥ ' * is_floor}{_figure(ratio)}×"


def _time(row: Row) -> str:
    if row.seconds is None:
        return row.status
    prefix = {"ok": "", "capped": "> "}.get(row.status, f"{row.status} at ")
    return prefix + _figure(1000 * row.seconds)


def _both(ours: float | None, theirs: float | None) -> str:
    return " / ".join(f"{value:,.0f}" for value in (ours, theirs) if value is not None)


def table(results: Results, job: str) -> list[list[str]]:
    """A row of text for each instance, after a header. Memory and calls are ours / theirs."""
    rows = [["instance", "states", "k", "γ", "ours, ms", "theirs, ms", "ratio", "best baseline"]]
    rows[0] += ["MB", "oracle calls"]
    for duel in duels(results, job):
        ours, rival = duel
        name = "" if rival is None else "all capped" if duel.is_floor else rival.contender
        rows.append(
            [
                ours.instance + (" (held out)" if ours.held_out else ""),
                *(f"{ours.states:,}", f"{ours.features:,}", f"{ours.discount:g}"),
                *(_time(ours), _time(rival) if rival else ""),
                *(_ratio(job, duel.ratio, duel.is_floor), name),
                _both(ours.megabytes, rival.megabytes if rival else None),
                _both(ours.oracle_calls, rival.oracle_calls if rival else None),
            ]
        )
    return rows


def summary(results: Results) -> list[list[str]]:
    """Each job's geometric mean and worst ratio, for the tuning set and the held-out set apart."""
    rows = [["job", "set", "instances", "geometric mean", "worst", "slower on", "unsolved"]]
    for job in results.jobs:
        for held_out, label in ((False, "tuning"), (True, "held out")):
            if not (group := [d for d in duels(results, job) if d.ours.held_out == held_out]):
                continue
            rated = [(duel.ratio, duel.is_floor) for duel in group if duel.ratio is not None]
            mean = geometric_mean(ratio for ratio, _ in rated) if rated else None
            rows.append(
                [
                    *(job, label, str(len(group))),
                    _ratio(job, mean, any(is_floor for _, is_floor in rated)),
                    _ratio(job, *min(rated)) if rated else "",
                    "" if job == "million" else str(sum(ratio < 1 for ratio, _ in rated)),
                    str(sum(duel.ours.status != "ok" for duel in group)),
                ]
            )
    return rows


def markdown(results: Results) -> str:
    """The summary, a table for each job, what was skipped or went wrong, and the machine."""

    def pipes(rows: list[list[str]]) -> str:
        rule = [":--", *["--:"] * (len(rows[0]) - 1)]
        return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])

    parts = [pipes(summary(results))]
    for job in results.jobs:
        parts += [f"### {JOBS[job].title}", pipes(table(results, job))]
    remarks = [f"- Skipped {reason}" for reason in results.skipped] + [
        f"- {row.contender} on {row.instance} ({row.job}): {row.status}, {row.detail}"
        for row in results.rows
        if row.status not in ("ok", "capped")
    ]
    if remarks:
        parts += ["### Runs that do not count", "\n".join(remarks)]
    machine = ", ".join(f"{key} {value}" for key, value in results.machine.items())
    return "\n\n".join([*parts, f"Measured on: {machine}.\n"])


def plot_times(results: Results, job: str, ax: "Axes | None" = None) -> "Axes":
    """Time against size. A line joins our time on an instance to the best baseline's."""
    ax = prepared(ax, "states", "seconds")
    points: dict[str, list[tuple[int, float]]] = {}
    for duel in duels(results, job):
        pair = [(row.states, row.seconds) for row in duel if row and row.seconds]
        if len(pair) == 2:
            ax.plot(*zip(*pair, strict=True), color=FAINT, linewidth=2.5, zorder=1)
        for row in duel:
            if row and row.seconds:
                label = "gamesolvers" if row.ours else "best baseline"
                label += "" if row.status == "ok" else ", not finished"
                points.setdefault(label, []).append((row.states, row.seconds))
    for label, group in sorted(points.items()):
        colour, marker = COLOURS[label.startswith("best")], "^" if "," in label else "o"
        states, seconds = zip(*group, strict=True)
        ax.scatter(states, seconds, s=24, color=colour, marker=marker, label=label)
    ax.set(xscale="log", yscale="log", title=job)
    ax.minorticks_off()
    if points:
        states, seconds = zip(*chain.from_iterable(points.values()), strict=True)
        ax.set_xlim(whole_decades(min(states), max(states)))
        ax.set_ylim(whole_decades(min(seconds), max(seconds)))
        ax.legend(frameon=False)
    return ax


def write_report(results: Results, out: Path) -> None:
    """Write bench.csv, bench.md and bench.png."""
    folder = out_folder(out)
    folder.claim(*REPORT_FILES)
    with folder.writing() as draft:
        _write_report(results, draft)
        folder.discard("bench.png")  # these rows may have no picture


def _write_report(results: Results, out: Path) -> None:
    header = [field.name for field in fields(Row)]
    write_csv(out / "bench.csv", header, map(astuple, results.rows))
    with atomic_write(out / "bench.md") as file:
        file.write(markdown(results).encode())
    if jobs := [job for job in results.jobs if job not in ("million", "overhead")]:
        figure, axes = new_figure(2.2 + 2.9 * len(jobs), 3.4, len(jobs))
        for job, ax in zip(jobs, axes, strict=True):
            plot_times(results, job, ax)
        share_legend(figure)
        with atomic_write(out / "bench.png") as file:
            figure.savefig(file, format="png", dpi=110)
