"""Time the reading of tables beside Polars alone, and sampling, estimation, saving and loading.

python -m experiments.measure_data [--rows N]... [--job PATTERN]
"""

import operator
import tempfile
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
import typer

import gamesolvers as gs
import mdp
from experiments.cli.output import print_table
from experiments.machine import peak_megabytes
from gamesolvers.process import Process
from mdp import tables

_ACTIONS, _SUCCESSORS, _EPISODE = 4, 5, 100
_REPEATS = 3
_FORMS = ("csv", "csv, shuffled", "csv, text labels", "parquet")
_LIBRARY_JOBS = (
    *("sample", "estimate", "estimate, no actions", "confidence", "model from logs"),
    *("save game", "load game", "write policy"),
)
JOBS = (*(f"{kind}: {form}" for kind in ("logs", "transitions") for form in _FORMS), *_LIBRARY_JOBS)
Call = Callable[[], Any]


def _transitions(rows: int) -> dict[str, Any]:
    pairs = np.arange(rows) // _SUCCESSORS
    n_states = rows // (_ACTIONS * _SUCCESSORS)
    rng = np.random.default_rng(0)
    return {
        "state": pairs // _ACTIONS,
        "action": pairs % _ACTIONS,
        "next_state": rng.integers(n_states, size=rows),
        "probability": rng.dirichlet(np.ones(_SUCCESSORS), rows // _SUCCESSORS).ravel().round(8),
    }


def _world(rows: int) -> tuple[mdp.MDP, mdp.Policy, mdp.Features]:
    """A random model with `rows` transitions, a random policy and eight features."""
    columns = _transitions(rows)
    size, rng = int(columns["state"][-1]) + 1, np.random.default_rng(1)
    model = mdp.MDP.from_transitions(**columns, start=np.full(size, 1 / size), discount=0.99)
    policy = mdp.Policy(rng.dirichlet(np.ones(_ACTIONS), size))
    return model, policy, mdp.Features(model, rng.random((size, 8)))


def _write(kind: str, form: str, rows: int, folder: Path) -> Path:
    if kind == "transitions":
        frame = pl.DataFrame(_transitions(rows))
    else:
        model, policy, _ = _world(rows // 5)
        logs = mdp.sample(model, policy, rows // _EPISODE, _EPISODE, seed=0)
        steps = {"episode": np.arange(rows) // _EPISODE, "step": logs.times}
        frame = pl.DataFrame(steps | {"state": logs.step_states, "action": logs.step_actions})
    if "shuffled" in form:
        frame = frame.sample(fraction=1, shuffle=True, seed=0)
    if "text" in form:
        labels = [name for name in frame.columns if "state" in name or name == "action"]
        frame = frame.with_columns(pl.format("x{}", name).alias(name) for name in labels)
    path = folder / f"table.{form.partition(',')[0]}"
    (frame.write_parquet if form == "parquet" else frame.write_csv)(path)
    return path


def _reading(kind: str, form: str, path: Path, rows: int) -> tuple[Call, Call]:
    """Ours, to a validated model or demonstrations, and Polars with its defaults, to a frame."""
    prefix = "x" if "text" in form else ""
    plain = partial(pl.read_parquet if form == "parquet" else pl.read_csv, path)
    if kind == "transitions":
        return partial(tables.read, transitions=path, start_state=f"{prefix}0", discount=0.9), plain
    size = rows // 5 // (_ACTIONS * _SUCCESSORS)
    names: dict[str, Any] = {
        f"{what}_names": [f"x{i}" for i in range(count)]
        for what, count in (("state", size), ("action", _ACTIONS))
    }
    model = mdp.MDP.from_transitions(
        **_transitions(rows // 5), start=0, discount=0.9, **(names if prefix else {})
    )
    return partial(tables.read, transitions=model, demos=path), plain


def _library(job: str, rows: int, folder: Path) -> Call:
    """`rows` logged steps, on a model with a fifth as many transitions."""
    model, policy, features = _world(rows // 5)
    draw = partial(mdp.sample, model, policy, rows // _EPISODE, _EPISODE, seed=0)
    logs, path = draw(), folder / "game.npz"
    game = gs.Game(model, features, logs)
    game.save(path)
    bare = mdp.Demonstrations.from_steps(logs.step_states, None, logs.lengths)
    calls: tuple[Call, ...] = (
        draw,
        partial(logs.feature_expectations, model, features),
        partial(bare.feature_expectations, model, features),
        partial(gs.confidence, game, policy, resamples=20),
        partial(gs.game_from_logs, logs, features.by_state, discount=0.99),
        partial(game.save, path),
        partial(gs.Game.load, path),
        partial(gs.save_policy, game, policy, folder / "policy.csv"),
    )
    return calls[_LIBRARY_JOBS.index(job)]


def _best_times(*calls: Call) -> Iterator[float]:
    """Taken in turns, so that a busy machine slows each alike. The first turn warms up."""
    times = np.empty((1 + _REPEATS, len(calls)))
    for turn, i in np.ndindex(times.shape):
        began = time.perf_counter()
        calls[i]()
        times[turn, i] = time.perf_counter() - began
    yield from times[1:].min(axis=0).tolist()


def _measure(job: str, rows: int, folder: Path, path: Path | None) -> list[str]:
    if path is None:
        (seconds,) = _best_times(_library(job, rows, folder))
        return [f"{seconds:.3f}", "", "", ""]
    kind, _, form = job.partition(": ")
    ours, plain = _reading(kind, form, path, rows)
    ours()
    peak = peak_megabytes()
    seconds, alone = _best_times(ours, plain)
    return [f"{seconds:.3f}", f"{alone:.3f}", f"{seconds / alone:.1f}", f"{peak:,.0f}"]


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """So that each peak of memory is that of one job."""
    with Process() as process:
        return process.call(function, *arguments)


def measure(job: str, rows: int, folder: Path, *, isolated: bool = True) -> list[str]:
    """One job's seconds and, for a table, Polars' seconds, the ratio and our peak memory."""
    run: Callable[..., Any] = _in_new_process if isolated else operator.call
    path = None if job in _LIBRARY_JOBS else run(_write, *job.split(": "), rows, folder)
    return list(run(_measure, job, rows, folder, path))


def main(
    rows: Annotated[list[int] | None, typer.Option(min=10_000, help="Default: 1e6, 1e7.")] = None,
    job: Annotated[str, typer.Option(help="A pattern, as in 'logs: *'.")] = "*",
) -> None:
    """Print the best of three warm runs of each job."""
    table = [["job", "rows", "seconds", "Polars alone", "ratio", "peak MB"]]
    for name in (name for name in JOBS if fnmatch(name, job)):
        for count in (n - n % _EPISODE for n in rows or (10**6, 10**7)):
            with tempfile.TemporaryDirectory() as folder:
                table.append([name, f"{count:,}", *measure(name, count, Path(folder))])
    print_table(table)


if __name__ == "__main__":
    typer.run(main)
