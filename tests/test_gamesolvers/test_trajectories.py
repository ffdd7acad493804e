"""Logs as other libraries hold them, and logs that end or are cut off between two states."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gamesolvers as gs
import mdp

LOOP = mdp.MDP.from_transitions(
    [0, 0], [0, 0], [0, 0], [0.5, 0.5], ends=[False, True], start=0, discount=0.9
)
ONES = np.ones((1, 1, 1))


class Dataset:
    """Like Minari's, it is no list, and makes its episodes on demand."""

    def __init__(self, ended):
        self.flags = np.array([False, ended])

    def __iter__(self):
        for _ in range(40):
            yield SimpleNamespace(observations=[0, 0, 0], actions=[0, 0], terminations=self.flags)


def rollouts(ended):
    infos = np.array([{}, {"TimeLimit.truncated": not ended}])
    return [SimpleNamespace(obs=[0, 0, 0], acts=[0, 0], terminal=True, infos=infos)] * 40


@pytest.mark.parametrize("source", [Dataset, rollouts, lambda ended: iter(Dataset(ended))])
@pytest.mark.parametrize("ended", [True, False])
def test_datasets_and_trajectories_are_experts(source, ended):
    learnt = gs.game_from_logs(source(ended), ONES, discount=0.9)
    assert learnt.expert_expectations == pytest.approx([1 / 0.55 if ended else 10])
    learnt = gs.game_from_logs(source(ended), ONES, discount=0.9, method="section6")
    assert learnt.expert_expectations == pytest.approx([1.9 if ended else 10])
    game = gs.Game(LOOP, ONES, source(ended))
    assert game.expert.n_episodes == 40
    estimate = game.expert.estimate(LOOP, ONES)
    assert estimate.total == pytest.approx([1.9 if ended else 1.9 + 0.81 / 0.55])


def test_a_feature_may_be_named_like_a_trajectorys_field():
    game = gs.Game(LOOP, {"obs": [[1]]}, pd.Series({"obs": 2.0}))
    assert game.expert_expectations.tolist() == [2]


@pytest.mark.parametrize("standardize", [False, True])
def test_terminated_logs_with_no_model(standardize):
    logs = mdp.Demonstrations([[0, 1]] * 40, [[0]] * 40, terminated=True)
    game = gs.game_from_logs(logs, [[1.0], [1.0]], discount=0.9, standardize=standardize)
    assert game.expert_expectations == pytest.approx([1.9])
    assert gs.solve(game).lower == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("features", [[[0], [1]], [[[0]], [[1]]]], ids=["states", "pairs"])
def test_a_cut_episode_goes_on_from_its_last_state(features):
    logs = mdp.Demonstrations([[0, 1, 1]] * 40, [[0, 0]] * 40)
    model = mdp.MDP.from_arrays([[[0, 1]]] * 2, layout="san", start=0, discount=0.9)
    for game in (gs.Game(model, features, logs), gs.game_from_logs(logs, features, discount=0.9)):
        assert game.expert_expectations == pytest.approx([9])


def test_a_mask_for_logs_is_aligned_by_its_labels():
    logs, names = mdp.Demonstrations([[0, 1]], [[0, 0]]), {"state_names": ["b", "a"]}
    mask = pd.DataFrame([[True, True], [True, False]], ["a", "b"])
    game = gs.game_from_logs(logs, np.eye(2), discount=0.9, available=mask, **names)
    assert game.model.available[:2].tolist() == [[True, False], [True, True]]


@pytest.mark.parametrize("discount", [0, 0.5])
def test_a_constant_leaves_the_allowance_for_sampling_as_it_is(discount):
    model = mdp.MDP.from_arrays(np.ones((1, 2, 1)), layout="san", start=0, discount=discount)
    rng = np.random.default_rng(0)
    actions = [rng.random(length) < 0.05 for length in rng.integers(1, 4, 4000)]
    logs = mdp.Demonstrations([0 * taken for taken in actions], actions)
    games = (gs.Game(model, [[[constant], [constant + 1]]], logs) for constant in (0, 1e7))
    plain, shifted = (gs.confidence(game, mdp.Policy([1]), resamples=0) for game in games)
    assert plain.sampling > 0
    assert shifted.sampling == pytest.approx(plain.sampling, rel=1e-4)


@pytest.mark.parametrize(("gain", "printed"), [(0.99999, "0.9999"), (-1.00001, "-1.001")])
def test_the_proven_margin_is_printed_rounded_down(gain, printed):
    game = gs.Game(LOOP, ONES, rollouts(True)[:2])
    statement = replace(gs.confidence(game, mdp.Policy([0]), resamples=0), margins=np.array([gain]))
    assert f"at least {printed}:" in str(statement)
