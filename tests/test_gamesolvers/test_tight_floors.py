"""Floors that can only just be met, on models of the shapes and sizes where rounding adds up."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp

import gamesolvers as gs
import mdp
from mdp.dynamics import Planner
from mdp.planning import bound_expectations


def random_model(rng, size, discount, resets=False, **options):
    """Two actions. With `resets`, every row may lead back to state 0."""
    rows = np.arange(2 * size)
    ahead = rng.integers(size, size=(2 * size, 2))
    ahead[:, 0] *= not resets
    entries = np.tile([0.1, 0.9], 2 * size), (rows.repeat(2), ahead.ravel())
    moves = sp.csr_array(entries, shape=(2 * size, size))
    start = np.full(size, 1 / size)
    options |= {"start": start, "discount": discount, "n_actions": 2}
    return mdp.MDP(moves, rows // 2, rows % 2, **options)


def forbidden(rng, size):
    return np.column_stack([np.zeros(size), rng.random(size) < 0.4])


@pytest.mark.parametrize("size, discount", [(3000, 0.5), (5000, 0.5), (2000, 0.9), (20000, 0.9)])
def test_always_safe_is_proven_where_every_row_leads_to_one_state(size, discount):
    rng = np.random.default_rng(0)
    model, safe = random_model(rng, size, discount, resets=True), np.tile([1.0, 0], (size, 1))
    features = {"speed": rng.random((size, 2)), "safe": safe}
    game = gs.Game(model, features, at_least={"safe": 1 / (1 - discount)})
    solution, only = gs.solve(game), gs.certify(game, safe, [1, 0])
    assert solution.converged and solution.lower == pytest.approx(only.lower, rel=1e-9)


@pytest.mark.parametrize("discount", [0.5, 0.9])
def test_the_error_at_such_a_state_is_true_and_does_not_grow_with_its_rows(discount):
    rng, size = np.random.default_rng(1), 20000
    model = random_model(rng, size, discount, resets=True)
    features = mdp.Features(model, {"first": np.eye(size, 1)[:, 0]})
    found = bound_expectations(features, np.tile([1.0, 0], size), None, 0.0)
    back = np.longdouble(discount) * model.transitions[::2].astype(np.longdouble).T
    visits = start = model.start.astype(np.longdouble)
    for _ in range(420):
        visits = start + back @ visits
    assert abs(found.value[0] - visits[0]) <= found.error[0] < 1e-13


@pytest.mark.parametrize("max_steps", [None, 20])
@pytest.mark.parametrize("seed", range(4))
def test_a_large_cost_that_may_never_be_paid_needs_no_expert(seed, max_steps):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 30, 0.99, max_steps=max_steps)
    speed, crashes = 1000 * rng.random((30, 2)), forbidden(rng, 30)
    features = {"speed": speed, "comfort": rng.random((30, 2)), "crash": -1e4 * crashes}
    weights = gs.Preferences("speed == 1")
    solution = gs.solve(gs.Game(model, features, weights=weights, at_least={"crash": 0}))
    best = gs.solve(gs.Game(model, {"speed": speed - 1e9 * crashes}))
    assert solution.converged and solution.lower == pytest.approx(best.lower, rel=2e-6)


@pytest.mark.parametrize("seed", range(8))
def test_planning_ends_at_once_where_the_best_values_are_all_zero(seed):
    rng = np.random.default_rng(seed)
    planner = Planner(random_model(rng, 30, 0.9))
    planner.run(rng.random(60), 0.0)
    assert planner.run(-forbidden(rng, 30).ravel(), 0.0, most_iterations=40)
    assert not planner.values.any()


@pytest.mark.parametrize("seed", range(4))
def test_a_set_of_samples_weighs_a_floored_feature_in_tiny_units(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 5, 0.9)
    features = {"safe": 1e-4 * (1 - forbidden(rng, 5)), "speed": 1e4 * rng.random((5, 2))}
    weights = gs.CVaR(rng.dirichlet([1, 1], 6), 0.5)
    assert gs.solve(gs.Game(model, features, weights=weights, at_least={"safe": 1e-3})).converged


@pytest.mark.parametrize("seed", [1, 19, 20, 26])
def test_two_costs_that_may_never_be_paid(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 40, 0.999)
    features = {name: -rng.random((40, 2)) for name in ("time", "fuel")}
    features |= {name: -rng.random((40, 2)) * forbidden(rng, 40) for name in ("crash", "fine")}
    solution = gs.solve(gs.Game(model, features, at_least={"crash": 0, "fine": 0}))
    assert solution.converged and solution.feature_expectations[2:] == pytest.approx(0, abs=3e-8)


@pytest.mark.parametrize("scale", [1e-290, 1e-302])
def test_planning_ends_at_once_where_the_rewards_are_near_underflow(scale):
    rng = np.random.default_rng(0)
    planner = Planner(random_model(rng, 30, 0.9))
    assert planner.run(scale * rng.random(60), 0.0, most_iterations=40)


@pytest.mark.parametrize("seed", [11, 15, 69, 140, 225, 327])
def test_preferences_on_a_floored_feature_in_unlike_units(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 10, 0.9)
    units = dict(zip(("speed", "comfort", "crash"), 1e4 ** rng.integers(-1, 2, 3), strict=True))
    features = {name: unit * rng.random((10, 2)) for name, unit in units.items()}
    features["crash"] *= -forbidden(rng, 10)
    ranked = pairwise(rng.permutation(list(units)))
    weights = gs.Preferences([f"{more} >= 2 * {less}" for more, less in ranked])
    assert gs.solve(gs.Game(model, features, weights=weights, at_least={"crash": 0})).converged


@pytest.mark.parametrize(
    "seed, size, discount, costs",
    [(17, 10, 0.9, 1), (12, 40, 0.9, 1), *((seed, 40, 0.99, 2) for seed in (0, 56, 125, 135))],
)
def test_costs_of_all_sizes_that_may_never_be_paid(seed, size, discount, costs):
    rng = np.random.default_rng(seed)
    model = random_model(rng, size, discount)
    features = {name: -rng.random((size, 2)) for name in ("time", "fuel")}
    risks = {f"risk{i}": -(rng.random((size, 2)) ** 4) * forbidden(rng, size) for i in range(costs)}
    never, signs = dict.fromkeys(risks, 0), {name: np.sign(risk) for name, risk in risks.items()}
    solution = gs.solve(gs.Game(model, features | risks, at_least=never))
    same = gs.solve(gs.Game(model, features | signs, at_least=never))
    assert solution.converged and solution.lower == pytest.approx(same.lower, rel=2e-6)
