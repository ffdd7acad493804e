"""The recipes in the docs solve the problems that they name."""

import itertools

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from tests.reference import Reference, exact, solve_matrix_game
from tests.small_games import random_arrays

P, START = random_arrays(3)
FEATURES = np.random.default_rng(3).random((4, 2, 3))
MODEL = mdp.MDP.from_arrays(P, layout="san", start=START, discount=0.9)
VERTICES = Reference(P, FEATURES, START, 0.9).vertices
WEIGHTS = np.vstack([np.eye(3), np.random.default_rng(0).dirichlet(np.ones(3), 8)])


def value(payoff):
    return float(solve_matrix_game(exact(payoff))[0])


def test_minimax_regret():
    best = [mdp.plan(MODEL, FEATURES[..., i]).value for i in range(3)]
    earned = VERTICES @ WEIGHTS.T
    found = gs.solve(gs.Game(MODEL, FEATURES, best)).lower
    assert found == pytest.approx(value(earned - earned.max(axis=0)), abs=1e-5)


def test_several_experts():
    experts = VERTICES[[1, 6, 11]]
    margins = np.hstack([(VERTICES - expert) @ WEIGHTS.T for expert in experts])
    found = gs.solve(gs.Game(MODEL, FEATURES, experts.max(axis=0))).lower
    assert found == pytest.approx(value(margins), abs=1e-5)


def test_the_long_run_average():
    mixing, states, averages = 0.9 * P + 0.1 / 4, np.arange(4), []
    for actions in itertools.product(range(2), repeat=4):
        shares = np.linalg.matrix_power(mixing[states, actions], 1000)[0]
        averages.append(shares @ FEATURES[states, actions])
    model = mdp.MDP.from_arrays(mixing, layout="san", start=START, discount=0.9999)
    found = gs.solve(gs.Game(model, 1e-4 * FEATURES, averages[5])).lower
    assert found == pytest.approx(value(np.array(averages) - averages[5]), abs=1e-4)
