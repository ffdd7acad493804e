"""Notice a policy that escapes its costs in a trap, short of the ends that the model marks."""

from collections.abc import Callable

import numpy as np

from gamesolvers.analysis._section import FEW_EPISODES, label, percent
from gamesolvers.game import EstimatedGame, Game
from mdp import MDP
from mdp.basics import Bools, Floats
from mdp.dynamics import Chain, ending_rows, leading_to, reachable, surely_ending
from mdp.model import Ending, paying_rows, spent_states

_MOST_WORK = 50_000_000  # transitions, over all steps
_STEP_OVERHEAD = 5_000  # of one step, in transitions


def dead_end_alerts(game: Game, chances: Callable[[], Floats]) -> list[str]:
    """Say if a model marks its ends, and the policy stops short of them where nothing is paid.

    `chances` gives the policy on the standard model's rows, which may be many, if it is needed.
    """
    own, model = game.model, game.standard.model
    if isinstance(game, EstimatedGame) or not (ending := ending_rows(own)).any():
        return []
    if isinstance(model, Ending):
        if not (dead := model.unmarked_ends()).any():
            return []
        chain = Chain(model)
        chain.use(chances())
        entries = chain.visits() * dead
        may_end = leading_to(own, ending, np.ones(own.n_rows, bool))
        bound = "up to " * bool(entries @ may_end > FEW_EPISODES)
    else:
        dead = spent_states(own, paying_rows(game.features)) & ~own.terminal & reachable(own)
        if dead.any():
            dead &= ~np.logical_or.reduceat(surely_ending(own, ending), own.state_ptr[:-1])
        if not dead.any():
            return []
        by_step = chances().reshape(-1, own.n_rows)
        used = by_step.max(axis=0) > 0
        entries, left = _entries(own, by_step, dead & ~leading_to(own, ending & used, used))
        bound = "at least " * (left > FEW_EPISODES)
    if entries.sum() <= FEW_EPISODES:
        return []
    return [
        f"In {bound}{percent(entries.sum())} "
        "of episodes the policy stops short of a marked end, most often in state "
        f"{label(own.state_label(int(entries.argmax())))}. Nothing more can be earned or lost "
        "there, so it counts as an end. If it is a trap, give staying there a cost."
    ]


def _entries(model: MDP, by_step: Floats, dead: Bools) -> tuple[Floats, float]:
    """The chance, with no discount, of entering at each dead state, and of doing so later still."""
    at_risk = leading_to(model, dead[model.row_state], by_step.max(axis=0) > 0) & ~dead
    entries, here = model.start * dead, model.start * at_risk
    most = _MOST_WORK // (model.n_transitions + model.n_rows + _STEP_OVERHEAD) + 1
    for step in range(model.max_steps or most):
        if here.sum() <= FEW_EPISODES**2:
            return entries, 0.0
        here = (here[model.row_state] * by_step[step % len(by_step)]) @ model.transitions
        entries += here * dead
        here *= at_risk
    return entries, 0.0 if model.max_steps else float(here.sum())
