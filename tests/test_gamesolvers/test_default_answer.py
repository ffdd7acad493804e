"""The default answer ignores what leaves the game unchanged, and says no more than was proved."""

import pickle
from contextlib import contextmanager
from decimal import Decimal

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from experiments.environments import driving, gridworld, queue, random_game, smooth_grid
from gamesolvers.driver import _reduction, budget
from gamesolvers.testing import fork
from gamesolvers.testing.strategies import games
from gamesolvers.text._figures import at_least, at_most
from mdp.dynamics import _chain
from tests.reference import Reference
from tests.small_games import one_state
from tests.yardstick import FEW, ExactYardstick

EXACT = ["auto", "lp", "column-generation", "newton", "interior-point"]
EXPERTS = ("none", "policy")


@contextmanager
def paths(as_if_large):
    """Send a tiny game down the paths of large ones: loose calls, sweeps, tilts and reductions."""
    with pytest.MonkeyPatch.context() as patch:
        if as_if_large:
            patch.setattr(budget, "_SMALL", 0)
            patch.setattr(budget, "_CHEAP", 0)
            patch.setattr(_chain, "_BAND_COST", -1)
            patch.setattr(_reduction, "_WORTH_DROPPING", 0)
        yield


@given(games() | games(extreme=True))
def test_every_solvers_bounds_hold_on_the_paths_of_large_models(game):
    truth = Reference.of(game)
    inexact = [gs.MWAL(rounds=30), gs.AdaptiveMWAL(rounds=10)]
    matching = [gs.Projection(rounds=10), "corrective-projection"] if game.has_expert else []
    with paths(as_if_large=True):
        for solution in gs.compare(game, [*EXACT, *inexact, *matching]):
            margin = truth.margin(solution.policy.probabilities)
            assert solution.lower <= min(margin, truth.value), solution
            assert solution.upper >= max(margin, truth.value), solution
            if solution.objective == "distance":
                assert solution.distance_lower <= truth.distance, solution
            elif solution.converged:
                assert truth.value - margin <= solution.tolerance, solution


@given(games(), st.sampled_from(EXACT))
def test_exact_solvers_are_exact_and_undominated_on_the_paths_of_large_models(game, solver):
    truth = ExactYardstick(game)
    with paths(as_if_large=True):
        solution = gs.solve(game, solver)
    assert solution.converged
    assert not truth.is_dominated(
        truth.feature_expectations(solution.policy), by=1e-4 * truth.reach
    )


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize(
    ("model", "values"), [(one_state(1, 0.5), [0, 0.25, 0.5]), (one_state(3, 0.01), [0.25, 0, 0])]
)
def test_constant_features_of_which_one_is_zero_on_the_paths_of_large_models(solver, model, values):
    with paths(as_if_large=True):
        solution = gs.solve(gs.Game(model, [values]), solver)
    assert solution.converged
    assert solution.lower <= 0 <= solution.upper <= 1e-12


def test_an_expert_that_is_matched_exactly_ends_the_projection():
    game = gs.Game(one_state(), [[0, 0.25]], mdp.Policy([[1.0]]))
    with paths(as_if_large=True):
        assert gs.solve(game, "corrective-projection", tol=1e-300).distance < 1e-14


@pytest.mark.parametrize("solver", EXACT)
def test_a_constant_that_is_taken_out_is_not_taken_for_an_expert(solver):
    model = mdp.MDP.from_transitions([0, 1], [0, 0], [0, 0], [1, 1], start=1, discount=0)
    solution = gs.solve(gs.Game(model, [[0.25, 0, 0], [0.25, 0, -0.25]]), solver)
    assert solution.converged
    assert solution.upper == pytest.approx(-0.25, abs=1e-10)


def with_more(game, moves, states, actions, features, n_new=0):
    """The game with further rows, and `n_new` further states, for the same expert."""
    model = game.model

    def widened(matrix):
        return sp.hstack([matrix, sp.csr_array((matrix.shape[0], n_new))])

    endings = model.endings
    larger = mdp.MDP(
        sp.vstack([widened(model.transitions), sp.csr_array(moves)]),
        np.append(model.row_state, states),
        np.append(model.row_action, actions),
        start=np.append(model.start, np.zeros(n_new)),
        discount=model.discount,
        n_actions=model.n_actions + 1,
        endings=None if endings is None else sp.vstack([widened(endings), 0 * sp.csr_array(moves)]),
        terminal=np.append(model.terminal, np.zeros(n_new, bool)),
    )
    table = np.zeros((larger.n_rows, game.k))
    table[larger.rows(model.row_state, model.row_action)] = game.features.matrix().toarray()
    table[larger.rows(states, actions)] = features
    expert = game.expert_expectations if game.has_expert else None
    return gs.Game(larger, mdp.Features.from_rows(larger, table), expert)


def assert_solves(changed, game, solver, as_if_large):
    """The changed game's policy, on the first game's states, is optimal there."""
    truth, model = Reference.of(game), game.model
    with paths(as_if_large):
        solution = gs.solve(changed, solver)
    table = solution.policy.probabilities[: model.n_states, : model.n_actions]
    assert solution.converged
    assert solution.policy.probabilities.sum(axis=1) == pytest.approx(1)
    table = table + model.available * (table.sum(axis=1, keepdims=True) == 0)  # never reached
    margin = truth.margin(table / table.sum(axis=1, keepdims=True))
    assert margin == pytest.approx(truth.value, abs=4e-6 * game.horizon)
    return solution


DISCOUNTED = {"experts": EXPERTS, "discounts": (0.5, 0.9, 0.0)}


@given(games(ending=False, **DISCOUNTED), st.sampled_from(EXACT), st.booleans(), st.data())
def test_a_constant_in_the_features_changes_nothing(game, solver, as_if_large, data):
    constants = st.sampled_from((1e6, -1e6, 1e3, 1.0, 0.0))
    added = (
        [data.draw(constants) for _ in range(game.k)] if game.has_expert else data.draw(constants)
    )
    values = game.features.matrix().toarray() + added
    changed = gs.Game(game.model, mdp.Features.from_rows(game.model, values), game.expert)
    assert_solves(changed, game, solver, as_if_large)


@given(games(**DISCOUNTED), st.sampled_from(EXACT), st.booleans(), st.data())
def test_an_avoidable_penalty_changes_nothing(game, solver, as_if_large, data):
    """A new action at the start is penalised, or leads to a pit that is."""
    penalty, S, A = data.draw(st.sampled_from((1e3, 1e6, 1e12, 1e60))), *game.model.available.shape
    moves = np.eye(S + 1)[[S, S]]
    paid = -penalty * np.ones((2, game.k)) * data.draw(st.sampled_from(([[1], [0]], [[0], [1]])))
    paid[0] -= 2 * game.horizon  # bad even if nothing after it counts
    changed = with_more(game, moves, [0, S], [A, 0], paid, n_new=1)
    solution = assert_solves(changed, game, solver, as_if_large)
    assert solution.lower == pytest.approx(Reference.of(game).value, abs=4e-6 * game.horizon)


def test_a_penalty_in_a_constant_feature_outweighs_the_calm_after_it():
    model = mdp.MDP.from_transitions(
        [0, 0, 0, 1], [0, 1, 2, 0], [0, 0, 1, 1], [1] * 4, start=0, discount=0.5
    )
    rows = [[-0.25, 0], [-0.25, 0.25], [-1e60, -1e60], [0, 0]]
    solution = gs.solve(gs.Game(model, mdp.Features.from_rows(model, rows)))
    assert solution.converged
    assert solution.upper == pytest.approx(-0.5)


@pytest.mark.parametrize("solver", EXACT)
def test_a_costly_action_does_not_blunt_the_remembered_responses(solver):
    model = mdp.MDP.from_transitions(
        state=[0, 0, 0, 1, 1, 2, 2, 3, 3, 3, 4],
        action=[0, 1, 2, 0, 1, 0, 1, 0, 1, 1, 0],
        next_state=[0, 2, 4, 0, 2, 0, 3, 0, 1, 2, 4],
        probability=[1] * 8 + [1 / 3, 2 / 3, 1],
        start=0,
        discount=0.9,
    )
    rows = np.array([[0.25, 0], [0, 0], [0.75, -0.25], [-0.5, 0.75], [0, 0]])[model.row_state]
    rows[model.row_action == 2] = -1020
    assert gs.solve(gs.Game(model, mdp.Features.from_rows(model, rows)), solver).converged


def test_a_policy_that_earns_nothing_is_not_charged_for_a_penalty():
    model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0)
    assert gs.solve(gs.Game(model, {"f": [[0, -1e12]]})).lower == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("usual", [0, 1e-3, 1])
@pytest.mark.parametrize("lure", [-4, 4])
@pytest.mark.parametrize("penalty", [1e20, 1e60])
def test_a_penalty_changes_nothing_where_all_else_is_constant(usual, lure, penalty):
    model = mdp.MDP.from_transitions(
        [0, 0, 1], [0, 1, 0], [0, 1, 1], [1] * 3, start=0, discount=0.5
    )
    solution = gs.solve(gs.Game(model, {"f": [[usual, lure], [-penalty, 0]]}))
    assert solution.converged
    assert (solution.lower, solution.upper) == pytest.approx((2 * usual,) * 2, abs=1e-12)


@given(
    games(**DISCOUNTED), st.sampled_from(EXACT), st.booleans(), st.sampled_from((1e15, -1e15, 1))
)
def test_unreachable_states_change_nothing(game, solver, as_if_large, size):
    S = game.model.n_states
    changed = with_more(game, np.eye(S + 1)[[0, S]], [S, S], [0, 1], size, n_new=1)
    solution = assert_solves(changed, game, solver, as_if_large)
    assert solution.lower == pytest.approx(Reference.of(game).value, abs=4e-6 * game.horizon)


@settings(max_examples=FEW)
@given(games(experts=("policy", "mixture")), st.sampled_from(EXACT), st.booleans())
def test_an_exact_solver_is_no_worse_than_the_expert_at_a_time_limit(game, solver, as_if_large):
    with paths(as_if_large):
        assert gs.solve(game, solver, time_limit=0).lower >= -1e-9


@pytest.mark.parametrize("penalty", 10.0 ** np.array([2, 4, 5, 6, 7, 8, 9, 10, 12, 15, 80]))
@pytest.mark.parametrize("where", ["every feature", "a feature with slack"])
def test_a_penalty_of_any_size_on_a_mid_sized_game(penalty, where):
    plain = random_game(300, features=3)
    expert = plain.expert_expectations - [5, 0, 0]
    values = plain.features.matrix().toarray().reshape(300, 4, 3)
    available = np.ones((300, 4), bool)
    available[::3, 1] = False
    values[~available] = -penalty if where == "every feature" else [-penalty, 1, 1]
    P = plain.model.transitions
    without = mdp.MDP.from_arrays(
        P, layout="san", start=plain.model.start, discount=0.95, available=available
    )
    reference = gs.solve(gs.Game(without, values, expert))
    solution = gs.solve(gs.Game(plain.model, values, expert))
    assert solution.converged
    assert solution.tolerance < 3e-5
    # The slack can pay for a little of a penalty.
    worth = 0 if where == "every feature" else 200 / penalty
    assert reference.lower - 3e-5 <= solution.lower <= reference.upper + worth


@pytest.mark.parametrize("solver", ["auto", "mwal"])
@pytest.mark.parametrize(
    "further",
    [
        [[-1e15, -1e15]] * 300,
        [[-1e3, -1e3], [-1e6, -1e6], [-1e9, -1e9], [-1e12, -1e12]],
        [[1e18, -2e18], [-2e18, 1e18]],
    ],
    ids=["nearly all actions", "in tiers", "of both signs"],
)
def test_no_pattern_of_penalties_widens_the_tolerance(further, solver):
    values = [[[1, 0], [0, 1], *further]]
    solution = gs.solve(gs.Game(one_state(len(values[0]), 0.9), values), solver, time_limit=0.2)
    assert solution.tolerance < 1e-3
    assert (
        solution.converged == (solution.lower == pytest.approx(5, abs=1e-3)) == (solver == "auto")
    )


def test_a_penalty_that_is_worth_paying_never_gives_a_false_bound_on_the_way():
    seen, game = [], gs.Game(one_state(3, 0.9), [[[1, 0], [0.5, 0], [-1e6, 1e3]]])
    solution = gs.solve(game, callback=lambda progress: seen.append(progress.upper))
    assert solution.converged
    assert min(*seen, *solution.trace.upper) >= solution.lower == pytest.approx(0.00999, rel=1e-3)


def test_an_unreachable_end_does_not_keep_a_constant_in():
    P = np.eye(2)[:, None].repeat(2, axis=1)
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.9, terminal=[1])
    solution = gs.solve(gs.Game(model, [1e6 + np.eye(2), np.zeros((2, 2))], [1e7 + 4] * 2))
    assert (solution.lower, solution.tolerance) == pytest.approx((1, 0), abs=1e-5)


@pytest.mark.parametrize("solver", [*EXACT, "mwal"])
def test_a_large_constant_never_makes_a_bad_policy_converge(solver):
    plain = smooth_grid(12, 4, 0.9)
    value = gs.solve(plain).lower
    for constant in (1e6, 1e13):
        game = gs.Game(plain.model, plain.features.by_state.toarray() + constant, plain.expert)
        solution = gs.solve(game, gs.MWAL(rounds=20) if solver == "mwal" else solver)
        earned = mdp.feature_expectations(plain.model, solution.policy, plain.features)
        loss = value - (earned - plain.expert_expectations).min()
        assert solution.converged == (solver != "mwal" and constant == 1e6)
        assert solver == "mwal" or loss < (1e-5 if constant == 1e6 else 0.2)


def risky(safety, expert):
    """Haste crashes once in 1e9 steps, and care ten times less often."""
    P = np.zeros((2, 2, 2))
    P[0, :, 1], P[1, :, 0] = (1e-9, 1e-10), 1
    P[0, :, 0] = 1 - P[0, :, 1]
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.9)
    features = mdp.Features(model, {"speed": [[2, 1], [2, 1]], "safety": safety})
    careful = mdp.Policy([1, 1], 2)
    experts = {"policy": careful, "vector": mdp.feature_expectations(model, careful, features)}
    return gs.Game(model, features, experts.get(expert))


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize(
    ("safety", "expert"),
    [([0, -1], "policy"), ([0, -1], "vector"), ([0, -1], None), ([1, 0], "vector")],
)
def test_a_rare_crash_matters(solver, safety, expert):
    solution = gs.solve(risky(safety, expert), solver)
    assert solution.converged
    assert solution.policy.probabilities[0, 0] < 1e-3


@pytest.mark.parametrize("solver", EXACT)
def test_a_binding_feature_in_large_units_does_not_blur_the_small_ones(solver):
    values = [[[1e7, 1e-3, 0], [1e7, 0, 1e-3], [0, 0, 0]]]
    game = gs.Game(one_state(3, 0.9), values, mdp.Policy([[0.3, 0.7, 0]]))
    solution = gs.solve(gs.Game(game.model, values, game.expert_expectations), solver)
    assert solution.converged
    assert solution.policy.probabilities[0] == pytest.approx([0.3, 0.7, 0], abs=1e-5)


@pytest.mark.parametrize("rarity", [1e-8, 1e-10, 1e-12])
@pytest.mark.parametrize("has_expert", [True, False])
def test_a_rare_crash_as_a_state_is_resolved_like_one_on_pairs(rarity, has_expert):
    plain, S = random_game(500, features=2), 500
    risk = np.random.default_rng(0).random(4 * S)
    moves = sp.hstack(
        [sp.diags_array(1 - rarity * risk) @ plain.model.transitions, rarity * risk[:, None]]
    )
    P, start = sp.vstack([moves, sp.csr_array((4, S + 1))]), np.append(plain.model.start, 0)
    model = mdp.MDP.from_arrays(P, layout="san", start=start, discount=0.95, terminal=[S])
    values = np.zeros((4 * S + 1, 3))
    values[:-1, 1:] = plain.features.matrix().toarray()
    as_state, on_pairs = values.copy(), values.copy()
    as_state[-1, 0], on_pairs[:-1, 0] = -1, -0.95 * risk
    expert = mdp.Policy(np.full((S + 1, 4), 0.25)) if has_expert else None
    solution = gs.solve(gs.Game(model, mdp.Features.from_rows(model, as_state), expert))
    assert solution.converged
    left = gs.solve(gs.Game(model, mdp.Features.from_rows(model, on_pairs), solution.policy))
    assert left.lower < 1e-3


def test_standardizing_ignores_what_is_never_met():
    game = with_more(fork((2, 0), (0, 1)), np.eye(4)[[3]], [3], [0], -1000, n_new=1)
    assert gs.Game(game.model, game.features, standardize=True).units.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("states", "units"), [(20_000, [1e6, 1e3, 1, 1e-3]), (999, [1e6, 1, 1, 1e-7])]
)
def test_dollars_beside_probabilities_converge_on_a_large_model(states, units):
    plain = random_game(states, features=4)
    features = plain.features.transformed(np.diag(units))
    solution = gs.solve(gs.Game(plain.model, features, plain.expert))
    assert solution.converged
    assert solution.gap < 1e-5 * solution.lower


@pytest.mark.parametrize(
    "build",
    [
        lambda: random_game(101, features=4),
        lambda: smooth_grid(40, 12, 0.95),
        lambda: random_game(3000),
    ],
)
def test_no_size_of_game_leaves_a_free_gain(build):
    plain = build()
    expert = plain.expert_expectations - 2.0 * (np.arange(plain.k) % 2)
    solution = gs.solve(gs.Game(plain.model, plain.features, expert))
    sizes = np.maximum(np.abs(solution.feature_expectations), np.abs(expert))
    assert solution.converged
    assert (solution.possible_gain <= 1e-4 * np.maximum(sizes, 0.01 * plain.horizon)).all()


def test_a_reduced_games_answer_is_on_the_users_states(tmp_path):
    game = with_more(
        fork((1, 0), (0, 1)), np.eye(4)[[3, 3]], [3, 3], [0, 1], [[0, 0], [1e9, 1e9]], 1
    )
    solution = gs.solve(game, "column-generation")
    solution.save(tmp_path / "solution.npz")
    for copy in (pickle.loads(pickle.dumps(solution)), gs.Solution.load(tmp_path / "solution.npz")):
        assert copy.policy.actions[3] == 1
        assert mdp.feature_expectations(game.model, copy.mixture, game.features) == pytest.approx(
            0.5
        )


def test_projection_stops_once_its_answer_is_near_enough():
    game = gridworld(32, 16, 0.9, expert="suboptimal")
    solution = gs.solve(game, gs.Projection(rounds=4000), tol=2e-3)
    assert solution.converged
    assert solution.rounds < 400


def test_a_subclass_or_a_wrapper_sees_every_call():
    game, seen = driving(), []

    class Subclass(gs.Oracle):
        def best_response(self, weights, *errors):
            seen.append(weights.copy())
            return super().best_response(weights, *errors)

    class Wrapper:
        inner = gs.Oracle(game)

        def best_response(self, weights, *errors):
            seen.append(weights.copy())
            return self.inner.best_response(weights, *errors)

        def __getattr__(self, name):
            return getattr(self.inner, name)

    for oracle in (Subclass(game), Wrapper()):
        seen.clear()
        solution = gs.solve(game, gs.MWAL(rounds=2000, record=True), oracle=oracle)
        assert np.array_equal(seen, solution.history.weights)


class TestWhatIsPrinted:
    @given(st.floats(allow_nan=False, min_value=-1e200, max_value=1e200), st.integers(1, 9))
    def test_bounds_round_outwards(self, number, digits):
        number = number if abs(number) > 1e-300 else 0.0
        assert (
            Decimal(at_least(number, digits)) <= Decimal(number) <= Decimal(at_most(number, digits))
        )

    def test_a_small_loss_is_not_called_as_good(self):
        comparison = gs.compare(fork((1, 0), (0, 1), expert=(0.5 + 1e-8, 0.5 + 1e-8)), ["auto"])
        assert "trails the expert by at most 1.1e-08" in comparison.summary()
        assert ["lower bound", "-1.1e-08"] in comparison.table()

    @pytest.mark.parametrize("build", [lambda: driving("fast"), lambda: gridworld(16, 16, 0.9)])
    def test_matching_the_expert_is_proven_to_rounding(self, build):
        comparison = gs.compare(build(), ["auto"])
        assert "at least as well as the expert, to within rounding" in comparison.summary()
        assert -1e-10 < comparison.lower <= 0

    def test_an_estimated_expert_is_called_one(self):
        game = gridworld(8, 4, 0.9, expert="sampled")
        assert "the logs' estimate of the expert" in gs.compare(game, ["auto"]).summary()

    def test_standardized_figures_name_their_units(self):
        game = fork((200, 0), (0, 1), names=["dollars", "hours"], standardize=True)
        assert "one unit is: dollars 200, hours 1" in str(gs.compare(game, ["auto"]))

    def test_a_possible_gain_above_the_tolerance_is_shown(self):
        solution = gs.solve(game := fork((1, 0), (0, 1), names=["a", "b"]))
        assert "possible gain" not in str(gs.Comparison(game, [solution]))
        vars(solution)["possible_gain"] = np.array([0, 1.25e-4])
        assert ["possible gain: b", "0.00013"] in gs.Comparison(game, [solution]).table()


@pytest.mark.parametrize("tol", [None, 1e-6])
def test_an_experts_total_near_underflow_sets_no_scale(tol):
    game = queue(states=300, discount=0.99, expert="suboptimal")
    expert = game.expert_expectations * [1, 1, 1, 0] - [0, 0, 0, 1e-220]
    assert gs.solve(gs.Game(game.model, game.features, expert), tol=tol).converged
