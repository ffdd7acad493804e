"""The reference is held against SciPy's solvers and hand calculations."""

import numpy as np
import pytest
from scipy.optimize import linprog, nnls

from tests.reference import Reference


def random_reference(seed):
    rng = np.random.default_rng(seed)
    k = 1 + seed % 4
    P = rng.dirichlet(np.ones(3), (3, 2))
    features = rng.integers(-2, 3, (3, 2, k))
    return Reference(P, features, [1, 0, 0], 0.5, rng.integers(-1, 2, k))


@pytest.mark.parametrize("seed", range(12))
def test_value_and_distance_agree_with_scipy(seed):
    game = random_reference(seed)
    gains = game.vertices - game.expert.astype(float)
    n, k = gains.shape
    result = linprog(
        np.r_[np.zeros(n), -1],
        A_ub=np.c_[-gains.T, np.ones(k)],
        b_ub=np.zeros(k),
        A_eq=[np.r_[np.ones(n), 0]],
        b_eq=[1],
        bounds=[(0, None)] * n + [(None, None)],
    )
    assert game.value == pytest.approx(-result.fun, abs=1e-8)
    assert (gains @ game.weights).max() == pytest.approx(game.value, abs=1e-12)
    shares, _ = nnls(np.r_[gains.T, np.ones((1, n))], np.r_[np.zeros(k), 1])
    assert game.distance == pytest.approx(np.linalg.norm(shares @ gains) / shares.sum(), abs=1e-8)


def test_one_state_by_hand():
    game = Reference(np.ones((1, 2, 1)), [[[1, 0], [0, 1]]], [1], 0.5, [1.5, 1.5])
    assert game.value == -0.5
    assert game.distance == pytest.approx(0.5**0.5)
    assert game.feature_expectations([[0.25, 0.75]]).tolist() == [0.5, 1.5]
    assert game.optimal_values([0.25, 0.75]).tolist() == [1.5]
    assert game.is_dominated([1, 0.9], by=0.05)
    assert not game.is_dominated([1, 0.9], by=0.2)
    assert not game.is_dominated([1, 1], by=1e-9)


def test_a_terminal_state_counts_once():
    P = np.array([[[0, 1]], [[0, 1]]])
    game = Reference(P, [[0], [1]], [1, 0], 0.5, terminal=[1])
    assert game.feature_expectations([0, 0]).tolist() == [0.5]
