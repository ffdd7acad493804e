"""The point of a convex hull that is nearest to the origin: a QP, through cvxpy and Clarabel."""

import warnings

import numpy as np

from mdp._types import Floats


def nearest_shares(points: Floats) -> Floats | None:
    """The shares of the rows whose mixture is shortest, or None if the QP fails."""
    import cvxpy as cp  # takes most of a second

    lengths = np.maximum(np.linalg.norm(points, axis=1), 1e-300)
    # In these variables every point has length 1, so near ones are resolved as well as far ones.
    scaled = cp.Variable(len(points), nonneg=True)
    # The norm itself: its square would halve the digits.
    length = cp.norm((points / lengths[:, None]).T @ scaled)  # type: ignore[attr-defined,unused-ignore]
    problem = cp.Problem(cp.Minimize(length), [(lengths.min() / lengths) @ scaled == 1])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # an inaccurate point is fine: the caller measures it
            problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)  # type: ignore[no-untyped-call,unused-ignore]
    except cp.SolverError:
        return None
    if scaled.value is None or not np.isfinite(scaled.value).all():
        return None
    shares: Floats = np.where(scaled.value > 1e-10 * scaled.value.max(), scaled.value, 0) / lengths
    return shares / shares.sum() if shares.sum() > 0 else None
