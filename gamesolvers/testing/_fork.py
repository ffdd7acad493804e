"""The simplest games whose answers can be seen at a glance."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from gamesolvers.game import Expert, Game, GameOptions
from mdp import MDP
from mdp.basics import Names


def fork(
    *branches: Sequence[float],
    discount: float = 0.5,
    expert: Expert | None = None,
    names: Names | None = None,
    **options: Unpack[GameOptions],
) -> Game:
    """Build a game whose answer can be seen at a glance.

    The start has no features, and each of its actions leads to a state that is never left.

    Args:
        *branches: For each action, the features of the state that it leads to.
        discount: The discount. At the default, each branch is its action's feature expectations.
        expert: The expert, in any form that `Game` takes. By default there is none.
        names: The features' names.
        **options: Further keywords of `Game`, such as `weights`.

    Returns:
        The game.

    Raises:
        InputError: If the branches differ in length, or an option is invalid.

    Examples:
        >>> from gamesolvers.testing import fork
        >>> round(gs.solve(fork((1, 0), (0, 1))).lower, 3)
        0.5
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
    return Game(model, [[0.0] * len(branches[0]), *branches], expert, names=names, **options)
