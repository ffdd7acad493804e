"""The horizon of an undiscounted model: its longest expected episode."""

import numpy as np

from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._graph import avoiding, ending_rows
from mdp.dynamics._planner import Planner
from mdp.errors import InputError

_LONGEST = 1e12


def longest_episode(model: Dynamics) -> float:
    """A proven bound on the expected number of steps, from any state under any policy."""
    if (endless := avoiding(model, ending_rows(model))).any():
        raise InputError(
            f"a discount of 1 needs every policy to end, but from "
            f"{model.describe(model.row_state[endless.argmax()])} a policy can go on for ever: "
            "use a discount below 1, or mark the absorbing states as terminal"
        )
    # With a reward of 1 a step and every residual at most ρ < 1, V / (1 − ρ) bounds the steps.
    planner = Planner(model, horizon=1.0)
    try:
        planner.run(np.ones(model.n_rows), 1e-9, "policy", most_iterations=10_000)
    except RuntimeError:  # singular to working precision
        planner.high = np.inf
    excess = planner.high + planner.rounding
    if not (excess < 0.5 and planner.values.max() < _LONGEST):
        raise InputError(
            f"episodes can last over {_LONGEST:g} steps on average, too long for a discount of 1"
        )
    return float(planner.values.max() / (1 - excess))
