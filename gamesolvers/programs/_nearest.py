"""The point of a convex hull that is nearest to the origin, through cvxpy or SciPy."""

from typing import Any

import numpy as np

from mdp.basics import Floats
from mdp.interrupts import imported
from mdp.linalg import interruptibly

_MANY_COORDINATES = 200


def nearest_shares(points: Floats) -> Floats | None:
    """The shares of the rows whose mixture is shortest, by a QP. None if that fails."""
    cp = imported("cvxpy")  # takes most of a second
    points = _in_own_span(points)
    lengths = np.maximum(np.linalg.norm(points, axis=1), 1e-300)
    # In these variables every point has length 1, so near ones are resolved as well as far ones.
    scaled = cp.Variable(len(points), nonneg=True)
    # The norm itself: its square would halve the digits.
    length = cp.norm((points / lengths[:, None]).T @ scaled)
    problem = cp.Problem(cp.Minimize(length), [(lengths.min() / lengths) @ scaled == 1])
    exacting = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-12)
    # In steps, since `solve` warns of an inaccurate point, which is fine here: callers measure it.
    data, chain, inverse = problem.get_problem_data(cp.CLARABEL, solver_opts=exacting)
    answer = chain.invert(chain.solve_via_data(problem, data, solver_opts=exacting), inverse)
    found = np.asarray(answer.primal_vars.get(scaled.id), dtype=np.float64)  # None becomes NaN
    if not np.isfinite(found).all():
        return None
    shares: Floats = np.where(found > 1e-10 * found.max(), found, 0) / lengths
    return shares / shares.sum() if shares.sum() > 0 else None


def least_squares_shares(points: Floats) -> Floats | None:
    """The shares of the rows whose mixture is shortest, by an active set: quick and exact.

    They are proportional to the x ≥ 0 that minimises `|Σ x_j·p_j|² + c²·(Σ x_j − 1)²`, for any c.
    """
    from scipy.optimize import nnls

    points = _in_own_span(points)
    lengths = np.linalg.norm(points, axis=1)
    if not lengths.all():
        return None
    system = np.vstack([points.T, np.full(len(points), lengths.min())]) / lengths
    try:
        scaled, _ = nnls(system, np.eye(len(system))[-1], maxiter=30 * len(points))
    except RuntimeError:
        return None
    shares: Floats = scaled / lengths
    return shares / float(shares.sum())


def _in_own_span(points: Floats) -> Floats:
    """The same lengths and angles in fewer coordinates, if there are far more than points."""
    count, size = points.shape
    if size < max(2 * count, _MANY_COORDINATES):
        return points
    triangle: Any = interruptibly(lambda: np.linalg.qr(points.T, mode="r"), size * count**2 / 4)
    return np.asarray(triangle.T, np.float64)
