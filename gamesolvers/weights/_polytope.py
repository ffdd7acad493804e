"""The part of the simplex that linear statements leave. Its corners are never listed."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from gamesolvers.programs import PRIMAL_SIMPLEX, LinearProgram, MaxMin
from gamesolvers.weights._sets import ON_THE_EDGE, SIMPLEX, WeightSet, check_features
from mdp import Features, InputError, limits
from mdp.basics import EPS, Floats, as_floats, as_vector, frozen

_EMPTY = 1e-13  # how far the statements may be from all holding, and still be thought to meet
_ROUNDING = 64 * EPS  # of a statement's terms, to within which it counts as holding
_TRACE = 1e-15  # of a weight, which a projection may leave
_WIDEST_RATIO = 1e9  # between a statement's two sides; the linear programs drop smaller entries
_MOST_ENTRIES = 50_000_000  # statements × features


class Polytope(WeightSet):
    """The weights in the simplex with `A @ w <= b`.

    Args:
        A: A matrix with a row for each statement and a column for each feature.
        b: The limit of each row.
        labels: The statements' names in messages, by default their rows' numbers.

    Raises:
        InputError: If the shapes disagree, a row sets weights apart by a factor of more than 1e9,
            or the polytope is empty. The message then names statements that conflict.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> twice = gs.Polytope([[2, -1]], [0])  # the second weight is at least twice the first
        >>> gs.solve(game.with_rules(twice)).policy.actions.tolist()
        [1]
    """

    is_monotone = is_polyhedral = True

    def __init__(self, A: ArrayLike, b: ArrayLike, labels: Sequence[str] | None = None) -> None:
        self.A = frozen(np.atleast_2d(as_floats(A, "the polytope's A")).copy())
        if self.A.ndim != 2 or not self.A.shape[1] or not (np.abs(self.A) < 1e150).all():
            raise InputError("the polytope's A must be a matrix of finite numbers")
        check_features(self.A.shape[1])
        limits.check("entries of the polytope", self.A.size, _MOST_ENTRIES)
        self.b = frozen(
            as_vector(np.atleast_1d(as_floats(b, "b")), "the polytope's b", len(self.A)).copy()
        )
        if not isinstance(labels, Iterable | None):
            raise InputError(f"the polytope's labels must be a list, not {labels!r}")
        self.labels = (
            [f"row {i}" for i in range(len(self.A))] if labels is None else list(map(str, labels))
        )
        if len(self.labels) != len(self.A):
            raise InputError(f"the polytope has {len(self.A)} rows but {len(self.labels)} labels")
        self.statements = tuple(dict.fromkeys(self.labels))
        # The weights sum to 1, so the statements are also `rows @ w ≤ 0`.
        rows = self.A - self.b[:, None]
        self._check_ratios(rows)
        self._kept = np.flatnonzero(rows.max(axis=1) > 0)
        self._rows = rows[self._kept] / np.abs(rows[self._kept]).max(axis=1, keepdims=True)
        self._program: LinearProgram | None = None
        self._inner = self._find_inner()

    def fitted(self, features: Features, expert: Floats) -> WeightSet:
        if self.A.shape[1] != features.k:
            raise InputError(
                f"the polytope has {self.A.shape[1]} columns, the game {features.k} features"
            )
        return self if len(self._rows) else SIMPLEX

    def worst_weights(self, margins: Floats) -> Floats:
        return self.nearest(self._solve(margins)[0])

    def payoff(self, margins: Floats, error: Floats | float = 0.0) -> float:
        """Any multipliers y ≥ 0 prove `min(g + rowsᵀy)`, however well the program was solved."""
        least = margins - error
        multipliers = self._solve(least)[1]
        used = np.flatnonzero(multipliers)
        rows, multipliers = self._rows[used], multipliers[used]
        rounding = (len(used) + 4) * EPS * (np.abs(least) + multipliers @ np.abs(rows))
        return float(max((least + multipliers @ rows - rounding).min(), least.min()))

    def nearest(self, weights: Floats) -> Floats:
        member = SIMPLEX.nearest(weights)
        if SIMPLEX.gauge(weights) and np.abs(member - weights).sum() <= ON_THE_EDGE:
            weights = member
        for _ in range(3):  # each pass gains the digits that the one before lost to rounding
            if weights is member and self._excess(member).max(initial=0) <= 0:
                return member
            member = SIMPLEX.nearest(self._projected(weights))
            # A weight that the statements hold at 0 must be exactly 0.
            is_held = (self._rows[self._excess(member) > 0] > 0).any(axis=0)
            weights = member = np.where(is_held & (member < _TRACE), 0.0, member)
        excess, room = np.maximum(self._excess(member), 0), -(self._rows @ self._inner)
        step = float((excess / np.maximum(room + excess, 1e-300)).max(initial=0))
        return member + min(2 * step, 1.0) * (self._inner - member)

    def describe(self) -> str:
        return "for all weights that meet the stated preferences"

    def stored(self) -> dict[str, Any]:
        return {"A": self.A, "b": self.b, "labels": self.labels}

    def for_one_solve(self) -> Self:
        own = super().for_one_solve()
        own._program = self._build()
        return own

    def centre(self, k: int) -> Floats:
        return self._inner

    def gauge(self, weights: Floats, is_claimed: bool = False) -> float:
        size = SIMPLEX.gauge(weights, is_claimed)
        return size if (self._rows @ weights).max(initial=0) <= ON_THE_EDGE * size else 0.0

    def form(self, k: int) -> MaxMin:
        uses = np.column_stack([np.ones(k), -self._rows.T])
        inner = np.maximum(self._inner, 1e-3 / k)
        return MaxMin(np.zeros(k), uses, np.eye(1, uses.shape[1])[0], inner=inner)

    def __repr__(self) -> str:
        shown = ", ".join(self.labels[:3]) + ", ..." * (len(self.labels) > 3)
        return f"Polytope({len(self.labels):,} statements: {shown})"

    def _check_ratios(self, rows: Floats) -> None:
        sides = np.sort([rows.max(axis=1), -rows.min(axis=1)], axis=0)
        is_two_sided = sides[0] > _ROUNDING * np.abs(self.b)
        if (
            wide := np.flatnonzero(is_two_sided & (sides[1] > 1.001 * _WIDEST_RATIO * sides[0]))
        ).size:
            raise InputError(
                f"{self.labels[wide[0]]} sets weights apart by a factor of "
                f"{sides[1, wide[0]] / sides[0, wide[0]]:.3g}, and the limit is 1e9: give the "
                "features in other units, so that their weights are nearer in size"
            )

    def _excess(self, weights: Floats) -> Floats:
        return self._rows @ weights - _ROUNDING * (np.abs(self._rows) @ weights)  # type: ignore[no-any-return]

    def _build(self, rows: Floats | None = None) -> LinearProgram:
        """The rows `rows @ w ≤ 0` and `Σw = 1`, over w ≥ 0."""
        rows = self._rows if rows is None else rows
        program = LinearProgram(presolve="off", simplex_strategy=PRIMAL_SIMPLEX)
        program.add_rows(
            np.append(np.full(len(rows), -np.inf), 1), np.append(np.zeros(len(rows)), 1)
        )
        k = rows.shape[1]
        program.add_columns(np.zeros(k), sp.csr_array(np.column_stack([rows.T, np.ones(k)])))
        return program

    def _solve(self, margins: Floats) -> tuple[Floats, Floats]:
        """The worst weights, and the statements' multipliers."""
        program = self._program or self._build()
        sizes = np.abs(margins[margins != 0])
        unit = max(float(np.median(sizes)), 1e-9 * float(sizes.max())) if len(sizes) else 1.0
        program.set_costs(-margins / unit)
        if (solved := program.solve()) is None:
            return self._inner, np.zeros(len(self._rows))
        return solved[0], np.maximum(solved[1][:-1], 0) * unit

    def _find_inner(self) -> Floats:
        """A member as far inside as can be. If there is none, the statements that conflict."""
        k = self.A.shape[1]
        weights, room, blamed = self._roomiest(self._rows)
        if room >= -_EMPTY:
            # Then away from the simplex's own sides, as far as the room allows.
            pull = max(room, 0) / (
                2 * (max(room, 0) + max((self._rows.mean(axis=1)).max(initial=0), 0)) or 1.0
            )
            return frozen(SIMPLEX.nearest(weights + pull * (1 / k - weights)))
        for row in blamed.tolist():  # keep only the statements without which there is no conflict
            if self._roomiest(self._rows[rest := blamed[blamed != row]])[1] < -_EMPTY:
                blamed = rest
        labels = dict.fromkeys(self.labels[i] for i in self._kept[blamed])
        verb = "cannot hold" if len(labels) == 1 else "cannot hold together"
        raise InputError(
            f"no weights are left: {'; '.join(labels)} {verb}, for weights from 0 up that sum to 1"
        )

    def _roomiest(self, rows: Floats) -> tuple[Floats, float, Any]:
        """The weights that leave the most room in every row, that room, and the tight rows."""
        if not len(rows):
            return SIMPLEX.centre(self.A.shape[1]), 1.0, None
        program = self._build(rows)
        program.add_column(1.0, np.ones(len(rows)), lower=-np.inf)
        if (solved := program.solve()) is None:
            raise InputError("the polytope's statements are too unlike in scale to be solved")
        return solved[0][:-1], float(solved[0][-1]), np.flatnonzero(solved[1][:-1] > 0)

    def _projected(self, weights: Floats) -> Floats:
        """The Euclidean projection, as Lawson and Hanson's least-distance program."""
        from scipy.optimize import nnls

        k = len(weights)
        weights = weights + (1 - weights.sum()) / k
        sides = np.vstack([self._rows, -np.eye(k)])
        excess = sides @ weights - _ROUNDING / 2 * (np.abs(sides) @ np.abs(weights))
        if (worst := excess.max()) <= 0:
            return weights  # type: ignore[no-any-return]
        system = np.vstack(
            [(sides.mean(axis=1, keepdims=True) - sides).T, np.maximum(excess / worst, -1e6)]
        )
        try:
            residual = system @ nnls(system, np.eye(k + 1)[-1], maxiter=30 * len(sides))[0]
        except RuntimeError:
            return weights  # type: ignore[no-any-return]
        return weights + worst * residual[:-1] / (1 - residual[-1]) if residual[-1] < 1 else weights  # type: ignore[no-any-return]
