"""The kernels' linear solves, against LAPACK, on a model for each path that they can take."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg

import mdp
from experiments.environments import gridworld_task, queue_task, random_task, smooth_grid_task
from gamesolvers.solvers.exact._normal_equations import AdversaryRows, NormalEquations
from gamesolvers.weights import SIMPLEX
from mdp.dynamics._chain import Chain
from mdp.dynamics._dynamics import flow_matrix
from mdp.linalg import effort


def ring(size=400, discount=0.99999):
    """A slow random walk with shuffled states: no band, and too slow for sweeps."""
    name = np.random.default_rng(0).permutation(size)
    state = np.repeat(np.arange(size), 2)
    successor = (state + np.tile([-1, 1], size)) % size
    model = mdp.MDP.from_transitions(
        name[state], 0 * state, name[successor], np.full(2 * size, 0.5), start=0, discount=discount
    )
    return mdp.Features(model, np.cos(np.arange(2 * size)).reshape(size, 2))


def islands_with_a_hub(size=600):
    """Separate paths, whose states can all jump to state 0 or end the episode."""
    state = np.arange(size)
    onward = np.where(state % 50 == 49, state, state + 1)
    model = mdp.MDP.from_transitions(
        np.tile(state, 3),
        np.repeat([0, 1, 1], size),
        np.concatenate([onward, 0 * state, state]),
        np.repeat([1, 0.5, 0.5], size),
        ends=np.repeat([False, False, True], size),
        start=np.full(size, 1 / size),
        discount=0.95,
    )
    return mdp.Features(model, np.eye(12)[state // 50])


MODELS = {
    "band": lambda: queue_task(300, 0.999).features,
    "sweeps": lambda: random_task(300, features=3).features,
    "sparse features": lambda: gridworld_task(20, 25, 0.99).features,
    "dense features": lambda: smooth_grid_task(17, 9).features,
    "sparse LU": ring,
    "hub": islands_with_a_hub,
}


@pytest.fixture(params=MODELS)
def features(request):
    return MODELS[request.param]()


@pytest.mark.parametrize("stochastic", [False, True])
def test_values_and_visits(features, stochastic):
    model, rng = features.model, np.random.default_rng(1)
    weights = rng.random(model.n_rows)
    policy = mdp.Policy.from_rows(model, weights)
    rows = (policy if stochastic else mdp.Policy(policy.actions)).row_probabilities(model)
    chain = Chain(model)
    chain.use(rows)
    moves = np.zeros((model.n_states, model.n_states))
    np.add.at(moves, model.row_state, rows[:, None] * model.transitions.toarray())
    system, reward = np.eye(model.n_states) - model.discount * moves, rng.random(model.n_states)

    assert chain.values(reward) == pytest.approx(np.linalg.solve(system, reward), rel=1e-9)
    exact = np.linalg.solve(system.T, model.start)
    assert chain.visits() == pytest.approx(exact, abs=1e-10 * model.horizon)
    rough, error = chain.visits_and_error(None, 1e-2)
    assert np.abs(rough - exact).sum() <= error + 1e-10 * model.horizon <= 1e-2 + 1e-4


def test_slow_sweeps_give_way_to_a_factorisation():
    model, before = ring().model, effort.work
    chain = Chain(model)
    chain.use(np.ones(model.n_rows))
    chain.values(np.arange(model.n_states, dtype=float))
    assert 0 < effort.work - before < 1000 * (model.n_transitions + 4 * model.n_states)


def walk(*sides):
    """A random walk on a lattice with these sides, which mixes slowly."""
    size, moves = int(np.prod(sides)), []
    cells = np.arange(size).reshape(sides)
    for axis in range(len(sides)):
        moves += [np.roll(cells, step, axis).ravel() for step in (1, -1)]
    pairs = np.tile(np.arange(size), len(moves)), np.concatenate(moves)
    P = sp.csr_array((np.full(len(pairs[0]), 1 / len(moves)), pairs))
    return mdp.MDP.from_arrays(P, layout="san", start=0, discount=1 - 1e-7)


@pytest.mark.parametrize("most, is_factorised", [(2e10, True), (1e6, False)])
def test_a_large_factorisation_starts_only_if_it_fits(most, is_factorised, monkeypatch):
    orders, splu = [], scipy.sparse.linalg.splu

    def watched(matrix, **options):
        orders.append(options["permc_spec"])
        return splu(matrix, **options)

    monkeypatch.setattr("scipy.sparse.linalg.splu", watched)
    monkeypatch.setattr("mdp.linalg._sweeper._MOST_LU_WORK", most)
    model = walk(1100, 3)
    chain = Chain(model)
    chain.use(np.ones(model.n_rows))
    visits, error = chain.visits_and_error(None, 1.0)
    assert orders == ["NATURAL"] * is_factorised
    exact = splu((sp.eye_array(3300) - model.discount * model.transitions.T).tocsc())
    assert np.abs(visits - exact.solve(model.start)).sum() <= error
    assert error <= 1.1 or not is_factorised


def simplex_equations(features, **limits):
    return NormalEquations(features, AdversaryRows.of(SIMPLEX.form(features.k)), **limits)


def test_normal_equations(features):
    model, k, rng = features.model, features.k, np.random.default_rng(2)
    A = np.hstack([flow_matrix(model).toarray(), -features.matrix().toarray()])
    equations, size = simplex_equations(features), model.n_states + k
    for _ in range(2):  # the second factorisation reuses the memory of the first
        rows, slacks = 0.1 + rng.random(model.n_rows), 0.1 + rng.random(k)
        system = np.zeros((size + 1, size + 1))
        system[:size, :size] = A.T @ (rows[:, None] * A) + np.diag(np.r_[0 * model.start, slacks])
        system[size, -k - 1 : -1] = system[-k - 1 : -1, size] = 1
        wanted = rng.standard_normal(size + 1)
        equations.factorise(rows, 0 * slacks, slacks, np.empty(0))
        found = np.hstack(
            equations.solve(wanted[: model.n_states], wanted[-k - 1 : -1], wanted[-1])
        )
        backward_error = np.abs(system @ found - wanted) / (np.abs(system) @ np.abs(found) + 1)
        assert backward_error.max() < 1e-10


def test_a_factor_that_fills_in_is_refused_before_it_is_built():
    assert simplex_equations(random_task(20_000).features, most=1e8).cost == np.inf
    assert simplex_equations(gridworld_task(140, 49).features, most=1e8).cost < 1e8


def test_results_do_not_depend_on_the_number_of_threads():
    task, grid = random_task(60_000, features=2), gridworld_task(64, 16).features
    results = []
    try:
        for count in (1, 3):
            mdp.set_threads(count)
            equations = simplex_equations(grid)
            equations.factorise(np.ones(grid.model.n_rows), np.zeros(16), np.ones(16), np.empty(0))
            solved = equations.solve(grid.model.start, np.ones(16), 1.0)[0]
            results.append(np.append(mdp.plan(task.model, task.true_reward).values, solved))
    finally:
        mdp.set_threads(None)
    assert np.array_equal(*results)


def test_the_longest_episode_of_a_model_that_is_solved_by_sweeps():
    moves = random_task(300).model.transitions
    model = mdp.MDP(
        0.9 * moves,
        *np.divmod(np.arange(1200), 4),
        endings=0.1 * moves,
        start=0,
        discount=1,
        n_actions=4,
    )
    assert 10 <= model.horizon < 10 + 1e-6
