"""Games made from other people's models."""

from pathlib import Path
from typing import Any

import numpy as np

import gamesolvers as gs
import mdp

_DEATH, _SURVIVAL, _SINK = 713, 714, 715


def gym_game(environment: str, discount: float = 0.99, **options: Any) -> gs.Game:
    """A tabular Gymnasium environment, with its reward as the one feature and no expert.

    `options` go to `gymnasium.make`.
    """
    gymnasium = mdp.require("gymnasium", extra="gym")
    try:
        env = gymnasium.make(environment, **options)
    except (gymnasium.error.Error, ImportError, TypeError, KeyError, ValueError) as error:
        raise mdp.InputError(f"Gymnasium cannot make {environment!r}: {error}") from error
    with env:
        model, reward = mdp.from_gymnasium(env, discount=discount)
    return gs.Game(model, {"reward": reward})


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
    names = ["survival", "low-fluids", "low-vasopressors"]
    return gs.Game(model, values, mdp.Policy(clinicians), names=names)
