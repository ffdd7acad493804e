"""Inputs that are easy to get wrong, and output that is easy to misread."""

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from tests.small_games import three_ways

ROUTES = {"state": [0, 0], "action": ["bus", "taxi"], "next_state": [0, 0], "probability": [1, 1]}
GRID = {"episode": [0, 0, 0], "x": [0, 1, 0], "y": [5, 5, 5], "action": ["a", "b", "b"]}


def routes(columns=None, unknown_sign=False, **extra):
    options = {"columns": columns, "unknown_sign": unknown_sign}
    return gs.game_from_tables(transitions=ROUTES | extra, start_state=0, discount=0.5, **options)


@pytest.mark.parametrize("header", ["cost", "Travel time (min)", "penalties"])
def test_a_column_that_looks_like_a_cost_needs_its_sign(header):
    fares = {header: [2.0, 9.5]}
    for columns in (None, {"feature": header}):
        with pytest.raises(gs.InputError, match=r"may be a cost.*'cost'.*'gain'"):
            routes(columns, **fares)
    for columns in ({"cost": header}, {"cost": header, "feature": header}):
        game = routes(columns, **fares)
        assert game.names == (f"-{header}",) and gs.solve(game).lower == pytest.approx(-4)
    assert gs.solve(routes({"gain": header}, **fares)).lower == pytest.approx(19)
    assert routes(unknown_sign=header, **fares).k == 3
    with pytest.raises(gs.InputError, match="two roles"):
        routes({"cost": header, "gain": header}, **fares)


def test_columns_whose_sign_is_plain_are_taken_as_they_are():
    game = routes({"cost": "fare"}, cost=[-2.0, 0.5], time_saved=[1.5, 3], fare=[1, 2.5])
    assert set(game.names) == {"cost", "time_saved", "-fare"}


def test_a_policy_may_have_its_state_in_several_columns():
    pay = {"x": [0, 1], "y": [5, 5], "pay": [0, 1]}
    game = gs.game_from_tables(
        demos=GRID, features=pay, discount=0.5, columns={"state": ["x", "y"]}
    )
    policy = {"x": [0, 1], "y": [5, 5], "action": ["a", "b"]}
    renamed = {"p": [0, 1], "q": [5, 5], "action": ["a", "b"]}
    for found in (gs.score(game, policy), gs.score(game, renamed, columns={"state": ["p", "q"]})):
        assert found.totals_in_model == pytest.approx([2 / 3])


@pytest.mark.parametrize(
    "tables", [{"features": {"state": [0], "pay": [1]}}, {"transitions": ROUTES}]
)
def test_forgotten_bins_are_suggested(tables):
    demos = {"episode": [0, 0], "heat": [41.5, 77.25], "action": ["bus", "bus"]}
    with pytest.raises(gs.InputError, match="'heat' holds measurements, give `bins`"):
        gs.game_from_tables(demos=demos, discount=0.5, columns={"state": "heat"}, **tables)


def test_a_misspelt_keyword_is_laid_at_the_function_that_got_it():
    with pytest.raises(gs.InputError, match=r"compare has no keyword 'timelimit'.*'time_limit'"):
        gs.compare(three_ways(), timelimit=1)
    with pytest.raises(gs.InputError, match=r"game_from_tables has no keyword 'demo'.*'demos'"):
        gs.game_from_tables(demo=GRID, discount=0.5)
    with pytest.raises(gs.InputError, match=r"game_from_logs has no keyword 'weight'.*'weights'"):
        gs.game_from_logs([], [[0]], discount=0.5, weight=None)


def test_a_plan_names_the_trap_that_it_took_for_an_end():
    # The road to the goal (1) has a toll, and the ditch (2) has none.
    moves = [0, 0, 2], [0, 1, 0], [1, 2, 2], [1, 1, 1]
    model = mdp.MDP.from_transitions(*moves, start=0, discount=1, terminal=[1])
    assert mdp.plan(model, [[-1, 0], [0, 0], [0, 0]]).unmarked_ends == (2,)
    assert mdp.plan(model, [[1, 0], [0, 0], [0, 0]]).unmarked_ends == ()
    assert mdp.plan(model, [[-1, 0], [0, 0], [-1, 0]]).unmarked_ends == ()


def test_it_is_the_distance_of_an_imitator_that_converges():
    model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
    comparison = gs.compare(gs.Game(model, {"pay": [[1, 0]]}, [1.0]), ["auto", "projection"])
    assert comparison.table()[1] == ["status", "converged", "distance converged"]
    assert "projection: distance converged" in repr(comparison["projection"])


def test_a_solution_in_a_learnt_model_says_so(tmp_path):
    seen = mdp.Demonstrations([[0, 0, 0]], [[0, 1]])
    game = gs.game_from_logs(seen, [[[0.0], [1.0]]], discount=0.5)
    gs.solve(game).save(tmp_path / "solution.npz")
    assert "no guarantee" in repr(gs.Solution.load(tmp_path / "solution.npz"))
    assert "no guarantee" not in repr(gs.solve(three_ways()))


def test_writing_a_policy_does_not_test_the_logs_again(monkeypatch):
    model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
    game = gs.Game(model, np.ones((1, 1)), mdp.Demonstrations([[0, 0]], [[0, 1]]))
    monkeypatch.delattr("gamesolvers.game._game.misfit")
    assert gs.policy_table(game, mdp.Policy([1]))["action"].to_list() == [1]


def test_standardizing_a_game_from_logs_counts_every_state():
    seen = mdp.Demonstrations([[0, 1, 0, 1]], [[0, 0, 0]])
    game = gs.game_from_logs(seen, [[1.0], [50.0]], discount=0.9, standardize=True)
    assert game.units.tolist() == [50]


def test_only_its_own_signed_weight_excuses_a_cost():
    moves = {"state": ["a", "a"], "action": ["x", "y"], "next_state": ["a", "a"]}
    moves |= {"probability": [1, 1], "cost": [1, 5], "speed": [1, 2]}
    options = {"transitions": moves, "start_state": "a", "discount": 0.5}
    others = gs.Box([0.5, -1], [1, 1]), gs.Ball([0.5, 0.1], 0.2), gs.CVaR([[1, 1], [1, -1]], 0.5)
    for weights in others:
        with pytest.raises(gs.InputError, match="cost"):
            gs.game_from_tables(weights=weights, **options)
    assert gs.game_from_tables(weights=gs.Box([-1, 0.5], [1, 1]), **options).k == 2
