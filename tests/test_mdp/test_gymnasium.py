"""Gymnasium's tables, where termination belongs to the transition and entries repeat."""

import gymnasium
import pytest

import gamesolvers as gs
import mdp
from experiments.problems import load_problem

OPTIMAL_VALUES = {"Taxi-v4": 6.3274643, "CliffWalking-v1": -12.2478977, "FrozenLake-v1": 0.5420259}


@pytest.mark.parametrize(("name", "value"), OPTIMAL_VALUES.items())
def test_optimal_values(name, value):
    model, reward = mdp.from_gymnasium(gymnasium.make(name), discount=0.99)
    for method in ("value", "policy", "modified"):
        assert mdp.plan(model, reward, tol=1e-8, method=method).value == pytest.approx(
            value, abs=1e-7
        )


@pytest.mark.parametrize(("name", "value"), OPTIMAL_VALUES.items())
@pytest.mark.parametrize("solver", ["auto", "lp", "mwal"])
def test_the_game_with_one_feature_is_planning(name, value, solver):
    solution = gs.solve(load_problem(f"gym:{name}"), solver, tol=1e-7)
    assert solution.converged
    assert solution.lower == pytest.approx(value, abs=2e-7)


def test_the_plan_works_in_the_real_environment():
    env = gymnasium.make("CliffWalking-v1")
    policy = mdp.plan(*mdp.from_gymnasium(env, discount=0.99)).policy
    state, _ = env.reset(seed=0)
    for _ in range(13):
        state, reward, terminated, *_ = env.step(policy.act(state))
        assert reward == -1
    assert terminated


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Blackjack-v1", {}, "Blackjack-v1 has no transition table"),
        ("Taxi-v4", {"fickle_passenger": True}, "fickle passenger"),
    ],
)
def test_environments_without_a_true_table_are_refused(name, options, message):
    with pytest.raises(mdp.InputError, match=message):
        mdp.from_gymnasium(gymnasium.make(name, **options), discount=0.99)
