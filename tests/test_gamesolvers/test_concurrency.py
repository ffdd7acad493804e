"""`solve` from several threads, and from forked and spawned workers, gives what it gives alone."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from gamesolvers.driver._registry import BUILT_IN
from tests.test_gamesolvers.test_solver_properties import quick

SOLVERS = [quick(name) for name in BUILT_IN]


def make_game(n_states):
    """A new game has no cached analyses yet, so its first solves race to fill them."""
    rng, pairs = np.random.default_rng(0), np.arange(3 * n_states).repeat(3)
    successors, chances = rng.integers(n_states, size=len(pairs)), np.full(len(pairs), 1 / 3)
    model = mdp.MDP.from_transitions(
        *np.divmod(pairs, 3), successors, chances, start=0, discount=0.9
    )
    expert = mdp.Policy(rng.integers(3, size=n_states))
    return gs.Game(model, rng.uniform(-1, 1, (n_states, 3)), expert)


def assert_same(solutions, alone):
    for found, wanted in zip(solutions, alone, strict=True):
        assert (found.solver, found.status) == (wanted.solver, wanted.status)
        assert found.margins == pytest.approx(wanted.margins, abs=10 * wanted.tolerance)
        assert found.upper == pytest.approx(wanted.upper, abs=10 * wanted.tolerance)


@pytest.mark.parametrize("n_states", [6, 150])
def test_threads_share_one_game_and_one_solver(n_states):
    alone, shared = gs.compare(make_game(n_states), SOLVERS), make_game(n_states)
    together = threading.Barrier(4)

    def solve_all(_):
        together.wait()
        return gs.compare(shared, SOLVERS)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            comparisons = list(pool.map(solve_all, range(4)))
    finally:
        sys.setswitchinterval(interval)
    for comparison in comparisons:
        assert_same(comparison, alone)


def split_small_jobs():
    mdp.set_threads(2)
    mdp.linalg._threads._WORTH_A_THREAD = 5000


def solve_in_workers(method):
    """The parent has used HiGHS's threads and our own, which a fork does not carry over."""
    split_small_jobs()
    small, large = make_game(40), make_game(3000)
    games, solvers = [*[small] * len(SOLVERS), large], [*SOLVERS, gs.MWAL(rounds=3)]
    alone = list(map(gs.solve, games, solvers))
    assert threading.active_count() > 1, "the large game is too small to be split over threads"
    with ThreadPoolExecutor(3) as pool:
        assert_same(pool.map(gs.solve, [large] * 3, solvers[-1:] * 3), alone[-1:] * 3)
    with ProcessPoolExecutor(2, multiprocessing.get_context(method), split_small_jobs) as pool:
        assert_same(pool.map(gs.solve, games, solvers), alone)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers(method, pytestconfig):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform cannot {method}")
    # In a process of its own, so that a deadlock fails the test and does not hang the run.
    code = f"from {__name__} import solve_in_workers; solve_in_workers({method!r})"
    subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath, check=True, timeout=600)
