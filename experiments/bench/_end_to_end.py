"""Whole tasks as a user runs them, each in a new interpreter: start-up, loading and the answer."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mdp
from experiments.bench._case import Answer, Case, Run
from experiments.bench._prism import WALK_FILE, write_walk
from experiments.csv_files import write_csv
from experiments.environments import Shape, lattice, random_game, random_task

_FIRST_RUN = "COLD "  # before a command: it finds no compiled kernels
_LOGGED_STEPS = 100  # an episode


@dataclass(frozen=True)
class Task:
    """`write` makes the files at a size. `script` and `command` run in their folder.

    `needs` are the optional modules that those import.
    """

    script: str = ""
    command: str = ""
    write: Callable[[Path, int], None] | None = None
    size: int = 0
    needs: tuple[str, ...] = ()

    def case(self, folder: Path) -> Case:
        folder.mkdir(exist_ok=True)
        if self.write:
            self.write(folder, self.size)
        return Case(folder, script=self.script, command=self.command)


def python(case: Case) -> Run:
    return partial(_run, case, ["-c", case.script])


def command_line(case: Case) -> Run:
    arguments = ["-m", "experiments", *shlex.split(case.command.removeprefix(_FIRST_RUN))]

    def first_run() -> Answer:
        with tempfile.TemporaryDirectory() as empty:
            return _run(case, arguments, NUMBA_CACHE_DIR=empty)

    return first_run if case.command.startswith(_FIRST_RUN) else partial(_run, case, arguments)


def _run(case: Case, arguments: list[str], **settings: str) -> Answer:
    """What prints JSON says there whether it converged, and a solution gives its bounds."""
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=case.folder,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=case.time_limit,
    )
    if done.returncode:
        raise RuntimeError(f"exit code {done.returncode}: {done.stderr.strip()[-200:]}")
    printed: dict[str, Any] = json.loads(done.stdout) if done.stdout.startswith("{") else {}
    lower, upper = printed.get("lower", 0.0), printed.get("upper")
    return Answer(lower, printed.get("converged", True), upper, detail=printed.get("status", ""))


def _write_game(folder: Path, size: int, **options: Any) -> None:
    random_game(size, **options).save(folder / "game.npz")


def _write_grid(folder: Path, size: int) -> None:
    """A slippery grid's table, on which every move takes time and pays a toll."""
    model = Shape(lattice, size, k=1, expert=None).game().model
    moves, costs = model.transitions.tocoo(), np.random.default_rng(0).random((2, model.n_rows))
    columns = model.row_state[moves.row], model.row_action[moves.row], moves.col, moves.data
    rows = zip(*(c.tolist() for c in (*columns, *-costs.round(4)[:, moves.row])), strict=True)
    header = ["state", "action", "next_state", "probability", "time", "toll"]
    write_csv(folder / "grid.csv", header, rows)
    ends = [[state, 1 / model.n_states] for state in range(model.n_states)]
    write_csv(folder / "start.csv", ["state", "probability"], ends)


def _write_logs(folder: Path, size: int) -> None:
    """A careless expert on 500 states, whose model is not given."""
    task = random_task(500, features=4)
    model, expert = task.model, task.game("suboptimal").expert
    assert isinstance(expert, mdp.Policy)
    logs = mdp.sample(model, expert, size // _LOGGED_STEPS, _LOGGED_STEPS, seed=0)
    steps = np.arange(size) // _LOGGED_STEPS, logs.times, logs.step_states, logs.step_actions
    write_csv(folder / "logs.csv", ["episode", "step", "state", "action"], np.c_[steps].tolist())
    values = task.features.matrix().toarray().tolist()
    pairs = zip(model.row_state.tolist(), model.row_action.tolist(), values, strict=True)
    header = ["state", "action", *task.features.names]
    write_csv(folder / "features.csv", header, ([s, a, *row] for s, a, row in pairs))


def _script(game: str, result: str = "gs.solve(game)", then: str = "") -> str:
    lines = ["import json, gamesolvers as gs, mdp", f"game = {game}", f"result = {result}"]
    return "\n".join([*lines, then or "print(json.dumps(result.to_dict()))"])


_SAVED = "gs.Game.load('game.npz')"
_GRID = "gs.game_from_tables(transitions='grid.csv', start='start.csv', discount=1, {})"
_SOLVE_GRID = "solve --json --transitions grid.csv --start start.csv --discount 1"
_PREFERENCES = ["f0 >= 2 * f1", "f2 >= f3", "f4 >= 0.1"]

TASKS = {
    "preferences": Task(
        _script(f"{_SAVED}.with_rules(weights=gs.Preferences({_PREFERENCES}))"),
        "solve game.npz --json" + "".join(f" --prefer '{line}'" for line in _PREFERENCES),
        _write_game,
        5000,
    ),
    "floors": Task(
        _script(f"{_SAVED}.with_rules(at_least=dict(f0=6, f1=6))"),
        "solve game.npz --json --at-least f0=6 --at-least f1=6",
        _write_game,
        5000,
    ),
    "trade-offs": Task(
        _script(_SAVED, "gs.pareto_front(game)"),
        "front game.npz --json",
        partial(_write_game, features=2),
        5000,
    ),
    # The command line has these ranges only in a report.
    "consistent-weights": Task(
        _script(
            _SAVED,
            "gs.consistent_weights(game)",
            "print(json.dumps({'converged': bool(result.converged)}))",
        ),
        "solve game.npz --json --report page.html",
        partial(_write_game, features=4, expert="optimal"),
        2000,
    ),
    "shortest-path": Task(
        _script(_GRID.format("terminal=['0']")), f"{_SOLVE_GRID} --terminal 0", _write_grid, 2500
    ),
    "max-steps": Task(
        _script(_GRID.format("max_steps=100")), f"{_SOLVE_GRID} --max-steps 100", _write_grid, 1000
    ),
    "prism-file": Task(
        _script(f"gs.Game(*mdp.from_storm('{WALK_FILE}', discount=0.99, features='-time,-risk'))"),
        f"solve prism:{WALK_FILE} --json --set features=-time,-risk",
        write_walk,
        10_000,
        needs=("stormpy",),
    ),
    "logs-to-report": Task(
        _script(
            "gs.game_from_tables(demos='logs.csv', features='features.csv', discount=0.95)",
            then="from experiments.report import write_explanation\n"
            "write_explanation(gs.explain(game, result), 'page.html')\n"
            "print(json.dumps(result.to_dict()))",
        ),
        "solve --json --demos logs.csv --features features.csv --discount 0.95 --report page.html",
        _write_logs,
        100_000,
    ),
}
START_UP = {
    "import-quantecon": Task(script="import quantecon", needs=("quantecon",)),
    "help": Task(command="--help"),
    "solve-driving": Task(command="solve driving"),
    "solve-driving-first-run": Task(command=f"{_FIRST_RUN}solve driving"),
    "mwal-million-rounds": Task(command="solve driving --solver mwal:rounds=1000000"),
}
