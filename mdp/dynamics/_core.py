"""A core of the graph, as a model of its own."""

from typing import Any

import numpy as np

from mdp.basics import Floats, Ints, unsigned
from mdp.dynamics._components import Stage, cross_exits
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._graph import ending_rows


class Core:
    """What a planner needs of a stage. A move that leaves it ends the episode."""

    def __init__(self, whole: Dynamics, stage: Stage) -> None:
        self._parts, self._source, self.discount = stage.parts, whole.successors, whole.discount
        self.states: Ints = stage.states.astype(np.intp)
        firsts = whole.state_ptr[self.states]
        counts = whole.state_ptr[self.states + 1] - firsts
        state_ptr = np.append(0, np.cumsum(counts))
        self.n_states, self.n_rows = len(self.states), int(state_ptr[-1])
        self.first_row = unsigned(state_ptr)
        self.row_state = np.repeat(np.arange(self.n_states), counts)
        rows = np.arange(self.n_rows) + np.repeat(firsts - state_ptr[:-1], counts)
        self.rows: Ints = rows.astype(np.uint32)  # in the whole model
        self.successors = stage.inside(whole.successors, self.rows)
        self.transitions = self.successors.as_matrix(self.n_states)
        has_exits = self.transitions.nnz < np.diff(whole.transitions.indptr)[rows].sum()
        self.may_end = bool(has_exits or (whole.may_end and ending_rows(whole)[rows].any()))
        self.analyses: dict[str, Any] = {"stages": []}

    def reward(self, reward: Floats, values: Floats) -> Floats:
        """The whole model's reward on these rows, with the `values` of wherever they exit to."""
        own = reward[self.rows.view(np.int32)]
        cross_exits(self._parts, *self._source, self.rows, self.discount, False, own, values)
        return own


def core_of(model: Dynamics, index: int, stage: Stage) -> Core:
    """The core that is the model's stage of this index."""
    cores: dict[int, Core] = model.analyses.setdefault("cores", {})
    if index not in cores:
        cores[index] = Core(model, stage)
    return cores[index]
