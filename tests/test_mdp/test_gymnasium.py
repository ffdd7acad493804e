"""Gymnasium's tables, where termination belongs to the transition and entries repeat."""

import gymnasium
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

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


class Mirrored(gymnasium.ActionWrapper):
    def action(self, action):
        return 3 - action


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: wrappers.TransformReward(env, lambda r: 2 * r), "TransformReward"),
        (lambda env: wrappers.RecordEpisodeStatistics(Mirrored(env)), "wrapper Mirrored may"),
        (wrappers.FlattenObservation, "FlattenObservation"),
        (lambda env: wrappers.TimeLimit(env, 5), "step limit of your own"),
        (lambda env: gymnasium.make("FrozenLake-v1", max_episode_steps=5), "max_episode_steps"),
        (lambda env: wrappers.TimeLimit(FrozenLakeEnv(), 100), "step limit of your own"),
    ],
)
def test_wrappers_that_change_the_task_are_refused_by_name(wrap, message):
    with pytest.raises(mdp.InputError, match=message):
        mdp.from_gymnasium(wrap(gymnasium.make("FrozenLake-v1")), discount=0.99)


class Lake(FrozenLakeEnv):
    """Its steps may depart from its table."""

    def __init__(self, cost=0, limit=None):
        super().__init__()
        self.cost, self.limit = cost, limit

    def reset(self, **options):
        self.age = 0
        return super().reset(**options)

    def step(self, action):
        state, reward, terminated, _, info = super().step(action)
        self.age += 1
        return state, reward - self.cost, terminated, self.age == self.limit, info


def test_what_only_watches_is_accepted():
    watched = gymnasium.Wrapper(wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1")))
    for env in (watched, Lake()):
        value = mdp.plan(*mdp.from_gymnasium(env, discount=0.99)).value
        assert value == pytest.approx(OPTIMAL_VALUES["FrozenLake-v1"])


def test_steps_that_depart_from_the_table_are_refused():
    for env, message in ((Lake(cost=0.1), "not follow its table"), (Lake(limit=100), "truncates")):
        with pytest.raises(mdp.InputError, match=message):
            mdp.from_gymnasium(env, discount=0.99)


def test_a_word_is_not_taken_for_true():
    with pytest.raises(mdp.InputError, match="is_slippery must be true or false"):
        load_problem("gym:FrozenLake-v1", is_slippery="no")


class NearTheGoal(FrozenLakeEnv):
    def reset(self, **options):
        first = super().reset(**options)
        self.s = 14
        return first


def test_a_reset_of_ones_own_must_start_as_stated():
    env = NearTheGoal()
    with pytest.raises(mdp.InputError, match="started in state 14"):
        mdp.from_gymnasium(env, discount=0.9)
    env.initial_state_distrib[[0, 14]] = 0, 1
    assert mdp.from_gymnasium(env, discount=0.9)[0].start[14] == 1
