"""Games made from other people's models."""

import inspect
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

import gamesolvers as gs
import mdp
from mdp.basics import as_choice

_DEATH, _SURVIVAL, _SINK = 713, 714, 715


def gym_game(
    environment: str,
    discount: float = 0.99,
    max_steps: int | Literal["env"] | None = None,
    **options: object,
) -> gs.Game:
    """A tabular Gymnasium environment, with its reward as the one feature and no expert.

    `options` go to `gymnasium.make`.
    """
    with _make("gymnasium", "Gymnasium", environment, options) as env:
        model, reward = mdp.from_gymnasium(env, discount=discount, max_steps=max_steps)
    return gs.Game(model, {"reward": reward})


def mo_gym_game(
    environment: str,
    discount: float = 0.99,
    max_states: int = 5_000,
    max_steps: int | Literal["env"] | None = None,
    **options: object,
) -> gs.Game:
    """An MO-Gymnasium environment, with its reward vector as the features and no expert.

    `options` go to `mo_gymnasium.make`.
    """
    with _make("mo_gymnasium", "MO-Gymnasium", environment, options) as env:
        model, rewards, _ = mdp.from_mo_gymnasium(
            env, discount=discount, max_steps=max_steps, max_states=max_states
        )
    return gs.Game(model, rewards, names=[f"reward-{i}" for i in range(rewards.shape[2])])


def prism_game(
    path: str,
    /,
    discount: float = 0.99,
    max_steps: int | None = None,
    features: str | None = None,
    goal: str | None = None,
    expert: str = "none",
    constants: Mapping[str, object] | None = None,
    **others: object,
) -> gs.Game:
    """A PRISM or JANI file, against no expert or the "uniform" one. See `mdp.from_storm`.

    `others` are constants too. One that is named like an argument must go in `constants`.
    """
    as_choice(expert, "expert", ("none", "uniform"))
    if not isinstance(constants, Mapping | None):
        raise mdp.InputError(f'constants are written as in {{"N": 3}}, not {constants!r}')
    model, rewards = mdp.from_storm(
        path,
        discount=discount,
        max_steps=max_steps,
        features=features,
        goal=goal,
        constants={**(constants or {}), **others},
    )
    if not rewards:
        raise mdp.InputError(f"{path} has no reward structure: name labels as its `features`")
    uniform = mdp.Policy.from_rows(model, np.ones(model.n_rows))
    return gs.Game(model, rewards, uniform if expert == "uniform" else None)


def _make(module: str, title: str, environment: str, options: Mapping[str, object]) -> Any:
    library = mdp.require(module, extra="gym")
    failure = mdp.require("gymnasium", extra="gym").error.Error
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*precision lowered")  # of the library's own spaces
            env = library.make(environment, **options)
    except (failure, ImportError, TypeError, KeyError, ValueError, AssertionError) as error:
        raise mdp.InputError(f"{title} cannot make {environment!r}: {error}") from error
    # An environment would take any word for true, "no" included.
    for name, parameter in inspect.signature(type(env.unwrapped).__init__).parameters.items():
        if isinstance(parameter.default, bool) and isinstance(options.get(name), str):
            env.close()
            raise mdp.InputError(f"{name} must be true or false, not {options[name]!r}")
    return env


def sepsis(path: str | Path, discount: float = 0.99) -> gs.Game:
    """ICU-Sepsis (Choudhary, Gupta and Thomas, 2024), from the `dynamics.npz` that they publish.

    The features are survival and the two doses, negated; the expert is the clinicians' policy.
    This is a numerical benchmark, not medical advice.
    """
    try:
        with np.load(path) as file:
            P, start, clinicians = file["tx_mat"], file["d_0"], file["expert_policy"]
    except (OSError, KeyError, ValueError) as error:
        raise mdp.InputError(f"cannot read ICU-Sepsis from {path}: {error}") from error
    ended = [_DEATH, _SURVIVAL, _SINK]
    model = mdp.MDP.from_arrays(P, layout="san", start=start, discount=discount, terminal=ended)
    fluids, vasopressors = np.divmod(np.arange(model.n_actions), 5)
    values = np.stack(np.broadcast_arrays(P[..., _SURVIVAL], -fluids / 40, -vasopressors / 40), 2)
    values[ended] = 0
    names = ["survival", "low-fluids", "low-vasopressors"]
    return gs.Game(model, values, mdp.Policy(clinicians), names=names)
