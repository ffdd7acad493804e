"""How often the statement of confidence holds, on games whose true expert is known.

python -m experiments.measure_coverage [--trials N] [--first-seed N] [--only TEXT] [--sepsis FILE]
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

import gamesolvers as gs
import mdp
from experiments.cli.output import print_table
from experiments.environments import gridworld_task, random_task, sepsis
from mdp.basics import Floats

_SURVIVAL = 714  # the state of ICU-Sepsis


class World(NamedTuple):
    """A true model with its features and its expert."""

    model: mdp.MDP
    features: Floats
    expert: mdp.Policy


Maker = Callable[[int], World]


def small(discount: float = 0.8) -> Maker:
    """6 states, 2 actions, 3 features and a random expert. At a discount of 1, episodes end."""

    def make(seed: int) -> World:
        rng, ends = np.random.default_rng(seed), discount == 1
        P = rng.dirichlet(np.full(6, 0.5), (6, 2))
        P = 0.8 * P + 0.2 * (np.arange(6) == 5) if ends else P
        model = mdp.MDP.from_arrays(
            P, layout="san", start=0, discount=discount, terminal=[5] * ends
        )
        return World(model, rng.random((6, 3)), mdp.Policy(rng.dirichlet(np.ones(2), 6)))

    return make


def limited(steps: int) -> Maker:
    """The small games, with no discount and a limit on the steps."""

    def make(seed: int) -> World:
        world = small()(seed)
        return world._replace(model=world.model.with_max_steps(steps).with_discount(1))

    return make


def sparse(states: int, mistakes: float, k: int = 1) -> Maker:
    """4 actions with 3 successors each. The expert is optimal, but for its random `mistakes`."""

    def make(seed: int) -> World:
        model = random_task(states, features=1, discount=0.9, seed=seed).model
        return _with_expert(model, np.random.default_rng(seed).random((states, k)), mistakes)

    return make


def grid(seed: int) -> World:
    """A slippery grid of 32 by 32, whose expert heads for the best regions."""
    task = gridworld_task(32, seed=seed)
    reward = task.true_reward[:, :1]
    return _with_expert(task.model.with_discount(0.95), reward / reward.max(), 0.1)


def coins(_: int) -> World:
    """In each of 200 starts, all 10 actions are the same coin to a win or a loss."""
    P, start = np.zeros((202, 10, 202)), np.append(np.full(200, 1 / 200), [0, 0])
    P[:, :, 200:] = 0.5
    model = mdp.MDP.from_arrays(P, layout="san", start=start, discount=0.9, terminal=[200, 201])
    return World(model, np.eye(202)[:, 201:], mdp.Policy(np.full((202, 10), 0.1)))


def clinic(path: Path, discount: float) -> Maker:
    """ICU-Sepsis, with survival as the one feature and the clinicians as the expert."""
    game = sepsis(path, discount)
    assert isinstance(game.expert, mdp.Policy)
    world = World(game.model, np.eye(game.model.n_states)[:, [_SURVIVAL]], game.expert)
    return lambda _: world


def _with_expert(model: mdp.MDP, features: Floats, mistakes: float) -> World:
    best = mdp.plan(model, features.sum(axis=1)).policy.probabilities
    return World(model, features, mdp.Policy((1 - mistakes) * best + mistakes / model.n_actions))


@dataclass(frozen=True)
class Case:
    """A kind of logs. A costly one gets only a `share` of the trials."""

    world: Maker
    episodes: int
    horizon: int = 40
    with_model: bool = False
    with_actions: bool = True
    share: float = 1.0
    weights: gs.WeightSet | None = None


# For three features, of which the last may be good or bad. No set holds the zero weights.
SIGNED_SETS = {
    "box": gs.Box([0.5, 0.1, -0.4], [1.0, 0.5, 0.1]),
    "ball": gs.Ball([0.7, 0.3, -0.2], 0.4),
    "CVaR": gs.CVaR(np.random.default_rng(0).normal([0.7, 0.3, -0.2], 0.3, (200, 3)), 0.1),
}
_SIGNED_LOGS = "model, few episodes", "model", "6 states, 30 episodes", "6 states"

CASES = {
    "model, few episodes": Case(small(), 10, with_model=True),
    "model": Case(small(), 2_000, with_model=True),
    "model, cut off after 4 steps": Case(small(), 2_000, 4, with_model=True),
    "model, the same without actions": Case(small(), 2_000, 4, with_model=True, with_actions=False),
    "model, discount 1": Case(small(1.0), 2_000, 1_000, with_model=True),
    "6 states, 10 episodes": Case(small(), 10),
    "6 states, 30 episodes": Case(small(), 30),
    "6 states": Case(small(), 2_000),
    "6 states, cut off after 4 steps": Case(small(), 2_000, 4),
    "6 states, discount 1, 30 episodes": Case(small(1.0), 30, 1_000),
    "6 states, discount 1": Case(small(1.0), 2_000, 1_000),
    "6 states, limit of 8 steps, 30 episodes": Case(limited(8), 30, 9),
    "6 states, limit of 8 steps": Case(limited(8), 2_000, 9),
    "100 states, poor expert, few episodes": Case(sparse(100, 1.0), 100),
    "100 states, poor expert": Case(sparse(100, 1.0), 2_000),
    "100 states, 4 features": Case(sparse(100, 0.5, 4), 2_000, share=0.5),
    "100 states, good expert": Case(sparse(100, 0.05), 500),
    "1,000 states, poor expert": Case(sparse(1_000, 1.0), 1_000, share=0.5),
    "1,000 states, good expert": Case(sparse(1_000, 0.05), 3_000, share=0.5),
    "grid of 1,024 states": Case(grid, 2_000, 60, share=0.5),
    "10,000 states, few episodes": Case(sparse(10_000, 0.5), 1_000, share=0.2),
    "10,000 states": Case(sparse(10_000, 0.5), 100_000, 20, share=0.2),
    "the same coin, few episodes": Case(coins, 2_000),
    "the same coin": Case(coins, 20_000),
}
CASES |= {
    f"{logs}, signed {name}": replace(CASES[logs], weights=weights)
    for logs in _SIGNED_LOGS
    for name, weights in SIGNED_SETS.items()
}


class Trial(NamedTuple):
    """A policy's true payoff over the true expert, and what was said of it."""

    truth: float
    statement: gs.Confidence


def trial(case: Case, seed: int, delta: float, resamples: int | None = None) -> Trial:
    """Draw a game and logs, solve the game of the logs, and judge the policy on the true one."""
    model, features, expert = case.world(seed)
    logs = mdp.sample(model, expert, case.episodes, case.horizon, seed=seed + 1)
    if not case.with_actions:
        logs = mdp.Demonstrations.from_steps(logs.step_states, None, logs.lengths)
    if case.with_model:
        game = gs.Game(model, features, logs, weights=case.weights)
    else:
        options: dict[str, Any] = {"max_steps": model.max_steps, "weights": case.weights}
        game = gs.game_from_logs(
            logs, features, discount=model.discount, n_actions=model.n_actions, **options
        )
    solution = gs.solve(game, progress=False)
    own, theirs = (mdp.feature_expectations(model, p, features) for p in (solution.policy, expert))
    statement = gs.confidence(game, solution, delta, resamples=resamples, seed=seed)
    return Trial(game.weights.payoff(own - theirs), statement)


def summary(trials: list[Trial]) -> list[str]:
    """One row of the table."""
    given = [(truth, *said.interval) for truth, said in trials if said.interval is not None]
    truth, low, high = np.reshape(given, (-1, 3)).T
    counts = (
        len(trials),
        sum(said.margin <= true + 1e-12 for true, said in trials),
        sum(said.margin > 0 for _, said in trials),
        len(given),
        np.sum((low - 1e-12 <= truth) & (truth <= high + 1e-12)),
        np.sum(low > 0),
    )
    width = f"{np.median(high - low):.2g}" if given else ""
    return [*map(str, counts), width, f"{np.mean([one.truth for one in trials]):.3f}"]


def main(
    trials: Annotated[int, typer.Option(min=1)] = 100,
    first_seed: Annotated[int, typer.Option(min=0)] = 0,
    delta: Annotated[float, typer.Option(min=1e-9, max=0.99)] = 0.05,
    resamples: Annotated[int, typer.Option(min=2)] = 20,
    only: Annotated[str, typer.Option(help="Run the cases whose name has this text.")] = "",
    sepsis: Annotated[Path | None, typer.Option(help="ICU-Sepsis's dynamics.npz.")] = None,
) -> None:
    """Print in how many trials the bound held, and an interval was given and covered the truth."""
    cases = dict(CASES)
    if sepsis is not None:
        cases["sepsis"] = Case(clinic(sepsis, 0.99), 20_000, 10_000, share=0.2)
        cases["sepsis, model"] = Case(clinic(sepsis, 1), 1_000, 10_000, with_model=True, share=0.2)
    counts = "runs", "bound held", "proved a gain", "intervals", "covered", "above 0"
    table = [["logs", "episodes", *counts, "median width", "mean true margin"]]
    for name, case in cases.items():
        if only in name:
            seeds = range(first_seed, first_seed + max(round(trials * case.share), 1))
            found = summary([trial(case, seed, delta, resamples) for seed in seeds])
            table.append([name, f"{case.episodes:,}", *found])
    print_table(table)


if __name__ == "__main__":
    typer.run(main)
