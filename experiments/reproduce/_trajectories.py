"""True value against the number of trajectories, on the gridworld of Abbeel and Ng (2004)."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import gamesolvers as gs
import mdp
from experiments.environments import gridworld_task
from experiments.intervals import mean_interval
from experiments.plots.style import new_figure, prepared, share_legend
from experiments.reproduce._curves import Curves, curves_of, draw_curves
from mdp.linalg import available_cores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROUNDS, STEPS = 50, 500
KNOWN, PROJECTION = "MWAL, known transitions", "projection, known transitions"
UNKNOWN, CLONING = "MWAL, unknown transitions", "behaviour cloning"


class Value(NamedTuple):
    method: str
    size: int
    trajectories: int
    seed: int
    share_of_expert: float


def measure(quick: bool) -> list[Value]:
    size, counts = (16, (1, 100)) if quick else (128, (1, 3, 10, 30, 100, 300, 1000))
    cases = list(product(counts, range(2 if quick else 5)))
    # The kernels release the GIL, and Ctrl-C cancels the cases that `map` has not begun.
    with ThreadPoolExecutor(available_cores()) as threads:
        return [row for rows in threads.map(lambda c: _learn(size, *c), cases) for row in rows]


def _learn(size: int, trajectories: int, seed: int) -> list[Value]:
    task = gridworld_task(size, seed=seed)
    model = task.model
    logs = mdp.sample(model, task.expert_policy, trajectories, STEPS, seed=seed)
    known = gs.Game(model, task.features, logs)
    unknown = gs.game_from_logs(
        logs,
        task.features.by_state,
        discount=model.discount,
        n_actions=model.n_actions,
        method="section6",
    )
    best, rows = task.true_value(task.expert_policy), []
    for method, game, solver in (
        (KNOWN, known, gs.MWAL(rounds=ROUNDS)),
        (PROJECTION, known, gs.Projection(rounds=ROUNDS)),
        (UNKNOWN, unknown, gs.MWAL(rounds=ROUNDS)),
        (CLONING, known, gs.BehaviourCloning()),
    ):
        table = gs.solve(game, solver, tol=1e-3, progress=False).policy.probabilities
        policy = mdp.Policy(table[: model.n_states])  # the real world has no dead state
        rows.append(Value(method, size, trajectories, seed, task.true_value(policy) / best))
    return rows


def curves(rows: list[Value]) -> Curves:
    return curves_of(((r.method, r.trajectories, r.share_of_expert) for r in rows), mean_interval)


def draw(rows: list[Value]) -> "Figure":
    figure, (ax,) = new_figure(10, 4)
    prepared(ax, "trajectories", "true value, as a share of the expert's")
    draw_curves(ax, curves(rows))
    ax.set(xscale="log", ylim=(0, 1.02))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter("{x:.0%}")
    share_legend(figure)
    return figure
