"""All that chains and the planner need of a model. `mdp.MDP` explains the notation."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Rows, Sparse
from mdp.dynamics._residuals import ROUNDOFF, add_arrivals, advantage_range, advantages
from mdp.linalg import split


class Backend(NamedTuple):
    """The kinds of `Planner` and `Chain` that a model needs, if not the plain ones."""

    planner: type | None = None
    chain: type | None = None


class Dynamics(Protocol):
    """A model's transitions, by row, with the same arrays as kernels take them."""

    n_states: int
    n_rows: int
    discount: float
    horizon: float
    may_end: bool
    start: Floats
    terminal: Bools
    row_state: Ints
    state_ptr: Ints
    first_row: Ints
    transitions: Sparse
    endings: Sparse
    successors: Rows
    analyses: dict[str, Any]

    def describe(self, state: int, action: int | None = None) -> str:
        """A state or a pair as messages name it."""


def flow_matrix(model: Dynamics) -> Sparse:
    """The (R, S) matrix F with `Fᵀ·x = D` for every occupancy x, and `F·V = V − γ·P·V`."""
    size = model.n_rows
    own = (np.ones(size), model.row_state, np.arange(size + 1, dtype=np.int32))
    return sp.csr_array(own, shape=model.transitions.shape) - model.discount * model.transitions


def row_advantages(model: Dynamics, reward: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Each row's `r + γ·P·V − V`, and a bound on its rounding error."""
    advantage, rounding = np.empty(model.n_rows), np.empty(model.n_rows)
    graph = (model.first_row, *model.successors, model.discount)
    work = model.transitions.nnz + model.n_rows
    split(advantages, model.n_states, work, *graph, reward, values, advantage, rounding)
    return advantage, rounding


def residual_range(
    model: Dynamics, reward: Floats, values: Floats, counted: Bools
) -> tuple[float, float]:
    """The least and the greatest Bellman residual of the `counted` states, rounded up."""
    graph = (model.first_row, *model.successors, model.discount)
    work = model.transitions.nnz + model.n_rows
    parts = split(advantage_range, model.n_states, work, *graph, reward, values, counted)
    return min(low for low, _ in parts), max(high for _, high in parts)


def arrivals(model: Dynamics, source: Floats, visits: Floats, chances: Floats) -> Floats:
    """Each state's `source + γ·inflow`, to within `arrival_roundings` of that sum."""
    arriving, lost = np.array(source), np.zeros(model.n_states)
    graph = (model.first_row, *model.successors, model.discount)
    add_arrivals(*graph, np.require(chances, requirements=["C", "W"]), visits, arriving, lost)
    return np.add(arriving, lost, out=arriving)


def arrival_roundings(model: Dynamics) -> float:
    """Three in each term and one in the sum, then those of adding up what the sum had lost."""
    return 4 + 2 * float(model.transitions.nnz) ** 2 * ROUNDOFF


def inflow(model: Dynamics, occupancy: Floats) -> Floats:
    """The discounted flow into each state from an occupancy of the rows."""
    return model.discount * (model.transitions.T @ occupancy)  # type: ignore[no-any-return]
