"""The flow equations of occupancies, as a matrix."""

import numpy as np
import scipy.sparse as sp

from mdp._model import MDP
from mdp._types import Sparse


def flow_matrix(model: MDP) -> Sparse:
    """The (R, S) matrix F with `Fᵀ·x = D` for every occupancy x, and `F·V = V − γ·P·V`."""
    size = model.n_rows
    own = (np.ones(size), model.row_state, np.arange(size + 1, dtype=np.int32))
    return sp.csr_array(own, shape=model.transitions.shape) - model.discount * model.transitions
