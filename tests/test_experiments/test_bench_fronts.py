"""Our fronts against Storm's."""

from dataclasses import replace

import numpy as np
import pytest

import gamesolvers as gs
from experiments import bench
from experiments.bench._case import Case, Role
from experiments.environments import random_game

pytest.importorskip("stormpy")

JOB = bench.JOBS["front"]


def assert_agreement(game, folder):
    case = Case(folder)
    case.store(game, np.ones(game.k), {})
    ours = JOB.ours.prepare(case)()
    assert ours.finished
    # The reserve is left out: that much finer, Storm loses a corner of csn5.
    for rival in (rival for rival in JOB.baselines if rival.role is Role.MAIN):
        theirs = rival.prepare(case)()
        assert JOB.check(case, ours, theirs) is None
    for shift in (-1e-3, 1e-3):
        assert "off by" in JOB.check(case, ours, replace(theirs, values=theirs.values + shift))


@pytest.mark.parametrize("signs", [(1, 1), (1, -1, 1)])
def test_storm_agrees_on_small_games(signs, tmp_path):
    model = random_game(4, 2, discount=0.8).model
    features = np.random.default_rng(0).random((4, 2, len(signs))) * signs
    assert_agreement(gs.Game(model, features), tmp_path)


def test_storm_agrees_on_an_outside_model(data, tmp_path):
    (instance,) = bench.select(["front"], ["csn5-k2"])
    assert_agreement(instance.build(data), tmp_path)
