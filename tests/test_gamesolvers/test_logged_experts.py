"""Games whose expert is a set of logs: cut-off tails, and the statement of confidence."""

import json
import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import gamesolvers as gs
import mdp
from experiments.environments import sepsis
from experiments.measure_coverage import CASES, Case, clinic, trial
from mdp.logs._upper_bound import least_mean


def coin_game(heads, episodes, copies=1, steps=60):
    """The expert's action is a coin to a state worth 1 or 0. The other action is worth 0.5."""
    model = mdp.MDP.from_transitions(
        [0, 0, 0, 1, 2, 3],
        [0, 0, 1, 0, 0, 0],
        [1, 2, 3, 1, 2, 3],
        [0.5, 0.5, 1, 1, 1, 1],
        start=0,
        discount=0.5,
    )
    states = np.full((episodes, steps), 2)
    states[:heads], states[:, 0] = 1, 0
    return gs.Game(model, np.tile([[0], [1], [0], [0.5]], copies), mdp.Demonstrations(states))


SAFE = mdp.Policy([1, 0, 0, 0])


@pytest.mark.parametrize("steps", [2, 3, 20])
def test_a_constant_feature_gives_no_margin_wherever_logs_are_cut(steps):
    P = np.random.default_rng(0).dirichlet(np.ones(4), (4, 2))
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.9)
    logs, ones = mdp.sample(model, mdp.Policy([0, 1, 0, 1]), 5, steps, seed=0), np.ones((4, 1))
    assert gs.solve(gs.Game(model, ones, logs)).margins == pytest.approx(0, abs=1e-10)
    assert gs.solve(gs.game_from_logs(logs, ones, discount=0.9)).upper == pytest.approx(0, abs=1e-9)
    dropped = gs.solve(gs.Game(model, ones, logs, tail="drop"))
    assert dropped.margins == pytest.approx(0.9**steps * 10)


@pytest.mark.parametrize(
    ("discount", "plain", "digits"), [(0.95, 0.044, 3), (0.99, -0.75, 2), (0.9999, -546, 0)]
)
def test_the_cut_alone_does_not_flip_the_sign_on_rusts_buses(data, discount, plain, digits):
    state, action, rise = np.indices((90, 2, 3)).reshape(3, -1)
    transitions = {
        "state": state,
        "action": action,
        "next_state": np.minimum(state * (1 - action) + rise, 89),
        "probability": np.array([1682, 2555, 55])[rise] / 4292,
        "mileage": -state / 89 * (1 - action),
        "replacements": -action,
    }
    tables = {
        "transitions": transitions,
        "demos": pl.read_csv(data / "rust-bus/decisions.csv").filter(group=4),
        "columns": {"episode": "bus_id", "step": "period"},
        "discount": discount,
    }
    assert round(gs.solve(gs.game_from_tables(**tables, tail="drop")).lower, digits) == plain
    game = gs.game_from_tables(**tables)
    solution = gs.solve(game)
    assert solution.lower > 0
    assert ("replay" in str(gs.Comparison(game, [solution]))) == (discount < 0.9999)
    assert gs.confidence(game, solution, resamples=0).margin < 0
    assert (solution.margins >= gs.solve(game, "cloning").margins).all()


@pytest.mark.parametrize(("chance", "count"), [(0.5, 20), (0.05, 200), (0.9, 1000)])
def test_the_bound_on_a_mean_fails_at_most_delta_of_the_time_and_beats_hoeffding(chance, count):
    heads = np.arange(count + 1)[:: 1 + count // 200]
    bounds = np.array([least_mean(1.0 * (np.arange(count) < h), 0.05) for h in heads])
    assert binom.sf(heads[bounds <= chance].max(), count, chance) <= 0.05
    usual = np.abs(heads - chance * count).argmin()
    slack = heads[usual] / count - bounds[usual]
    assert 0 < slack < math.sqrt(math.log(2 / 0.05) / (2 * count))


def test_the_bound_assumes_the_best_of_the_tail():
    model = mdp.MDP.from_arrays(np.ones((1, 2, 1)), layout="san", start=0, discount=0.5)
    logs = mdp.Demonstrations([[0, 0]] * 500, [[0, 0]] * 500)
    said = gs.confidence(gs.Game(model, [[[0], [1]]], logs), mdp.Policy([1]), resamples=0)
    assert said.estimates == pytest.approx(2)
    assert said.tail == pytest.approx(0.5)
    assert 1.45 < said.margin < 1.5
    assert said.margins == pytest.approx(said.estimates - said.sampling - said.tail - said.model)


def test_a_sum_that_lies_between_0_and_1_is_not_charged_a_horizons_worth():
    P = [[[0.9, 0.05, 0.05], [0.9, 0.09, 0.01]], *[[[0, 0, 1]] * 2] * 2]
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=1, terminal=[1, 2])
    logs = mdp.sample(model, mdp.Policy([0, 0, 0]), 100, 1000, seed=0)
    for given in (logs, mdp.Demonstrations(logs.states)):
        game = gs.Game(model, [[0], [1], [0]], given)
        assert 0.15 < gs.confidence(game, gs.solve(game), resamples=0).margin < 0.4


def test_it_says_how_many_episodes_would_do():
    model = mdp.MDP.from_arrays(np.ones((1, 2, 1)), layout="san", start=0, discount=0)

    def said(episodes):
        actions = np.arange(episodes)[:, None] % 2
        game = gs.Game(model, [[[0], [1]]], mdp.Demonstrations(0 * actions, actions))
        return gs.confidence(game, mdp.Policy([[0.4, 0.6]]), resamples=0)

    needed = said(50).episodes_needed
    assert f"about {needed:,} episodes" in str(said(50))
    assert said(needed // 2).margin < 0 < said(2 * needed).margin
    assert said(2 * needed).episodes_needed is None


@pytest.mark.parametrize("episodes", [4, 200])
def test_logs_from_an_unlikely_start_prove_nothing(episodes):
    P = np.eye(2)[:, None].repeat(2, axis=1)
    model = mdp.MDP.from_arrays(P, layout="san", start=[0.01, 0.99], discount=0.5)
    logs = mdp.Demonstrations([[0] * 30] * episodes, [[0] * 30] * episodes)
    game = gs.Game(model, [[0], [1]], logs)
    said = gs.confidence(game, solution := gs.solve(game))
    assert solution.margins == pytest.approx(0, abs=1e-9)
    assert said.margin <= 0
    assert said.interval is None
    assert "100.0% of them start in state 0, to which it gives 1.0%" in str(said)
    assert gs.Game(model, [[0], [1]], logs, tail="drop").expert_expectations == 0


def test_moves_that_contradict_the_model_are_named():
    said = gs.confidence(coin_game(10, 200), SAFE)
    assert said.estimates == pytest.approx(0, abs=1e-6)
    assert "from state 0, 95.0% lead to state 2, to which the model gives 50.0%" in str(said)


@pytest.mark.parametrize("delayed", [False, True])
@pytest.mark.parametrize("penalty", [1e3, 1e12])
def test_the_tail_takes_no_penalty_that_the_logs_avoid(penalty, delayed):
    """State 1 is met only after the cut. Its second action is forbidden, or leads to state 2."""
    P = np.eye(3)[[[1, 1], [1, 2 if delayed else 1], [2, 2]]]
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.5)
    features = np.ones((3, 2, 1))
    features[2 if delayed else (1, 1)] = -penalty
    game = gs.Game(model, features, mdp.Demonstrations([[0]], [[0]]))
    assert game.expert_expectations == pytest.approx(2)
    assert gs.solve(game, "cloning").feature_expectations == pytest.approx(2)


def test_the_interval_has_the_width_of_the_standard_error():
    statement = gs.confidence(coin_game(500, 1000, steps=30), SAFE, resamples=400)
    half = 1.96 * 0.5 / math.sqrt(1000)
    assert statement.interval == pytest.approx((-half, half), rel=0.1)
    assert "Approximate 95% interval" in str(statement)
    assert json.loads(json.dumps(statement.to_dict()))["margin"] == statement.margin


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.with_model])
def test_the_bound_holds_in_simulation(name):
    """The estimate itself is too high about half the time, so something has to be allowed."""
    trials = [trial(CASES[name], seed, 0.05, resamples=0) for seed in range(10)]
    assert all(said.margin <= truth for truth, said in trials)
    assert any(said.estimates.min() > truth for truth, said in trials)


def test_the_interval_mostly_covers_the_truth():
    trials = [trial(CASES["model, few episodes"], seed, 0.05, resamples=20) for seed in range(40)]
    assert sum(said.interval[0] <= truth <= said.interval[1] for truth, said in trials) >= 35


def test_confidence_needs_logs_and_a_chance():
    game = coin_game(1, 2)
    with pytest.raises(gs.InputError, match="whose expert is demonstrations"):
        gs.confidence(gs.Game(game.model, game.features, SAFE), SAFE)
    for delta in (0, 1, 95, math.nan):
        with pytest.raises(gs.InputError, match="delta"):
            gs.confidence(game, SAFE, delta)


def test_undiscounted_sepsis_from_its_model_and_from_logs(data):
    game = sepsis(data / "icu-sepsis/dynamics.npz", discount=1)
    model = game.model
    survival = game.features.reward([1, 0, 0])
    reward = np.zeros((model.n_states, model.n_actions))
    reward[model.row_state, model.row_action] = survival
    at_random = mdp.Policy.from_rows(model, np.ones(model.n_rows))
    returns = [mdp.evaluate(model, policy, reward).value for policy in (at_random, game.expert)]
    returns.append(mdp.plan(model, reward).value)
    assert returns == pytest.approx([0.7800709, 0.7818449, 0.8751417], abs=1e-7)
    exact = gs.solve(game, tol=1e-8)
    assert exact.converged
    assert exact.lower == pytest.approx(0.0780272808, abs=2e-8)

    logged = gs.Game(model, game.features, mdp.sample(model, game.expert, 20_000, 10**6, seed=0))
    assert logged.expert_expectations == pytest.approx(game.expert_expectations, abs=0.02)
    statement = gs.confidence(logged, exact, resamples=20)
    assert 0 < statement.margin < exact.lower
    assert statement.interval[0] < exact.lower < statement.interval[1]


def test_a_thousand_episodes_prove_a_gain_in_survival(data):
    world = clinic(data / "icu-sepsis/dynamics.npz", 1)
    truth, said = trial(Case(world, 1_000, 10_000, with_model=True), 0, 0.05, resamples=0)
    assert 0.05 < said.margin < truth
