"""Games whose expert is a set of logs: cut-off tails, and the statement of confidence."""

import json
import math

import numpy as np
import polars as pl
import pytest

import gamesolvers as gs
import mdp
from experiments.environments import sepsis
from experiments.measure_coverage import CASES, trial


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
    assert gs.solve(gs.game_from_tables(**tables)).lower > 0


@pytest.mark.parametrize(("heads", "episodes", "copies"), [(20, 50, 1), (40, 10_000, 3), (0, 1, 1)])
def test_the_bound_is_the_tighter_of_two_with_delta_shared(heads, episodes, copies):
    share, mean, spread = 0.1 / copies / 2, heads / episodes, 2
    allowances = [spread * math.sqrt(math.log(1 / share) / (2 * episodes))]
    if episodes > 1:
        variance, log = mean * (1 - mean) * episodes / (episodes - 1), math.log(2 / share)
        allowances.append(
            math.sqrt(2 * variance * log / episodes) + 7 * spread * log / (3 * (episodes - 1))
        )
    statement = gs.confidence(coin_game(heads, episodes, copies), SAFE, 0.1, resamples=0)
    assert statement.margin == pytest.approx(0.5 - min(mean + min(allowances), 2))


def test_the_bound_assumes_the_best_of_the_tail():
    whole, cut = (gs.confidence(coin_game(25, 50, steps=n), SAFE, resamples=0) for n in (60, 2))
    assert cut.estimates == pytest.approx(whole.estimates)
    assert cut.completed == pytest.approx(0.25)
    assert cut.margin == pytest.approx(whole.margin - 0.25)
    assert cut.margins == pytest.approx(cut.estimates - cut.sampling - cut.tail - cut.model)


def test_the_interval_has_the_width_of_the_standard_error():
    statement = gs.confidence(coin_game(500, 1000, steps=30), SAFE, resamples=400)
    half = 1.96 * 0.5 / math.sqrt(1000)
    assert statement.interval == pytest.approx((-half, half), rel=0.1)
    assert "Approximate 95% interval" in str(statement)
    assert json.loads(json.dumps(statement.to_dict()))["margin"] == statement.margin


@pytest.mark.parametrize("name", CASES)
def test_the_bound_holds_in_simulation(name):
    """The estimate itself is too high about half the time, so something has to be allowed."""
    trials = [trial(CASES[name], seed, 0.05, resamples=0) for seed in range(20)]
    assert all(said.margin <= truth for truth, said in trials)
    assert any(said.estimates.min() > truth for truth, said in trials)


def test_the_interval_mostly_covers_the_truth():
    trials = [trial(CASES["few episodes"], seed, 0.05, resamples=20) for seed in range(40)]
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
