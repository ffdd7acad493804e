"""Models whose cycles are all small are solved one component at a time."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

import mdp
from mdp.dynamics import Chain

SIZE = 1200


def staged(width):
    """Stages of `width` states in shuffled order. No move leads to an earlier stage."""
    rng = np.random.default_rng(width)
    states, actions = np.repeat(np.arange(SIZE), 6), np.tile([0, 0, 0, 1, 1, 1], SIZE)
    stage = np.minimum(states // width + rng.choice([0, 0, 1, 3], len(states)), SIZE // width - 1)
    arrivals, names = stage * width + rng.integers(width, size=len(states)), rng.permutation(SIZE)
    pairs = (2 * names[states] + actions, names[arrivals])
    P = sp.csr_array((np.full(len(states), 1 / 3), pairs), shape=(2 * SIZE, SIZE))
    model = mdp.MDP.from_arrays(P, layout="san", start=int(names[0]), discount=0.99)
    return model, rng.normal(size=(SIZE, 2))


@pytest.mark.parametrize("width", [1, 5, 40])
def test_one_pass_plans_and_evaluates_exactly(width):
    model, reward = staged(width)
    plan = mdp.plan(model, reward, tol=1e-8)
    assert (plan.iterations, plan.converged) == (1, True)
    assert plan.values == pytest.approx(mdp.plan(model, reward, method="policy").values, abs=1e-8)

    chain = Chain(model)
    chain.use(np.full(model.n_rows, 0.5))
    assert (
        len(chain.components.starts) - 1 == connected_components(chain.square(), True, "strong")[0]
    )
    system = (sp.eye_array(SIZE) - 0.99 * chain.square()).tocsc()
    for forward, matrix in ((False, system), (True, system.T)):
        found = np.zeros(SIZE)
        chain.correct(found, reward[:, 0].copy(), 0.5, forward)
        assert found == pytest.approx(spsolve(matrix, reward[:, 0].copy()), abs=1e-9)


def test_a_large_component_is_left_to_the_sweeps():
    assert Chain(staged(200)[0]).components is None
