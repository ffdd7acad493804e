"""The table of section 7: how the experts and their apprentices drive."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import gamesolvers as gs
import mdp
from experiments.environments import driving, driving_states
from experiments.plots.style import COLOURS, new_figure, prepared, share_legend
from mdp.basics import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAPER_ROUNDS = 500  # from Syed's published code; the paper gives no T
TICKS_A_SECOND = 10
_SETTLING_STEPS, _COUNTED_STEPS = 600, 600  # cars return every 3, 5 or 10 steps: whole periods

PAPER_MWAL = f"MWAL, T = {PAPER_ROUNDS}"
# Speed, collisions a second and off-roads a second, as the paper prints them.
_PUBLISHED = {
    ("fast", "expert"): ("high", 1.1, 0.0),
    ("fast", PAPER_MWAL): ("high", 0.5, 0.0),
    ("fast", "projection"): ("high", 1.1, 0.0),
    ("bad", "expert"): ("slow", 2.23, 8.0),
    ("bad", PAPER_MWAL): ("medium", 0.0, 0.0),
    ("bad", "projection"): ("slow", 2.23, 8.0),
    ("none", PAPER_MWAL): ("medium", 0.0, 0.0),
}


class Driver(NamedTuple):
    """The shares of episodes at each speed, the long-run rates, and the margins."""

    expert: str
    driver: str
    slow: float
    medium: float
    high: float
    collisions: float
    off_roads: float
    speed_margin: float
    collision_margin: float
    off_road_margin: float
    published_speed: str | None
    published_collisions: float | None
    published_off_roads: float | None


def measure(quick: bool) -> list[Driver]:
    rounds = 5_000 if quick else 1_000_000
    solvers = {
        PAPER_MWAL: gs.MWAL(rounds=PAPER_ROUNDS),
        f"MWAL, T = {rounds:,}": gs.MWAL(rounds=rounds),
        "exact optimum": gs.Auto(),
    }
    rows = []
    for expert in ("fast", "bad", "none"):
        game = driving(expert)
        drivers: dict[str, mdp.Policy | mdp.MixedPolicy] = {}
        if isinstance(game.expert, mdp.Policy):
            matched = gs.solve(game, "projection", tol=1e-4, progress=False)
            drivers = {"expert": game.expert, "projection": matched.mixture or matched.policy}
        for name, solver in solvers.items():
            solution = gs.solve(game, solver, progress=False)
            drivers[name] = solution.mixture or solution.policy
        for name, policy in drivers.items():
            margins = mdp.feature_expectations(game.model, policy, game.features)
            figures = [*habits(game, policy), *(margins - game.expert_expectations)]
            published = _PUBLISHED.get((expert, name), (None, None, None))
            rows.append(Driver._make([expert, name, *map(float, figures), *published]))
    return rows


def habits(game: gs.Game, policy: mdp.Policy | mdp.MixedPolicy) -> Floats:
    """The share of time at each speed, then collisions and off-roads a second, in the long run.

    A mixture is averaged over its parts: its stationary form agrees only in discounted sums.
    """
    if isinstance(policy, mdp.MixedPolicy):
        return np.asarray(policy.weights @ [habits(game, part) for part in policy.policies])
    model = game.model
    chosen, onward = policy.row_probabilities(model), model.transitions.T.tocsr()
    where, total = np.array(model.start), np.zeros(model.n_states)
    for step in range(_SETTLING_STEPS + _COUNTED_STEPS):
        where = onward @ (where[model.row_state] * chosen)
        total += where * (step >= _SETTLING_STEPS) / _COUNTED_STEPS
    speeds = driving_states().speed[:, None] == np.arange(3)
    return total @ np.hstack([speeds, TICKS_A_SECOND * mishaps(game)])


def mishaps(game: gs.Game) -> Floats:
    """For each state, whether the car is in a collision, and whether it is off the road."""
    assert game.features.by_state is not None
    return np.asarray(game.features.by_state.toarray()[:, 1:] == 0, dtype=np.float64)


def draw(rows: list[Driver]) -> "Figure":
    """Each apprentice's gain over each expert, feature by feature."""
    figure, axes = new_figure(8, 3, columns=2)
    for ax, expert in zip(axes, ("fast", "bad"), strict=True):
        prepared(ax, ylabel="margin over the expert" if expert == "fast" else "")
        ax.use_sticky_edges = False
        own = [row for row in rows if row.expert == expert and row.driver != "expert"]
        for index, row in enumerate(own):
            margins = row.speed_margin, row.collision_margin, row.off_road_margin
            at = np.arange(3) + 0.2 * index - 0.3
            # The outline shows a margin of 0.
            colour = COLOURS[index]
            ax.bar(at, margins, 0.16, color=colour, edgecolor=colour, lw=1.5, label=row.driver)
        ax.set_xticks(range(3), ["speed", "no collision", "on the road"])
        ax.set_title(f"Learning from the {expert} driver", fontsize="medium")
        ax.grid(False, axis="x")
    share_legend(figure)
    return figure
