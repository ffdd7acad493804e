"""The awkward shapes, at small sizes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import gamesolvers as gs
import mdp
from experiments.environments import HELD_OUT_SHAPES, SHAPES

ALL = SHAPES | HELD_OUT_SHAPES


def small(name, size):
    return replace(ALL[name], size=size, k=min(ALL[name].k, 20)).game()


def components(model):
    """The number of strongly connected ones."""
    moves = model.transitions.tocoo()
    graph = np.zeros((model.n_states,) * 2)
    graph[model.row_state[moves.row], moves.col] = 1
    return connected_components(graph, connection="strong")[0]


@pytest.mark.parametrize("name", ALL)
def test_each_shape_is_a_game_of_about_its_size(name):
    size = {"dag200x500": 1000, "tree131k": 255, "acts500": 10}.get(name, 300)
    game = small(name, size)
    assert 0.8 * size <= game.model.n_states <= 1.2 * size
    assert np.isfinite(game.expert_expectations).all()


@pytest.mark.parametrize(
    ("name", "size", "count"),
    [("maze90k-goals", 100, 1), ("dag2000x50", 300, 300), ("tree131k", 63, 63)],
)
def test_mazes_are_connected_and_stages_have_no_cycle(name, size, count):
    assert components(small(name, size).model) == count


def test_the_island_is_never_left():
    game = small("island500k", 1000)
    visits = mdp.occupancy(game.model, game.expert).sum(axis=1)
    assert visits[200:].sum() == pytest.approx(0, abs=1e-9)


def test_features_of_low_rank():
    assert np.linalg.matrix_rank(small("rand300-rank10", 30).features.matrix().toarray()) == 10


def test_auto_takes_newtons_steps_behind_busy_hubs():
    solution = gs.solve(small("hubs100k", 5000))
    assert solution.converged and solution.method.startswith("newton")
