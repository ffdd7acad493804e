"""Fronts: ours, Storm's, and the check that they agree. An answer's `values` are its points."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

import gamesolvers as gs
import mdp
from experiments.bench._case import Answer, Case, Run
from mdp.basics import Floats

_ERROR = 1e-4


def ours(case: Case) -> Run:
    """Storm's error is a Euclidean distance, so ours is asked to be √k times smaller."""
    game = case.game()

    def run() -> Answer:
        tol = _ERROR / math.sqrt(game.k)
        front = gs.pareto_front(game, tol, time_limit=case.time_limit)
        detail = f"{len(front)} corners, error {front.error:.1e}"
        return Answer(len(front), front.converged, None, front.points, front.oracle_calls, detail)

    return run


def storm(case: Case, *, method: str | None = None, finer: int = 1) -> Run:
    """Storm's Pareto query, at its sound settings, and asked for a `finer` error than ours.

    A cost is a reward to minimise.
    """
    stormpy, game = mdp.require("stormpy", extra="storm"), case.game()
    rewards = game.features.matrix().toarray()
    signs = np.where(rewards.max(axis=0) > 0, 1, -1)
    model = _storm_model(stormpy, game, rewards * signs)
    goals = (f'R{{"r{i}"}}{"max" if sign > 0 else "min"}=? [C]' for i, sign in enumerate(signs))
    query = stormpy.parse_property(f"multi({', '.join(goals)})")
    stormpy.developer.set_log_level(stormpy.developer.LogLevel.ERR)
    settings, precision = stormpy.environments.sound(), stormpy.Rational(_ERROR / finer)
    settings.modelchecker().multi().precision = precision
    for solver in (settings.solver().min_max(), settings.solver().native()):
        solver.precision, solver.relative_termination_criterion = precision, False
    if method:
        settings.solver().min_max().method = stormpy.environments.MinMaxMethod[method]

    def run() -> Answer:
        result = stormpy.model_checking(model, query, environment=settings)
        points = signs * np.array(result.get_under_approximation().vertices)
        return Answer(len(points), values=points, detail=f"{len(points)} vertices")

    return run


def _storm_model(stormpy: Any, game: gs.Game, rewards: Floats) -> Any:
    """Pareto queries take no discount, so a step leads to an end state with the chance it lacks.

    A start distribution becomes a first state that leads to it.
    """
    model, size = game.model, game.model.n_states
    going = model.discount * model.transitions
    blocks: Any = [[going, sp.csr_array(1 - going.sum(axis=1)[:, None])], [None, np.ones((1, 1))]]
    matrix, groups = sp.block_array(blocks, format="csr"), model.state_ptr.tolist()
    start = int(model.start.argmax())
    if model.start[start] < 1:
        matrix = sp.vstack([matrix, sp.csr_array(np.append(model.start, 0)[None])], format="csr")
        start, groups = size + 1, [*groups, model.n_rows + 1]
    matrix.data[matrix.data < 1e-14] = 0
    matrix.eliminate_zeros()
    matrix.sort_indices()
    rows, states = matrix.shape[0], len(groups)
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        rows, states, matrix.nnz, True, True, states
    )
    entries = matrix.tocoo()
    builder.add_next_values(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), groups
    )
    labels = stormpy.models.StateLabeling(states)
    labels.add_label("init")
    labels.add_label_to_state("init", start)
    padded = np.pad(rewards, ((0, rows - len(rewards)), (0, 0)))
    by_name = {
        f"r{i}": stormpy.models.SparseRewardModel[float](None, column.tolist())
        for i, column in enumerate(padded.T)
    }
    parts = stormpy.models.SparseModelComponents[float](builder.build(), labels, by_name)
    return stormpy.models.SparseMdp[float](parts)


def check(case: Case, ours: Answer | None, answer: Answer) -> str | None:
    """Our error is proven. Neither front may reach past the other by more than the two errors."""
    if ours is None or answer is ours or not ours.finished:
        return None
    assert ours.values is not None
    assert answer.values is not None
    error = max(_reach(ours.values, answer.values), _reach(answer.values, ours.values))
    return None if error <= 2 * _ERROR else f"off by {error:.1e}"


def _reach(points: Floats, others: Floats) -> float:
    """The most by which one of the points beats every mixture of the others in some feature."""
    n, k = others.shape
    cost, shares = np.eye(1, n + 1, n)[0], np.append(np.ones(n), 0)[None]
    rows = np.hstack([-others.T, -np.ones((k, 1))])
    return max(float(linprog(cost, rows, -point, shares, [1.0]).fun or 0.0) for point in points)
