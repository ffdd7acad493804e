"""A linear program as plain arrays, which every backend takes, and its dual."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mdp.basics import Floats, Sparse


class LPAnswer(NamedTuple):
    """What a backend ends with. `claimed` is its own opinion that this is optimal.

    `point` has the variables, and each row's dual: what the optimum gains as its limit rises.
    """

    status: str
    claimed: bool = False
    point: tuple[Floats, Floats] | None = None

    @staticmethod
    def of(status: str, claimed: bool, primal: Floats, dual: Floats) -> "LPAnswer":
        """The answer, with no point if the backend's is not made of numbers."""
        is_usable = all(np.abs(part).max(initial=0) < 1e100 for part in (primal, dual))
        return LPAnswer(status, claimed, (primal, dual) if is_usable else None)


class Constraints(NamedTuple):
    """`matrix @ x` equals `limits` in the first `equalities` rows, and is at most them in the rest.

    `origin` turns the duals of these rows into those of the program's own.
    """

    matrix: Sparse
    limits: Floats
    equalities: int
    origin: Sparse


class GeneralProgram(NamedTuple):
    """Maximise `cost·x` with `row_lower ≤ matrix @ x ≤ row_upper` and `lower ≤ x ≤ upper`."""

    cost: Floats
    matrix: Sparse
    row_lower: Floats
    row_upper: Floats
    lower: Floats
    upper: Floats

    def constraints(self) -> Constraints:
        """Every finite limit and bound as a row of its own."""
        n_rows, n_columns = self.matrix.shape
        low, high = np.r_[self.row_lower, self.lower], np.r_[self.row_upper, self.upper]
        equal = np.flatnonzero(low == high)
        below, above = (np.flatnonzero(np.isfinite(side) & (low != high)) for side in (high, low))
        chosen, signs = np.r_[equal, below, above], np.ones(len(equal) + len(below) + len(above))
        signs[len(equal) + len(below) :] = -1
        select = sp.csr_array(
            (signs, chosen, np.arange(len(chosen) + 1)), shape=(len(chosen), len(low))
        )
        matrix = select @ sp.vstack([self.matrix, sp.eye_array(n_columns)], format="csr")
        limits = np.r_[high[equal], high[below], -low[above]]
        return Constraints(matrix, limits, len(equal), select[:, :n_rows].T.tocsr())


class DualForm:
    """The dual of a program. It has a row for each of the primal's variables."""

    def __init__(self, primal: GeneralProgram) -> None:
        # A variable from 0 up makes its row an inequality, and needs no dual variable.
        is_signed = primal.lower == 0
        rows = primal._replace(lower=np.where(is_signed, -np.inf, primal.lower)).constraints()
        self._origin, size = rows.origin, len(rows.limits)
        self.program = GeneralProgram(
            -rows.limits,
            rows.matrix.T.tocsr(),
            primal.cost,
            np.where(is_signed, np.inf, primal.cost),
            np.where(np.arange(size) < rows.equalities, -np.inf, 0.0),
            np.full(size, np.inf),
        )

    def primal_answer(self, answer: LPAnswer) -> LPAnswer:
        """An answer to the dual, as one to the primal."""
        if answer.point is None:
            return answer
        return answer._replace(point=(-answer.point[1], self._origin @ answer.point[0]))
