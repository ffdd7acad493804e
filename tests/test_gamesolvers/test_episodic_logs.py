"""Games from logs alone, with a discount of 1 or a limit on the steps."""

import json

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from experiments.measure_coverage import Case, small, sparse, trial

# A crop may ripen while one waits (action 0). Harvesting (action 1) starts again.
CROP = mdp.MDP.from_arrays(
    [[[0.5, 0.5], [1, 0]], [[0, 1], [1, 0]]], layout="san", start=0, discount=1, max_steps=3
)
HARVEST = np.array([[0.0, 1], [0, 5]])[..., None]
# From home (0), wait for free, take the toll road to work (2), or go round through town (1).
TRIPS = mdp.Demonstrations([[0, 2], [0, 0, 1, 2]] * 20, [[1], [0, 2, 0]] * 20, terminated=True)
COSTS = {"time": [[0, -1, -2], [-3, 0, 0], [0, 0, 0]], "toll": [[0, -4, 0], [0, 0, 0], [0, 0, 0]]}


def crop_logs(episodes=400):
    return mdp.sample(CROP, mdp.Policy(np.full((2, 2), 0.5)), episodes, seed=0)


@pytest.mark.parametrize("terminated", [False, True])
def test_fixed_length_logs_give_the_best_policy_by_step(terminated, tmp_path):
    seen = crop_logs()
    seen = mdp.Demonstrations(seen.states, seen.actions, terminated=terminated)
    game = gs.game_from_logs(seen, HARVEST, discount=1, max_steps=3)
    solution = gs.solve(game)
    assert mdp.feature_expectations(CROP, solution.policy, HARVEST) == pytest.approx([4.5])
    said = gs.confidence(game, solution)
    assert said.tail_share == 0
    assert said.margin < 0 < said.interval[0] < 4.5 - 2.625 < said.interval[1]
    assert gs.score(game, gs.policy_table(game, solution.policy)).confidence.held_out == 100
    assert "discounted" not in repr(gs.explain(game, solution))
    game.save(tmp_path / "game.npz")
    assert str(gs.confidence(gs.Game.load(tmp_path / "game.npz"), solution)) == str(said)


def test_an_expert_who_watches_the_clock_is_followed_step_by_step():
    best = mdp.plan(CROP, HARVEST[..., 0]).policy
    seen = mdp.sample(CROP, best, 200, seed=0)
    game = gs.game_from_logs(seen, HARVEST, discount=1, max_steps=3, min_visits=10**6)
    assert mdp.feature_expectations(CROP, gs.solve(game).policy, HARVEST) == pytest.approx([4.5])


def test_a_goal_that_the_last_action_reaches_counts():
    seen = mdp.Demonstrations([[0, 1], [0, 0, 1]] * 10, [[1], [0, 1]] * 10, terminated=True)
    game = gs.game_from_logs(seen, [[0.0], [1.0]], discount=1, max_steps=2, held_out=0)
    assert game.expert_expectations == pytest.approx([1])


def test_logs_must_keep_to_the_limit_and_nearly_reach_it():
    with pytest.raises(gs.InputError, match="step 2: the episode goes on after"):
        gs.game_from_logs(
            mdp.Demonstrations([[0] * 4], [[0] * 3]), HARVEST, discount=1, max_steps=2
        )
    game = gs.game_from_logs(crop_logs(), HARVEST, discount=1, max_steps=9)
    said = gs.confidence(game, gs.solve(game))
    assert said.interval is None and "cut off well before the limit" in said.reason


def test_a_shortest_path_is_learnt_and_nothing_is_claimed_as_proven():
    game = gs.game_from_logs(TRIPS, COSTS, discount=1, min_visits=1, weights=gs.Box([1, 0], [1, 0]))
    solution = gs.solve(game)
    assert solution.converged and solution.feature_expectations == pytest.approx([-1, -4])
    said = gs.confidence(game, solution)
    assert said.margin == -np.inf and "No bound is proven" in str(said)
    assert json.loads(json.dumps(said.to_dict(), allow_nan=False))["margin"] is None
    assert "discounted" not in repr(gs.explain(game, solution))


def test_a_loop_whose_way_out_was_not_seen_is_left_to_the_expert():
    seen = mdp.Demonstrations([[0, 0, 0, 1]] * 10, [[0, 0, 1]] * 10, terminated=True)
    game = gs.game_from_logs(seen, [[[1.0], [0]], [[0], [0]]], discount=1, min_visits=1)
    solution = gs.solve(game)
    assert solution.feature_expectations == pytest.approx([2])
    assert gs.score(game, solution).totals == pytest.approx([2])
    assert gs.compare(game, ["auto"]).lower == pytest.approx(0, abs=1e-9)


def test_logs_that_never_end_are_refused():
    with pytest.raises(gs.InputError, match="no way to an end from state 0, state 1"):
        gs.game_from_logs(crop_logs(20), HARVEST, discount=1)


def test_tables_take_both():
    demos = {"episode": [0, 0, 1], "state": ["a", "a", "a"], "action": ["wait", "go", "go"]}
    features = {"state": ["a", "a"], "action": ["wait", "go"], "pay": [-1, 3]}
    options = {"features": features, "discount": 1, "min_visits": 1}
    ending = gs.game_from_tables(demos=demos | {"terminated": [0, 1, 1]}, **options)
    assert gs.solve(ending).feature_expectations == pytest.approx([3])
    limited = gs.game_from_tables(demos=demos, max_steps=2, **options)
    assert limited.model.max_steps == 2 and gs.solve(limited).policy.steps == 2


@pytest.mark.parametrize("max_steps", [None, 4])
def test_the_interval_covers(max_steps):
    def world(seed):
        found = small(1.0)(seed)
        return found._replace(model=found.model.with_max_steps(max_steps))

    for truth, said in (trial(Case(world, 600, 1000), seed, 0.05) for seed in range(3)):
        assert said.margin <= said.interval[0] <= truth <= said.interval[1]


@pytest.mark.parametrize("episodes", [6, 12])
def test_with_few_episodes_the_default_is_safer_than_only_following(episodes):
    model, features, expert = sparse(20, 0.5, 3)(0)
    seen = mdp.sample(model, expert, episodes, 300, seed=1)
    theirs, worst = mdp.feature_expectations(model, expert, features), []
    for min_visits in (10**6, None):
        game = gs.game_from_logs(seen, features, discount=0.9, min_visits=min_visits)
        solution = gs.solve(game)
        worst.append((mdp.feature_expectations(model, solution.policy, features) - theirs).min())
    assert worst[0] < 0 < worst[1]
    assert "It may be worse." in gs.confidence(game, solution).notes()[0]
