"""Read the transition table of a Gymnasium environment."""

import copy
from numbers import Integral
from typing import Any

import numpy as np

from mdp.adapters._gym_wrappers import Environment, Layers, StepLimit, library_of, owner_of
from mdp.basics import Floats, as_floats
from mdp.errors import InputError
from mdp.model import MDP

_TRIAL_STEPS = 3_000
_TRIAL_RESETS = 2_000
_FALSE_ALARM = 1e-9  # the chance that a true start distribution is refused


def from_gymnasium(
    env: Environment, *, discount: float, max_steps: StepLimit = None
) -> tuple[MDP, Floats]:
    """Read the model of a Gymnasium environment that has a transition table `P`.

    A terminated transition ends the episode.

    Args:
        env: The environment. Wrappers that only check, record or render are ignored.
        discount: The discount, from 0 to 1.
        max_steps: The number of actions after which every episode ends, or `"env"` for the
            environment's step limit. By default the limit that it is registered with is left out.

    Returns:
        The model, and the (S, A) expected reward.

    Raises:
        InputError: If there is no table, or for what the table does not show: a wrapper that may
            change the task, a step limit of your own that is left out, or a `step` or `reset` that
            trial runs find to depart from it.

    Examples:
        >>> import gymnasium
        >>> model, reward = mdp.from_gymnasium(gymnasium.make("FrozenLake-v1"), discount=0.99)
        >>> round(mdp.plan(model, reward).value, 3)
        0.542
    """
    layers = Layers(env, max_steps)
    core, name = layers.core, layers.name
    for needed in ("P", "initial_state_distrib"):
        if not hasattr(core, needed):
            raise InputError(f"{name} has no transition table: `env.unwrapped.{needed}` is missing")
    if layers.changing:
        raise InputError(
            f"the wrapper {layers.wrapper_names} may change rewards, actions or observations, "
            f"and the table of {name} does not show it: give `env.unwrapped`, and make the "
            "change in the model or the reward"
        )
    if replaced := sorted(getattr(core, "__dict__", {}).keys() & {"reset", "step"}):
        raise InputError(f"the `{replaced[0]}` of {name} was replaced, so its table may be wrong")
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
        max_steps=layers.max_steps,
    )
    expected = np.zeros((model.n_states, model.n_actions))
    paid = probability * np.where(probability > 0, reward, 0)
    np.add.at(expected, (state.astype(int), action.astype(int)), paid)
    # Gymnasium's own environments step by their tables, and a subclass may not.
    if _is_users_own(core, "reset"):
        _try_resets(layers, model)
    if _is_users_own(core, "step"):
        _try_out(layers, model)
    return model, expected


def _is_users_own(core: object, method: str) -> bool:
    owner = owner_of(core, method)
    is_gymnasiums = "gymnasium" in map(library_of, type(core).__mro__)
    return is_gymnasiums and library_of(owner) != "gymnasium"


def _try_resets(layers: Layers, model: MDP) -> None:
    """Reset a copy of the environment many times, and compare the starts with the stated ones."""
    env, counts = copy.copy(layers.core), np.zeros(model.n_states)
    env.render_mode = None
    for trial in range(_TRIAL_RESETS):
        observed = env.reset(seed=None if trial else 0)[0]
        state = getattr(env, "s", observed)
        if not isinstance(state, Integral) or not 0 <= int(state) < model.n_states:
            raise InputError(
                f"{layers.name} has a `reset` of its own, whose state cannot be checked: keep the "
                "table's state in `env.unwrapped.s`"
            )
        if env.P is not layers.core.P and env.P != layers.core.P:
            raise InputError(f"the `reset` of {layers.name} changes its table")
        counts[int(state)] += 1
    from scipy.special import rel_entr

    # Chernoff's bound on each state's count, which is 0 for a start of probability 0.
    share, stated = counts / _TRIAL_RESETS, np.minimum(model.start, 1)
    surprise = _TRIAL_RESETS * (rel_entr(share, stated) + rel_entr(1 - share, 1 - stated))
    if surprise.max() > np.log(2 * model.n_states / _FALSE_ALARM):
        worst = int(np.lexsort((share, surprise))[-1])
        raise InputError(
            f"the `reset` of {layers.name} started in state {worst} in {share[worst]:.1%} of "
            f"trials, but `initial_state_distrib` gives it {stated[worst]:.1%}: set "
            "`env.unwrapped.initial_state_distrib` to the true start"
        )


def _try_out(layers: Layers, model: MDP) -> None:
    """Walk a copy of the environment, and compare each step with the table."""
    env, rng = copy.copy(layers.core), np.random.default_rng(0)
    env.render_mode = None
    # The second half of the walk shuns the end, so as to outlast any limit on the steps.
    survival = model.transitions.sum(axis=1)
    state, age = env.reset(seed=0)[0], 0
    for step in range(2 * _TRIAL_STEPS):
        if not isinstance(state, Integral) or not 0 <= int(state) < model.n_states:
            return  # the observation is not the table's state, so there is nothing to compare
        rows = np.arange(*model.state_ptr[int(state) : int(state) + 2])
        if step >= _TRIAL_STEPS:
            rows = rows[survival[rows] == survival[rows].max()]
        action = int(model.row_action[rng.choice(rows)])
        following, reward, terminated, truncated, _ = env.step(action)
        age += 1
        is_over = terminated or age == layers.max_steps
        if truncated and not is_over:
            raise layers.truncation(age)
        if isinstance(following, Integral) and not any(
            chance > 0 and (successor, ends) == (following, terminated) and np.isclose(paid, reward)
            for chance, successor, paid, ends in layers.core.P[state][action]
        ):
            raise InputError(
                f"{layers.name} does not follow its table: action {action} in state {state} gave "
                f"state {following}, reward {reward} and terminated={terminated}"
            )
        state, age = (env.reset()[0], 0) if is_over else (following, age)


def _items(table: Any) -> Any:
    return table.items() if hasattr(table, "items") else enumerate(table)
