"""Section 6: the pessimistic model that logs induce."""

import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from mdp import Demonstrations

# Action 0 in state 0 is seen five times, in state 1 twice, and action 1 once.
LOGS = Demonstrations([[0, 0, 0, 0, 1, 1, 1], [1, 0, 0]], [[0] * 6, [1, 0]])
FEATURES = np.array([[2.0, -1], [3, -4]])
section6 = partial(gs.game_from_logs, method="section6")


def test_frequent_pairs_get_their_frequencies_and_the_rest_the_dead_state():
    game = section6(LOGS, FEATURES, discount=0.5, min_visits=2)
    expected = [[0.8, 0.2, 0], [0, 0, 1], [0, 1, 0], [0, 0, 1], [0, 0, 1]]
    assert game.model.transitions.toarray() == pytest.approx(np.array(expected))
    assert game.model.start.tolist() == [0.5, 0.5, 0]
    assert game.features.by_state.toarray()[2].tolist() == [2, -4]
    assert game.evidence.visits.tolist() == [5, 0, 2, 1]
    assert game.support(mdp.Policy([0, 0, 0])) == pytest.approx((0, 1, 0))
    assert game.support(mdp.Policy([1, 0, 0])) == pytest.approx((0, 0.5, 0.5))
    table = gs.policy_table(pickle.loads(pickle.dumps(game)), mdp.Policy([1, 0, 0]))
    assert table.rows() == [(0, 1, 1.0, 0, "no evidence", True), (1, 0, 1.0, 2, "free", True)]


def test_the_dead_state_is_the_worst_for_both_signs_of_a_doubled_feature():
    game = section6(LOGS, FEATURES, discount=0.5, unknown_sign=True)
    assert game.features.by_state.toarray()[2].tolist() == [2, -4, -3, 1, 0]


def test_the_experts_tail_does_not_fall_into_the_dead_state():
    strict, loose = (section6(LOGS, FEATURES, discount=0.99, min_visits=n) for n in (9, 1))
    assert strict.expert_expectations == pytest.approx(loose.expert_expectations)


def test_the_default_threshold_keeps_a_rare_action_that_the_expert_relies_on():
    def threshold(length):
        logs = Demonstrations([[0] * length + [1, 0]], [[0] * length + [1]])
        return section6(logs, FEATURES, discount=0.9).evidence.min_visits

    assert (threshold(100), threshold(10_000)) == (1, 10)


def test_an_action_that_was_never_logged_is_never_credited():
    """The true value of fork((0,0), (1,1)) is 1, and no number of logs can show it."""
    logs = Demonstrations([[0, 1, 1, 1]] * 100, [[0] * 4] * 100)
    game = section6(logs, [[0, 0], [0, 0], [1, 1]], discount=0.5, n_actions=2)
    assert gs.solve(game).upper == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("with_end_state", [True, False])
def test_terminated_logs_give_four_thirds_with_no_model(with_end_state):
    lengths = [1, 1, 1, 1, 2, 2, 3]
    states = [[0] * n + [1] * with_end_state for n in lengths] + [[0] * (3 + with_end_state)]
    logs = Demonstrations(states, [[0] * n for n in [*lengths, 3]], [True] * 7 + [False])
    game = section6(logs, [[1], [0]], discount=0.5)
    assert game.expert_expectations == pytest.approx(4 / 3)
    assert gs.solve(game).feature_expectations == pytest.approx(4 / 3)


@given(
    seed=st.integers(0, 1000),
    S=st.integers(1, 5),
    episodes=st.sampled_from([1, 5, 300]),
    min_visits=st.integers(1, 6),
    discount=st.sampled_from([0, 0.5, 0.9]),
    on_pairs=st.booleans(),
)
def test_the_true_features_are_at_least_the_models_less_its_error(
    seed, S, episodes, min_visits, discount, on_pairs
):
    rng = np.random.default_rng(seed)
    P = rng.dirichlet(np.full(S, 0.3), (S, 2))
    features = rng.uniform(-1, 1, (S, 2, 2) if on_pairs else (S, 2))
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=discount)
    logs = mdp.sample(model, mdp.Policy(rng.dirichlet([0.3, 0.3], S)), episodes, 12, seed=seed)
    game = section6(logs, features, discount=discount, min_visits=min_visits, n_actions=2)

    known = game.evidence.known
    estimated = game.model.transitions.toarray()[: 2 * S, :S]
    errors = np.abs(estimated - P.reshape(2 * S, S)).sum(axis=1)[known]
    assert (errors <= game.evidence.row_errors(1e-6)[0][known]).all()
    allowance = discount * errors.max(initial=0) / (1 - discount) ** 2
    for table in (gs.solve(game).policy.probabilities, np.eye(2)[[*rng.integers(2, size=S), 0]]):
        promised = mdp.feature_expectations(game.model, mdp.Policy(table), game.features)
        true = mdp.feature_expectations(model, mdp.Policy(table[:S]), features)
        assert (true >= promised - allowance - 1e-9).all()


@pytest.mark.parametrize(
    ("logs", "options", "message"),
    [
        (Demonstrations([[0, 1]]), {}, "with actions"),
        (Demonstrations([[0]], [[0]]), {}, "no move"),
        (Demonstrations([[0, 2]], [[0]]), {}, "episode 0, step 1: there is no state 2"),
        (LOGS, {"discount": 1, "method": "section6"}, "must be below 1"),
        (LOGS, {"min_visits": 0}, "min_visits"),
        (LOGS, {"available": [[1, 1], [1, 0]]}, "episode 1, step 0: .* is unavailable"),
    ],
)
def test_what_cannot_be_learnt_is_refused(logs, options, message):
    with pytest.raises(gs.InputError, match=message):
        section6(logs, FEATURES, **{"discount": 0.5} | options)


def test_tables_name_the_logged_row_that_has_no_features():
    features = {"state": ["a", "b"], "action": ["go", "go"], "x": [1, 2]}
    demos = {"episode": [7, 7, 7], "step": [0, 1, 2], "state": ["a", "B", "end"]}
    demos |= {"action": ["go", "go", None], "terminated": [0, 0, 1]}
    with pytest.raises(gs.InputError, match=r"row 1: episode '7', step 1: .* no row for state 'B'"):
        gs.game_from_tables(features=features, demos=demos, discount=0.5, method="section6")
    demos["state"][1] = "b"
    game = gs.game_from_tables(features=features, demos=demos, discount=0.5, method="section6")
    assert game.expert_expectations == pytest.approx(2)
    assert gs.policy_table(game, gs.solve(game).policy)["state"].to_list() == ["a", "b"]
