"""Models that many tests build."""

import numpy as np

import gamesolvers as gs
import mdp


def one_state(actions=1, discount=0.5, **options):
    P = np.ones((1, actions, 1))
    return mdp.MDP.from_arrays(P, layout="san", start=0, discount=discount, **options)


def fork(*outcomes, expert=None, discount=0.5, **options):
    """Action j leads to an absorbing state with features `outcomes[j]`, its μ at γ = 1/2."""
    n = len(outcomes)
    P = np.zeros((n + 1, n, n + 1))
    P[0, :, 1:] = np.eye(n)
    P[1:, :, 1:] = np.eye(n)[:, None]
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=discount)
    return gs.Game(model, np.vstack([np.zeros(len(outcomes[0])), outcomes]), expert, **options)


def random_arrays(seed, states=4, actions=2):
    """Dense (S, A, S) transitions with some zeros, and a start distribution."""
    rng = np.random.default_rng(seed)
    P = rng.random((states, actions, states)) * (rng.random((states, actions, states)) < 0.6)
    P[np.arange(states), :, rng.integers(states, size=states)] += 0.1
    return P / P.sum(axis=2, keepdims=True), rng.dirichlet(np.ones(states))
