"""The normal equations of the linear program over occupancies.

With F the flow matrix and Φ the rows' features, let `A = [F, −Φ·Lᵀ]`, where L lifts the features to
the adversary's rows. For weights d on the model's rows, and a matrix H on the adversary's, this is

    (AᵀdA + diag(0, H))·(V, q) + (0, a)·b = (flow, rows)        a·q = total

Where L is the identity and H diagonal, sparse features are eliminated among the states that they
touch. Otherwise all features join the dense tail, and the adversary's rows are solved for there.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gamesolvers.programs import MaxMin
from mdp import Features
from mdp.basics import Floats, Ints
from mdp.dynamics import flow_matrix
from mdp.linalg import TILE_SPEEDUP, Cholesky, Structure

_DENSE = 0.2  # the share of non-zeros from which a feature joins the tail
_NOISE = 1e-15  # of the features' own block, added to its diagonal


class AdversaryRows(NamedTuple):
    """The rows `level·B + uses·y − z + s = lift·g − floors`, with y, z, s ≥ 0, and q to start from.

    z is there for the first rows, if they have `caps`. Floors are rows like the others.
    """

    lift: Floats | None
    level: Floats
    uses: Floats
    caps: Floats
    floors: Floats
    inner: Floats
    floored: Ints  # the features of the last rows
    radius: float | None  # of a ball, whose tangent at the current q is the one column of `uses`

    @classmethod
    def of(cls, form: MaxMin) -> "AdversaryRows":
        """The rows of a polyhedral set's whole form."""
        assert form.inner is not None
        k, lift, inner = len(form.tilt), form.lift, form.inner
        level = form.uses[:, 0] if form.is_level else np.zeros(len(inner))
        uses, caps = form.uses[:, form.is_level :], np.empty(0) if form.caps is None else form.caps
        if form.radius is not None:
            uses = np.zeros((k, 1))
        if not caps.all():  # a weight that is fixed has no inside
            free = np.flatnonzero(caps)
            lift, level, uses, caps, inner = (
                np.eye(k)[free],
                level[free],
                uses[free],
                caps[free],
                inner[free],
            )
        floors, floored = np.zeros(len(inner)), np.empty(0, np.intp)
        if form.floors is not None:
            floored = np.flatnonzero(form.floors > -np.inf)
            price = np.abs(form.tilt + (inner if lift is None else inner @ lift)).mean() or 1.0
            lift = np.vstack([np.eye(k) if lift is None else lift, np.eye(k)[floored]])
            floors, inner = (
                np.append(floors, form.floors[floored]),
                np.append(inner, 0 * floored + price),
            )
            level, uses = np.append(level, 0 * floored), np.pad(uses, ((0, len(floored)), (0, 0)))
        return cls(lift, level, uses, caps, floors, inner, floored, form.radius)

    def room(self, duals: Floats) -> float:
        """How far inside the ball q lies, in a measure whose gradient on the edge has length 1."""
        assert self.radius is not None
        offset = (duals - self.inner)[: len(self.caps)]
        return float(self.radius - offset @ offset / self.radius) / 2

    def touching(self, duals: Floats) -> "AdversaryRows":
        """The rows with a ball replaced by the gradient of `room` at q."""
        if self.radius is None:
            return self
        uses = (self.inner - duals)[:, None] / self.radius
        uses[len(self.caps) :] = 0
        return self._replace(uses=uses)

    def lifted(self, by_feature: Floats) -> Floats:
        """`lift·g`."""
        return by_feature if self.lift is None else self.lift @ by_feature

    def weights(self, duals: Floats) -> Floats:
        """`liftᵀq`."""
        return duals if self.lift is None else duals @ self.lift


class NormalEquations:
    """Check `cost` first: the memory for the factor is taken at the first `factorise`."""

    def __init__(self, features: Features, rows: AdversaryRows, most: float = np.inf) -> None:
        self._features, self.rows, self.flow = features, rows, flow_matrix(features.model)
        self._is_direct = rows.lift is None and not rows.uses.size
        table, self._group = features.distinct_rows()
        density = np.bincount(table.indices, minlength=features.k) / table.shape[0]
        # With one feature in the tail, features that sum to a constant leave the rest regular.
        self._is_dense = (density >= _DENSE * self._is_direct) | (
            np.arange(features.k) == density.argmax()
        )
        self._table, self._tail = table, int(self._is_dense.sum()) + 1
        dense_rows = table.shape[0] + len(rows.level) + rows.uses.shape[1] + self._tail
        self.cost = dense_rows * self._tail**2 / TILE_SPEEDUP
        if self.cost > most:
            return
        matrix = self.flow
        if not self._is_dense.all():
            matrix = sp.hstack([matrix, -table[:, ~self._is_dense][self._group]], format="csr")
        deferred = np.arange(matrix.shape[1]) >= features.model.n_states
        self._structure = Structure(matrix, deferred, self._tail, most)
        self.cost += self._structure.cost

    @cached_property
    def _factor(self) -> Cholesky:
        size, position = self._features.model.n_states, self._structure.position
        in_tail = np.concatenate([np.zeros(size, bool), self._is_dense, [True]])
        self._place = np.empty(len(in_tail), np.intp)  # of V, the weights and b in a solve
        self._place[~in_tail], self._place[in_tail] = (
            position,
            np.arange(len(position), len(in_tail)),
        )
        border = np.zeros(len(in_tail))
        border[self._place[size:-1]] = self.rows.level if self._is_direct else 0
        return Cholesky(
            self._structure, -self._table[:, self._is_dense].toarray(), self._group, border
        )

    def factorise(self, row_weights: Floats, boost: Floats, own: Floats, on_uses: Floats) -> None:
        """Redo the numbers. H is `diag(own) + uses·diag(on_uses)·usesᵀ`; `boost` is by feature."""
        factor, tail, level = self._factor, self._tail, self.rows.level
        diagonal = np.zeros(len(self._place))
        diagonal[self._place[-1 - len(boost) : -1]] = boost + own if self._is_direct else boost
        corner = factor.factorise(row_weights, diagonal) + np.diag(diagonal[-tail:])
        scaled = factor.dense * np.sqrt(np.bincount(self._group, row_weights))[:, None]
        gram = (scaled.T @ scaled)[: tail - 1, : tail - 1]
        corner[:-1, :-1] += gram + np.diag(_NOISE * gram.diagonal())
        if self._is_direct:
            corner[-1, :-1] += level[self._is_dense]
            corner[:-1, -1] += level[self._is_dense]
            corner[-1, -1] += not level.any()
            self._corner = corner
        else:
            self._lifted = _LiftedTail(self.rows, corner[:-1, :-1], own, on_uses)

    def solve(self, flow: Floats, rows: Floats, total: float) -> tuple[Floats, Floats, float]:
        """V, q and b for one right-hand side."""
        x, tail = np.zeros(len(self._place)), slice(-self._tail, None)
        given = np.concatenate([flow, rows, [total]]) if self._is_direct else flow
        x[self._place[: len(given)]] = given
        self._factor.substitute(x, backward=False)
        if self._is_direct:
            x[tail] = np.linalg.solve(self._corner, x[tail])
        else:
            duals, b = self._lifted.solve(rows + self.rows.lifted(x[tail][:-1]), total)
            x[tail] = np.append(self.rows.weights(duals), 0.0)
        self._factor.substitute(x, backward=True)
        x = x[self._place]
        return x[: len(flow)], *(
            (x[len(flow) : -1], float(x[-1])) if self._is_direct else (duals, b)
        )


class _LiftedTail:
    """Solves `(L·G·Lᵀ + H)·q + a·b = rows` with `a·q = total`.

    With a row for each of many samples, nearly all are far from their limits' choice and have a
    large H. Those are eliminated, which leaves the few near it, b, and `v = G·Lᵀq`.
    """

    def __init__(self, rows: AdversaryRows, gram: Floats, own: Floats, on_uses: Floats) -> None:
        k, level = len(gram), rows.level
        lift = np.eye(k) if rows.lift is None else rows.lift
        order = np.argsort(own) if len(own) > 4 * k and not rows.uses.size else np.arange(len(own))
        count = 4 * k if not rows.uses.size else len(own)
        self._near, self._far = near, far = order[:count], order[count:]
        self._own, self._gram = own[far], gram
        self._far_rows = np.column_stack([level[far], lift[far]])
        n, uses = len(near), rows.uses[near]
        block = np.diag(own[near]) + (uses * on_uses) @ uses.T
        system = np.zeros((n + 1 + k * bool(len(far)),) * 2)
        system[:n, n] = system[n, :n] = level[near]
        if len(far):
            taken = (self._far_rows / self._own[:, None]).T @ self._far_rows
            system[:n, n + 1 :], system[n + 1 :, :n] = lift[near], gram @ lift[near].T
            system[n, n:], system[n + 1 :, n:] = -taken[0], -gram @ taken[1:]
            system[n + 1 :, n + 1 :] -= np.eye(k)
        else:
            block += lift[near] @ gram @ lift[near].T
        system[:n, :n] = block
        system[n, n] += not level.any()
        self._scales = 1 / np.abs(system).max(axis=1)
        self._system = system * self._scales[:, None]

    def solve(self, rows: Floats, total: float) -> tuple[Floats, float]:
        n, duals = len(self._near), np.empty(len(rows))
        passed = (rows[self._far] / self._own) @ self._far_rows
        given = np.concatenate([rows[self._near], [total - passed[0]], -self._gram @ passed[1:]])
        found = np.linalg.solve(self._system, given[: len(self._scales)] * self._scales)
        duals[self._near] = found[:n]
        if len(self._far):
            duals[self._far] = (rows[self._far] - self._far_rows @ found[n:]) / self._own
        return duals, float(found[n])
