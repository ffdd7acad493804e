"""The built-in games are what their descriptions say."""

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from experiments import environments
from experiments.problems import check_problem, load_problem

SMALL = {
    "gridworld": {"size": 8, "regions": 4},
    "smooth-grid": {"size": 8, "features": 3},
    "random": {"states": 30, "features": 3},
    "queue": {"states": 30},
    "inventory": {"states": 20, "largest_order": 4},
}


@pytest.mark.parametrize(
    ("expert", "expectations", "collisions", "off_roads"),
    [("fast", [9.75, 4.5517, 5], 1.111, 0), ("bad", [5.25, 4.2085, 2.844], 2.0, 8.33)],
)
def test_the_driving_experts(expert, expectations, collisions, off_roads):
    game = environments.driving(expert)
    assert (game.model.n_states, game.names) == (1531, ("speed", "collision", "off-road"))
    assert game.expert_expectations == pytest.approx(expectations, abs=2e-4)
    # Near γ = 1 the occupancy gives long-run shares, and there are ten ticks a second.
    patient = game.model.with_discount(1 - 1e-6)
    means = mdp.feature_expectations(patient, game.expert, game.features) / patient.horizon
    assert 10 * (1 - 2 * means[1:]) == pytest.approx([collisions, off_roads], abs=5e-3)


def test_the_gridworld_is_abbeel_and_ngs():
    task = environments.gridworld_task()
    model, features = task.model, task.features.by_state
    assert (model.n_states, model.n_actions, model.discount) == (128 * 128, 4, 0.99)
    assert features.sum(axis=0).tolist() == [256] * 64
    assert features[[15 * 128 + 15, 15 * 128 + 16, 16 * 128]].indices.tolist() == [0, 1, 8]
    up_from_the_middle = model.transitions[[4 * 200]]
    assert up_from_the_middle.indices.tolist() == [72, 199, 201, 328]
    assert up_from_the_middle.data == pytest.approx([0.775, 0.075, 0.075, 0.075])
    assert task.true_weights.sum() == pytest.approx(1)
    assert 2 <= np.count_nonzero(task.true_weights) < 20


def test_the_queue_and_the_inventory_by_hand():
    queue = environments.queue_task(3).model
    assert queue.transitions[[4]].toarray()[0] == pytest.approx([0.11, 0.53, 0.36])
    store = environments.inventory_task(3, largest_order=2)
    assert store.model.available.tolist() == [[1, 1, 1], [1, 1, 0], [1, 0, 0]]
    assert store.model.transitions[[2]].toarray()[0] == pytest.approx([0.16, 0.48, 0.36])
    assert store.features.matrix()[2, 0] == pytest.approx(0.4)


@pytest.mark.parametrize(("name", "options"), SMALL.items())
def test_each_kind_of_expert(name, options):
    optimal, careless, sampled, none = (
        load_problem(f"{name}:{expert}", **options)
        for expert in ("optimal", "suboptimal", "sampled", "none")
    )
    assert gs.solve(optimal).lower == pytest.approx(0, abs=1e-4)
    assert gs.solve(careless).upper >= -1e-9
    assert not careless.expert.is_deterministic
    error = np.abs(sampled.expert_expectations - optimal.expert_expectations).max()
    assert 0 < error < 0.2 * optimal.horizon * optimal.scale
    assert not none.has_expert


@pytest.mark.parametrize(("name", "options"), SMALL.items())
def test_the_seed_decides_the_game(name, options):
    first, again, other = (
        load_problem(f"{name}:sampled", seed, **options).expert_expectations for seed in (1, 1, 2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_saved_game_is_a_problem(tmp_path):
    game = load_problem("random", states=5)
    game.save(tmp_path / "game.npz")
    loaded = load_problem(str(tmp_path / "game.npz"), seed=3)
    assert loaded.expert_expectations.tolist() == game.expert_expectations.tolist()


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("drivng", {}, "did you mean 'driving'"),
        ("driving:fats", {}, "did you mean 'fast'"),
        ("driving:fast", {"expert": "bad"}, "already names its expert"),
        ("gridworld", {"sise": 8}, "did you mean 'size'"),
        ("missing.npz", {}, "there is no file"),
    ],
)
def test_misspellings_are_refused_without_building(problem, options, message):
    with pytest.raises(gs.InputError, match=message):
        check_problem(problem, options)


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("gridworld", {"regions": 10}, "square number"),
        ("gridworld", {"size": "big"}, "size must be a whole number"),
        ("gridworld", {"size": 10**6}, "past the limit"),
        ("random", {"seed": -1}, "seed must be"),
        ("random", {"features": 10**7}, "past the limit"),
        ("queue", {"discount": 1}, "a policy must end"),
        ("gym:Nothing-v0", {}, "Gymnasium cannot make"),
        ("gym:FrozenLake-v1", {"slipperi": True}, "slipperi"),
    ],
)
def test_bad_values_are_refused(problem, options, message):
    with pytest.raises(gs.InputError, match=message):
        load_problem(problem, **options)
