"""Fronts against every policy of small games, and against published fronts."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from gamesolvers.oracle import Oracle
from gamesolvers.testing import fork, strategies
from tests.reference import Reference, exact, solve_matrix_game
from tests.small_games import random_arrays


def shortfall(front, point):
    """In exact fractions, by how much the best mixture of the corners, plus the errors, misses."""
    return -solve_matrix_game(exact(front.points) + exact(front.errors) - exact(point))[0]


def random_game(k, states=30, seed=0):
    P, start = random_arrays(seed, states, 3)
    model = mdp.MDP.from_arrays(P, layout="san", start=start, discount=0.9)
    return gs.Game(model, np.random.default_rng(seed).random((states, 3, k)))


def missed(game, front, trials=40):
    """The most that a plan for random weights gains on the front."""
    oracle, rng = Oracle(game), np.random.default_rng(1)
    return max(
        oracle.best_response(w).value - (front.points @ w).max()
        for w in rng.dirichlet(np.ones(game.k), trials)
    )


@settings(max_examples=settings().max_examples // 2)
@given(
    strategies.games(max_features=4, max_states=3, units=(1.0, 1e-6, 1e5)).filter(
        lambda game: 2 <= game.k <= 4
    ),
    st.sampled_from([None, 1e-4, 0.3]),
)
def test_the_bound_holds_for_every_policy_and_the_corners_are_real(game, tol):
    front, reference = gs.pareto_front(game, tol), Reference.of(game)
    assert front.converged
    assert all(shortfall(front, vertex) <= 0 for vertex in reference.vertices)
    for index, point in enumerate(front.points):
        own = reference.feature_expectations(front.policy(index).actions)
        assert (np.abs(own - point) <= 0.01 * front.tolerances).all()
        assert not reference.is_dominated(own, by=2 * front.tolerances.max())


@pytest.mark.parametrize(
    ("branches", "corners"),
    [
        ([(1, 0), (1, 1), (0, 1)], [(1, 1)]),
        ([(1, 0), (1, 0.5), (0, 1), (0, 1)], [(0, 1), (1, 0.5)]),
        ([(1, 0), (0.99999, 0.6), (1, 0.5), (0, 1)], None),
        ([(3, 3), (0, 5), (5, 0), (2, 4), (4, 2)], [(0, 5), (2, 4), (4, 2), (5, 0)]),
        ([(0, 0), (0, 0)], [(0, 0)]),
        ([(1, 7, 0), (0, 7, 1), (0.5, 7, 0.5)], [(0, 7, 1), (1, 7, 0)]),
        ([(1, -1e9), (0.5, -1), (0.3, -0.2), (0, 0)], [(0, 0), (0.3, -0.2), (0.5, -1), (1, -1e9)]),
        ([(1, -1e9), (1, -1), (0.7, -0.2), (0, 0)], [(0, 0), (0.7, -0.2), (1, -1)]),
        ([(1e9, 0), (7e8, 7e-9), (0, 1e-8)], [(0, 1e-8), (7e8, 7e-9), (1e9, 0)]),
        ([(1e6 + 1, 0), (1e6 + 0.7, 0.7), (1e6, 1)], [(1e6, 1), (1e6 + 0.7, 0.7), (1e6 + 1, 0)]),
    ],
)
def test_ties_flat_faces_constants_penalties_and_units(branches, corners):
    front = gs.pareto_front(fork(*branches))
    assert front.converged
    if corners is None:  # either of the two that are within the tolerance of each other will do
        assert front.points[:, 1].min() >= 0.5
    else:
        np.testing.assert_allclose(front.points, corners, rtol=1e-9)


@pytest.mark.parametrize("k", [3, 4])
def test_a_lattice_in_a_plane_has_only_its_corners(k):
    lattice = [p for p in itertools.product(range(4), repeat=k) if sum(p) == 4]
    front = gs.pareto_front(fork(*np.random.default_rng(0).permutation(lattice)), 1e-6)
    corners = sorted(set(itertools.permutations([3, 1, 0, 0][:k])))
    np.testing.assert_allclose(front.points, corners, atol=1e-9)


@pytest.mark.parametrize(("k", "tol"), [(2, 1e-5), (3, 1e-2), (4, 1e-1)])
def test_larger_fronts(k, tol):
    game = random_game(k)
    front = gs.pareto_front(game, tol)
    assert len(front) > 15
    assert missed(game, front) <= front.error <= tol


@pytest.mark.parametrize(("k", "share"), [(2, 1e-4), (3, 1e-3), (4, 1e-2)])
def test_the_default_tolerance_is_coarser_for_more_features(k, share):
    front = gs.pareto_front(fork(*np.diag([1.0, 20, 300, 4000][:k])))
    np.testing.assert_allclose(front.tolerances, share * front.points.max(axis=0))


BRANCHES = (1, 0, -1), (0.8, 0.8, -1), (0, 1, 0), (0.4, 0, 0)


@pytest.mark.parametrize(
    ("floors", "corners"),
    [
        ({"f0": -5}, [(0, 1), (0.8, 0.8), (1, 0)]),
        ({"f0": 0.4, "f1": 0.4}, [(0.4, 0.9), (0.8, 0.8), (0.9, 0.4)]),
        ({"f0": 1}, [(1, 0)]),
        ({"f2": 0}, [(0, 1), (0.4, 0)]),
        ({"f2": -0.5}, [(0, 1), (0.4, 0.9), (0.6, 0.4), (0.7, 0)]),
        ({"f2": -0.5, "f1": 0.65}, [(0, 1), (0.4, 0.9), (0.5, 0.65)]),
    ],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_floors_on_any_feature_cut_the_front(floors, corners, standardize):
    floors = {name: 10 * floor for name, floor in floors.items()}
    game = fork(*10 * np.array(BRANCHES), at_least=floors, standardize=standardize)
    front = gs.pareto_front(game, features=["f0", "f1"])
    assert front.converged
    np.testing.assert_allclose(front.points, 10 * np.array(corners), atol=1e-5)
    assert "every policy that meets the floors" in repr(front)
    for index, point in enumerate(front.points):
        own = mdp.feature_expectations(game.model, front.policy(index), game.features)
        np.testing.assert_allclose((own * game.units)[:2], point, atol=1e-9)
        assert (own >= game.floors - 1e-12).all()


@pytest.mark.parametrize("time_limit", [None, 0])
def test_the_bound_holds_under_floors(time_limit):
    from scipy.optimize import linprog

    game = random_game(3, states=4)
    vertices = np.array(Reference.of(game).vertices, float)
    floor = np.quantile(vertices[:, 2], 0.95)
    game = game.with_rules(at_least={"f2": floor})
    front = gs.pareto_front(game, features=["f0", "f1"], time_limit=time_limit)
    assert front.converged == (time_limit is None)
    for share in np.linspace(0, 1, 21):
        w, ones = np.array([share, 1 - share]), np.ones((1, len(vertices)))
        best = -linprog(-vertices[:, :2] @ w, [-vertices[:, 2]], [-floor], ones, [1]).fun
        assert -1e-9 <= best - (front.points @ w).max() <= front.errors @ w + 1e-9


def test_floors_work_with_features_of_unknown_sign():
    game = fork((1,), (0,), unknown_sign=True, at_least={"f0": 0.25})
    corners = [(0.25, -0.25, 0), (1, -1, 0)]
    np.testing.assert_allclose(gs.pareto_front(game).points, corners, atol=1e-6)


def test_floors_that_cannot_be_met_leave_no_front():
    game = fork(*BRANCHES, at_least={"f0": 0.9, "f2": -0.5})
    with pytest.raises(gs.InputError, match=r"cannot be met.* 'f0' or 'f2' by 0\.12[45] or more"):
        gs.pareto_front(game, features=["f0", "f1"])


def test_a_time_limit_leaves_a_true_bound():
    game = random_game(3)
    front = gs.pareto_front(game, time_limit=0)
    assert (front.timed_out, front.converged, len(front)) == (True, False, 3)
    assert 0.1 < missed(game, front) <= front.error
    assert "The time ran out" in repr(front)


def test_a_tolerance_below_rounding_is_not_claimed():
    front = gs.pareto_front(fork((1, 0), (0.7, 0.7), (0, 1)), 1e-20)
    assert (len(front), front.converged) == (3, False)
    assert "Rounding" in repr(front)


def test_an_oracle_that_is_wrong_cannot_make_the_bound_false(monkeypatch):
    game, honest = random_game(2, states=6), Oracle.best_response
    whole = gs.pareto_front(game, 1e-8)

    def stuck(self, weights, *errors):
        response = honest(self, np.array([1.0, 0.0]), *errors)
        return response.store.response(response.key, np.array(weights), -np.inf)

    monkeypatch.setattr(Oracle, "best_response", stuck)
    front = gs.pareto_front(game, 1e-4)
    assert not front.converged
    assert all(shortfall(front, point) <= 0 for point in whole.points)


def test_states_out_of_reach_cost_no_digits():
    model = mdp.MDP.from_transitions(
        [0, 1, 1, 1], [0, 0, 1, 2], [0, 1, 1, 1], np.ones(4), start=1, discount=0.5
    )
    features = np.array([[(1e15, -1e15)] * 3, [(1, 0), (0.7, 0.7), (0, 1)]])
    front = gs.pareto_front(gs.Game(model, features), 1e-9)
    assert front.converged
    assert [front.policy(i).actions.tolist() for i in range(3)] == [[0, 2], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("deep-sea-treasure-v0", [0, 1]),
        ("fruit-tree-v0", [0, 1]),
        ("fruit-tree-v0", [3, 4, 5]),
        ("fruit-tree-v0", [0, 1, 2, 3]),
    ],
)
def test_published_fronts(name, columns):
    from scipy.spatial import ConvexHull

    env = pytest.importorskip("mo_gymnasium").make(name)
    model, rewards, _ = mdp.from_mo_gymnasium(env, discount=0.99)
    game = gs.Game(model, rewards)
    front = gs.pareto_front(game, 1e-6, features=[game.names[i] for i in columns])
    published = np.array(env.unwrapped.pareto_front(gamma=0.99))[:, columns]
    # The corners are the published points that stay vertices once everything below them is added.
    masks = itertools.product([False, True], repeat=len(columns))
    hull = ConvexHull(np.vstack([np.where(m, published.min() - 1, published) for m in masks]))
    corners = published[hull.vertices[hull.vertices < len(published)]]
    np.testing.assert_allclose(front.points, sorted(corners.tolist()), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("game", {}, "must be a Game"),
        (fork((1,)), {}, "2 to 4 features, not 1"),
        (fork((1,) * 5), {}, "choose them with `features`"),
        (fork((1, 2)), {"features": ["f0", "g"]}, "'g' is no feature"),
        (fork((1, 2)), {"features": ["f0", "f0"]}, "twice"),
        (fork((1, 2)), {"tol": 0}, "above 0"),
        (fork((1, 2)), {"tol": [1, 2, 3]}, "tol"),
        (fork((1, 2)), {"time_limit": -1}, "0 or more"),
    ],
)
def test_bad_input(game, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.pareto_front(game, **options)
