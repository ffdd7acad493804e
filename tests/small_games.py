"""Models that many tests build."""

import numpy as np

import gamesolvers as gs
import mdp


def one_state(actions=1, discount=0.5, **options):
    P = np.ones((1, actions, 1))
    return mdp.MDP.from_arrays(P, layout="san", start=0, discount=discount, **options)


def random_arrays(seed, states=4, actions=2):
    """Dense (S, A, S) transitions with some zeros, and a start distribution."""
    rng = np.random.default_rng(seed)
    P = rng.random((states, actions, states)) * (rng.random((states, actions, states)) < 0.6)
    P[np.arange(states), :, rng.integers(states, size=states)] += 0.1
    return P / P.sum(axis=2, keepdims=True), rng.dirichlet(np.ones(states))


def three_ways(**options):
    """One state, whose policies' totals span (2, 0), (1.4, 1.4) and (0, 2)."""
    features = {"speed": [[1.0, 0.7, 0.0]], "safety": [[0.0, 0.7, 1.0]]}
    return gs.Game(one_state(3), features, {"speed": 1.2, "safety": 0.6}, **options)
