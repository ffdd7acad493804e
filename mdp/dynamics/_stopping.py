"""The most that can be gained, with no discount, by one who may stop at any time."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, freeze_matrix, unsigned
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._loop_planner import LoopPlanner
from mdp.dynamics._loops import ending_chances

_MOST_ITERATIONS = 300


def most_gain(
    model: Dynamics, rows: Bools, groups: Ints, reward: Floats, tie: float
) -> tuple[Floats, Bools]:
    """Each state's best total on the marked `rows`, where moves within a group are free.

    Gains below `tie` are left. Also returns the states of a loop that earns without end, if one
    was found; the totals then mean nothing.
    """
    stopping = _Stopping(model, np.flatnonzero(rows), groups)
    planner = LoopPlanner(stopping)
    planner.least_tie = tie
    paid = np.append(np.zeros(stopping.n_states), reward[rows])[stopping.order]
    finished = planner.run(paid, 0.0, most_iterations=_MOST_ITERATIONS)
    return planner.values.clip(0)[groups], planner.circling[groups] & (not finished)


class _Stopping:
    """Some rows of a model whose states are merged by group. Each gains a first row that stops."""

    discount, horizon, may_end = 1.0, 1.0, True

    def __init__(self, model: Dynamics, rows: Ints, groups: Ints) -> None:
        self.n_states = size = int(groups.max()) + 1
        self.n_rows = size + len(rows)
        states = np.append(np.arange(size), groups[model.row_state[rows]])
        self.order = order = np.argsort(states, kind="stable")
        moves = model.transitions[rows]
        parts = moves.data, groups[moves.indices], np.append(np.zeros(size, int), moves.indptr)
        self.transitions = sp.csr_array(parts, (self.n_rows, size))[order]
        self.transitions.sum_duplicates()
        self.endings = sp.csr_array(
            np.append(np.ones(size), ending_chances(model)[rows])[order, None]
        )
        self.row_state: Ints = states[order].astype(np.int32)
        self.state_ptr: Ints = np.searchsorted(self.row_state, np.arange(size + 1))
        self.first_row, self.way_out = unsigned(self.state_ptr), self.state_ptr[:-1]
        self.successors = freeze_matrix(self.transitions)
        self.start: Floats = np.zeros(size)
        self.terminal: Bools = np.zeros(size, bool)
        self.analyses: dict[str, Any] = {}

    def describe(self, state: int, action: int | None = None) -> str:
        return f"group {state}"
