"""A model reduced to some of its rows, and the way back to the whole."""

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Ints
from mdp.model._features import Features
from mdp.model._model import MDP


class Restriction:
    """The part of a model that the `kept` rows span. They must never lead out of that part.

    `states` and `rows` are the whole model's numbers for those of the smaller `model`.
    """

    def __init__(self, whole: MDP, kept: Bools) -> None:
        self.whole = whole
        self.rows: Ints = np.flatnonzero(kept)
        self.states, row_state = np.unique(whole.row_state[self.rows], return_inverse=True)
        endings = None
        if whole.endings is not None:  # features have counted the last state already
            chances = whole.endings[self.rows].sum(axis=1)
            places = np.zeros(len(chances), np.int32), np.arange(len(chances) + 1)
            endings = sp.csr_array((chances, *places), shape=(len(chances), len(self.states)))
        self.model = MDP(
            whole.transitions[self.rows][:, self.states],
            row_state,
            whole.row_action[self.rows],
            start=whole.start[self.states],
            discount=whole.discount,
            max_steps=None if whole.is_standard else whole.max_steps,
            n_actions=whole.n_actions,
            endings=endings,
            terminal=whole.terminal[self.states],
        )

    def features(self, features: Features) -> Features:
        """The whole model's features, on the smaller one."""
        if features.by_state is not None and self.whole.endings is None:
            return Features(self.model, features.by_state[self.states], features.names)
        table, group = features.distinct_rows()
        return Features.from_rows(self.model, table[group[self.rows]], features.names)
