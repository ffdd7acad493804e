"""Every planner is within its proven error, on easy models and on those that trip other tools."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp

import mdp
from experiments.environments import gridworld_task, queue_task, random_task
from tests.reference import Reference
from tests.small_games import one_state, random_arrays

METHODS = ["auto", "value", "policy", "modified"]


def small_problem(seed, discount, terminal=()):
    P, start = random_arrays(seed)
    reward = np.random.default_rng(seed).normal(size=(4, 2))
    reward[list(terminal)] = 0
    model = mdp.MDP.from_arrays(
        P, layout="san", start=start, discount=discount, terminal=list(terminal)
    )
    return model, reward, Reference(P, reward[..., None], start, discount, terminal=terminal)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("discount", [0, 0.5, 0.99])
@pytest.mark.parametrize("terminal", [(), (0,)])
def test_the_error_bounds_the_values_and_the_policys_loss(method, discount, terminal):
    model, reward, reference = small_problem(2, discount, terminal)
    best = reference.optimal_values([1])
    for tol in (1.0, 1e-3, 1e-9):
        plan = mdp.plan(model, reward, tol=tol, method=method)
        assert plan.converged
        assert np.abs(plan.values - best).max() <= plan.error <= tol
        assert abs(plan.value - model.start @ best) <= plan.error
        assert (best - reference.values(plan.policy.actions, [1])).max() <= plan.error


@pytest.mark.parametrize("seed", range(3))
def test_the_default_works_next_to_a_discount_of_one(seed):
    model, reward, reference = small_problem(seed, 1 - 1e-7)
    plan, best = mdp.plan(model, reward), reference.optimal_values([1])
    assert plan.converged
    assert np.abs(plan.values - best).max() <= plan.error
    np.testing.assert_allclose(plan.values, best, rtol=1e-7)


@pytest.mark.parametrize(
    "build",
    [
        lambda: gridworld_task(24, 16, 0.99),
        lambda: queue_task(500, 0.999),
        lambda: random_task(800, discount=0.9),
    ],
    ids=["grid", "queue", "random"],
)
def test_larger_models_satisfy_the_bellman_equation(build):
    task = build()
    model, reward = task.model, task.true_reward
    for method in METHODS:
        plan = mdp.plan(model, reward, tol=1e-6, method=method)
        ahead = (model.transitions @ plan.values).reshape(reward.shape)
        residual = (reward + model.discount * ahead).max(axis=1) - plan.values
        assert plan.converged
        assert np.abs(residual).max() * model.horizon <= 1e-6


def test_a_warm_start_saves_iterations_and_cannot_mislead():
    task = gridworld_task(24, 16, 0.99)
    cold = mdp.plan(task.model, task.true_reward, tol=1e-6)
    warm = mdp.plan(task.model, task.true_reward, tol=1e-6, warm_start=cold)
    misled = mdp.plan(task.model, task.true_reward, tol=1e-6, warm_start=-1e3 * cold.values)
    assert warm.iterations <= 2 < cold.iterations
    assert misled.value == pytest.approx(cold.value, abs=2e-6)


def test_running_out_of_iterations_is_reported_with_a_true_bound():
    model, reward, reference = small_problem(2, 0.99)
    plan = mdp.plan(model, reward, tol=1e-9, method="value", max_iterations=2)
    assert not plan.converged
    assert np.abs(plan.values - reference.optimal_values([1])).max() <= plan.error


def test_threads_do_not_change_the_answer():
    task = random_task(30_000, features=1)
    try:
        plans = []
        for threads in (1, 2):
            mdp.set_threads(threads)
            plans.append(mdp.plan(task.model, task.true_reward, tol=1e-6))
    finally:
        mdp.set_threads(None)
    np.testing.assert_allclose(plans[0].values, plans[1].values, rtol=0, atol=2e-6)


@pytest.mark.parametrize("method", METHODS)
class TestFaultsOfOtherTools:
    def test_an_unavailable_action_is_no_free_self_loop(self, method):
        model = one_state(2, 0.9, available=[[True, False]])
        assert mdp.plan(model, [[-1, 0]], method=method).value == pytest.approx(-10)

    def test_no_iteration_cap_cuts_the_sum_short(self, method):
        assert mdp.plan(one_state(1, 0.999), [1], method=method).value == pytest.approx(1000)

    def test_a_sparse_ring_stays_sparse(self, method):
        size = 100_000
        ring = sp.csr_array((np.ones(size), (np.arange(size), np.roll(np.arange(size), 1))))
        mdp.plan(one_state(), [1], method=method)  # compiling takes memory too
        tracemalloc.start()
        try:
            model = mdp.MDP.from_arrays(ring, layout="san", start=0, discount=0.9)
            values = mdp.plan(model, np.ones(size), method=method).values
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        np.testing.assert_allclose(values, 10, rtol=1e-12)
        assert peak < 1000 * size

    @pytest.mark.parametrize("discount", [0.9, 0.999, 0.999999])
    def test_ties_everywhere_do_not_cycle(self, method, discount):
        P, start = random_arrays(0, states=30, actions=4)
        model = mdp.MDP.from_arrays(P, layout="san", start=start, discount=discount)
        plan = mdp.plan(model, np.full((30, 4), 0.7), method=method)
        assert plan.converged
        assert plan.iterations < 20
        assert plan.value == pytest.approx(0.7 / (1 - discount), rel=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "polcy"}, "did you mean 'policy'"),
        ({"tol": 0}, "tol must be above 0"),
        ({"warm_start": [1, 2]}, "warm_start must have shape"),
        ({"max_iterations": 0}, "max_iterations must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(mdp.InputError, match=message):
        mdp.plan(one_state(), [1], **options)
