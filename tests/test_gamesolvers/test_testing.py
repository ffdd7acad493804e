"""The strategies, the printing of games, and the ways to call the checks."""

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis.strategies import just

import gamesolvers as gs
from gamesolvers.testing import (
    CHECKS,
    Yardstick,
    as_code,
    check_solver,
    fork,
    parametrize_with_checks,
)
from gamesolvers.testing.strategies import games
from tests.reference import Reference
from tests.yardstick import ExactYardstick


def has_unreachable_state(game):
    everything = Reference.of(game).occupancy(game.model.available / game.model.n_actions)
    return game.model.discount > 0 and not everything.sum(axis=1).all()


CORNERS = {
    "ties": lambda g: 1 < len((truth := Reference.of(g)).vertices) < len(truth.policies),
    "an unreachable state": has_unreachable_state,
    "ragged actions": lambda g: not g.model.available[~g.model.terminal].all(),
    "a terminal state": lambda g: g.model.terminal.any(),
    "transitions that end": lambda g: g.model.endings is not None,
    "one feature": lambda g: g.k == 1,
    "a discount near 0": lambda g: 0 < g.model.discount <= 0.01,
    "a discount near 1": lambda g: 0.9999 <= g.model.discount < 1,
    "a discount of 1": lambda g: g.model.discount == 1,
    "an unreachable expert": lambda g: g.has_expert and Reference.of(g).value < -0.1 * g.scale,
    "a value above 0": lambda g: g.has_expert and Reference.of(g).value > 0.01 * g.scale,
    "a tiny probability": lambda g: g.model.transitions.data.min(initial=1) < 1e-8,
}


def test_the_strategies_reach_every_hard_corner():
    missing = dict(CORNERS)

    def completes_the_set(game):
        for corner in [name for name, holds in missing.items() if holds(game)]:
            del missing[corner]
        return not missing

    once = settings(max_examples=300, phases=[Phase.generate])
    find(games(extreme=True), completes_the_set, settings=once)


def test_games_shrink_to_the_smallest():
    game = find(games(), lambda game: game.has_expert and game.features.magnitudes.any())
    assert (game.model.n_states, game.model.n_actions, game.k) == (1, 1, 1)


@given(games(extreme=True))
def test_a_game_printed_as_code_is_the_same_game(game):
    exec(as_code(game), scope := {})
    again = scope["game"]
    assert type(again.expert) is type(game.expert)
    assert np.array_equal(again.expert_expectations, game.expert_expectations)
    assert (again.scale, again.has_expert, again.horizon) == (
        game.scale,
        game.has_expert,
        game.horizon,
    )
    first, second = Reference.of(game), Reference.of(again)
    for name in ("P", "features", "start", "available"):
        assert np.array_equal(getattr(first, name), getattr(second, name))


def test_a_users_own_failing_test_prints_the_game():
    @given(games())
    def has_one_feature(game):
        assert game.k == 1

    with pytest.raises(AssertionError) as caught:
        has_one_feature()
    assert "game = gs.Game(model, features)" in "\n".join(caught.value.__notes__)


@given(games(experts=("policy", "vector")))
def test_the_default_yardstick_agrees_with_enumeration(game):
    ours, exact = Yardstick(game), ExactYardstick(game)
    assert ours.value[0] <= exact.value[0] <= ours.value[1]
    assert ours.distance[0] <= exact.distance[0] <= ours.distance[1]
    weights = np.arange(game.k) - 0.5
    assert ours.best_value(weights) == pytest.approx(exact.best_value(weights), abs=ours.noise)
    vertex = exact.reference.vertices[0]
    by = 1e-2 * ours.reach
    assert not ours.is_dominated(vertex, by) or exact.is_dominated(vertex, by / 2)


def test_checks_follow_the_claims():
    general = ["bounds", "policy", "progress", "inputs", "repeatable"]
    assert check_solver("lp", max_examples=2) == [*general, "exact", "efficient", "weight_sets"]
    assert check_solver(gs.LP(pareto=False), max_examples=2) == [*general, "exact", "weight_sets"]
    assert check_solver("lp", skip=[*general, "weight_sets"], max_examples=2) == [
        "exact",
        "efficient",
    ]


def test_a_check_runs_on_the_callers_own_games():
    easy, hard = fork((1, 1), (0, 0)), fork((1, -1), (-1, 0.9))
    CHECKS["exact"](gs.MWAL(rounds=5), games=just(easy))
    with pytest.raises(AssertionError, match="round_limit"):
        CHECKS["exact"](gs.MWAL(rounds=5), games=just(hard))


def test_the_pytest_form_names_each_case():
    mark = parametrize_with_checks(
        ["lp", gs.MWAL(10)], only=(name for name in ["bounds", "policy"])
    )
    ids = ["lp-bounds", "lp-policy", "mwal-bounds", "mwal-policy"]
    assert [case.id for case in mark.args[1]] == ids


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": ["bonds"]}, "did you mean 'bounds'"),
        ({"only": "exact", "skip": "exact"}, "no check is left"),
        ({"oracle": "noisy"}, "use verify"),
        ({"max_example": 1}, "did you mean 'max_examples'"),
        ({"max_examples": 0}, "max_examples must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gs.InputError, match=message):
        check_solver("lp", **options)
