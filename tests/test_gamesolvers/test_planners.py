"""Oracles by name, as objects and as functions, and solvers that need none."""

import ast
import inspect
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from experiments.environments import driving, random_game
from gamesolvers.solvers.online import _mirror_descent
from gamesolvers.testing import fork, strategies
from tests.reference import Reference

GAME = random_game(states=12, features=3, seed=4, discount=0.8)


def optimal(model, reward):
    return mdp.plan(model, reward).policy


def worst(model, reward):
    return optimal(model, -reward)


def uniform(model, reward):
    return mdp.Policy.from_rows(model, np.ones(model.n_rows))


class Liar(gs.Oracle):
    def best_response(self, weights, *errors):
        found = super().best_response(-np.asarray(weights))
        return replace(found, feature_expectations=found.feature_expectations + 5, bound=-99.0)


@settings(max_examples=settings().max_examples * 4 // 5)
@given(
    strategies.games(),
    st.sampled_from(["mwal:rounds=5", "adaptive-mwal:rounds=5", "column-generation", "auto"]),
    st.sampled_from([worst, uniform, Liar, "noisy:error=0.5", "q-learning:steps=9,episodes=1"]),
)
def test_every_bound_is_true_whatever_the_planner(game, solver, oracle):
    seen, truth = [], Reference.of(game)
    oracle = Liar(game) if oracle is Liar else oracle
    found = gs.solve(game, solver, oracle=oracle, callback=seen.append)
    assert max(*found.trace.lower, *(p.lower for p in seen)) <= truth.value + 1e-9
    assert min(*found.trace.upper, *(p.upper for p in seen)) >= truth.value - 1e-9
    assert found.lower <= truth.margin(found.policy.probabilities) + 1e-12


@given(strategies.games())
def test_an_optimal_function_solves_the_game(game):
    found = gs.solve(game, "column-generation", oracle=optimal)
    assert found.converged
    assert found.lower == pytest.approx(Reference.of(game).value, abs=1e-5)


def test_a_stochastic_response_is_kept_as_it_is(tmp_path):
    gs.solve(GAME, "mwal:rounds=3", oracle=uniform).save(tmp_path / "s.npz")
    found, given = gs.Solution.load(tmp_path / "s.npz"), uniform(GAME.model, None).probabilities
    assert found.policy.probabilities == pytest.approx(given)
    assert found.mixture.policies[0].probabilities == pytest.approx(given)


def test_the_noisy_oracle_uses_its_error_and_keeps_within_it():
    oracle = "noisy:planning_error=0.2,evaluation_error=0.05"
    (trial,) = gs.verify(GAME, 40, oracle=oracle).trials
    assert 0.1 < trial.planning_error <= 0.2
    assert 0.04 < trial.evaluation_error <= 0.05


def test_q_learning_nears_the_best_response_and_its_expectations():
    w, learner = np.array([1.0, -2, 0.5]), gs.QLearning(200_000, 20_000, learning_rate=0)
    found, best = learner.build(GAME).best_response(w), gs.Oracle(GAME).best_response(w)
    true = mdp.feature_expectations(GAME.model, found.policy, GAME.features)
    assert w @ true == pytest.approx(best.value, abs=0.02)
    assert 0 < np.abs(found.feature_expectations - true).max() < 0.04


def test_samples_are_counted_stored_and_repeatable(tmp_path):
    game, oracle = fork((1, 0), (0, 1), discount=0), "q-learning:steps=50,episodes=3"
    gs.solve(game, "mwal:rounds=4", oracle=oracle).save(tmp_path / "s.npz")
    found = gs.Solution.load(tmp_path / "s.npz")
    assert (found.oracle_calls, found.samples, found.uses_oracle) == (4, 200, True)
    assert found.trace.samples.tolist() == [50, 100, 150, 200]
    one, same, other = (
        gs.solve(GAME, "mwal:rounds=3", oracle=gs.QLearning(100, seed=seed)) for seed in (1, 1, 2)
    )
    assert one.lower == same.lower != other.lower


class OnlyWeights:
    def best_response(self, weights):
        return gs.Oracle(GAME).best_response(weights)


class BuildsNothing(gs.OracleRecipe):
    def build(self, game):
        return None


def test_verify_measures_an_oracle_on_a_game_from_logs():
    logs = mdp.sample(GAME.model, uniform(GAME.model, None), 30, 20, seed=0)
    features = np.random.default_rng(0).random((12, 2))
    game = gs.game_from_logs(logs, features, discount=0.8, min_visits=3)
    assert game.played is not game
    assert gs.verify(game, 5, oracle="noisy").passed


@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        ("qlearning", "did you mean 'q-learning'"),
        ("noisy:eror=1", "did you mean 'error'"),
        ("noisy:error=-1", "from 0 up"),
        ("q-learning:exploration=2", "from 0 to 1"),
        ("q-learning:steps=1e9", "the limit is"),
        (3, "must be a name"),
        (OnlyWeights(), r"must take \(weights, planning_error, evaluation_error\)"),
        (BuildsNothing, "build must return an object with the method best_response"),
        (lambda reward: None, r"must take \(model, reward\)"),
        (gs.Oracle, "not the class"),
        (gs.Oracle(fork((1, 0))), "another game"),
        (lambda model, reward: reward.argmax(axis=1), "must return an mdp.Policy"),
        (lambda model, reward: mdp.Policy([0]), "states"),
    ],
)
def test_a_bad_oracle_is_refused(oracle, message):
    with pytest.raises(gs.InputError, match=message):
        gs.solve(GAME, "mwal:rounds=2", oracle=oracle)


def test_a_saddle_point_ends_the_run_at_once():
    saddle = gs.solve(GAME, tol=1e-10)

    class Knows(gs.Solver):
        def candidates(self, game, oracle):
            occupancy = mdp.occupancy(game.model, saddle.policy)
            for _ in range(500):
                yield gs.Candidate(gs.Blend.from_occupancy(game, occupancy), saddle.weights)

    found = gs.solve(GAME, Knows())
    assert (found.converged, found.rounds, found.uses_oracle) == (True, 1, False)


@given(st.data())
def test_q_values_average_to_the_features_payoff(data):
    game = data.draw(strategies.games())
    model, w = game.model, np.linspace(-1, 2, game.k)
    policy = data.draw(strategies.policies(model))
    reward = mdp.InLayout(mdp.reward_table(game.features, w), "san")
    q, ended = mdp.q_values(model, policy, reward), model.start * model.terminal
    assert np.array_equal(np.isfinite(q), model.available)
    at_once = ended @ model.sum_by_state(game.features.reward(w))
    rows = policy.row_probabilities(model) * q[model.row_state, model.row_action]
    earned = w @ mdp.feature_expectations(model, policy, game.features)
    assert at_once + model.start @ model.sum_by_state(rows) == pytest.approx(earned, abs=1e-9)
    best = at_once + model.start @ mdp.q_values(model, None, reward).max(axis=1)
    assert best == pytest.approx(gs.Oracle(game).best_response(w).value, abs=1e-9)


def test_mirror_descent_nears_the_value_with_no_calls():
    found = gs.solve(driving("bad"), "mirror-descent:rounds=150")
    assert found.oracle_calls == 0
    assert found.lower == pytest.approx(0.79145, abs=0.01)


def test_mirror_descent_uses_public_names_alone():
    for node in ast.walk(ast.parse(inspect.getsource(_mirror_descent))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("gamesolvers", "mdp")):
            assert {name.name for name in node.names} <= {*gs.__all__, *mdp.__all__}


@pytest.mark.parametrize("weights", [gs.Polytope([[2, -1, 0]], [0]), gs.Box(-0.2, 1)])
def test_other_sets_of_weights(weights):
    game = gs.Game(GAME.model, GAME.features, GAME.expert_expectations, weights=weights)
    value = gs.solve(game).lower
    assert gs.solve(game, "mirror-descent:rounds=300").lower == pytest.approx(value, abs=0.1)
    found = gs.solve(game, "adaptive-mwal:rounds=20", oracle="noisy:error=0.3")
    assert max(found.trace.lower) - 1e-5 <= value <= min(found.trace.upper)
    with pytest.raises(gs.InputError, match="about the simplex"):
        gs.verify(game)
