"""Finite horizons: `max_steps`, and policies that depend on the step."""

import json
import pickle

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import gamesolvers as gs
import mdp
from experiments.cli.app import app
from gamesolvers.testing.strategies import games, policies
from tests.reference import Reference

SMALL = games(max_steps=3, max_states=2, max_actions=2)


def harvest(max_steps=4, discount=1.0):
    """Waiting in state 0 may ripen it to state 1. Harvesting pays, and starts again."""
    P = np.array([[[0.5, 0.5], [1, 0]], [[0, 1], [1, 0]]])
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=discount, max_steps=max_steps)
    return model, np.array([[0, 1], [0, 5.0]])


def test_a_plan_depends_on_the_step_and_never_copies_the_transitions():
    model, reward = harvest(2)
    plan = mdp.plan(model, reward)
    assert (plan.value, plan.iterations) == (3, 1)
    assert plan.values.tolist() == [[3, 6], [1, 5]]
    assert plan.policy.actions.tolist() == [[0, 1], [1, 1]]
    assert [plan.policy.act(0, step=step) for step in (0, 1)] == [0, 1]
    assert mdp.q_values(model, None, reward)[0, 0].tolist() == [3, 2]
    assert mdp.occupancy(model, plan.policy).tolist() == [[[1, 0], [0, 0]], [[0, 0.5], [0, 0.5]]]
    game = gs.Game(model, {"crop": reward, "rest": 1 - np.sign(reward)}, plan.policy)
    assert gs.solve(game).converged and gs.solve(game, "mwal:rounds=5").upper >= 0
    assert "transitions" not in vars(game.played.model)


def test_a_policy_must_fit_the_limit():
    model, reward = harvest()
    policy = mdp.plan(model, reward).policy
    with pytest.raises(mdp.InputError, match="give `step`"):
        policy.act(0)
    for steps in (None, 5):
        with pytest.raises(mdp.InputError, match="is for 4 steps"):
            mdp.evaluate(harvest(steps, 0.9)[0], policy, reward)
    for steps in (0, 2.5, 10**9):
        with pytest.raises(mdp.InputError, match="steps"):
            harvest(steps)


@settings(max_examples=settings().max_examples * 3 // 10)
@given(SMALL, st.data())
def test_planning_and_evaluation_against_the_reference(game, data):
    model, truth, weights = game.model, Reference.of(game), np.ones(game.k)
    policy = data.draw(policies(model))
    found = mdp.feature_expectations(model, policy, game.features)
    assert found == pytest.approx(truth.feature_expectations(policy.probabilities), abs=1e-13)
    if not model.terminal.any():
        reward = mdp.reward_table(game.features, weights)
        plan, evaluation = mdp.plan(model, reward), mdp.evaluate(model, policy, reward)
        assert abs(plan.values.ravel() - truth.optimal_values(weights)).max() <= plan.error + 1e-15
        errors = evaluation.values.ravel() - truth.values(policy.probabilities, weights)
        assert abs(errors).max() <= evaluation.error + 1e-15


@settings(max_examples=settings().max_examples // 2)
@given(SMALL, st.sampled_from(gs.solver_names()))
def test_every_solver_against_the_reference(game, name):
    truth, solver = Reference.of(game), gs.get_solver(name)
    try:
        solution = gs.solve(game, solver, callback=lambda at: not solver.exact and at.round > 20)
    except gs.Declined:
        assert not solver.exact or (solver.objective == "distance" and not game.has_expert)
        return
    assert solution.policy.probabilities.shape == (
        game.model.max_steps,
        *game.model.available.shape,
    )
    assert solution.lower <= truth.margin(solution.policy.probabilities)
    assert truth.value <= solution.upper and solution.converged >= solver.exact


@pytest.mark.parametrize("features", [[0.25, 0.75], [0.75, 0.25], [0.01, 1, 0.5]])
def test_a_distance_allows_for_the_rounding_of_the_features_that_make_it_up(features):
    model = mdp.MDP.from_arrays([[[1]]], layout="san", start=0, discount=0.5, max_steps=1)
    game = gs.Game(model, np.array([features]), np.zeros(len(features)))
    solution = gs.solve(game, "corrective-projection")
    assert solution.converged and solution.tolerance < 1e-13
    assert solution.distance_lower == pytest.approx(np.linalg.norm(features), abs=1e-13)


@pytest.mark.parametrize("discount", [1, 0.9])
def test_logs_of_full_length_need_no_tail(discount):
    model, reward = harvest(discount=discount)
    features, policy = {"crop": reward}, mdp.plan(model, reward).policy
    logs = mdp.sample(model, policy, 4000, seed=0)
    assert (np.array(logs.actions) == policy.actions[np.arange(4), np.array(logs.states)]).all()
    sums = reward[np.array(logs.states), np.array(logs.actions)] @ discount ** np.arange(4)
    # As imitation makes them: with the state after the last action, and marked as ended.
    closed = [
        np.append(s, s[-1] * (1 - a[-1])) for s, a in zip(logs.states, logs.actions, strict=True)
    ]
    for given_logs in (logs, mdp.Demonstrations(closed, logs.actions, terminated=True)):
        estimate = given_logs.estimate(model, features)
        assert estimate.seen == pytest.approx(sums.mean()) and not estimate.tail_share
    with pytest.raises(mdp.InputError, match="goes on after the model's max_steps"):
        logs.estimate(model.with_max_steps(2), features)


def test_short_logs_are_completed_for_the_steps_left():
    (model, reward), expert = harvest(6), mdp.Policy([0, 1])
    logs = mdp.Demonstrations([[0, 1], [0, 0, 1, 0]], [[0, 1], [0, 0, 1, 0]])
    rest = [mdp.evaluate(harvest(steps)[0], expert, reward).values[0] for steps in (4, 2)]
    assert logs.estimate(model, {"crop": reward}).tail == pytest.approx(
        (rest[0][0] + rest[1].mean()) / 2
    )
    game = gs.Game(model, {"crop": reward}, mdp.sample(model, expert, 500, 4, seed=0))
    solution = gs.solve(game)
    true_margin = solution.feature_expectations[0] - mdp.evaluate(model, expert, reward).value
    assert true_margin - 4 < gs.confidence(game, solution, resamples=0).margin <= true_margin + 1e-9


def test_files_tables_fronts_and_explanations(tmp_path):
    model, reward = harvest()
    expert = mdp.MixedPolicy([mdp.plan(model, reward).policy, mdp.Policy([0, 0], 2)], [0.5, 0.5])
    game = gs.Game(model, {"crop": reward, "rest": 1 - np.sign(reward)}, expert)
    solution = gs.solve(game)
    game.save(tmp_path / "game.npz")
    solution.save(tmp_path / "solution.npz")
    gs.save_policy(game, solution.policy, tmp_path / "policy.csv")
    game, loaded = gs.Game.load(tmp_path / "game.npz"), gs.Solution.load(tmp_path / "solution.npz")
    assert gs.score(game, game.expert).margins == pytest.approx(0, abs=1e-12)
    unpickled = pickle.loads(pickle.dumps(solution.policy))
    for policy in (loaded.policy, loaded.mixture, tmp_path / "policy.csv", unpickled):
        assert gs.score(game, policy).margins == pytest.approx(solution.margins)
    assert gs.explain(game, solution).states().columns[:2] == ["step", "state"]
    front = gs.pareto_front(game, features=["rest", "crop"])
    assert front.points.max(axis=0) == pytest.approx([4, mdp.plan(model, reward).value])


def test_the_theorems_use_the_finite_sum():
    model, reward = harvest(discount=0.5)
    theorem = gs.theory.Theorem2.of(gs.Game(model, {"crop": reward, "other": -reward}))
    assert theorem.h == 1.875
    assert [theorem.guarantee(9, 9, n).terms["horizon"] for n in (3, 4)] == [4 * 5 / 8, 0]
    assert gs.theory.Theorem2(k=2, discount=1, max_steps=7).budget(0.5).horizon == 7


def test_gymnasiums_limit_is_honoured():
    model, reward = mdp.from_gymnasium(gymnasium.make("FrozenLake-v1"), discount=1, max_steps="env")
    values = np.zeros(16)
    for _ in range(100):
        values = (reward + (model.transitions @ values).reshape(16, 4)).max(axis=1)
    assert mdp.plan(model, reward).value == pytest.approx(values[0])
    arguments = ["solve", "gym:FrozenLake-v1", "--discount", "1", "--max-steps", "100", "--json"]
    assert json.loads(CliRunner().invoke(app, arguments).stdout)["lower"] == pytest.approx(
        values[0]
    )
    own = gymnasium.make("FrozenLake-v1", max_episode_steps=7)
    assert mdp.from_gymnasium(own, discount=0.9, max_steps="env")[0].max_steps == 7
    with pytest.raises(mdp.InputError, match="step limit of your own"):
        mdp.from_gymnasium(own, discount=0.9, max_steps=8)


def test_a_limit_on_tables(tmp_path):
    rows = "state,action,next_state,probability,crop\na,wait,b,1,0\na,cut,a,1,1\nb,cut,a,1,5\n"
    (path := tmp_path / "moves.csv").write_text(rows)
    game = gs.game_from_tables(transitions=path, start_state="a", discount=1, max_steps=3)
    assert gs.solve(game).lower == pytest.approx(6)


@pytest.mark.parametrize(("steps", "value"), [(1, 0), (2, 0.25), (3, 0.25)])
def test_a_goal_that_the_last_action_reaches_counts(steps, value):
    moves = [0, 1], [0, 0], [1, 2], [1, 1]
    model = mdp.MDP.from_transitions(*moves, start=0, discount=0.5, terminal=[2], max_steps=steps)
    game = gs.Game(model, {"goal": [0, 0, 1]}, mdp.sample(model, mdp.Policy([0, 0, 0]), 3, seed=0))
    assert game.expert_expectations == pytest.approx([value])
    for reward in ([0, 0, 1], mdp.reward_table(game.features, [1])):
        assert mdp.plan(model, reward).value == value


def test_logs_are_read_step_by_step():
    model, reward = harvest(3)
    best = mdp.plan(model, reward).policy
    assert mdp.evaluate(model, mdp.Policy(best.actions, 2, steps=3), reward).value == 4.5
    game = gs.Game(model, {"crop": reward}, mdp.sample(model, best, 200, seed=0))
    assert gs.solve(game, "cloning").feature_expectations == pytest.approx([4.5])
    assert gs.explain(game, best).states().is_empty()
    short = gs.Game(model, {"crop": reward}, mdp.sample(model, best, 200, 2, seed=0))
    assert "never logged at that step" in gs.confidence(short, gs.solve(short)).reason


@pytest.mark.parametrize("discount", [1.0, 0.97])
@pytest.mark.parametrize("terminal", [None, [0]])
@pytest.mark.parametrize("stickiness", [0.0, 0.95])
def test_skipping_beaten_actions_changes_no_step_of_a_long_plan(discount, terminal, stickiness):
    rng, size, steps = np.random.default_rng(0), 60, 300
    P = rng.dirichlet(np.full(size, 0.05), (size, 3)) * (1 - stickiness)
    P += stickiness * np.eye(size)[:, None]
    reward = rng.normal(size=(size, 3))
    model = mdp.MDP.from_arrays(
        P, layout="san", start=1, discount=discount, terminal=terminal, max_steps=steps
    )
    values = np.zeros((steps + 1, size))
    for t in reversed(range(steps)):
        values[t] = (reward + discount * P @ values[t + 1]).max(axis=1)
        values[t, terminal or []] = 0
    assert mdp.plan(model, reward).values == pytest.approx(values[:-1], abs=1e-10)


def test_a_lead_that_shrinks_as_fast_as_it_can_ends_at_the_right_step():
    # Take 50.5 now and nothing after, in states 1 and 2, or 1 for each step left, in 3 and 4.
    poor, rich = [0, 0.5, 0.5, 0, 0], [0, 0, 0, 0.5, 0.5]
    P = [[poor, rich], *[[poor, poor]] * 2, *[[rich, rich]] * 2]
    reward = [[50.5, 0], *[[0, -100]] * 2, *[[1, -100]] * 2]
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=1, max_steps=128)
    assert mdp.plan(model, reward).values[:, 0].tolist() == [
        max(50.5, left) for left in range(127, -1, -1)
    ]
