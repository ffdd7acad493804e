"""The normal equations of the linear program over occupancies.

With F the flow matrix and Φ the rows' features, let `A = [F, −Φ]`. For weights d on the rows and
e on the features, this solves

    (AᵀdA + diag(0, e))·(V, w) + (0, 1)·b = (flow, feature)        Σ w = total

Sparse features are eliminated among the states that they touch. Dense ones and b form the tail.
"""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from mdp import Features
from mdp.basics import Floats
from mdp.dynamics import flow_matrix
from mdp.linalg import TILE_SPEEDUP, Cholesky, Structure

_DENSE = 0.2  # the share of non-zeros from which a feature joins the tail


class NormalEquations:
    """Check `cost` first: the memory for the factor is taken at the first `factorise`."""

    def __init__(self, features: Features, most: float = np.inf) -> None:
        self._features, self.flow = features, flow_matrix(features.model)
        table, self._group = features.distinct_rows()
        density = np.bincount(table.indices, minlength=features.k) / table.shape[0]
        # With one feature in the tail, features that sum to a constant leave the rest regular.
        self._is_dense = (density >= _DENSE) | (np.arange(features.k) == density.argmax())
        self._table, self._tail = table, int(self._is_dense.sum()) + 1
        matrix = self.flow
        if not self._is_dense.all():
            matrix = sp.hstack([matrix, -table[:, ~self._is_dense][self._group]], format="csr")
        deferred = np.arange(matrix.shape[1]) >= features.model.n_states
        self._structure = Structure(matrix, deferred, self._tail, most)
        self.cost = self._structure.cost + table.shape[0] * self._tail**2 / TILE_SPEEDUP

    @cached_property
    def _factor(self) -> Cholesky:
        size, position = self._features.model.n_states, self._structure.position
        in_tail = np.concatenate([np.zeros(size, bool), self._is_dense, [True]])
        self._place = np.empty(len(in_tail), np.intp)  # of V, w and b in a solve
        self._place[~in_tail], self._place[in_tail] = (
            position,
            np.arange(len(position), len(in_tail)),
        )
        border = np.zeros(len(in_tail))
        border[self._place[size:-1]] = 1
        return Cholesky(
            self._structure, -self._table[:, self._is_dense].toarray(), self._group, border
        )

    def factorise(self, row_weights: Floats, feature_weights: Floats) -> None:
        """Redo the numbers for new positive weights."""
        factor, tail = self._factor, self._tail
        diagonal = np.zeros(len(self._place))
        diagonal[self._place[-1 - len(feature_weights) : -1]] = feature_weights
        self._corner = corner = factor.factorise(row_weights, diagonal) + np.diag(diagonal[-tail:])
        scaled = factor.dense * np.sqrt(np.bincount(self._group, row_weights))[:, None]
        gram = (scaled.T @ scaled)[: tail - 1, : tail - 1]
        corner[:-1, :-1] += gram + np.diag(1e-15 * gram.diagonal())
        corner[-1, :-1] += 1
        corner[:-1, -1] += 1

    def solve(self, flow: Floats, feature: Floats, total: float) -> tuple[Floats, Floats, float]:
        """V, w and b for one right-hand side."""
        x = np.empty(len(self._place))
        x[self._place] = np.concatenate([flow, feature, [total]])
        self._factor.solve(self._corner, x)
        x = x[self._place]
        return x[: len(flow)], x[len(flow) : -1], float(x[-1])
