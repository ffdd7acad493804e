"""Every input form gives one model, and bad input is refused by name."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import mdp
from tests.small_games import one_state, random_arrays

P, START = random_arrays(0, states=3, actions=3)  # S = A, where a shape cannot tell the layout


def build(transitions=P, **changes):
    options = {"layout": "san", "start": START, "discount": 0.9} | changes
    return mdp.MDP.from_arrays(transitions, **options)


def changed(index, value):
    result = P.copy()
    result[index] = value
    return result


@pytest.mark.parametrize(
    ("layout", "transitions"),
    [
        ("san", P),
        ("san", P.tolist()),
        ("asn", P.transpose(1, 0, 2)),
        ("sna", P.transpose(0, 2, 1)),
        ("san", sp.csr_array(P.reshape(9, 3))),
        ("san", sp.coo_matrix(P.reshape(9, 3))),
        ("asn", [sp.csc_matrix(P[:, action]) for action in range(3)]),
    ],
)
def test_every_layout_gives_the_same_rows(layout, transitions):
    model = build(transitions, layout=layout)
    np.testing.assert_allclose(model.transitions.toarray(), P.reshape(9, 3), atol=1e-15)
    assert model.row_state.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert model.row_action.tolist() == [0, 1, 2] * 3


def test_listed_transitions_come_in_any_order_and_repeats_add_up():
    entries = np.tile(np.argwhere(P), (2, 1))
    entries = np.random.default_rng(0).permutation(entries).T
    model = mdp.MDP.from_transitions(*entries, P[*entries] / 2, start=START, discount=0.9)
    np.testing.assert_allclose(model.transitions.toarray(), P.reshape(9, 3), atol=1e-15)


@pytest.mark.parametrize(
    ("transitions", "changes", "message"),
    [
        (changed((1, 2), [0.5, 0.5, 0.05]), {}, "state 1, action 2 sum to 1.05"),
        (changed((1, 2), [1.5, -0.5, 0]), {}, "state 1, action 2 has probability -0.5"),
        (changed((2, 0, 1), np.nan), {}, "state 2, action 0 has probability nan"),
        (changed((2, 0, 1), np.inf), {}, "state 2, action 0 has probability inf"),
        (changed((0, 1), 0), {}, "state 0, action 1 sum to 0.*unavailable"),
        (
            changed((1, 2), 0.35),
            {"state_names": ["a", "b", "c"], "action_names": ["x", "y", "z"]},
            "state 'b', action 'z' sum to 1.05",
        ),
        (P, {"available": [[1, 1, 1], [0, 0, 0], [1, 0, 0]]}, "state 1 has no available action"),
        (P, {"available": [True, True, True]}, "available must be"),
        (P, {"layout": "sas"}, "layout must be one of"),
        (P[:, :, :2], {}, "3 states but 2 next states"),
        (P[0], {}, "three axes"),
        ([[[1.0], [0.5, 0.5]]], {}, "regular array"),
        (P.astype(complex), {}, "real numbers"),
        (sp.csr_array(P.reshape(9, 3)), {"layout": "asn"}, 'layout "san"'),
        (np.zeros((0, 2, 0)), {}, "at least one state"),
        (P, {"start": [0.5, 0.4, 0]}, "start distribution sums to 0.9"),
        (P, {"start": [1.5, -0.5, 0]}, "start distribution has -0.5"),
        (P, {"start": [0.5, 0.5]}, r"start distribution must have shape \(3,\)"),
        (P, {"start": 3}, "start state must be from 0 to 2"),
        (P, {"discount": 1.01}, "discount must be from 0 to 1"),
        (P, {"discount": -0.1}, "discount must be from 0 to 1"),
        (P, {"discount": np.nan}, "discount must be one number"),
        (P, {"max_steps": 0}, "max_steps must be"),
        (P, {"terminal": [-1]}, "terminal states must be from 0 to 2"),
        (P, {"state_names": ["a", "a", "b"]}, "'a' is repeated"),
        (P, {"action_names": ["a"]}, "3 actions but 1 action names"),
    ],
)
def test_bad_input_names_its_cause(transitions, changes, message):
    with pytest.raises(mdp.InputError, match=message):
        build(transitions, **changes)


def test_the_error_family_is_a_value_error():
    assert issubclass(mdp.InputError, ValueError)
    with pytest.raises(mdp.InputError, match=r'pip install "\.\[plot\]"'):
        mdp.require("a_module_that_is_not_installed", extra="plot")


def test_a_size_past_the_limit_is_refused_before_it_is_allocated():
    with pytest.raises(mdp.InputError, match="past the limit"):
        mdp.MDP.from_transitions([0], [0], [10**12], [1.0], start=0, discount=0.9)


def test_float32_thirds_are_accepted_and_normalised():
    third = np.float32(1 / 3)
    model = build(np.full((3, 1, 3), third), start=np.full(3, third), discount=0.999999)
    assert mdp.plan(model, np.ones(3)).value == pytest.approx(1e6, rel=1e-8)


def test_unavailable_and_terminal_rows_may_hold_anything():
    transitions = changed((0, 1), np.nan)
    transitions[2] = 0
    available = [[1, 0, 1], [1, 1, 1], [0, 0, 0]]
    model = build(transitions, available=available, terminal=[2])
    assert model.n_rows == 6
    assert model.rows([0, 0, 1], [1, 2, 0]).tolist() == [-1, 1, 2]


def test_a_model_is_frozen_and_does_not_share_the_callers_arrays():
    matrix, start = sp.csr_array(P.reshape(9, 3)), START.copy()
    model = build(matrix, start=start)
    matrix.data[:], start[:] = 7, 7
    assert model.transitions.max() <= 1
    assert model.start.max() <= 1
    with pytest.raises(AttributeError, match="immutable"):
        model.discount = 0.5
    with pytest.raises(ValueError, match="read-only"):
        model.transitions.data[0] = 0.5


def test_a_model_survives_pickling_and_a_new_discount():
    model = build(terminal=["c"], state_names=["a", "b", "c"])
    copy = pickle.loads(pickle.dumps(model)).with_discount(0.5)
    assert (copy.transitions != model.transitions).nnz == 0
    assert copy.terminal.tolist() == [False, False, True]
    assert (copy.state_label(1), copy.horizon) == ("b", 2)


def test_at_discount_one_the_horizon_is_the_longest_expected_episode():
    # Action 0 ends with probability 1/2, and action 1 with 1/10.
    entries = [0, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0], [0.5, 0.5, 0.9, 0.1]
    model = mdp.MDP.from_transitions(*entries, ends=[0, 1, 0, 1], start=0, discount=1)
    assert 10 <= model.horizon < 10.001
    assert one_state(discount=0.75).horizon == 4
