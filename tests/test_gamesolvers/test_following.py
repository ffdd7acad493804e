"""Games from logs alone: following the expert where they are thin, and judging on held-out ones."""

import json
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest

import gamesolvers as gs
import mdp
from experiments.measure_coverage import CASES, Case, clinic, small, sparse, trial
from gamesolvers.game import visitation
from gamesolvers.proof import judge

WORLD = sparse(20, 1.0, k=2)(0)


def logs(seed, episodes=400):
    return mdp.sample(WORLD.model, WORLD.expert, episodes, 40, seed=seed)


def learnt(**options):
    return gs.game_from_logs(logs(0), WORLD.features, discount=0.9, **options)


def true_margins(policy):
    own, theirs = (
        mdp.feature_expectations(WORLD.model, p, WORLD.features) for p in (policy, WORLD.expert)
    )
    return own - theirs


def test_thin_pairs_keep_their_frequencies_and_the_rest_move():
    actions = [[0] * 6 + [1] * 3 + [2]]
    seen = mdp.Demonstrations([[0] * 11], actions)
    features = np.tile([[0.0], [1], [5]], (2, 1, 1))
    game = gs.game_from_logs(seen, features, discount=0.5, min_visits=3)
    solution = gs.solve(game)
    assert solution.policy.probabilities.shape == (2, 3)
    assert solution.policy.probabilities[0] == pytest.approx([0, 0.9, 0.1])
    assert solution.margins == pytest.approx([1.2])
    assert visitation(game).row_basis[1:4].tolist() == ["free", "follows expert", "no evidence"]
    assert gs.confidence(game, solution).interval is None


@pytest.mark.parametrize("solver", ["auto", "mwal:rounds=20", "projection", "cloning"])
def test_any_solvers_policy_is_judged_on_the_held_out_episodes(solver):
    game = learnt(min_visits=150)
    solution = gs.solve(game, solver)
    for policy in (solution, solution.policy, solution.mixture or solution):
        said = gs.confidence(game, policy)
        assert said.held_out == 100
        assert (np.abs(said.estimates - true_margins(solution.policy)) < said.errors).all()
    assert said.notes()[0].startswith("On 100 held-out episodes")
    assert json.loads(json.dumps(said.to_dict()))["approximate_interval"] == list(said.interval)


def test_a_policy_that_saw_every_episode_gets_no_interval():
    game, whole, paper = learnt(), learnt(held_out=0), learnt(method="section6")
    for one, solution in (
        (game, gs.solve(whole)),
        (whole, gs.solve(whole)),
        (paper, gs.solve(paper)),
    ):
        said = gs.confidence(one, solution)
        assert said.interval is None
        assert said.reason in said.notes()[0]
    with pytest.raises(gs.InputError, match="fitted to these episodes"):
        judge(game, gs.solve(game), logs(0))


def test_fresh_logs_judge_any_policy_with_or_without_a_model():
    game, by_hand = learnt(), mdp.Policy(np.arange(20) % 4)
    given = gs.Game(WORLD.model, WORLD.features)
    for one, policy in ((game, by_hand), (game, gs.solve(game).policy), (given, by_hand)):
        low, high = judge(one, policy, logs(1)).interval
        assert low < true_margins(policy).min() < high < low + 0.5


def test_following_one_expert_is_not_taken_for_following_another():
    game = learnt(min_visits=10**6)
    solution, best = gs.solve(game), sparse(20, 0.3, k=2)(0).expert
    said = judge(game, solution, mdp.sample(WORLD.model, best, 1000, 40, seed=1))
    truth = true_margins(solution.policy) - true_margins(best)
    assert (np.abs(said.estimates - truth) < said.errors).all()
    assert said.interval[1] < 0 and "acts otherwise" in str(said)
    assert "acts otherwise" not in str(judge(game, solution, logs(1)))


def test_fresh_logs_may_not_repeat_a_part_of_the_fitted_ones():
    game, mixed = learnt(), logs(0).select(slice(100)).joined(logs(1))
    with pytest.raises(gs.InputError, match="fitted to these episodes"):
        judge(game, gs.solve(game), mixed)


def test_what_the_earlier_logs_show_is_not_called_unknown():
    game = learnt()
    assert judge(game, gs.solve(game), logs(1, 5)).support.unobserved == pytest.approx(0)


@pytest.mark.parametrize(
    ("options", "held_out"),
    [({"min_visits": 1}, 100), ({"held_out": 0}, 0), ({"seed": 1}, 0), ({"method": "section6"}, 0)],
)
def test_a_policy_from_these_logs_is_not_judged_on_what_it_saw(options, held_out):
    world = sparse(1000, 1.0)(0)
    seen = mdp.sample(world.model, world.expert, 400, 40, seed=0)
    game, other = (
        gs.game_from_logs(seen, world.features, discount=0.9, **{"min_visits": 4} | given)
        for given in ({}, options)
    )
    solution = gs.solve(other)
    assert gs.score(game, gs.policy_table(other, solution.policy)).confidence.held_out == held_out
    if "method" not in options:
        assert gs.score(game, solution).confidence.held_out <= held_out


@pytest.mark.parametrize("with_model", [True, False])
def test_no_interval_rests_on_a_guess_at_the_expert_where_short_episodes_never_come(with_model):
    wear = np.arange(12)
    P = np.eye(12)[np.stack([np.minimum(wear + 1, 11), 0 * wear], axis=1)]
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.95)
    features = np.stack([1 - wear / 11, 0 * wear + 0.9], axis=1)[..., None]
    repairs = np.where(wear < 7, 0.02, 1)
    seen = mdp.sample(model, mdp.Policy(np.stack([1 - repairs, repairs], axis=1)), 2000, 5, seed=0)
    game = gs.Game(model, features, seen)
    game = game if with_model else gs.game_from_logs(seen, features, discount=0.95)
    said = gs.confidence(game, gs.solve(game))
    assert said.interval is None and "never logged" in said.reason


def test_the_interval_covers_for_a_team_with_different_habits():
    team = mdp.MixedPolicy([mdp.Policy([0] * 6), mdp.Policy([1] * 6)], [0.5, 0.5])
    case = Case(lambda seed: small()(seed)._replace(expert=team), 2000, 30)
    for truth, said in (trial(case, seed, 0.05) for seed in range(4)):
        assert said.interval[0] <= truth <= said.interval[1] and "habits" in str(said)


def test_only_episodes_known_to_be_unseen_are_called_held_out():
    game, by_hand = learnt(), mdp.Policy(np.arange(20) % 4)
    assert gs.score(game, by_hand).notes()[0].startswith("Provided that it was fitted to none")
    fresh = gs.game_from_logs(logs(1), WORLD.features, discount=0.9, min_visits=1)
    assert gs.score(game, gs.solve(game), fresh).notes()[0].startswith("On 400 held-out")


def test_features_may_be_a_frame_with_labelled_rows():
    values = np.random.default_rng(0).random((20, 4, 1))
    state, action = np.indices((20, 4)).reshape(2, -1)
    frame = pl.DataFrame({"state": state, "action": action, "pay": values.ravel()}).reverse()
    named = frame.with_columns(pl.format("s{}", "state").alias("state"))
    build = partial(gs.game_from_logs, logs(0), discount=0.9, min_visits=5)
    for game in (build(frame), build(named, state_names=[f"s{i}" for i in range(20)])):
        assert game.names == ("pay",)
        assert game.expert_expectations == pytest.approx(build(values).expert_expectations)
    with pytest.raises(gs.InputError, match="state_names"):
        build(named)


def test_actions_that_were_never_logged_give_no_interval():
    seen = mdp.sample(WORLD.model, mdp.Policy([0] * 20), 100, 40, seed=0)
    game = gs.game_from_logs(seen, WORLD.features, discount=0.9, n_actions=4)
    assert "never logged" in judge(game, mdp.Policy([1] * 20), seen).reason


def test_a_saved_game_keeps_its_split_and_its_weights(tmp_path):
    game = learnt(weights=gs.Box([-1, 0.5], [1, 1]))
    solution = gs.solve(game)
    said = gs.confidence(game, solution)
    assert said.margin < said.interval[0] < game.weights.payoff(true_margins(solution.policy))
    game.save(tmp_path / "game.npz")
    for copy in (gs.Game.load(tmp_path / "game.npz"), pickle.loads(pickle.dumps(game))):
        assert str(gs.confidence(copy, solution)) == str(said)


@pytest.mark.parametrize("name", ["100 states, good expert", "the same coin, few episodes"])
def test_the_interval_covers_where_the_fitted_margin_is_noise(name):
    trials = [trial(replace(CASES[name], horizon=20), seed, 0.05) for seed in range(4)]
    assert all(said.interval[0] <= truth <= said.interval[1] for truth, said in trials)


def test_sepsis_from_logs_alone_gains_and_shows_it(data):
    world = clinic(data / "icu-sepsis/dynamics.npz", 0.99)
    truth, said = trial(Case(world, 20_000, 10_000), 0, 0.05)
    assert 0 < said.interval[0] < 0.025 < truth < said.interval[1]


@pytest.mark.parametrize("options", [{"held_out": 1}, {"method": "best"}, {"min_visits": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(gs.InputError, match=next(iter(options))):
        learnt(**options)
