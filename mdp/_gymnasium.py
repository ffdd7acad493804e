"""Read the transition table of a Gymnasium environment."""

from typing import Any

import numpy as np

from mdp._arrays import as_floats
from mdp._errors import InputError
from mdp._model import MDP
from mdp._types import Floats


def from_gymnasium(env: Any, *, discount: float) -> tuple[MDP, Floats]:
    """The model and the (S, A) expected reward of an environment with a table `P`.

    A terminated transition ends the episode. Step limits and other wrappers are not part of it.
    """
    core = getattr(env, "unwrapped", env)
    name = getattr(getattr(core, "spec", None), "id", type(core).__name__)
    for needed in ("P", "initial_state_distrib"):
        if not hasattr(core, needed):
            raise InputError(f"{name} has no transition table: `env.unwrapped.{needed}` is missing")
    if getattr(core, "fickle_passenger", False):
        raise InputError(f"the table of {name} leaves out the fickle passenger, so it is wrong")
    try:
        listed = [
            (state, action, probability, successor, reward, terminated)
            for state, actions in _items(core.P)
            for action, outcomes in _items(actions)
            for probability, successor, reward, terminated in outcomes
        ]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the table of {name} must list (probability, next state, reward, terminated) "
            "for each state and action"
        ) from error
    entries = as_floats(listed, f"the table of {name}").reshape(-1, 6)
    state, action, probability, successor, reward, terminated = entries.T
    model = MDP.from_transitions(
        state,
        action,
        successor,
        probability,
        ends=terminated,
        n_states=len(core.P),
        start=core.initial_state_distrib,
        discount=discount,
    )
    expected = np.zeros((model.n_states, model.n_actions))
    paid = probability * np.where(probability > 0, reward, 0)
    np.add.at(expected, (state.astype(int), action.astype(int)), paid)
    return model, expected


def _items(table: Any) -> Any:
    return table.items() if hasattr(table, "items") else enumerate(table)
