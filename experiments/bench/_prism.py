"""Benchmark models of probabilistic model checking, and a PRISM file of our own at any size.

The first come as stored state spaces, under CC-BY 4.0. They are those of the QComp 2023
multi-objective track (tquatmann/qcomp23-multi) and, for wlan3, of the Quantitative Verification
Benchmark Set (ahartmanns/qcomp).
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

import gamesolvers as gs
import mdp
from experiments.bench._case import Answer, Case, Run
from experiments.environments import Task

WALK_FILE = "walk.prism"
_WALK = """mdp
const int N = {last};
module walker
  x : [0..N] init 0;
  y : [0..N] init 0;
  [east] true -> 0.8 : (x' = min(x + 1, N)) + 0.2 : (y' = max(y - 1, 0));
  [west] true -> 0.8 : (x' = max(x - 1, 0)) + 0.2 : (y' = min(y + 1, N));
  [north] true -> 0.8 : (y' = min(y + 1, N)) + 0.2 : (x' = min(x + 1, N));
  [south] true -> 0.8 : (y' = max(y - 1, 0)) + 0.2 : (x' = max(x - 1, 0));
endmodule
rewards "time" true : 1 - (x + y) / (2 * N); endrewards
rewards "risk" true : mod(3 * x + 5 * y, 7) / 6; endrewards
"""


def write_walk(folder: Path, states: int) -> None:
    """A walk on a square grid with about so many states."""
    (folder / WALK_FILE).write_text(_WALK.format(last=round(states**0.5) - 1), encoding="utf-8")


def build(case: Case) -> Run:
    return lambda: Answer(_built(case).nr_transitions)


def convert(case: Case) -> Run:
    built = _built_once(case)
    return lambda: Answer(
        mdp.from_storm(built, discount=0.99, features="-time,-risk")[0].n_transitions
    )


def _built(case: Case) -> Any:
    """With the names of states and actions, as `from_storm` has a file built."""
    stormpy = mdp.require("stormpy", extra="storm")
    options = stormpy.BuilderOptions()
    for part in ("all_reward_models", "choice_labels", "state_valuations"):
        getattr(options, f"set_build_{part}")(True)
    program = stormpy.parse_prism_program(str(case.folder / WALK_FILE))
    return stormpy.build_model(program, options=options)


_built_once = cache(_built)


def prism_game(
    path: Path,
    features: int | None = None,
    discount: float = 0.99,
    raw: bool = False,
    optimal: bool = False,
) -> gs.Game:
    """The model's first `features` rewards, against a uniform expert or an `optimal` one.

    Unless it is `raw`, each reward is in units of what the uniform expert earns of it.
    """
    with np.load(path) as stored:
        first_rows, rewards = stored["row_groups"], stored["rewards"] * stored["signs"]
        size, start, names = len(first_rows) - 1, int(stored["initial"]), stored["names"].tolist()
        moves = sp.csr_array(
            (stored["data"], stored["indices"], stored["indptr"]), shape=(len(rewards), size)
        ).tocoo()
        states = np.repeat(np.arange(size), np.diff(first_rows))
        if "goal" in (labels := stored["label_names"].tolist()):
            rewards[stored["labels"][states, labels.index("goal")]] = 0
    actions = np.arange(len(states)) - first_rows[states]
    # The episode is over where nothing more can be earned.
    arrivals = moves.col.astype(np.int32), states[moves.row].astype(np.int32)
    backwards = sp.csr_array((moves.data, arrivals), shape=(size, size))
    paying = np.unique(states[rewards.any(axis=1)])
    ended = np.isinf(dijkstra(backwards, indices=paying, min_only=True))
    model = mdp.MDP(
        moves,
        states,
        actions,
        start=start,
        discount=discount,
        n_actions=int(actions.max()) + 1,
        terminal=ended,
    )
    table = rewards[first_rows[model.row_state] + model.row_action, :features]
    uniform = mdp.Policy.from_rows(model, np.ones(model.n_rows))
    earned = mdp.feature_expectations(model, uniform, mdp.Features.from_rows(model, table))
    units = (
        np.where(np.abs(earned) > 1e-9, np.abs(earned), 1.0) if not raw else np.ones_like(earned)
    )
    scaled = mdp.Features.from_rows(model, table / units, names[:features])
    if optimal:
        return Task(model, scaled, np.full(scaled.k, 1 / scaled.k)).game("optimal")
    return gs.Game(model, scaled, earned / units)
