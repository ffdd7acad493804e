"""Logs that stop for a reason get no verdict, and those that stop by chance keep theirs."""

import numpy as np
import pytest
from typer.testing import CliRunner

import gamesolvers as gs
import mdp
from experiments.cli.app import app

REVENUE = [1.0, 1.5]  # of the gentle and the pushy action


def customers(leave, episodes=2000, seed=0, cut=0.0, marked=False, longest=100, last_action=True):
    """`leave` is the (S, 2) chance that a move is the last, and `cut` that the recording stops."""
    rng, shape = np.random.default_rng(seed), (episodes, longest)
    states, actions = rng.integers(len(leave), size=shape), 1 * (rng.random(shape) < 0.2)
    ends, cuts = rng.random(shape) < leave[states, actions], rng.random(shape) < cut
    cuts[:, -1] = True
    last = (ends | cuts).argmax(axis=1)
    ended = ends[np.arange(episodes), last] & marked
    return mdp.Demonstrations(
        [s[: n + 1] for s, n in zip(states, last, strict=True)],
        [a[: n + last_action] for a, n in zip(actions, last, strict=True)],
        ended,
    )


def learnt(logs, states=10, **options):
    features = np.tile(REVENUE, (states, 1))[..., None]
    return gs.game_from_logs(logs, features, discount=0.95, min_visits=10, **options)


CHURN = np.tile([0.02, 0.25], (10, 1))


@pytest.mark.parametrize("kind", ["follow", "section6", "given"])
def test_no_gain_is_claimed(kind):
    logs = customers(CHURN)
    model = mdp.MDP.from_arrays(
        np.full((10, 2, 10), 0.1), layout="san", start=np.full(10, 0.1), discount=0.95
    )
    given = gs.Game(model, {"revenue": np.tile(REVENUE, (10, 1))}, logs)
    game = given if kind == "given" else learnt(logs, method=kind)
    solution = gs.solve(game)
    for said in (
        gs.confidence(game, solution),
        gs.score(game, solution, customers(CHURN, seed=1)).confidence,
    ):
        assert (said.has_unmarked_ends, said.interval, said.margin) == (True, None, -np.inf)
        assert "after action 1" in str(said) and "`terminated`" in str(said)
        assert said.to_dict()["margin"] is None
    assert "beats" not in (summary := gs.Comparison(game, [solution]).summary())
    assert "not marked" in summary and "not marked" in solution.caveat


def test_a_game_tests_its_logs_once(monkeypatch):
    calls = []
    monkeypatch.setattr("gamesolvers.game._fitted.dependent_cuts", lambda *_, **__: calls.append(1))
    game = learnt(customers(CHURN, 200))
    gs.solve(game)
    gs.compare(game.with_rules(gs.Box(0, 1)), ["auto"]).summary()
    assert len(calls) == 1


def test_marking_the_ends_gives_the_true_margin():
    game = learnt(customers(CHURN, marked=True))
    low, high = gs.confidence(game, gs.solve(game)).interval
    assert low < 1 / (1 - 0.95 * 0.98) - 1.1 / (1 - 0.95 * 0.934) < high


@pytest.mark.parametrize("states, last_action", [(10, True), (10, False), (5000, True)])
def test_ends_that_depend_on_the_state(states, last_action):
    leave = np.where(np.arange(states) % 5, 0.02, 0.25)[:, None] * [1, 1]
    assert learnt(customers(leave, 4000, last_action=last_action), states).unmarked_ends


@pytest.mark.parametrize("seed", range(10))
def test_cuts_by_chance_or_by_the_clock_pass(seed):
    for logs in (
        customers(0 * CHURN, 300, seed),
        customers(0 * CHURN, 1000, seed, cut=0.1),
        customers(0 * CHURN, 1000, seed, cut=0.1, last_action=False),
        customers(CHURN, 1000, seed, cut=0.1, marked=True),
    ):
        assert not learnt(logs).unmarked_ends


def test_batches_of_two_lengths_pass():
    batches = customers(0 * CHURN[:3], 300, longest=20), customers(0 * CHURN, 300, longest=40)
    assert not learnt(batches[0].joined(batches[1])).unmarked_ends


@pytest.mark.parametrize("seed", range(3))
def test_independent_cuts_pass_where_the_state_tells_the_step(seed):
    rng, ages = np.random.default_rng(seed), 400
    older = np.eye(ages)[np.minimum(np.arange(ages) + 1, ages - 1)]
    model = mdp.MDP.from_arrays(np.stack([older] * 2, 1), layout="san", start=0, discount=0.95)
    lengths = rng.integers(50, ages, 300)
    actions = [1 * (rng.random(n) < 0.05) for n in lengths]
    logs = mdp.Demonstrations([np.arange(n) for n in lengths], actions)
    assert not learnt(logs, ages).unmarked_ends
    assert not gs.Game(model, {"pay": np.tile(REVENUE, (ages, 1))}, logs).unmarked_ends


def test_an_end_that_the_model_is_sure_of_needs_no_mark():
    moves = np.stack([np.eye(6), np.eye(6)[[1, 2, 3, 4, 5, 5]]], axis=1)
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, discount=0.9, terminal=[5])
    whole = mdp.sample(model, mdp.Policy(np.tile([0.4, 0.6], (6, 1))), 500, 200, seed=0)
    states = [s[s != 5] for s in whole.states]
    actions = [a[: len(s)] for a, s in zip(whole.actions, states, strict=True)]
    game = gs.Game(model, {"-time": [-1] * 5 + [0]}, mdp.Demonstrations(states, actions))
    assert gs.confidence(game, gs.solve(game)).margin > 1


def test_a_small_unmarked_batch_gets_no_verdict_either():
    game = learnt(customers(CHURN))
    solution = gs.solve(game)
    assert gs.score(game, solution, customers(CHURN, 20, seed=1)).confidence.has_unmarked_ends
    marked = customers(CHURN, 200, seed=1, marked=True)
    assert not gs.score(game, solution, marked).confidence.has_unmarked_ends


def test_every_output_warns(tmp_path):
    model = mdp.MDP.from_arrays(
        np.full((10, 2, 10), 0.1), layout="san", start=np.full(10, 0.1), discount=0.95
    )
    features = {"revenue": np.tile(REVENUE, (10, 1)), "calm": np.tile([1, 0.9], (10, 1))}
    game = gs.Game(model, features, customers(CHURN))
    assert "not marked" in str(gs.consistent_weights(game))
    assert "not marked" in str(gs.pareto_front(game))
    game.save(path := tmp_path / "game.npz")
    printed = CliRunner().invoke(app, ["compare", str(path), "--solver", "auto"]).stdout
    assert "not marked" in printed and "-inf" not in printed


def given(logs):
    model = mdp.MDP.from_arrays(
        np.full((10, 2, 10), 0.1), layout="san", start=np.full(10, 0.1), discount=0.95
    )
    return gs.Game(model, {"revenue": np.tile(REVENUE, (10, 1))}, logs)


def test_a_logged_last_state_does_not_hide_an_end():
    logs, rng = customers(CHURN), np.random.default_rng(0)
    closed = [np.append(states, rng.integers(10)) for states in logs.states]
    assert "after action" in given(mdp.Demonstrations(closed, logs.actions)).unmarked_ends


@pytest.mark.parametrize("seed", range(5))
def test_a_given_model_lets_logs_stop_on_reaching_a_state(seed):
    moves = np.zeros((3, 2, 3))
    moves[:, 0], moves[:, 1] = [0.5, 0.45, 0.05], [0.2, 0.2, 0.6]
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, discount=0.9)
    logs = mdp.sample(model, mdp.Policy([[0.9, 0.1], [0.5, 0.5], [1, 0]]), 5000, 40, seed=seed)
    lengths = [int(np.argmax(np.append(states[:-1] == 2, True))) for states in logs.states]
    cut = mdp.Demonstrations(
        [states[: n + 1] for states, n in zip(logs.states, lengths, strict=True)],
        [actions[:n] for actions, n in zip(logs.actions, lengths, strict=True)],
    )
    assert not gs.Game(model, {"pay": [1, 0, 2]}, cut).unmarked_ends


def test_a_verdict_says_that_it_takes_unmarked_episodes_to_go_on():
    game = learnt(customers(0 * CHURN, cut=0.1))
    assert "would have gone on" in str(gs.confidence(game, gs.solve(game)))
