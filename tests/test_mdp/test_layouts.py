"""Rewards, features and masks in the order of the transitions are read so, or refused."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gamesolvers as gs
import mdp
from mdp import InLayout, InputError


def arranged(array, layout):
    """An array that is state first, in the layout's order."""
    axes = "san"[: array.ndim]
    return array.transpose([axes.index(axis) for axis in layout if axis in axes])


def world(layout, S, A, **options):
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(S), (S, A)), rng.random((S, A, S))
    model = mdp.MDP.from_arrays(
        arranged(P, layout), layout=layout, start=0, discount=0.9, **options
    )
    return model, R, (P * R).sum(axis=2)


def read(model, reward):
    return mdp.Features(model, {"reward": reward}).matrix().toarray().reshape(model.n_states, -1)


def table(model, features):
    return mdp.Features(model, features).matrix().toarray().reshape(model.n_states, -1)


@pytest.mark.parametrize("layout", ["asn", "sna"])
@pytest.mark.parametrize(("S", "A"), [(3, 2), (2, 3), (3, 1)])
def test_either_order_is_read_where_the_shape_tells(layout, S, A):
    model, R, expected = world(layout, S, A)
    for values in (R, expected, arranged(R, layout), arranged(expected, layout)):
        assert read(model, values) == pytest.approx(expected)
        assert read(model, list(values)) == pytest.approx(expected)
        assert table(model, values[..., None]) == pytest.approx(expected)


@pytest.mark.parametrize("layout", ["asn", "sna"])
def test_a_shape_that_fits_both_orders_must_be_named_in_every_copy_of_the_model(layout, tmp_path):
    model, R, expected = world(layout, 3, 3)
    gs.Game(model, np.eye(3)).save(tmp_path / "game.npz")
    saved = gs.Game.load(tmp_path / "game.npz").model
    for copy in (model, saved, model.with_discount(0.5), pickle.loads(pickle.dumps(model))):
        for call in (lambda: mdp.plan(copy, R), lambda: table(copy, R[..., None])):  # noqa: B023
            with pytest.raises(InputError, match=f"fits the layout '{layout}'"):
                call()
        for order in ("san", "asn", "sna"):
            assert read(copy, InLayout(arranged(R, order), order)) == pytest.approx(expected)
            named = InLayout({"reward": arranged(expected, order)}, order)
            assert table(copy, named) == pytest.approx(expected)
    assert mdp.plan(model, np.ones((3, 3, 3))).value == pytest.approx(10)  # the same either way


def test_pairs_may_come_action_first():
    square, _, expected = world("asn", 3, 3)
    with pytest.raises(InputError, match="layout"):
        mdp.plan(square, expected)
    assert read(square, InLayout(sp.csr_array(expected.T), "as")) == pytest.approx(expected)
    assert read(world("sna", 3, 3)[0], expected) == pytest.approx(expected)

    model, R, expected = world("asn", 3, 2)
    per_action = [sp.csr_array(R[:, action]) for action in range(2)]
    assert read(model, per_action) == pytest.approx(expected)
    column = sp.csr_array(expected.T.reshape(6, 1))
    for use, values in ((read, sp.vstack(per_action)), (read, expected.T.ravel()), (table, column)):
        with pytest.raises(InputError, match="layout"):
            use(model, values)
        assert use(model, InLayout(values, "asn")) == pytest.approx(expected)
    with pytest.raises(InputError, match="features must have shape"):
        table(model, arranged(R, "asn"))  # one reward, and not three features


def test_labels_settle_the_order():
    states, actions = ["z", "y"], ["wait", "go"]
    model, _, expected = world("asn", 2, 2, state_names=states, action_names=actions)
    frame = pd.DataFrame(expected, states, actions).sort_index()
    by_pair = frame.stack().sort_index()
    for values in (frame, frame.T, by_pair, by_pair.swaplevel().sort_index()):
        assert read(model, values) == pytest.approx(expected)
    assert table(model, by_pair.to_frame()) == pytest.approx(expected)
    with pytest.raises(InputError, match="row numbers that are out of order"):
        read(model, pd.Series(expected.ravel(), [2, 0, 3, 1]))


def test_masks_follow_the_same_rule():
    mask = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1]], bool)
    assert np.array_equal(world("asn", 3, 2, available=mask[:, :2].T)[0].available, mask[:, :2])
    assert np.array_equal(world("asn", 3, 3, available=InLayout(mask.T, "as"))[0].available, mask)
    with pytest.raises(InputError, match=r"available.*layout"):
        world("asn", 3, 3, available=mask)
    with pytest.raises(InputError, match="may be a mask or list both"):
        world("san", 2, 2, terminal=[0, 1])


@pytest.mark.parametrize("as_entries", [False, True])
def test_values_that_may_follow_unsorted_rows_are_refused(as_entries, tmp_path):
    def build(states, actions):
        options = {"start": 0, "discount": 0.9, "n_actions": max(actions) + 1}
        if as_entries:
            return mdp.MDP.from_transitions(states, actions, states, [1] * len(states), **options)
        return mdp.MDP(np.eye(2)[states], states, actions, **options)

    assert mdp.plan(build([0, 0, 1, 1], [0, 1, 0, 1]), [0, 1, 0, 0]).value == pytest.approx(10)
    model = build([0, 1, 0, 1], [0, 0, 1, 1])
    gs.Game(model, np.eye(2)).save(tmp_path / "game.npz")
    for copy in (model, model.with_discount(0.9), gs.Game.load(tmp_path / "game.npz").model):
        with pytest.raises(InputError, match="not in order"):
            mdp.plan(copy, [0, 0, 1, 0])
        with pytest.raises(InputError, match="not in order"):
            mdp.Features(copy, sp.eye_array(4))
        for reward in ([[0, 1], [0, 0]], InLayout([0, 1, 0, 0], "sa"), [1, 0], [1, 1, 1, 1]):
            assert mdp.plan(copy, reward).value == pytest.approx(10)
    with pytest.raises(InputError, match="not in order"):
        mdp.plan(build([1, 0], [0, 0]), [0, 1])


def test_masked_and_infinite_values_are_accepted_only_where_they_are_never_read():
    reward = np.ma.masked_equal([[-1, -999]], -999)
    P = np.ma.masked_equal([[[1], [-999]]], -999)
    options = {"layout": "san", "start": 0, "discount": 0.9}
    model = mdp.MDP.from_arrays(P, available=[[True, False]], **options)
    for values in (reward, list(reward), [[-1, -np.inf]]):
        assert mdp.plan(model, values).value == pytest.approx(-10)
    full = mdp.MDP.from_arrays(np.ones((1, 2, 1)), **options)
    with pytest.raises(InputError, match="available"):
        mdp.plan(full, [[-1, -np.inf]])
    hidden = np.ma.masked_equal([0, 1], 1)
    for call in (
        lambda: mdp.plan(full, reward),
        lambda: mdp.plan(full, list(reward)),
        lambda: mdp.Features(full, reward[..., None]),
        lambda: mdp.MDP.from_arrays(P, **options),
        lambda: mdp.Policy(hidden),
        lambda: mdp.Demonstrations([hidden]),
        lambda: mdp.Demonstrations(hidden[None]),
        lambda: world("san", 3, 2, terminal=hidden),
        lambda: gs.Game(full, np.ones((1, 2)), hidden),
    ):
        with pytest.raises(InputError, match="masked"):
            call()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_one_minus_the_rest_is_a_probability(dtype):
    row = np.array([0.8, 0.1, 0.1, 0], dtype)
    row[3] = 1 - row[0] - row[1] - row[2]
    assert row[3] < 0
    options = {"start": row, "discount": 0.9}
    dense = mdp.MDP.from_arrays([[row]] * 4, layout="san", **options)
    listed = mdp.MDP.from_transitions(
        np.repeat(range(4), 4), [0] * 16, np.tile(range(4), 4), np.tile(row, 4), **options
    )
    for model in (dense, listed):
        assert (model.transitions.nnz, model.start[3]) == (12, 0)
        assert mdp.plan(model, np.ones(4)).value == pytest.approx(10)
    assert mdp.Policy([row]).probabilities[0, 3] == 0
    with pytest.raises(InputError, match="probability -1e-09"):
        mdp.Policy([[1, -1e-9]])


def test_a_missing_flag_does_not_end_an_episode():
    with pytest.raises(InputError, match="ends must be true or false, not nan"):
        mdp.MDP.from_transitions([0], [0], [0], [1], ends=[np.nan], start=0, discount=0.9)


def test_a_goals_reward_is_not_lost_in_a_terminal_state():
    model = mdp.MDP.from_arrays(
        [[[0, 1]] * 2] * 2, layout="san", start=0, discount=0.9, terminal=[1]
    )
    staying = np.array([[[0, 0]] * 2, [[0, 1]] * 2])
    for reward in (
        [[0, 0], [1, 1]],
        [[-1, -1], [0, 5]],
        staying,
        sp.csr_array(staying.reshape(4, 2)),
    ):
        with pytest.raises(InputError, match="state 1 is terminal"):
            mdp.plan(model, reward)
    with pytest.raises(InputError, match=r"state 1 is terminal.*value of 7"):
        mdp.Features(model, sp.csr_array([[1, 0], [1, 0], [1, 0], [1, 7]]))
    for reward, value in (
        ([0, 1], 0.9),
        ([[[0, 1]] * 2] * 2, 1),
        ([[-1, -2]] * 2, -1),
        ([[2, 3], [0, np.nan]], 3),
    ):
        assert mdp.plan(model, reward).value == pytest.approx(value)
