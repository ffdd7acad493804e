"""Tabulated MO-Gymnasium environments against their published Pareto fronts."""

import random

import numpy as np
import pytest

import gamesolvers as gs
import mdp

mo_gymnasium = pytest.importorskip("mo_gymnasium")
gymnasium = pytest.importorskip("gymnasium")
pytestmark = pytest.mark.filterwarnings("ignore:.*precision lowered")


@pytest.mark.parametrize(
    "name", ["deep-sea-treasure-v0", "deep-sea-treasure-concave-v0", "fruit-tree-v0"]
)
def test_the_best_return_in_every_direction_is_on_the_published_front(name):
    env = mo_gymnasium.make(name)
    model, rewards, _ = mdp.from_mo_gymnasium(env, discount=0.99)
    front = np.array(env.unwrapped.pareto_front(gamma=0.99))
    for weights in np.random.default_rng(0).dirichlet(np.ones(front.shape[1]), 25):
        best = (front @ weights).max()
        assert mdp.plan(model, rewards @ weights).value == pytest.approx(best, rel=1e-6, abs=1e-6)


def test_no_point_of_the_convex_front_can_be_beaten_and_the_policy_acts():
    env = mo_gymnasium.make("deep-sea-treasure-v0")
    model, rewards, state_of = mdp.from_mo_gymnasium(env, discount=0.99)
    front = env.unwrapped.pareto_front(gamma=0.99)
    for point in front[:3]:
        assert gs.solve(gs.Game(model, rewards, point)).upper == pytest.approx(0, abs=1e-4)
    policy = mdp.plan(model, rewards[..., 0]).policy
    observation, _ = env.reset()
    total = np.zeros(2)
    for step in range(100):
        observation, reward, terminated, *_ = env.step(policy.act(state_of(observation)))
        total += 0.99**step * reward
        if terminated:
            break
    assert total == pytest.approx(front[-1], rel=1e-5)


class Counter(gymnasium.Env):
    """It pays on every third step, which its observation does not show."""

    action_space = observation_space = gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, [self.steps % 3 == 0], False, False, {}


def test_what_cannot_be_tabulated_is_refused():
    for env, message in (
        (mo_gymnasium.make("resource-gathering-v0"), "not deterministic"),
        (mo_gymnasium.make("four-room-v0"), "global generator"),
        (mo_gymnasium.make("fruit-tree-v0", depth=7), "too large"),
        (mo_gymnasium.make("water-reservoir-v0"), "must be Discrete"),
        (Counter(), "more than one outcome"),
    ):
        with pytest.raises(mdp.InputError, match=message):
            mdp.from_mo_gymnasium(env, discount=0.9, max_states=200)


class Exit(Counter):
    """Action 1 ends the episode. It may draw a number at each step, or stop at a limit."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, draw=lambda: 1, limit=None):
        self.draw, self.limit = draw, limit

    def step(self, action):
        self.steps += 1
        return 0, [self.draw() > 1e-9], action == 1, self.steps == self.limit, {}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Exit(np.random.random), "global generator"),
        (lambda: Exit(random.random), "global generator"),
        (lambda: Exit(limit=500), "truncates an episode by itself, after 500 steps"),
        (lambda: mo_gymnasium.make("deep-sea-treasure-v0", max_episode_steps=5), "step limit"),
        (
            lambda: mo_gymnasium.wrappers.MONormalizeReward(mo_gymnasium.make("fruit-tree-v0"), 0),
            "under MONormalizeReward cannot be tabulated",
        ),
    ],
)
def test_chance_and_step_limits_are_refused(make, message):
    with pytest.raises(mdp.InputError, match=message):
        mdp.from_mo_gymnasium(make(), discount=0.9)


def test_wrappers_are_applied():
    env, wrappers = mo_gymnasium.make("deep-sea-treasure-v0"), gymnasium.wrappers
    front = np.array(env.unwrapped.pareto_front(gamma=0.99))
    env = wrappers.TransformReward(env, lambda reward: 2 * reward)
    env = wrappers.TransformObservation(env, lambda cell: cell + 100, None)
    model, rewards, state_of = mdp.from_mo_gymnasium(env, discount=0.99)
    assert mdp.plan(model, rewards[..., 0]).value == pytest.approx(2 * front[:, 0].max())
    assert state_of([100, 100]) == 0
    down = wrappers.TransformAction(env, lambda _: 1, gymnasium.spaces.Discrete(1))
    model, rewards, _ = mdp.from_mo_gymnasium(down, discount=0.99)
    assert mdp.plan(model, rewards[..., 0]).value == pytest.approx(2 * front[0, 0])
