"""Inputs in the forms that people have them, and slips that must not pass in silence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import gamesolvers as gs
import mdp
from gamesolvers.testing import fork

RNG = np.random.default_rng(0)
P, F, R = RNG.dirichlet(np.ones(3), (3, 2)), RNG.random((3, 2)), RNG.random((3, 2, 3))
STATES, ACTIONS = ["low", "mid", "high"], ["wait", "go"]


def model(P=P, **options):
    named = {"start": 0, "discount": 0.9, "state_names": STATES, "action_names": ACTIONS}
    return mdp.MDP.from_arrays(P, layout="san", **(named | options))


def table(features, **options):
    return gs.Game(model(), features, **options).features.matrix().toarray()


def test_labelled_tables_are_aligned_with_the_model():
    frame = pd.DataFrame(F, STATES, ACTIONS)
    shuffled = frame.sort_index()[["go", "wait"]]
    assert np.array_equal(table(frame.sort_index()), table(F))
    assert np.array_equal(table(pd.DataFrame(F).iloc[::-1]), table(F))
    assert mdp.plan(model(), shuffled).value == mdp.plan(model(), F).value
    assert mdp.plan(model(), shuffled["go"]).value == mdp.plan(model(), F[:, 1]).value
    assert model(start=pd.Series({"high": 1.0, "low": 0, "mid": 0})).start.tolist() == [0, 0, 1]
    best = shuffled.eq(shuffled.max(axis=1), axis=0)
    assert np.array_equal(model(available=best).available, F.max(axis=1, keepdims=True) == F)


def test_labels_that_cannot_be_aligned_are_refused():
    with pytest.raises(mdp.InputError, match="no state 'mid'"):
        table(pd.DataFrame(F, ["low", "middle", "high"]))
    policy = mdp.Policy(pd.DataFrame([[1, 0]] * 3, STATES, ["go", "wait"]))
    with pytest.raises(mdp.InputError, match="actions are not in the model's order"):
        mdp.occupancy(model(), policy)


@pytest.mark.parametrize(
    "terminal",
    [
        [2],
        {"high"},
        [0, 0, 1],
        np.array([0.0, 0, 1]),
        pd.Series([False, False, True], dtype=object),
    ],
)
def test_terminal_states_as_a_list_or_a_mask(terminal):
    assert model(terminal=terminal).terminal.tolist() == [False, False, True]


def test_a_number_that_names_another_state_is_refused():
    with pytest.raises(mdp.InputError, match="another's name"):
        model(state_names=[1, 2, 3], start=1)
    assert model(state_names=[1, 2, 3], start="1").start[0] == 1


def test_other_sparse_forms():
    assert np.array_equal(table(sp.dok_array(F)), table(F))
    per_action = [sp.csr_array(R[:, action]) for action in range(2)]
    assert mdp.plan(model(), per_action).value == pytest.approx(mdp.plan(model(), R).value)


def test_names_select_from_a_mapping():
    assert np.array_equal(table({"a": F[:, 0], "b": F[:, 1]}, names=["b", "a"]), table(F[:, ::-1]))


@dataclass(frozen=True)
class Lenient(gs.Solver):
    def candidates(self, game, oracle):
        oracle.tolerance = 10
        yield gs.Candidate(oracle.best_response(oracle.weights))


def test_a_solver_cannot_move_the_goal():
    solution = gs.solve(fork((1, 0), (0, 1)), Lenient(), tol=1e-9)
    assert (solution.converged, solution.tolerance) == (False, 1e-9)


def test_only_true_from_a_callback_stops_a_solve():
    assert gs.solve(fork((1, 0), (0, 1)), callback=lambda progress: 17).converged


def test_a_loose_tolerance_does_not_blur_the_summary():
    summary = gs.compare(fork((0.5,), (0.25,)), "auto", tol=10).summary()
    assert summary.startswith("The game's value is between 0.4999999 and 0.5000001:")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: model(sp.csr_array((np.ones(6), [1, 2, 3] * 2, range(7)), (6, 3))), "malformed"),
        (lambda: gs.Game(model(P[::-1]), mdp.Features(model(), R[..., None])), "another model"),
        (lambda: mdp.plan(P, F), "must be an mdp.MDP"),
        (lambda: mdp.occupancy(P, [0, 0, 0]), "must be an mdp.MDP"),
        (lambda: gs.solve(fork((1,)), tol=np.inf), "finite"),
        (lambda: gs.solve(fork((1,)), callback=3), "function"),
        (lambda: gs.Blend.of([mdp.Policy([0])]), "Response"),
    ],
)
def test_slips_are_refused(call, message):
    with pytest.raises(mdp.InputError, match=message):
        call()
