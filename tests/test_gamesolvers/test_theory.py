"""The theorems' formulas, their inverses, and the representation error."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from gamesolvers import theory
from gamesolvers.testing import fork
from gamesolvers.testing.strategies import features, games
from tests.exact_algebra import exact, solve_matrix_game

ERRORS = {"planning_error": 0.01, "evaluation_error": 0.02, "representation_error": 0.003}
ETA = math.log(1 + math.sqrt(2 * math.log(3) / 500))


def test_theorem_2_term_by_term():
    theorem = theory.Theorem2(k=3, discount=0.9, tail="drop", **ERRORS)
    guarantee = theorem.guarantee(500, 2000, 60, delta=0.01)
    assert guarantee.terms == pytest.approx(
        {
            "rounds": 40 * (math.log(3) / (ETA * 500) + ETA / 8),
            "trajectories": 20 * math.sqrt(2 * math.log(600) / 2000),
            "horizon": 20 * 0.9**60,
            "planning": 0.01,
            "evaluation": 0.04,
            "representation": 0.06,
        }
    )
    assert guarantee.epsilon == pytest.approx(sum(guarantee.terms.values()))
    assert theorem.guarantee(500).delta == 0


def test_corollary_1_term_by_term():
    terms = theory.Corollary1(k=3, discount=0.9, **ERRORS).guarantee(500).terms
    rounds = 40 * (math.log(3) / (ETA * 500) + ETA / 32)
    assert list(terms.values()) == pytest.approx([rounds, 0.01, 0.04, 0.03])


def test_theorem_1_needs_the_printed_sample_size_for_half_of_epsilon():
    theorem = theory.Theorem1(k=4, discount=0.9, nonnegative=True)
    printed = theorem.budget(0.5, 0.05, printed=True).printed.trajectories
    assert printed == math.ceil(8 * math.log(160) / 0.05**2)
    terms = theorem.guarantee(99, printed).terms
    assert terms == pytest.approx(
        {"rounds": 4, "trajectories": 0.25, "representation": 0}, rel=1e-4
    )


def test_the_printed_counts_are_the_texts():
    budget = theory.Theorem2(k=3, discount=0.9, **ERRORS).budget(1, 0.01, printed=True)
    printed, cut = budget.printed, budget.guarantee.terms["horizon"] / 2
    slack = (1 - 0.01 - 0.02 - 0.06 - 2 * cut) / 2.1
    assert printed.rounds == math.ceil(9 * math.log(3) / (slack * 0.1) ** 2)
    assert printed.trajectories == math.ceil(math.log(600) / (2 * (slack * 0.1) ** 2))
    assert printed.horizon == 1 + math.ceil(10 * math.log(10 / cut))
    assert printed.guarantee is None


def test_printed_constants_show_only_on_request_and_are_labelled():
    theorem = theory.Corollary1(k=3, discount=0.9)
    assert "printed" not in str(theorem.guarantee(100)) + str(theorem.budget(1))
    for result in (theorem.guarantee(100, printed=True), theorem.budget(1, printed=True)):
        assert result.table()[0] == ["", "provable", "as printed"]
        assert result.printed.table()[0] == ["", "as printed"]
        assert "not proven" in str(result) and "not proven" in str(result.printed)


SETTINGS = st.fixed_dictionaries(
    {
        "k": st.integers(1, 10**4),
        "discount": st.sampled_from((0.5, 0, 0.9, 0.999999)),
        "scale": st.sampled_from((1, 1e-9, 1e9)),
    }
)
RELATIVE = st.floats(1e-4, 10)


@given(
    st.sampled_from((theory.Theorem1, theory.Theorem2)), SETTINGS, RELATIVE, st.floats(1e-9, 0.9)
)
def test_a_budget_buys_its_epsilon_and_wastes_no_trajectory(kind, setting, relative, delta):
    theorem = kind(**setting)
    epsilon = relative * theorem.reach
    budget = theorem.budget(epsilon, delta, printed=True)
    rounds, trajectories, horizon = budget.rounds, budget.trajectories, budget.horizon
    assert theorem.guarantee(rounds, trajectories, horizon, delta=delta).epsilon <= epsilon
    if trajectories > 1:
        fewer = theorem.guarantee(rounds, trajectories - 1, horizon, delta=delta)
        assert fewer.epsilon > epsilon * (1 - 1e-11)


@given(SETTINGS, RELATIVE)
def test_corollary_1s_budget_is_the_least(setting, relative):
    corollary = theory.Corollary1(**setting)
    rounds = corollary.budget(epsilon := relative * corollary.reach).rounds
    assert corollary.guarantee(rounds).epsilon <= epsilon
    assert rounds == 1 or corollary.guarantee(rounds - 1).epsilon > epsilon * (1 - 1e-11)


def test_section_6s_bound_and_its_inverse():
    section = theory.Section6(n_states=5, n_actions=2, discount=0.9, scale=2)
    assert section.given(0.01).epsilon == pytest.approx(0.9 * 100 * 2 * 0.01)
    error = math.sqrt(2 * math.log(2**6 * 10 / 0.05) / 10**6)
    assert section.guarantee(10**6).epsilon == pytest.approx(section.given(error).epsilon)
    visits = section.budget(0.5).visits
    assert section.guarantee(visits).epsilon <= 0.5 < section.guarantee(visits - 1).epsilon


def test_the_horizon_term_is_attained_and_a_completed_tail_needs_more():
    P = [[[0, 1, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]], [[0, 0, 1], [0, 0, 1]]]
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.9)
    table, expert = [[0], [1], [-1]], mdp.Policy([0, 1, 0])
    ones = gs.Game(model, np.ones((3, 1)), mdp.sample(model, expert, 1, 4, seed=0), tail="drop")
    bias = 10 - ones.expert_expectations[0]
    assert theory.Theorem2.of(ones).guarantee(1, 1, 4).terms["horizon"] == pytest.approx(2 * bias)

    # The expert stays or leaves by a fair coin, and the one episode logged happened to stay.
    logs, coin = mdp.Demonstrations([[0, 1]], [[0, 0]]), mdp.Policy([[1, 0], [0.5, 0.5], [1, 0]])
    completed = gs.Game(model, table, logs)
    bias = completed.expert_expectations[0] - mdp.feature_expectations(model, coin, table)[0]
    term = theory.Theorem2.of(completed).guarantee(1, 1, 2).terms["horizon"]
    assert term / 2 < 2 * bias <= term


def test_mwals_bound_follows_the_expert():
    branches = (1, 0, 0), (0, 1, 0)
    none, near, far = (fork(*branches, expert=e) for e in (None, (2, -2, 0), (30, -10, 0)))
    assert theory.mwal_bound(none, 500) == theory.Corollary1.of(none).guarantee(500).epsilon
    assert theory.mwal_bound(near, 500) == theory.Theorem2.of(near).guarantee(500).epsilon
    assert theory.mwal_bound(far, 500) > theory.mwal_bound(near, 500)
    assert theory.mwal_bound(fork((1,), (0,)), 1) == 0


def test_the_first_point_of_projection_is_outside_the_rate():
    game = fork((1, 1), (0, 0), expert=(-50, -50))
    least, diameter = math.hypot(50, 50), math.sqrt(2)
    distance = gs.solve(game, gs.Projection(rounds=1)).distance
    assert distance**2 - least**2 > 4 * diameter**2 / 2
    assert distance == pytest.approx(
        theory.projection_bound(1, diameter=diameter, least_distance=least)
    )


@given(games(experts=("none",), units=(1.0, 1e-9, 1e9)), st.data())
def test_the_representation_error_is_the_least_possible(game, data):
    reward = game.scale * data.draw(features(game.model, max_features=1))
    rewards = mdp.Features(game.model, reward).matrix().toarray()
    misses = exact(rewards) - exact(game.features.matrix().toarray())
    least, _ = solve_matrix_game(np.vstack([misses, -misses]))
    error, weights = theory.representation_error(game, reward[..., 0])
    close = 1e-8 * game.scale
    assert error == pytest.approx(float(least), abs=close)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    assert np.abs(rewards[:, 0] - game.features.reward(weights)).max() == pytest.approx(
        error, abs=close
    )


def test_doubling_expresses_a_reward_of_either_sign():
    branches, reward = ((1, 0), (0, 1)), [0, 0.25, -0.5]
    assert theory.representation_error(fork(*branches), reward).error == pytest.approx(0.625)
    doubled = fork(*branches, unknown_sign=True)
    assert theory.representation_error(doubled, reward).error == pytest.approx(0, abs=1e-9)


def test_a_scale_that_trajectories_can_exceed_is_refused():
    """Each state ends in the other, so a step's features nearly cancel, but a state's do not."""
    entries = [0, 1], [0, 0], [1, 0], [1, 1]
    model = mdp.MDP.from_transitions(*entries, ends=[True, True], start=0, discount=0.9)
    with pytest.raises(gs.InputError, match=r"build the game with scale=1\.0"):
        theory.Theorem2.of(gs.Game(model, [[1], [-1]]))
    assert theory.Theorem2.of(gs.Game(model, [[1], [-1]], scale=1)).scale == 1


SOUND = {"k": 2, "discount": 0.9}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.Theorem2(k=2, discount=1), "discount from 0 to below 1"),
        (lambda: theory.Theorem2(k=0, discount=0.5), "k must be a whole number"),
        (lambda: theory.Theorem2(**SOUND, planning_error=-1), "planning_error must be"),
        (lambda: theory.Theorem2(**SOUND, scale=0), "scale must be above 0"),
        (lambda: theory.Theorem1(**SOUND, tail="keep"), "tail must be"),
        (lambda: theory.Theorem2(**SOUND).guarantee(2.5), "rounds must be a whole number"),
        (lambda: theory.Theorem2(**SOUND).guarantee(5, 5, delta=1), "delta must be above 0"),
        (lambda: theory.Theorem2(**SOUND, **ERRORS).budget(0.1), r"above 0.11.*planning 0.01"),
        (lambda: theory.Theorem2(**SOUND).budget(math.inf), "epsilon must be above 0"),
        (lambda: theory.Corollary1(**SOUND).budget(1e-200), "epsilon is too small"),
        (lambda: theory.Theorem2.of(fork((1,)), planing_error=1), "did you mean 'planning_error'"),
        (lambda: theory.mwal_bound(fork((1,)), None), "rounds must be a whole number"),
        (lambda: theory.representation_error(fork((1,)), [1, 2, 3]), "the reward must have shape"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(gs.InputError, match=message):
        call()
