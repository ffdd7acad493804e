"""A discount of 1 with loops: the best among the policies that end."""

import os
import pickle
from pathlib import Path

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from hypothesis import given, settings
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from gamesolvers.testing.strategies import games
from tests.reference import Reference

EXACT = ("auto", "lp", "column-generation", "interior-point", "newton")
END = -1


def graph(*moves, start=0):
    """From (state, next state or {next state: chance}, features), one action after another."""
    size = 1 + max(state for state, *_ in moves)
    entries, features, used = [], np.zeros((size, len(moves), len(moves[0]) - 2)), [0] * size
    for state, target, *values in moves:
        features[state, used[state]] = values
        for to, chance in (target if isinstance(target, dict) else {target: 1}).items():
            entries.append((state, used[state], max(to, 0), chance, to == END))
        used[state] += 1
    *columns, ends = zip(*entries, strict=True)
    model = mdp.MDP.from_transitions(*columns, ends=np.array(ends), start=start, discount=1)
    return model, features[:, : model.n_actions]


def russell_and_norvig():
    cells = [(x, y) for x in range(4) for y in range(3) if (x, y) != (1, 1)]
    P = np.zeros((11, 4, 11))
    headings = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    for s, (x, y) in enumerate(cells):
        for a in range(4):
            for turn, chance in ((0, 0.8), (1, 0.1), (3, 0.1)):
                dx, dy = headings[(a + turn) % 4]
                P[s, a, cells.index((x + dx, y + dy)) if (x + dx, y + dy) in cells else s] += chance
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=1, terminal=[9, 10])
    return model, np.array([-0.04] * 9 + [-1, 1])


def gambler():
    """Ruin and victory are absorbing states that nobody has marked."""
    P, reward = np.zeros((101, 51, 101)), np.zeros((101, 51))
    for s in range(101):
        for stake in range(min(s, 100 - s) + 1):
            P[s, stake, s + stake] += 0.4
            P[s, stake, s - stake] += 0.6
            reward[s, stake] = 0.4 * (s < 100 == s + stake)
    available = P.any(axis=2)
    return mdp.MDP.from_arrays(P, layout="san", start=50, discount=1, available=available), reward


def gym(name, **options):
    return mdp.from_gymnasium(gymnasium.make(name, **options), discount=1)


@pytest.mark.parametrize(
    ("build", "value"),
    [
        (lambda: gym("Taxi-v4"), 7.93),
        (lambda: gym("FrozenLake-v1"), 14 / 17),
        (lambda: gym("FrozenLake-v1", desc=generate_random_map(32, 0.97, seed=1)), 1),
        (russell_and_norvig, 0.7053082),
        (gambler, 0.4),
    ],
)
def test_known_values(build, value):
    model, reward = build()
    plan = mdp.plan(model, reward)
    assert plan.converged and plan.error < 1e-9 and plan.value == pytest.approx(value, abs=3e-8)
    assert mdp.evaluate(model, plan.policy, reward).value == pytest.approx(plan.value, abs=1e-10)
    solution = gs.solve(gs.Game(model, {"reward": reward}))
    assert solution.converged and solution.lower - 1e-9 <= plan.value <= solution.upper + 1e-9


@pytest.mark.parametrize(
    ("moves", "value"),
    [
        ([(0, 0, 0), (0, END, -1)], -1),  # circling for nothing does not count
        ([(0, 1, 0), (1, 0, 0), (1, END, -2), (0, END, -3)], -2),
        ([(0, {1: 1e-9, END: 1 - 1e-9}, 5), (0, END, 1), (1, 1, -1)], 1),  # a trap
        ([(0, END, 1), (1, 1, 1), (1, END, 0)], 1),  # an earning loop out of reach
        ([(0, {1: 0.5, 2: 0.5}, 0), (0, END, 1), (1, 1, 1), (1, END, 0), (2, 2, -1)], 1),
        ([(0, 1, 2), (1, 2, 0), (2, 1, 0)], 2),  # nothing more can be earned
        ([(0, 1, 3), (1, 0, -4), (1, END, -1)], 2),
        ([(0, 1, 0.1), (1, 2, 0.2), (2, 0, -0.3), (2, END, 0)], 0.3),  # gains and losses cancel
        ([(0, 0, -1e-300), (0, END, 1)], 1),
        ([(0, {0: 1 - 1e-14, END: 1e-14}, -1), (0, END, -2)], -2),  # all but a loop
    ],
)
def test_small_cases(moves, value):
    model, features = graph(*moves)
    plan = mdp.plan(model, features[..., 0])
    assert abs(plan.value - value) <= plan.error + 1e-15 < 1e-12
    for solver in EXACT:
        solution = gs.solve(gs.Game(model, features), solver)
        assert solution.converged and solution.lower - 1e-15 <= value <= solution.upper + 1e-15


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ([(0, 1, 0), (1, 1, 1e-9), (1, END, 0)], "earns feature 'f0' without end from state 1"),
        ([(0, 1, 3), (1, 0, -2.999999), (1, END, 0)], "without end from state 0, state 1"),
        ([(0, {1: 0.5, END: 0.5}, 0), (1, 1, -1)], "from state 0: there is no way out of state 1"),
    ],
)
def test_games_with_no_value_are_refused(moves, message):
    with pytest.raises(mdp.InputError, match=message):
        gs.Game(*graph(*moves))


def test_what_needs_a_horizon_or_an_end_is_refused():
    model, features = graph((0, 0, -1, 0), (0, END, 0, -1))
    game, circling = gs.Game(model, features), mdp.Policy([0], 2)
    assert game.horizon == np.inf
    for attempt in (lambda: gs.solve(game, "mwal"), lambda: gs.theory.mwal_bound(game, 10)):
        with pytest.raises(mdp.InputError, match="bound on the length of episodes"):
            attempt()
    for attempt in (
        lambda: gs.Game(model, features, circling),
        lambda: gs.certify(game, circling, [0.5, 0.5]),
    ):
        with pytest.raises(mdp.InputError, match="goes on for ever from state 0"):
            attempt()
    with pytest.raises(mdp.InputError, match="'f0' may have a negative weight"):
        gs.Game(model, features, weights=gs.Box([-1, 0], [1, 1]))
    assert gs.solve(gs.Game(model, features, weights=gs.Box([0, -1], [1, 1]))).converged


def test_mwal_plays_where_the_loops_do_not_matter():
    game = gs.Game(
        *graph((0, 1, 1, 0), (0, END, 0, 1), (1, 1, 0, 0), (2, 2, -1, 0), (2, END, 0, 0))
    )
    assert 0.5 - gs.solve(game, "mwal:rounds=100").lower <= gs.theory.mwal_bound(game, 100) < 1


@settings(max_examples=settings().max_examples // 2)
@given(games(loops=True, experts=("none", "policy", "mixture", "vector")), st.sampled_from(EXACT))
def test_exact_solvers_against_the_reference(game, solver):
    truth, solution = Reference.of(game), gs.solve(game, solver)
    assert solution.converged
    assert solution.lower <= truth.margin(solution.policy.probabilities) + 1e-14
    assert solution.lower <= truth.value <= solution.upper
    assert not truth.is_dominated(solution.feature_expectations, by=1e-3, losing=1e-12)


@settings(max_examples=settings().max_examples // 2)
@given(games(loops=True, experts=("none",)), st.data())
def test_no_guess_gives_a_false_bound(game, data):
    truth, S = Reference.of(game), game.model.n_states
    values = data.draw(st.lists(st.integers(-3, 3), min_size=S, max_size=S))
    weights = np.eye(game.k)[0] / 2 + np.eye(game.k)[-1] / 2
    proof = gs.certify(game, truth.policies[-1], weights, values, visits=np.abs(values))
    assert proof.lower <= truth.margin(truth.policies[-1])
    assert truth.best_value(weights) <= proof.upper < np.inf


@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_the_undiscounted_front_of_deep_sea_treasure():
    model, rewards, _ = mdp.from_mo_gymnasium(mo_gymnasium.make("deep-sea-treasure-v0"), discount=1)
    front = gs.pareto_front(gs.Game(model, rewards))
    treasures = [0.7, 8.2, 11.5, 14, 15.1, 16.1, 19.6, 20.3, 22.4, 23.7]
    published = np.column_stack([treasures, [-1, -3, -5, -7, -8, -9, -13, -14, -17, -19]])
    assert np.abs(front.points[:, None] - published).max(axis=2).min(axis=1).max() < 1e-5
    for share in np.linspace(0, 1, 101):
        weights = [share, 1 - share]
        assert (front.points @ weights).max() == pytest.approx(
            (published @ weights).max(), abs=1e-4
        )


def test_logs_files_and_explanations(tmp_path):
    model, reward = russell_and_norvig()
    features = np.column_stack([np.minimum(reward, 0), np.maximum(reward, 0)])
    expert = mdp.Policy(np.tile([0.4, 0.4, 0.1, 0.1], (11, 1)))
    exact = mdp.feature_expectations(model, expert, features)
    for horizon in (8, 10_000):  # the rest of the short ones is completed
        game = gs.Game(model, features, mdp.sample(model, expert, 3000, horizon, seed=0))
        assert game.expert_expectations == pytest.approx(exact, abs=0.05)
        solution = gs.solve(game)
        true_margin = (solution.feature_expectations - exact).min()
        assert true_margin - 0.3 < gs.confidence(game, solution, resamples=0).margin <= true_margin
    game.save(tmp_path / "game.npz")
    for copy in (gs.Game.load(tmp_path / "game.npz"), pickle.loads(pickle.dumps(game))):
        assert gs.solve(copy).upper == solution.upper
    assert "mwal" in repr(gs.compare(game, ["auto", "mwal"]))
    assert "sure to end" in repr(gs.explain(game, solution))


def test_a_published_model():
    path = Path(os.environ.get("GAMESOLVERS_DATA", "")) / "prism" / "srv.prism"
    if not path.exists():
        pytest.skip("needs GAMESOLVERS_DATA")
    options = {"features": "-time,interaction", "constants": {"B": 0, "Unf": 0}}
    model, rewards = mdp.from_storm(path, discount=1, **options)
    game = gs.Game(model, rewards, mdp.Policy.from_rows(model, np.ones(model.n_rows)))
    shares = game.features.transformed(np.diag(1 / np.abs(game.expert_expectations)))
    solution = gs.solve(gs.Game(model, shares, [-1, 1]))
    assert solution.converged and solution.lower == pytest.approx(0.220422, abs=1e-6)


@pytest.mark.parametrize("max_steps", [None, 6])
def test_a_penalty_that_can_be_avoided_costs_no_digits(max_steps):
    moves = [(0, 0, -1, -1), (0, {1: 0.7, 0: 0.3}, -1, 0), (0, END, -1e12, 5), (0, 2, 0, 3)]
    moves += [(1, END, 0, -2), (1, END, -1, 0), (2, END, -1e12, 0)]
    model, features = graph(*moves)
    solution = gs.solve(gs.Game(model.with_max_steps(max_steps), features))
    plain = gs.solve(gs.Game(model.with_max_steps(max_steps), features.clip(-100)))
    assert solution.converged and solution.lower == pytest.approx(plain.lower, abs=1e-6)


def test_a_long_route_is_found_in_few_iterations():
    """One may give up anywhere, at a high price. The states come in no useful order."""
    n, route = 2000, np.random.default_rng(0).permutation(2001)
    here, back = route[:-1], route[np.arange(-1, n - 1).clip(0)]
    moves = np.tile(here, 3), np.arange(3 * n) // n, np.r_[route[1:], back, [route[-1]] * n]
    model = mdp.MDP.from_transitions(
        *moves, np.ones(3 * n), start=route[0], discount=1, terminal=route[-1:]
    )
    plan = mdp.plan(model, np.outer(~model.terminal, [-1, -1, -2 * n]))
    assert plan.value == pytest.approx(-n) and plan.iterations < 5


def test_a_last_action_that_stays_put_has_no_flow():
    game = gs.Game(*graph((0, END, -1, -3), (0, END, -3, -1), (0, 0, -1, -1)))
    assert gs.solve(game, "interior-point").lower == pytest.approx(-2)


def test_a_floor_of_zero_on_a_feature_that_is_always_zero():
    game = gs.Game(*graph((0, 0, 0, -1), (0, END, 0, 1)), [-0.7, 0], at_least={"f0": 0})
    solution = gs.solve(game)
    assert solution.meets_floors and solution.lower == pytest.approx(0.7)


@pytest.mark.parametrize(("cost", "value", "alerts"), [(0, -2, 1), (-1, -4, 0)])
def test_stopping_short_of_a_marked_end_gives_an_alert(cost, value, alerts):
    game = gs.Game(*graph((0, END, -4), (0, {1: 0.25, END: 0.75}, -2), (1, 1, cost)))
    solution = gs.solve(game)
    assert solution.lower == pytest.approx(value)
    said = gs.explain(game, solution).alerts
    assert sum("25% of episodes the policy stops short" in alert for alert in said) == alerts


def test_a_floor_with_no_room_that_takes_long_episodes():
    back = {0: 1 - 2**-10, END: 2**-10}
    model, features = graph((0, 1, 0, -1), (0, END, 0, 0), (0, 0, 0, 0), (1, back, 2**-10, 0))
    solution = gs.solve(gs.Game(model, features, at_least={"f0": 1}))
    assert solution.converged and solution.lower == pytest.approx(-1024)
