"""Experts in each form, unknown signs, and the game's own checks."""

import pickle

import numpy as np
import pandas as pd
import pytest

import gamesolvers as gs
import mdp
from gamesolvers.testing import fork
from tests.small_games import one_state

OUTCOMES = (1, 4), (3, -2)
NAMES = ["a", "b"]


@pytest.mark.parametrize(
    "expert",
    [
        [2, 1],
        {"b": 1, "a": 2},
        pd.Series({"b": 1, "a": 2}),
        mdp.Policy([[0.5, 0.5], [1, 0], [1, 0]]),
        mdp.MixedPolicy([[0, 0, 0], [1, 0, 0]], [0.5, 0.5]),
    ],
    ids=lambda expert: type(expert).__name__,
)
def test_every_form_of_expert_gives_the_same_game(expert):
    game = fork(*OUTCOMES, expert=expert, names=NAMES)
    assert game.has_expert
    assert game.expert_expectations == pytest.approx([2, 1])


def test_with_no_expert_the_expectations_are_zero():
    game = fork(*OUTCOMES)
    assert not game.has_expert
    assert game.expert_expectations.tolist() == [0, 0]
    assert gs.solve(game).lower == pytest.approx(1.75, abs=1e-5)


def test_unknown_signs_make_the_value_minus_the_largest_difference():
    game = fork((0, 0), (1, 0), expert=(0.5, 0.3), names=NAMES, unknown_sign=True)
    assert game.names == ("a", "b", "-a", "-b", "zero")
    assert gs.solve(game).lower == pytest.approx(-0.3, abs=1e-6)


def test_a_feature_of_unknown_sign_is_matched_and_the_others_improve():
    game = fork((0, 0), (0, 1), (1, 5), expert=(0, 0), names=NAMES, unknown_sign=["a"])
    assert game.names == ("a", "b", "-a", "zero")
    assert gs.solve(game).feature_expectations[:2] == pytest.approx([0, 1], abs=1e-5)


def test_features_are_scaled_one_by_one_only_on_request():
    assert fork(*OUTCOMES).scale == 4
    assert gs.solve(fork((1, 0), (0, 100))).lower == pytest.approx(100 / 101, abs=1e-5)
    assert gs.solve(fork((1, 0), (0, 100), standardize=True)).lower == pytest.approx(0.5, abs=1e-5)


def test_a_game_is_frozen_and_pickles():
    game = pickle.loads(pickle.dumps(fork(*OUTCOMES, expert=[2, 1], names=NAMES)))
    assert gs.solve(game).to_dict()["margins"] == pytest.approx({"a": 0, "b": 0}, abs=1e-5)
    with pytest.raises(AttributeError, match="immutable"):
        game.scale = 2
    with pytest.raises(ValueError, match="read-only"):
        game.expert_expectations[0] = 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"expert": [1, 2, 3]}, r"must have shape \(2,\)"),
        ({"expert": np.full((3, 2), 0.5)}, r"give a policy as mdp.Policy"),
        ({"expert": [1, np.nan]}, "feature 'b' is nan"),
        ({"expert": {"a": 1}}, "no value for feature 'b'"),
        ({"expert": {"a": 1, "b": 1, "c": 1}}, "'c', which is no feature"),
        ({"expert": "best"}, "real numbers"),
        ({"unknown_sign": ["c"]}, "unknown_sign has 'c'"),
        ({"scale": 1}, r"at least max\|φ\| = 4"),
        ({"tail": "keep"}, "tail must be"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(gs.InputError, match=message):
        fork(*OUTCOMES, names=NAMES, **options)


def test_the_arguments_in_the_wrong_order_are_refused():
    with pytest.raises(gs.InputError, match=r"must be an mdp\.MDP"):
        gs.Game([[1]], one_state())
    with pytest.raises(gs.InputError, match="must be a Game"):
        gs.solve(one_state())


@pytest.mark.parametrize("max_steps", [None, 2])
def test_new_weights_forget_what_a_solve_found_of_the_old(max_steps):
    model = mdp.MDP.from_arrays(
        [[[1], [1], [1]]], layout="san", start=0, discount=0.5, max_steps=max_steps
    )
    features, box = {"gain": [[1, 2, 0]], "cost": [[0, 1, 1e12]]}, gs.Box([1, -2], [1, -1.5])
    used = gs.Game(model, features)
    gs.solve(used)
    changed = used.with_rules(box)
    assert changed.extent.rows.tolist() == [True, True, False]  # the cost is now a penalty
    found, fresh = gs.solve(changed), gs.solve(gs.Game(model, features, weights=box))
    assert found.converged and found.lower == pytest.approx(1.5 if max_steps else 2, abs=1e-5)
    assert (found.lower, found.upper, found.tolerance) == (
        fresh.lower,
        fresh.upper,
        fresh.tolerance,
    )
