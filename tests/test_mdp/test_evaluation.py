"""Features in each form, policies, and what a policy does, against the dense reference."""

import numpy as np
import pytest
import scipy.sparse as sp

import mdp
from tests.reference import Reference
from tests.small_games import one_state, random_arrays

P, START = random_arrays(1, states=4, actions=3)
MODEL = mdp.MDP.from_arrays(P, layout="san", start=START, discount=0.9)
RNG = np.random.default_rng(1)
TABLE = RNG.dirichlet(np.ones(3), 4)
ON_STATES, ON_PAIRS, ON_MOVES = (RNG.normal(size=(*s, 2)) for s in [(4,), (4, 3), (4, 3, 4)])
EXPECTED_ON_MOVES = np.einsum("san,sank->sak", P, ON_MOVES)


@pytest.mark.parametrize(
    ("given", "dense"),
    [
        (ON_STATES, ON_STATES),
        (sp.csr_array(ON_STATES), ON_STATES),
        (ON_PAIRS, ON_PAIRS),
        (ON_PAIRS.reshape(12, 2), ON_PAIRS),
        (sp.csc_matrix(ON_PAIRS.reshape(12, 2)), ON_PAIRS),
        (ON_MOVES, EXPECTED_ON_MOVES),
        ([sp.csr_array(ON_MOVES[..., i].reshape(12, 4)) for i in range(2)], EXPECTED_ON_MOVES),
        (
            {"a": ON_STATES[:, 0], "b": ON_PAIRS[..., 1]},
            np.stack([ON_STATES[:, [0, 0, 0]], ON_PAIRS[..., 1]], axis=2),
        ),
    ],
)
def test_feature_expectations_in_every_form(given, dense):
    expected = Reference(P, dense, START, 0.9).feature_expectations(TABLE)
    found = mdp.feature_expectations(MODEL, mdp.Policy(TABLE), given)
    np.testing.assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("terminal", [(), (3,)])
@pytest.mark.parametrize("features", [ON_STATES, ON_PAIRS])
@pytest.mark.parametrize("policy", [TABLE, np.array([2, 0, 1, 1])])
def test_values_and_occupancy(policy, features, terminal):
    model = mdp.MDP.from_arrays(P, layout="san", start=START, discount=0.9, terminal=list(terminal))
    reference = Reference(P, features, START, 0.9, terminal=terminal)
    if features.ndim == 3:
        features = features * ~model.terminal[:, None, None]
    evaluation = mdp.evaluate(model, mdp.Policy(policy), features[..., 0])
    values = reference.values(policy, [1, 0])
    assert np.abs(evaluation.values - values).max() <= evaluation.error < 1e-10
    assert evaluation.value == pytest.approx(START @ values, rel=1e-11)
    occupancy = mdp.occupancy(model, mdp.Policy(policy))
    np.testing.assert_allclose(occupancy, reference.occupancy(policy), atol=1e-11)


def test_a_reward_on_states_comes_a_step_later_than_on_arrivals():
    model = mdp.MDP.from_arrays([[[0, 1]], [[0, 1]]], layout="san", start=0, discount=0.5)
    assert mdp.plan(model, [0, 1]).value == pytest.approx(1)
    assert mdp.plan(model, [[[0, 1]], [[0, 1]]]).value == pytest.approx(2)


def test_an_episode_that_ends_half_the_time():
    model = mdp.MDP.from_transitions(
        [0, 0], [0, 0], [0, 0], [0.5, 0.5], ends=[False, True], start=0, discount=0.5
    )
    assert mdp.feature_expectations(model, mdp.Policy([0]), [[[1]]]) == pytest.approx([4 / 3])


def test_a_mixture_becomes_stationary_through_occupancies():
    stay_or_quit = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    model = mdp.MDP.from_arrays(stay_or_quit, layout="san", start=0, discount=0.5)
    mixture = mdp.MixedPolicy([mdp.Policy([0, 0], 2), mdp.Policy([1, 0], 2)], [0.5, 0.5])
    stationary = mixture.stationary(model)
    assert stationary.probabilities[0, 0] == pytest.approx(2 / 3)
    for policy in (mixture, stationary):
        assert mdp.feature_expectations(model, policy, [[1], [0]]) == pytest.approx([3 / 2])


def test_a_policy_acts_with_its_probabilities():
    policy, rng = mdp.Policy([[0.25, 0, 0.75]]), np.random.default_rng(0)
    counts = np.bincount([policy.act(0, rng) for _ in range(2000)])
    assert counts[1] == 0
    assert counts[2] / 2000 == pytest.approx(0.75, abs=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mdp.Policy([[0.5, 0.6]]), "state 0 sum to 1.1"),
        (lambda: mdp.Policy([[1.5, -0.5]]), "-0.5 for state 0, action 1"),
        (lambda: mdp.Policy([0.5]), "whole numbers"),
        (lambda: mdp.MixedPolicy([[0], [1]], [0.5, 0.6]), "sums to 1.1"),
        (lambda: mdp.occupancy(MODEL, mdp.Policy([0, 0])), "the policy has 2 states"),
        (lambda: mdp.occupancy(one_state(2), mdp.Policy([[0, 0]])), "no action in state 0"),
        (
            lambda: mdp.occupancy(one_state(2, available=[[1, 0]]), mdp.Policy([1])),
            "state 0, action 1, which is unavailable",
        ),
        (lambda: mdp.Features(MODEL, np.ones((5, 2))), r"must have shape \(4, k\)"),
        (lambda: mdp.Features(MODEL, np.ones((4, 0))), "at least one feature"),
        (lambda: mdp.Features(MODEL, {"a": [0, 0, np.nan, 0]}), "'a' is nan at state 2"),
        (lambda: mdp.Features(MODEL, ON_STATES, ["a"]), "2 features but 1 feature names"),
        (lambda: mdp.plan(MODEL, np.ones(5)), "reward must have shape"),
        (lambda: mdp.plan(MODEL, np.full((4, 3), np.inf)), "inf at state 0, action 0"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(mdp.InputError, match=message):
        call()
