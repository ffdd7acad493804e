"""Every built-in solver against policy enumeration in exact fractions."""

from contextlib import suppress
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from gamesolvers.driver._registry import BUILT_IN
from gamesolvers.testing import CHECKS, fork, parametrize_with_checks
from gamesolvers.testing.strategies import games
from tests.reference import Reference
from tests.yardstick import FEW, ExactYardstick


def quick(name):
    """An inexact solver gets few rounds."""
    solver = gs.get_solver(name)
    has_rounds = not solver.exact and "rounds" in [field.name for field in fields(solver)]
    return gs.get_solver(name, rounds=12) if has_rounds else solver


SOLVERS = [quick(name) for name in BUILT_IN]
EXACT = [solver for solver in SOLVERS if solver.exact and solver.objective == "margin"]


@parametrize_with_checks(BUILT_IN)
def test_every_solver_passes_every_check_at_its_defaults(solver, check):
    check(solver, max_examples=FEW, yardstick=ExactYardstick)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_solver_makes_progress_on_huge_features(name):
    expert = mdp.Policy([[0.75, 0.25], [1, 0], [1, 0]])
    CHECKS["progress"].on(name, fork((1e9, -1e9), (-1e9, 9e8), expert=expert), ExactYardstick)


@given(games() | games(extreme=True))
def test_every_solvers_bounds_hold_the_true_value_with_no_allowance(game):
    truth = Reference.of(game)
    for solver in SOLVERS:
        with suppress(gs.Declined):
            solution = gs.solve(game, solver)
            margin = truth.margin(solution.policy.probabilities)
            assert solution.lower <= min(margin, truth.value), solver
            assert solution.upper >= max(margin, truth.value), solver
            if solver.objective == "distance":
                assert solution.distance_lower <= truth.distance, solver
            elif solution.converged:
                assert truth.value - margin <= solution.tolerance, solver


@given(games())
def test_exact_solvers_close_the_gap_and_are_not_dominated(game):
    truth = ExactYardstick(game)
    for solver in EXACT:
        solution = gs.solve(game, solver)
        earned = truth.feature_expectations(solution.policy)
        assert solution.converged, solver
        assert truth.value[0] - (earned - game.expert_expectations).min() <= solution.tolerance
        assert not truth.is_dominated(earned, by=1e-5 * truth.reach), solver


@given(games())
def test_minimax_equality(game):
    """The best policy's worst case equals the best case of the worst weights (equation 5)."""
    truth, solution = Reference.of(game), gs.solve(game, "lp")
    max_min = truth.margin(solution.policy.probabilities)
    min_max = truth.best_value(solution.weights) - solution.weights @ game.expert_expectations
    assert max_min == pytest.approx(min_max, abs=solution.tolerance)
    assert max_min == pytest.approx(truth.value, abs=solution.tolerance)


@given(games(experts=("policy", "mixture")))
def test_the_value_is_not_negative_against_any_true_expert(game):
    solution = gs.solve(game)
    assert solution.lower >= -solution.tolerance


@given(games(experts=("policy",)), st.integers(1, 5), st.integers(1, 8), st.data())
def test_an_estimated_expert_moves_the_value_by_at_most_its_errors(game, episodes, horizon, data):
    logs = mdp.sample(game.model, game.expert, episodes, horizon, seed=0)
    tail = data.draw(st.sampled_from(("complete", "drop")))
    estimated = gs.Game(game.model, game.features, logs, tail=tail)
    errors = estimated.expert_expectations - game.expert_expectations
    value, solution = Reference.of(game).value, gs.solve(estimated)
    assert value - errors.max() - 2 * solution.tolerance <= solution.lower
    assert solution.upper <= value - errors.min() + 2 * solution.tolerance


@given(games(experts=("policy", "mixture")), st.data())
def test_doubling_any_feature_forces_the_value_to_zero(game, data):
    chosen = data.draw(st.sets(st.integers(0, game.k - 1), min_size=1))
    solution = gs.solve(gs.Game(game.model, game.features, game.expert, unknown_sign=chosen))
    assert -solution.tolerance <= solution.lower <= solution.upper <= solution.tolerance


@given(games(experts=("vector",), max_features=1))
def test_doubling_all_features_gives_minus_the_distance_to_the_expert(game):
    doubled = gs.Game(game.model, game.features, game.expert_expectations, unknown_sign=True)
    solution = gs.solve(doubled)
    assert solution.lower == pytest.approx(-Reference.of(game).distance, abs=solution.tolerance)


def assert_has_value(game, value, solver):
    solution = gs.solve(game, solver)
    assert solution.converged
    assert solution.lower == pytest.approx(value, abs=2 * solution.tolerance)


@given(games(), st.sampled_from(EXACT), st.data())
def test_the_value_survives_relabelling(game, solver, data):
    model = game.model
    states, actions, columns = (
        np.array(data.draw(st.permutations(range(size))))
        for size in (model.n_states, model.n_actions, game.k)
    )
    old = np.argsort(states)
    relabelled = mdp.MDP(
        model.transitions[:, old],
        states[model.row_state],
        actions[model.row_action],
        start=model.start[old],
        discount=model.discount,
        n_actions=model.n_actions,
        endings=None if model.endings is None else model.endings[:, old],
        terminal=model.terminal[old],
    )
    table = np.zeros((model.n_rows, game.k))
    rows = relabelled.rows(states[model.row_state], actions[model.row_action])
    table[rows] = game.features.matrix().toarray()[:, columns]
    features = mdp.Features.from_rows(relabelled, table)
    other = gs.Game(relabelled, features, game.expert_expectations[columns])
    assert_has_value(other, Reference.of(game).value, solver)


def transformed(game, matrix):
    return gs.Game(game.model, game.features.transformed(matrix), game.expert_expectations @ matrix)


@given(games(), st.sampled_from(EXACT), st.data())
def test_the_value_survives_a_repeated_feature(game, solver, data):
    columns = [*range(game.k), data.draw(st.integers(0, game.k - 1))]
    repeated = transformed(game, np.eye(game.k)[:, columns])
    assert_has_value(repeated, Reference.of(game).value, solver)


@given(games(), st.sampled_from(EXACT), st.sampled_from((3.0, 1e-9, 1e9)))
def test_the_value_follows_a_common_scale(game, solver, factor):
    scaled = transformed(game, factor * np.eye(game.k))
    assert_has_value(scaled, factor * Reference.of(game).value, solver)


@pytest.mark.parametrize("solver", SOLVERS, ids=lambda solver: solver.name)
@settings(max_examples=FEW)
@given(game=games(experts=("policy",)), factor=st.sampled_from((2.0**-30, 2.0**30)))
def test_every_solvers_answer_follows_a_common_scale(solver, game, factor):
    """A power of two changes no rounding, so even an inexact solver must do just as well."""
    features = game.features.transformed(factor * np.eye(game.k))
    plain, scaled = (
        gs.solve(game, solver),
        gs.solve(gs.Game(game.model, features, game.expert), solver),
    )
    score = (
        (lambda s: s.distance) if solver.objective == "distance" else (lambda s: s.margins.min())
    )
    assert score(scaled) / factor == pytest.approx(score(plain), abs=10 * plain.tolerance)


@settings(max_examples=FEW)
@given(st.integers(0, 2**32))
def test_the_callers_arrays_are_neither_changed_nor_kept(seed):
    rng = np.random.default_rng(seed)
    arrays = {
        "P": rng.dirichlet(np.ones(3), (3, 2)),
        "start": rng.dirichlet(np.ones(3)),
        "features": rng.uniform(-1, 1, (3, 2)),
        "expert": rng.dirichlet(np.ones(2), 3),
    }
    copies = {name: array.copy() for name, array in arrays.items()}
    model = mdp.MDP.from_arrays(arrays["P"], layout="san", start=arrays["start"], discount=0.9)
    game = gs.Game(model, arrays["features"], mdp.Policy(arrays["expert"]))
    before = [solution.lower for solution in gs.compare(game, SOLVERS)]
    for name, array in arrays.items():
        assert np.array_equal(array, copies[name])
        array[:] = np.nan
    assert [solution.lower for solution in gs.compare(game, SOLVERS)] == before


@given(games(units=(1.0, 1e-9, 1e9)), st.integers(1, 60))
def test_mwal_keeps_the_five_invariants_and_its_bound(game, rounds):
    solver, truth = gs.MWAL(rounds=rounds), ExactYardstick(game)
    for name in CHECKS:
        if name.startswith(("mwal", "best_responses")):
            CHECKS[name].test(solver, game, truth)


@given(games(experts=("policy", "mixture", "vector", "demonstrations")), st.integers(1, 30))
def test_projection_keeps_its_steps_and_its_rate(game, rounds):
    solver, truth = gs.Projection(rounds=rounds), ExactYardstick(game)
    for name in ("best_responses", "projection_steps", "projection_rate"):
        CHECKS[name].test(solver, game, truth)


@pytest.mark.parametrize(
    "solver",
    [gs.MWAL(rounds=60), gs.MWAL(60, planning_error=0.3, evaluation_error=0.3), gs.Projection(30)],
    ids=repr,
)
def test_the_invariants_hold_where_planning_and_evaluation_are_iterative(solver):
    rng = np.random.default_rng(0)
    S, A = 150, 3
    pairs = np.arange(S * A).repeat(2)
    model = mdp.MDP.from_transitions(
        *np.divmod(pairs, A), rng.integers(S, size=len(pairs)), np.full(len(pairs), 0.5),
        start=0, discount=0.9,
    )  # fmt: skip
    game = gs.Game(model, rng.uniform(-1, 1, (S, 4)), mdp.Policy(rng.integers(A, size=S)))
    for check in CHECKS.values():
        if check.applies_to(solver) and check.name != "progress":
            check.on(solver, game)
