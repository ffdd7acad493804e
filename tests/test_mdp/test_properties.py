"""Evaluation and planning on generated models, against the exact reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from gamesolvers.testing.strategies import features, mdps, mixed_policies, policies
from tests.reference import Reference


@given(mdps(), st.data())
def test_flow_is_conserved(model, data):
    occupancy = mdp.occupancy(model, data.draw(policies(model) | mixed_policies(model)))
    arriving = model.start + model.discount * model.transitions.T @ occupancy[model.available]
    assert occupancy.min() >= 0
    assert not occupancy[~model.available].any()
    assert occupancy.sum(axis=1) == pytest.approx(arriving, abs=1e-12 * model.horizon)


@given(mdps(), st.data())
def test_a_mixture_and_its_stationary_policy_agree(model, data):
    mixture = data.draw(mixed_policies(model))
    truth = Reference.of(gs.Game(model, np.zeros((model.n_states, 1))))
    parts = [truth.occupancy(policy.probabilities) for policy in mixture.policies]
    wanted = pytest.approx(np.tensordot(mixture.weights, parts, 1), abs=1e-11 * model.horizon)
    assert truth.occupancy(mixture.stationary(model).probabilities) == wanted
    assert mdp.occupancy(model, mixture) == wanted


@given(mdps(), st.data())
def test_the_planners_agree_within_their_proven_errors(model, data):
    table = data.draw(features(model, max_features=1))
    truth = Reference.of(gs.Game(model, table))
    best = truth.best_value([1])
    for method in ("value", "policy", "modified"):
        plan = mdp.plan(model, table[..., 0], tol=1e-7, method=method)
        assert plan.converged
        assert abs(plan.value - best) <= plan.error <= 1e-7
        assert best - truth.margin(plan.policy.actions) <= plan.error


@given(mdps(), st.integers(0, 2**32), st.data())
def test_equal_seeds_give_equal_trajectories(model, seed, data):
    policy = data.draw(policies(model) | mixed_policies(model))
    first, second = (mdp.sample(model, policy, 4, 6, seed=seed) for _ in range(2))
    assert np.array_equal(first.lengths, second.lengths)
    assert np.array_equal(first.step_states, second.step_states)
    assert np.array_equal(first.step_actions, second.step_actions)
