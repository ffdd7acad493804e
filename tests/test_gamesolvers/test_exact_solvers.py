"""The exact solvers on games too large to enumerate, against SciPy's LP solver."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog

import gamesolvers as gs
import mdp
from experiments.environments import driving, gridworld, queue, random_game, smooth_grid
from gamesolvers.oracle._policy_store import ActionLog
from gamesolvers.testing import fork


def corner_regions():
    """One region's target is out of reach, and binds. The others leave many optimal policies."""
    grid = gridworld(14, 49, 0.8)
    features = grid.features.by_state[:, :30]
    expert = 0.2 * grid.expert_expectations[:30]
    expert[0] = 3
    return gs.Game(grid.model, features, expert)


GAMES = {
    "regions, optimal expert": lambda: gridworld(16, 16, 0.99),
    "regions, sampled expert": lambda: gridworld(16, 16, 0.9, expert="sampled"),
    "regions, many optima": corner_regions,
    "smooth": lambda: smooth_grid(16, 12, 0.95, expert="sampled"),
    "random": lambda: random_game(400, features=5),
    "random, optimal expert": lambda: random_game(400, features=5, expert="optimal"),
    "queue": lambda: queue(200, 0.999),
}
EXACT = ["auto", "lp", "column-generation", "newton", "interior-point"]


def best(game, costs, floor):
    """Maximise `costs·(margins, B)` with every margin at least `floor + B`, and B ≥ 0."""
    model, features = game.model, game.features.matrix().T
    flow = sp.eye_array(model.n_states, format="csr")[model.row_state]
    flow = (flow - model.discount * model.transitions).T
    size = model.n_states
    result = linprog(
        -np.append(costs[:-1] @ features, costs[-1]),
        A_ub=sp.hstack([-features, np.ones((game.k, 1))]),
        b_ub=-size * (game.expert_expectations + floor),
        A_eq=sp.hstack([flow, np.zeros((size, 1))]),
        b_eq=size * model.start,
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    assert result.status == 0
    return -result.fun / size - costs[:-1] @ game.expert_expectations


@cache
def game_and_value(name):
    game = GAMES[name]()
    return game, best(game, np.eye(game.k + 1)[-1], -10) - 10


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("name", GAMES)
def test_the_gap_closes_on_the_true_value_and_the_proven_gain_holds(name, solver):
    game, value = game_and_value(name)
    solution = gs.solve(game, solver, tol=1e-6)
    assert solution.converged
    assert solution.lower - 1e-8 <= value <= solution.upper + 1e-8

    costs = 1 / game.features.magnitudes
    earned = mdp.feature_expectations(game.model, solution.policy, game.features)
    margins = earned - game.expert_expectations
    gain = best(game, np.append(costs, 0), margins - 1e-10) - costs @ margins
    assert gain < 1e-4 * game.horizon
    assert gain <= costs @ solution.possible_gain + 1e-4


@pytest.mark.parametrize(
    ("build", "method"),
    [
        (driving, "column-generation"),
        (lambda: gridworld(32, 64, 0.9, expert="sampled"), "interior-point"),
        (lambda: random_game(3000, features=6), "newton"),
    ],
)
def test_auto_reports_the_method_that_suits_the_structure(build, method):
    solution = gs.solve(build())
    assert (solution.converged, solution.method) == (True, method)


def test_newton_needs_far_fewer_calls_than_column_generation():
    game = random_game(5000)
    assert (
        4 * gs.solve(game, "newton").oracle_calls < gs.solve(game, "column-generation").oracle_calls
    )


def test_the_interior_point_method_declines_a_model_that_fills_in():
    with pytest.raises(gs.Declined, match="fill in"):
        gs.solve(random_game(60_000, features=2, expert="none"), "interior-point")


@pytest.mark.parametrize("solver", EXACT)
def test_an_unvisited_state_takes_the_best_response(solver):
    # State 1 cannot be reached. There, action 1 is better under any weights.
    stay = np.eye(2)[:, None].repeat(2, axis=1)
    model = mdp.MDP.from_arrays(stay, layout="san", start=0, discount=0.5)
    solution = gs.solve(gs.Game(model, [[[1, 0], [0, 1]], [[0, 0], [1, 1]]]), solver)
    assert solution.policy.probabilities == pytest.approx(np.array([[0.5, 0.5], [0, 1]]), abs=1e-5)


def test_a_feature_in_large_units_is_kept_clear_of_its_rounding():
    game = fork((-2e-3, 2e4, 1e-6), (3e-4, -3e3, -1.5e-7), expert=(0, 0, 0), discount=0.9)
    assert gs.solve(game).converged


def test_recalled_rounds_match_planned_ones():
    game, solver = driving(), gs.MWAL(rounds=600, record=True)
    remembering = gs.Oracle(game)
    quick = gs.solve(game, solver, oracle=remembering)
    plain = gs.solve(game, solver, oracle=gs.Oracle(game, remember=False))
    assert remembering.cache.responses
    assert quick.oracle_calls == 600
    assert quick.history.weights == pytest.approx(plain.history.weights, abs=1e-6)


def test_the_action_log_gives_back_what_it_was_given():
    rng, log, given = np.random.default_rng(0), ActionLog(300), []
    actions = rng.integers(300, size=200)
    for changes in rng.choice([0, 1, 5, 150], size=100):
        actions = actions.copy()
        actions[rng.integers(200, size=changes)] = rng.integers(300, size=changes)
        log.append(actions)
        given.append(actions)
    assert all(np.array_equal(log[key], wanted) for key, wanted in enumerate(given))


def test_a_rare_endless_policy_near_a_discount_of_one_does_not_spoil_the_bound():
    # Action 0 ends the episode. Action 1 stays, so its expectations are ten million times larger.
    model = mdp.MDP.from_transitions(
        [0, 0], [0, 1], [0, 0], [1, 1], ends=[True, False], start=0, discount=1 - 1e-7
    )
    game = gs.Game(model, [[[1, 4], [0.57, -0.78]]])
    solution = gs.solve(game, "column-generation")
    assert solution.converged
    assert solution.lower == pytest.approx(1 + 3 * 0.57 / 1.35, abs=1e-5)
