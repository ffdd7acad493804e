"""The simplest games whose answers can be seen at a glance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gamesolvers.game import Game
from mdp import MDP


def fork(*branches: Sequence[float], discount: float = 0.5, **options: Any) -> Game:
    """A start with no features, whose action j leads for ever to the features `branches[j]`.

    At the default discount, those are its feature expectations. `options` are `Game`'s.
    """
    actions = np.arange(len(branches))
    model = MDP.from_transitions(
        np.append(0 * actions, actions + 1),
        np.append(actions, 0 * actions),
        np.append(actions + 1, actions + 1),
        np.ones(2 * len(actions)),
        start=0,
        discount=discount,
    )
    return Game(model, [[0.0] * len(branches[0]), *branches], **options)
