"""How often the statement of confidence holds, on games whose true expert is known.

python -m experiments.measure_coverage [--trials N] [--delta CHANCE] [--resamples N]
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import typer

import gamesolvers as gs
import mdp
from experiments.cli.output import print_table

_STATES, _ACTIONS, _FEATURES = 6, 2, 3


@dataclass(frozen=True)
class Case:
    """A kind of logs. At a discount of 1, episodes end in a terminal state."""

    episodes: int
    horizon: int
    discount: float = 0.8
    with_actions: bool = True
    with_model: bool = True


CASES = {
    "few episodes": Case(10, 40),
    "many episodes": Case(2_000, 40),
    "cut off early": Case(2_000, 4),
    "cut off early, no actions": Case(2_000, 4, with_actions=False),
    "discount 1": Case(2_000, 1_000, discount=1.0),
    "no model": Case(2_000, 40, with_model=False),
    "no model, few episodes": Case(10, 10, with_model=False),
}


class Trial(NamedTuple):
    """A policy's true worst margin over the true expert, and what was said of it."""

    truth: float
    statement: gs.Confidence


def trial(case: Case, seed: int, delta: float, resamples: int | None = None) -> Trial:
    """Draw a game and logs, solve the game of the logs, and judge the policy on the true one."""
    rng = np.random.default_rng(seed)
    ends = case.discount == 1
    P = rng.dirichlet(np.full(_STATES, 0.5), (_STATES, _ACTIONS))
    if ends:
        P = 0.8 * P + 0.2 * (np.arange(_STATES) == _STATES - 1)
    model = mdp.MDP.from_arrays(
        P, layout="san", start=0, discount=case.discount, terminal=[_STATES - 1] * ends
    )
    features = rng.random((_STATES, _FEATURES))
    expert = mdp.Policy(rng.dirichlet(np.ones(_ACTIONS), _STATES))
    logs = mdp.sample(model, expert, case.episodes, case.horizon, seed=rng)
    if not case.with_actions:
        logs = mdp.Demonstrations.from_steps(logs.step_states, None, logs.lengths)
    if case.with_model:
        game = gs.Game(model, features, logs)
    else:
        game = gs.game_from_logs(logs, features, discount=case.discount, n_actions=_ACTIONS)
    policy = gs.solve(game).policy
    acting = mdp.Policy(policy.probabilities[:_STATES])
    own, theirs = (mdp.feature_expectations(model, p, features) for p in (acting, expert))
    statement = gs.confidence(game, policy, delta, resamples=resamples, seed=seed)
    return Trial(float((own - theirs).min()), statement)


def main(
    trials: Annotated[int, typer.Option(min=1)] = 200,
    delta: Annotated[float, typer.Option(min=1e-9, max=0.99)] = 0.05,
    resamples: Annotated[int, typer.Option(min=2)] = 20,
) -> None:
    """Print the share of trials in which the bound held and the interval covered the truth."""
    table = [["logs", "episodes", "bound held", "median slack", "interval covered", "median width"]]
    for name, case in CASES.items():
        truth, bound, low, high = np.array(
            [
                (truth, said.margin, *(said.interval or ()))
                for truth, said in (trial(case, seed, delta, resamples) for seed in range(trials))
            ]
        ).T
        covered = (low - 1e-12 <= truth) & (truth <= high + 1e-12)
        table.append(
            [
                *(name, f"{case.episodes:,}"),
                *(f"{np.mean(bound <= truth):.1%}", f"{np.median(truth - bound):.3g}"),
                *(f"{covered.mean():.1%}", f"{np.median(high - low):.3g}"),
            ]
        )
    print_table(table)


if __name__ == "__main__":
    typer.run(main)
