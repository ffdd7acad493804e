"""Strongly connected components are solved one at a time, and planning always ends."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from gamesolvers.testing.strategies import games
from mdp.basics import freeze_matrix
from mdp.dynamics import BlockValues, Chain, Planner, _components
from mdp.linalg import effort
from tests.reference import Reference

SIZE = 4800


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


def assert_solves(chain, reward):
    """One correction solves both systems."""
    size = len(reward)
    system = sp.eye_array(size) - chain.model.discount * chain.square()
    for forward, matrix in ((False, system), (True, system.T)):
        found = np.zeros(size)
        chain.correct(found, reward.copy(), 1e-12, forward)
        assert matrix @ found == pytest.approx(reward, abs=1e-9)


@pytest.mark.parametrize("width, cores", [(1, 0), (5, 0), (40, 0), (200, 3), (2400, 2)])
def test_one_pass_plans_and_evaluates_exactly(width, cores):
    model, reward = staged(width)
    plan = mdp.plan(model, reward, tol=1e-8)
    assert (plan.iterations, plan.converged) == (1, True)
    assert plan.values == pytest.approx(mdp.plan(model, reward, method="policy").values, abs=1e-8)

    chain = Chain(model)
    chain.use(np.full(model.n_rows, 0.5))
    assert chain.stages
    assert sum(stage.is_core for stage in chain.stages) == cores
    assert_solves(chain, reward[:, 0].copy())


def corridor(discount):
    """A ring in shuffled order, on which one may step either way. One state pays."""
    names = np.random.default_rng(0).permutation(SIZE)
    arrivals = np.column_stack([np.roll(names, 1), np.roll(names, -1)]).ravel()
    model = mdp.MDP.from_transitions(
        names.repeat(2),
        np.tile([0, 1], SIZE),
        arrivals,
        np.ones(2 * SIZE),
        start=0,
        discount=discount,
    )
    return model, names


def test_a_policy_has_components_of_its_own():
    model, names = corridor(0.99)
    chain, actions = Chain(model), np.random.default_rng(1).integers(2, size=SIZE)
    assert not chain.stages
    for policy in (actions, np.where(np.argsort(names) < 100, actions, 0), 0 * actions):
        chain.use(np.eye(2)[policy].ravel())
        assert_solves(chain, np.cos(np.arange(SIZE)))


def test_a_gain_is_followed_along_its_whole_route():
    (model, names), discount = corridor(0.9999), 0.9999
    plan = mdp.plan(model, 1.0 * (np.arange(SIZE) == names[0]), tol=1e-6)
    distance = np.minimum(np.arange(SIZE), SIZE - np.arange(SIZE))
    assert plan.values[names] == pytest.approx(discount**distance / (1 - discount**2), abs=1e-6)
    assert plan.iterations < 20


def test_a_plan_that_is_cut_short_has_a_true_error():
    model, reward = staged(SIZE)
    with effort.limited(seconds=0):
        cut = mdp.plan(model, reward)
    assert not cut.converged
    assert 0.1 < np.abs(cut.values - mdp.plan(model, reward).values).max() <= cut.error


def test_loose_warm_plans_do_not_cycle():
    """With a way back to the start from everywhere, rough values can mislead for ever."""
    side, rng = 50, np.random.default_rng(0)
    cells = np.arange(side**2).reshape(side, side)
    near = [
        cells.take(np.clip(np.arange(side) + d, 0, side - 1), a).ravel()
        for a in (0, 1)
        for d in (-1, 1)
    ]
    arrivals = np.column_stack([*near, 0 * near[0]])
    chances = np.block([[0.8 * np.eye(4) + 0.05, np.zeros((4, 1))], [np.eye(1, 5, 4)]])
    states, actions, ways = np.indices((side**2, 5, 5)).reshape(3, -1)
    model = mdp.MDP.from_transitions(
        states, actions, arrivals[states, ways], chances[actions, ways], start=0, discount=0.99
    )
    planner = Planner(model)
    for _ in range(12):
        assert planner.run(rng.random(side**2).repeat(5), 1.0, most_iterations=100)


@pytest.mark.parametrize("width", [1, SIZE])
def test_the_values_of_many_rewards_at_once(width):
    model, _ = staged(width)
    table = np.random.default_rng(0).normal(size=(model.n_rows, 3))
    features, rows = mdp.Features.from_rows(model, table), np.array(model.first_row[:-1])
    block = BlockValues(model, freeze_matrix(features.matrix()), np.arange(model.n_rows), 3)
    policy = mdp.Policy(np.zeros(SIZE, int), 2)
    for _ in range(60):
        block.follow(rows, mdp.feature_expectations(model, policy, features), 1e-9)
    q = mdp.q_values(model, policy, table[:, 1].reshape(SIZE, 2))
    assert block.advantages(rows + 1, rows)[:, 1] == pytest.approx(q[:, 1] - q[:, 0], abs=1e-4)


@given(games() | games(loops=True, experts=("none", "policy")), st.sampled_from(["auto", "newton"]))
def test_small_games_solved_by_components_agree_with_the_reference(game, solver):
    truth = Reference.of(game)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_components, "_FEWEST_STATES", 0)
        patch.setattr(_components, "_GIANT", 2)
        solution = gs.solve(pickle.loads(pickle.dumps(game)), solver)  # with no analysis kept
    assert solution.converged
    assert solution.lower <= truth.margin(solution.policy.probabilities) + 1e-14
    assert solution.lower <= truth.value <= solution.upper


@pytest.mark.parametrize("waiting", [0.0, -1.0])
def test_a_one_way_model_in_which_one_may_wait_is_planned_in_one_pass(waiting):
    # Wait, walk for 3, or gamble for 1 on a step that fails half the time.
    names = np.random.default_rng(0).permutation(SIZE)
    here, then = names[:-1], names[1:]
    model = mdp.MDP.from_transitions(
        np.tile(here, 4),
        np.repeat([0, 1, 2, 2], SIZE - 1),
        np.concatenate([here, then, here, then]),
        np.repeat([1, 1, 0.5, 0.5], SIZE - 1),
        start=int(names[0]),
        discount=1,
        terminal=[int(names[-1])],
    )
    reward = np.tile([waiting, -3, -1], (SIZE, 1))
    reward[names[-1]] = 0
    plan = mdp.plan(model, reward)
    assert plan.value == pytest.approx(-2 * (SIZE - 1), abs=1e-6)
    assert (plan.iterations, plan.converged) == (1, True)
    assert (plan.policy.actions[here] == 2).all()
