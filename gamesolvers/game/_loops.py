"""What a discount of 1 with loops rules out."""

import numpy as np

from gamesolvers.weights import WeightSet
from mdp import Features, InputError
from mdp.dynamics import all_loops, name_states, reachable
from mdp.model import feature_ranges

NO_HORIZON = (
    "this needs a bound on the length of episodes, and with a discount of 1 a policy can loop for "
    "ever or all but: use 'auto', or give the model a lower discount or `max_steps`"
)


def check_loop_costs(features: Features, weights: WeightSet) -> None:
    """Under a negative weight, what a loop costs is earned without end."""
    model = features.model
    if weights.is_monotone or not model.loops:
        return
    rows = all_loops(model)[0] & reachable(model)[model.row_state]
    for i in np.flatnonzero(feature_ranges(features, rows).low < 0).tolist():
        unit = np.eye(1, features.k, i)[0]
        if weights.worst_weights(unit)[i] < 0:
            states = np.unique(model.row_state[rows & (features.reward(unit) < 0)])
            raise InputError(
                f"feature {features.names[i]!r} may have a negative weight, and with a discount of "
                f"1 a loop then earns without end from {name_states(model, states)}: keep that "
                "weight from 0 up, or give the model a lower discount or `max_steps`"
            )
