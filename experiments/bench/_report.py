"""Tables and a plot, made from stored rows and nothing else."""

from collections.abc import Iterator
from dataclasses import astuple, fields
from itertools import chain
from pathlib import Path
from statistics import geometric_mean
from typing import TYPE_CHECKING, NamedTuple

from experiments.bench._instances import TENFOLD
from experiments.bench._jobs import JOBS
from experiments.bench._race import QUICK_SECONDS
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

_PLOTTED = ("exact", "weights", "mwal", "projection", "plan", "front")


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
        if ours.race in results.open_races:
            return None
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
    if unit := JOBS[job].cost:
        return f"{'≤ ' * is_floor}{_figure(1 / ratio)}{unit}"
    return f"{'≥ ' * is_floor}{_figure(ratio)}×"


def _time(row: Row, per_second: float = 1000) -> str:
    if row.seconds is None:
        return row.status
    prefix = {"ok": "", "capped": "> "}.get(row.status, f"{row.status} at ")
    return prefix + _figure(per_second * row.seconds)


def _both(ours: float | None, theirs: float | None) -> str:
    return " / ".join(f"{value:,.0f}" for value in (ours, theirs) if value is not None)


def table(results: Results, job: str) -> list[list[str]]:
    """A row of text for each instance, after a header. Memory and calls are ours / theirs."""
    if not JOBS[job].race:
        return _tasks(results, job)
    rows = [["instance", "states", "k", "γ", "ours, ms", "theirs, ms", "ratio", "best baseline"]]
    rows[0] += ["MB", "oracle calls"]
    for duel in duels(results, job):
        ours, rival = duel
        name = "" if rival is None else "all capped" if duel.is_floor else rival.contender
        rows.append(
            [
                ours.instance + (" (held out)" if ours.held_out else ""),
                *(f"{ours.states:,}", _both(ours.features, None)),
                "" if ours.discount is None else f"{ours.discount:g}",
                *(_time(ours), _time(rival) if rival else ""),
                *(_ratio(job, duel.ratio, duel.is_floor), name),
                _both(ours.megabytes, rival.megabytes if rival else None),
                _both(ours.oracle_calls, rival.oracle_calls if rival else None),
            ]
        )
    return rows


def _tasks(results: Results, job: str) -> list[list[str]]:
    """Seconds by each route, at the usual size and at ten times that, and their ratio."""
    found = {(row.instance, row.contender): row for row in results.rows if row.job == job}
    routes = [contender.name for contender in (JOBS[job].ours, *JOBS[job].baselines)]
    header = [f"{route}{part}" for route in routes for part in ("", ", 10× size", ", growth")]
    rows = [["task", "usual size", *header]]
    sizes = {
        name.removesuffix(TENFOLD): row.states // (10 if name.endswith(TENFOLD) else 1)
        for (name, _), row in found.items()
    }
    for name, size in sizes.items():
        rows.append([name, _both(size or None, None)])
        for route in routes:
            pair = [found.get((name + suffix, route)) for suffix in ("", TENFOLD)]
            rows[-1] += [_time(row, 1) if row else "" for row in pair]
            usual, large = (row.seconds if row and row.status == "ok" else None for row in pair)
            rows[-1].append(f"{_figure(large / usual)}×" if usual and large else "")
    return rows


def _sets(job: str, found: list[Duel]) -> Iterator[tuple[str, list[Duel]]]:
    """Our own families and the outside models, each followed by its parts."""
    for outside, label in ((False, "our own"), (True, "outside")):
        if not (whole := [duel for duel in found if duel.ours.outside == outside]):
            continue
        yield label, whole
        if held_out := [duel for duel in whole if duel.ours.held_out]:
            yield f"{label}, held out", held_out
        slow = [d for d in whole if d.rival and (d.rival.seconds or 0) > QUICK_SECONDS]
        if slow and job == "exact" and not outside:
            yield f"{label}, peer over {QUICK_SECONDS} s", slow


def summary(results: Results) -> list[list[str]]:
    """Each job's geometric mean and worst ratio, by sets of instances, and our most memory.

    `capped` counts the instances on which no baseline finished, which make the mean a bound.
    """
    rows = [["job", "set", "instances", "geometric mean", "worst", "slower on", "unsolved"]]
    rows[0] += ["capped", "most MB"]
    for job in (job for job in results.jobs if JOBS[job].race):
        for label, group in _sets(job, duels(results, job)):
            rated = [(duel.ratio, duel.is_floor) for duel in group if duel.ratio is not None]
            mean = geometric_mean(ratio for ratio, _ in rated) if rated else None
            capped = sum(is_floor for _, is_floor in rated)
            rows.append(
                [
                    *(job, label, str(len(group))),
                    _ratio(job, mean, capped > 0),
                    _ratio(job, *min(rated)) if rated else "",
                    "" if JOBS[job].cost else str(sum(ratio < 1 for ratio, _ in rated)),
                    *(str(sum(duel.ours.status != "ok" for duel in group)), str(capped)),
                    _both(max(duel.ours.megabytes or 0 for duel in group) or None, None),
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
    remarks = [f"- Skipped {reason}" for reason in results.skipped]
    remarks += [f"- {name} was interrupted" for name in results.open_races]
    remarks += [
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
    if jobs := [job for job in results.jobs if job in _PLOTTED]:
        figure, axes = new_figure(2.2 + 2.9 * len(jobs), 3.4, len(jobs))
        for job, ax in zip(jobs, axes, strict=True):
            plot_times(results, job, ax)
        share_legend(figure)
        with atomic_write(out / "bench.png") as file:
            figure.savefig(file, format="png", dpi=110)
