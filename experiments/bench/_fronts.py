"""Our fronts, and the check that another agrees. An answer's `values` are its points."""

import math

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import HalfspaceIntersection

import gamesolvers as gs
from experiments.bench._case import Answer, Case, Run
from mdp.basics import Floats

FRONT_ERROR = 1e-4


def ours(case: Case) -> Run:
    """Storm's error is a Euclidean distance, so ours is asked to be √k times smaller."""
    game = case.game()

    def run() -> Answer:
        tol = FRONT_ERROR / math.sqrt(game.k)
        front = gs.pareto_front(game, tol, time_limit=case.time_limit)
        detail = f"{len(front)} corners, error {front.error:.1e}"
        return Answer(len(front), front.converged, None, front.points, front.oracle_calls, detail)

    return run


def corners(normals: Floats, offsets: Floats, reached: Floats) -> Floats:
    """The corners of `normals @ x ≤ offsets`, which holds `reached` and all that lies below it."""
    floor = np.column_stack([-np.eye(len(reached)), reached - 2])
    facets = np.vstack([np.column_stack([normals, -offsets]), floor])
    return np.asarray(HalfspaceIntersection(facets, reached - 1).intersections)


def check(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """Our error is proven. Neither front may reach past the other by more than the two errors."""
    if ours is None or answer is ours or not ours.finished:
        return None
    assert ours.values is not None
    assert answer.values is not None
    error = max(_reach(ours.values, answer.values), _reach(answer.values, ours.values))
    return None if error <= 2 * FRONT_ERROR else f"off by {error:.1e}"


def _reach(points: Floats, others: Floats) -> float:
    """The most by which one of the points beats every mixture of the others in some feature."""
    n, k = others.shape
    cost, shares = np.eye(1, n + 1, n)[0], np.append(np.ones(n), 0)[None]
    rows = np.hstack([-others.T, -np.ones((k, 1))])
    return max(float(linprog(cost, rows, -point, shares, [1.0]).fun or 0.0) for point in points)
