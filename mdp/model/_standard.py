"""The form of a model that planners and chains work on: stationary, and with a way to the end."""

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints
from mdp.model._ending import Ending, ending_features, rows_of
from mdp.model._features import Features
from mdp.model._model import MDP
from mdp.model._unrolled import UnrolledFeatures


def standard(features: Features, *, everywhere: bool = False) -> Features:
    """The features on a model in standard form. It has the same policies, with the same worth.

    `everywhere` asks for values also in states that the start cannot reach. `InputError` is raised
    if no policy ends, or if a loop earns without end.
    """
    if features.model.is_standard:
        return features
    if features.model.max_steps is not None:
        return UnrolledFeatures(features)
    return ending_features(features, everywhere=everywhere)


def on_rows(features: Features, kept: Bools) -> tuple[Features, Ints]:
    """A standard form cut down to the `kept` rows of one step, and those rows' numbers in it.

    The rows must never lead to a state that has none. Such states stay, as terminal ones.
    """
    step = features.source if features.model.n_steps else features
    whole = step.model
    outside = whole.sum_by_state(kept.astype(np.float64)) == 0
    listed, nowhere = kept | outside[whole.row_state], np.zeros(whole.n_states, bool)
    model: MDP
    if features.model.n_steps:
        model = MDP(**rows_of(whole, listed, outside))
    else:
        model = Ending(whole, listed, nowhere, outside)
    rows = whole.rows(model.row_state, model.row_action)
    table = sp.diags_array(1.0 * kept[rows]) @ step.matrix()[rows]
    return standard(Features.from_rows(model, table, step.names)), rows


def standard_reward(model: MDP, reward: Floats) -> Features:
    """A reward on the model's rows, as the one feature of its standard form."""
    return standard(Features.from_rows(model, reward[:, None], ["reward"]), everywhere=True)
