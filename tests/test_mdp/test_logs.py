"""Demonstrations, sampling, and estimation against exact evaluation."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import mdp
from mdp import Demonstrations, InputError
from mdp.logs._estimate import Estimator


def coin_model(discount=0.5, **options):
    """One live state that ends with probability 1/2 a step, in state 1."""
    P = [[[0.5, 0.5]], [[0, 1]]]
    options = {"terminal": [1]} | options
    return mdp.MDP.from_arrays(P, layout="san", start=0, discount=discount, **options)


def random_world(ending, discount=0.9, S=6, A=3):
    """A model whose episodes never end, end in a terminal state, or end on transitions."""
    rng = np.random.default_rng(3)
    state, action, following = np.indices((S, A, S)).reshape(3, -1)
    model = mdp.MDP.from_transitions(
        state,
        action,
        following,
        rng.dirichlet(np.ones(S), S * A).ravel(),
        ends=(following + action) % 5 == 0 if ending == "transitions" else None,
        terminal=[S - 1] if ending == "terminal" else None,
        start=np.r_[np.full(S - 1, 1 / (S - 1)), 0],
        discount=discount,
    )
    return model, mdp.Policy(rng.dirichlet(np.ones(A), S)), rng


def line():
    """0 → 1 → 2, which is terminal. Action 1 stays, and is unavailable in state 1."""
    return mdp.MDP.from_transitions(
        [0, 0, 1], [0, 1, 0], [1, 0, 2], [1, 1, 1], start=0, discount=0.5, terminal=[2]
    )


def test_every_form_of_episodes_gives_the_same_logs():
    states, actions = [[0, 0, 1, 2], [0, 1]], [[1, 0, 0], [0]]
    episodes = list(zip(states, actions, [True, False], strict=True))
    forms = [
        Demonstrations(states, actions, [True, False]),
        Demonstrations(map(np.array, states), (np.array(a, float) for a in actions), [1, 0]),
        Demonstrations(
            [SimpleNamespace(obs=np.c_[s], acts=np.array(a), terminal=t) for s, a, t in episodes]
        ),
        Demonstrations(
            SimpleNamespace(observations=s, actions=a, terminations=[False] * (len(a) - 1) + [t])
            for s, a, t in episodes
        ),
    ]
    for logs in [*forms, pickle.loads(pickle.dumps(forms[0]))]:
        assert [s.tolist() for s in logs.states] == states
        assert [a.tolist() for a in logs.actions] == actions
        assert logs.terminated.tolist() == [True, False]


def test_an_array_of_episodes_is_copied():
    array = np.array([[0, 1], [0, 0]], np.int32)
    logs = Demonstrations(array)
    array[:] = 7
    assert logs.select([1, 0]).step_states.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "at least one episode"),
        (([0, 1, 2],), "a sequence of whole numbers for each episode"),
        (([[0], []],), "episode 1 has no states"),
        (([[0.5]],), "whole numbers"),
        (([[-1]],), "from 0 to"),
        (([[10**12]],), "from 0 to"),
        (([["a"]],), "for labels"),
        (([[[0, 1], [1, 1]]],), "one whole number a step"),
        (([[0, 1, 2]], [[0]]), "3 states and 1 actions"),
        (([[0], [0]], [[0]]), "2 episodes of states, 1 of actions"),
        (([[0]], None, [True, False]), "each of the 1 episodes"),
    ],
)
def test_malformed_episodes_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Demonstrations(*arguments)


@pytest.mark.parametrize(
    ("states", "actions", "terminated", "message"),
    [
        ([0, 0, 2], None, False, "step 1: the model gives state 0 no chance of leading to state 2"),
        ([0, 1], [1], False, "step 0: the model gives state 0, action 1 no chance"),
        ([0, 1], [0, 1], False, "step 1: state 1, action 1 is unavailable"),
        ([0, 1, 2, 0], None, False, "step 2: the model ends the episode"),
        ([0, 0], None, True, "step 1: the episode is marked terminated"),
        ([1, 2], None, False, "step 0: the model never starts in state 1"),
        ([0, 3], None, False, "step 1: there is no state 3"),
        ([0], [2], False, "step 0: there is no action 2"),
    ],
)
def test_impossible_steps_are_named(states, actions, terminated, message):
    logs = Demonstrations([[0], states], actions and [[0], actions], [False, terminated])
    with pytest.raises(InputError, match=f"episode 1, {message}"):
        logs.feature_expectations(line(), np.eye(3))


@pytest.mark.parametrize("actions", [None, [[1]]])
def test_impossible_moves_may_be_allowed(actions):
    logs = Demonstrations([[0, 2]], actions, strict=False)
    assert logs.estimate(line(), np.eye(3)).total == pytest.approx([1, 0, 0.5])


def test_long_rows_are_searched_in_full():
    size = 50
    state, action, jump = np.indices((size, size // 2, size // 2)).reshape(3, -1)
    model = mdp.MDP.from_transitions(
        state, 2 * action, 2 * jump, np.full(len(jump), 2 / size), start=0, discount=0.5
    )
    for n in range(size - 1):
        for logs in (Demonstrations([[0, n]], [[0]]), Demonstrations([[0]], [[n]])):
            if n % 2:
                with pytest.raises(InputError, match=r"no chance|unavailable"):
                    logs.feature_expectations(model, np.ones((size, 1)))
            else:
                assert logs.feature_expectations(model, np.ones((size, 1))) == pytest.approx(2)


def test_a_terminal_state_counts_once_however_it_is_logged():
    for logs in (
        Demonstrations([[0, 1, 2]]),
        Demonstrations([[0, 1, 2, 2, 2]], [[0, 0, 1, 0, 1]]),
        Demonstrations([[0, 1]], [[0, 0]], True),
    ):
        for tail in ("complete", "drop"):
            assert logs.feature_expectations(line(), np.eye(3), tail) == pytest.approx(
                [1, 0.5, 0.25]
            )


@pytest.mark.parametrize("terminal", [[1], None], ids=["terminal", "absorbing"])
@pytest.mark.parametrize("with_end_state", [True, False])
@pytest.mark.parametrize("with_actions", [True, False])
def test_model_and_terminated_logs_agree_on_four_thirds(terminal, with_end_state, with_actions):
    """Each length is in its exact proportion; the last episode is cut off."""
    model, features = coin_model(terminal=terminal), [[1], [0]]
    lengths = [1, 1, 1, 1, 2, 2, 3]
    states = [[0] * n + [1] * with_end_state for n in lengths] + [[0] * (3 + with_end_state)]
    actions = [[0] * n for n in [*lengths, 3]] if with_actions else None
    logs = Demonstrations(states, actions, [True] * 7 + [False])
    assert mdp.feature_expectations(model, mdp.Policy([0, 0]), features) == pytest.approx(4 / 3)
    assert logs.feature_expectations(model, features) == pytest.approx(4 / 3)


def test_dropping_the_tail_gives_the_plain_average():
    model, policy, rng = random_world("never")
    features, logs = rng.normal(size=(6, 2)), mdp.sample(model, policy, 20, 7, seed=0)
    plain = np.mean([0.9 ** np.arange(7) @ features[states] for states in logs.states], axis=0)
    estimate = logs.estimate(model, features)
    assert logs.feature_expectations(model, features, "drop") == pytest.approx(plain)
    assert estimate.seen == pytest.approx(plain)
    assert estimate.tail_share == pytest.approx(0.9**7)


@pytest.mark.parametrize("shape", [(6, 2), (6, 3, 2), (6, 3, 6, 2)], ids=str)
@pytest.mark.parametrize(
    ("ending", "discount"),
    [("never", 0.9), ("terminal", 0.9), ("transitions", 0.9), ("terminal", 1), ("transitions", 1)],
)
def test_short_logs_estimate_the_exact_expectations(ending, discount, shape):
    model, policy, rng = random_world(ending, discount)
    features = rng.random(shape) ** 3
    if len(shape) > 2:
        features[model.terminal] = 0
    exact = mdp.feature_expectations(model, policy, features)
    logs = mdp.sample(model, policy, 40_000, 4, seed=1)
    last = logs.ptr[1:] - 1
    acted = logs.step_actions.copy()
    acted[last] = -1
    # Three steps each, with a flag for the third move in place of the state that it led to.
    kept = (logs.times < 3) & (logs.step_actions >= 0)
    lengths = np.add.reduceat(kept, logs.ptr[:-1], dtype=int)
    forms = [
        logs,
        Demonstrations.from_steps(logs.step_states, acted, logs.lengths, logs.terminated),
        Demonstrations.from_steps(
            logs.step_states[kept], logs.step_actions[kept], lengths, logs.terminated
        ),
    ]
    if len(shape) == 2:
        forms.append(
            Demonstrations.from_steps(logs.step_states, None, logs.lengths, logs.terminated)
        )
    for form in forms:
        assert form.feature_expectations(model, features) == pytest.approx(exact, rel=0.02)
    assert logs.feature_expectations(model, features, "drop") != pytest.approx(exact, rel=0.1)


def test_hidden_actions_are_inferred():
    model, policy, _ = random_world("never")
    logs = mdp.sample(model, policy, 3_000, 100, seed=0)
    bare = Demonstrations.from_steps(logs.step_states, None, logs.lengths)
    fitted = Estimator(bare, mdp.Features(model, np.eye(6))).behaviour()
    assert fitted == pytest.approx(policy.row_probabilities(model), abs=0.05)


def test_logs_without_actions_need_features_that_do_not_depend_on_them():
    model, _, rng = random_world("never")
    logs, on_states = Demonstrations([[0, 1, 2]]), rng.random((6, 2))
    on_pairs = np.repeat(on_states[:, None], 3, axis=1)
    expected = logs.feature_expectations(model, on_states)
    assert logs.feature_expectations(model, on_pairs) == pytest.approx(expected)
    on_pairs[4, 1, 1] += 1
    with pytest.raises(InputError, match="feature 'f1' depends on the action in state 4"):
        logs.feature_expectations(model, on_pairs)


def test_sampling_follows_its_seed_and_horizon():
    model, policy, _ = random_world("transitions")
    first, again, other = (mdp.sample(model, policy, 50, 5, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.step_states, again.step_states)
    assert not np.array_equal(first.step_states, other.step_states)
    assert first.lengths.max() == 5
    assert first.terminated[first.lengths < 5].all()


def test_a_mixture_keeps_one_component_for_a_whole_episode():
    model, _, _ = random_world("never")
    mixture = mdp.MixedPolicy([np.zeros(6, int), np.ones(6, int), np.full(6, 2)], [0.25, 0, 0.75])
    actions = np.array(mdp.sample(model, mixture, 10_000, 4, seed=0).actions)
    assert (actions == actions[:, :1]).all()
    assert np.bincount(actions[:2_000, 0]) / 2_000 == pytest.approx([0.25, 0, 0.75], abs=0.03)


def test_a_vast_horizon_costs_nothing_where_episodes_end_and_is_refused_elsewhere():
    logs = mdp.sample(coin_model(1), mdp.Policy([0, 0]), 10_000, 10**15, seed=0)
    assert logs.terminated.all()
    assert logs.lengths.mean() == pytest.approx(3, abs=0.05)
    model, policy, _ = random_world("never")
    with pytest.raises(InputError, match="past the limit"):
        mdp.sample(model, policy, 10, 10**15, seed=0)
