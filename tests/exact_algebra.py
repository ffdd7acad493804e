"""Linear systems and matrix games in exact fractions."""

from fractions import Fraction

import numpy as np


def exact(values):
    """An object array of fractions."""
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values).astype(object))


def rounded(values):
    return np.asarray(values, dtype=object).astype(float)


def pivot(table, row, column):
    table[row] = table[row] / table[row, column]
    for other in np.flatnonzero(table[:, column]):
        if other != row:
            table[other] = table[other] - table[other, column] * table[row]


def solve_linear(matrix, right):
    """Gauss-Jordan elimination on a non-singular matrix."""
    table = exact(np.column_stack([matrix, right]))
    for column in range(len(table)):
        row = column + np.flatnonzero(table[column:, column])[0]
        table[[column, row]] = table[[row, column]]
        pivot(table, column, column)
    return table[:, -1]


def solve_matrix_game(payoff, kept=None):
    """max over mixtures of the rows of the smallest column, and the columns' optimal weights.

    The mixture of the rows of `kept` must be at least 0. If it cannot be, the value is −inf.
    """
    shift, paying = 1 - payoff.min(), payoff.shape[1]
    rows = payoff + shift if kept is None else np.hstack([payoff + shift, kept])
    n, k = rows.shape
    # The simplex method with Bland's rule, on the dual of: min Σx with (payoff + shift)ᵀx ≥ 1.
    table = np.zeros((k + 1, n + k + 1), object)
    table[:k, :n], table[:k, n:-1], table[:paying, -1] = -rows.T, np.eye(k, dtype=int), -1
    table[k, :n] = 1
    table, basis = exact(table), list(range(n, n + k))
    while infeasible := [row for row in range(k) if table[row, -1] < 0]:
        row = min(infeasible, key=basis.__getitem__)
        if not len(entering := np.flatnonzero(table[row, :-1] < 0)):
            return -np.inf, None
        basis[row] = min(entering, key=lambda column: table[k, column] / -table[row, column])
        pivot(table, row, basis[row])
    total = -table[k, -1]
    return 1 / total - shift, table[k, n : n + paying] / total
