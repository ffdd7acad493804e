"""Our games, plans and fronts against Storm's."""

from dataclasses import replace

import numpy as np
import pytest

import gamesolvers as gs
from experiments import bench
from experiments.bench._case import Case
from experiments.environments import random_game
from tests.test_experiments.test_bench import peers

pytest.importorskip("stormpy")


def assert_agreement(name, game, folder):
    job, case = bench.JOBS[name], Case(folder, outside=True)
    case.store(game, np.eye(game.k)[1], {})
    ours = job.ours.prepare(case)()
    assert ours.finished
    for storm in (rival for rival in peers(job) if rival.library == "stormpy"):
        theirs = storm.prepare(case)()
        assert theirs.finished
        assert job.check(case, ours, theirs) is None, storm.name
    for shift in (-1e-3, 1e-3):
        values = None if theirs.values is None else theirs.values + shift
        wrong = replace(theirs, value=theirs.value + shift, values=values)
        assert "off by" in job.check(case, ours, wrong)


@pytest.mark.parametrize("name", ["exact", "plan", "front"])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1, 1)])
def test_storm_agrees_on_small_games(name, signs, tmp_path):
    model = random_game(3, 2, discount=0.8).model
    features = np.random.default_rng(0).random((3, 2, len(signs))) * signs
    assert_agreement(name, gs.Game(model, features, 2.0 * np.array(signs)), tmp_path)


def test_storm_agrees_on_an_outside_model(data, tmp_path):
    """Asked for a finer front, Storm leaves a corner of this one out of its vertices."""
    (instance,) = bench.select(["front"], ["csn5-k2"])
    assert_agreement("front", instance.build(data), tmp_path)


def test_a_converted_model_has_storms_transitions(tmp_path):
    job, (instance,) = bench.JOBS["convert"], bench.select(["convert"])
    case = replace(instance.problem, size=25).case(tmp_path)
    ours, theirs = (contender.prepare(case)() for contender in (job.ours, *job.baselines))
    assert ours.value == theirs.value > 25 * 4
    assert job.check(case, ours, replace(theirs, value=1))
