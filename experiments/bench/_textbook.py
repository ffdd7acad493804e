"""MWAL and projection as one would write them on top of QuantEcon and SciPy."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve
from scipy.special import softmax

import gamesolvers as gs
from experiments.bench._case import TOLERANCE, Answer, Case, Run
from experiments.bench._planners import NO_LIMIT, discrete_dp
from mdp.basics import Floats


class TextbookOracle:
    """Warm-started QuantEcon, then the occupancy by a sparse solve or by warm-started iteration."""

    def __init__(self, game: gs.Game, *, method: str, factorise: bool, steps: int = 20) -> None:
        model = game.model
        self.game, self.method, self.factorise, self.calls = game, method, factorise, 0
        # Among ties policy iteration never ends, so it keeps QuantEcon's own limit.
        self.steps, self.limit = steps, None if method == "pi" else NO_LIMIT
        self.problem = discrete_dp(model, np.zeros(model.n_rows))
        table = game.features.by_state if model.endings is None else None
        self.on_states = table is not None
        table = game.features.matrix() if table is None else table
        self.table = table.toarray() if 4 * table.nnz > math.prod(table.shape) else table
        self.row_of = np.zeros((model.n_states, model.n_actions), int)
        self.row_of[model.available] = np.arange(model.n_rows)
        self.values: Floats | None = None
        self.visits = model.start * model.horizon

    def margins(self, weights: Floats) -> Floats:
        """μ − μ_E of the best response."""
        self.calls += 1
        model, reward = self.game.model, self.table @ weights
        self.problem.R[: model.n_rows] = reward[model.row_state] if self.on_states else reward
        plan = self.problem.solve(self.method, self.values, TOLERANCE, self.limit, self.steps)
        self.values = plan.v
        rows = self.row_of[np.arange(model.n_states), plan.sigma[: model.n_states]]
        self._visit(model.discount * model.transitions[rows].T)
        expectations = self.visits @ (self.table if self.on_states else self.table[rows])
        return np.asarray(expectations - self.game.expert_expectations)

    def _visit(self, inflow: Any) -> None:
        model = self.game.model
        if self.factorise:
            self.visits = spsolve(sp.eye_array(model.n_states, format="csc") - inflow, model.start)
            return
        inflow, change = inflow.tocsr(), math.inf
        while change * model.horizon * self.game.scale > TOLERANCE:
            previous, self.visits = self.visits, model.start + inflow @ self.visits
            change = np.abs(self.visits - previous).sum()


def mwal_step(game: gs.Game, rounds: int) -> float:
    """The a in `w = softmax(−a Σ margins)`, which is Algorithm 1's update."""
    return math.log1p(math.sqrt(2 * math.log(game.k) / rounds)) / (4 * game.horizon * game.scale)


def mwal(case: Case, **options: Any) -> Run:
    game = case.game()
    oracle = TextbookOracle(game, **options)

    def run() -> Answer:
        step, total, upper = mwal_step(game, case.rounds), np.zeros(game.k), math.inf
        for _ in range(case.rounds):
            weights = softmax(-step * total)
            margins = oracle.margins(weights)
            total += margins
            upper = min(upper, float(weights @ margins))
        return Answer(total.min() / case.rounds, upper=upper, oracle_calls=oracle.calls)

    return run


def projection(case: Case, **options: Any) -> Run:
    """Abbeel and Ng's steps, until the loop's own point is near enough."""
    game = case.game()
    oracle = TextbookOracle(game, **options)

    def run() -> Answer:
        point = oracle.margins(np.full(game.k, 1 / game.k))
        while (distance := float(np.linalg.norm(point))) > case.distance:
            towards = oracle.margins(-point / distance) - point
            point = point + np.clip(-(point @ towards) / (towards @ towards), 0, 1) * towards
        return Answer(distance, oracle_calls=oracle.calls)

    return run
