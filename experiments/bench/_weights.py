"""Games on other sets of weights: the sets, and the same games as a user of cvxpy writes them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import gamesolvers as gs
import mdp
from experiments.bench._case import Answer, Case, Run
from mdp.dynamics import flow_matrix

Rules = Callable[[gs.Game, np.random.Generator], dict[str, Any]]  # gives options of `Game`


def preferences(count: int) -> Rules:
    """Statements on pairs of features, which some hidden weights all meet."""

    def rules(game: gs.Game, rng: np.random.Generator) -> dict[str, Any]:
        hidden, names = rng.dirichlet(np.ones(game.k)), game.names
        pairs = [rng.choice(game.k, 2, replace=False) for _ in range(count)]
        statements = [
            f"'{names[i]}' >= {rng.uniform(0.1, 0.9) * hidden[i] / hidden[j]:.3g} * '{names[j]}'"
            for i, j in pairs
        ]
        return {"weights": gs.Preferences(statements)}

    return rules


def box(game: gs.Game, rng: np.random.Generator) -> dict[str, Any]:
    ends = np.sort(rng.uniform(0, 2, (2, game.k)), axis=0) / game.k
    return {"weights": gs.Box(ends[0] ** 2, ends[1])}


def ball(game: gs.Game, rng: np.random.Generator) -> dict[str, Any]:
    centre = rng.dirichlet(np.full(game.k, 5))
    return {"weights": gs.Ball(centre, 0.8 * float(np.linalg.norm(centre)))}


def cvar(game: gs.Game, rng: np.random.Generator) -> dict[str, Any]:
    return {"weights": gs.CVaR(rng.dirichlet(np.ones(game.k), 10_000), 0.05)}


def relative_gain(game: gs.Game, rng: np.random.Generator) -> dict[str, Any]:
    return {"weights": gs.RelativeGain()}


def floors(game: gs.Game, rng: np.random.Generator) -> dict[str, Any]:
    """Two features must get most of the way from the expert to a policy that favours both."""
    favoured = gs.Oracle(game).best_response(np.arange(game.k) < 2).feature_expectations
    levels = 0.2 * game.expert_expectations + 0.8 * favoured
    return {"at_least": dict(zip(game.names[:2], levels[:2], strict=True))}


def cvxpy(case: Case, solver: str, **options: Any) -> Run:
    """Writing the problem is off the clock. What cvxpy then does with it is not."""
    cp = mdp.require("cvxpy", extra="bench")
    game = case.game()
    model, weights, size = game.model, game.weights, game.model.n_states
    x, margins = cp.Variable(model.n_rows, nonneg=True), cp.Variable(game.k)
    rows = [
        flow_matrix(model).T @ x == size * model.start,
        margins == game.features.matrix().T @ x / size - game.expert_expectations,
    ]
    if (floored := np.flatnonzero(game.floors > -np.inf)).size:
        rows.append(margins[floored] >= (game.floors - game.expert_expectations)[floored])
    if isinstance(weights, gs.Polytope):
        y = cp.Variable(len(weights.b), nonneg=True)
        payoff = cp.min(margins + weights.A.T @ y) - weights.b @ y
    elif isinstance(weights, gs.Box):
        payoff = cp.sum(cp.minimum(*(cp.multiply(w, margins) for w in weights.stored().values())))
    elif isinstance(weights, gs.Ball):
        payoff = weights.middle @ margins - weights.radius * cp.norm(margins)
    elif isinstance(weights, gs.CVaR):
        level, count = cp.Variable(), weights.share * len(weights.samples)
        payoff = level - cp.sum(cp.pos(level - weights.samples @ margins)) / count
    else:
        payoff = cp.min(margins / weights.stored().get("scales", 1.0))
    problem = cp.Problem(cp.Maximize(size * payoff), rows)

    def run() -> Answer:
        problem.solve(solver=solver, **options)
        value = math.nan if problem.value is None else problem.value / size
        return Answer(value, problem.status.startswith("optimal"), detail=problem.status)

    return run
