"""Games whose answers are known, most of them faults that users of other tools have met."""

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from experiments.environments import driving, sepsis
from gamesolvers.testing import fork
from tests.reference import Reference
from tests.small_games import one_state, random_arrays

EXACT = ["auto", "lp", "column-generation", "interior-point", "newton"]


def assert_exact(solution, value, tolerance):
    assert solution.converged
    assert solution.lower - tolerance <= value <= solution.upper + tolerance
    assert solution.upper - solution.lower <= solution.tolerance


@pytest.mark.parametrize("solver", EXACT)
class TestExactSolvers:
    @pytest.mark.parametrize(
        ("expert", "value", "expectations"),
        [("fast", 0, [9.75, 4.7606, 5]), ("bad", 0.7915, [7.5, 5, 5]), ("none", 5, [7.5, 5, 5])],
    )
    def test_the_efficient_optima_of_the_driving_task(self, solver, expert, value, expectations):
        solution = gs.solve(driving(expert), solver)
        assert_exact(solution, value, 5e-5)
        assert solution.feature_expectations == pytest.approx(expectations, abs=5e-5)

    def test_a_rare_large_prize_is_not_dropped(self, solver):
        P = [[[1 - 1e-9, 1e-9]], [[0, 1]]]
        model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.9)
        solution = gs.solve(gs.Game(model, [[0], [1e9]]), solver)
        assert_exact(solution, 89.99999919, 1e-8)
        assert solution.lower == pytest.approx(89.99999919, rel=1e-6)

    @pytest.mark.parametrize("exponent", range(-12, 13, 3))
    def test_features_in_unlike_units(self, solver, exponent):
        c = 10.0**exponent
        solution, value = gs.solve(fork((1, 0), (0, c)), solver), c / (1 + c)
        assert solution.lower <= value * (1 + 1e-15)
        assert solution.upper >= value * (1 - 1e-15)
        assert solution.converged or abs(exponent) > 6
        if solution.converged:
            assert solution.lower == pytest.approx(value, rel=1e-4, abs=0)

    def test_the_optimum_is_not_dominated(self, solver):
        solution = gs.solve(fork((1, 0), (1, 1), expert=(1, 0)), solver)
        assert_exact(solution, 0, 0)
        assert solution.feature_expectations == pytest.approx([1, 1])

    def test_an_expert_out_of_reach(self, solver):
        assert_exact(gs.solve(gs.Game(one_state(2), [np.eye(2)], [1.5, 1.5]), solver), -0.5, 0)

    @pytest.mark.parametrize("factor", [1e-9, 1e9])
    def test_a_common_factor_leaves_the_policy_alone(self, solver, factor):
        outcomes = np.array([(1, -1), (-1, 0.9), (-2, -2)])
        plain, scaled = (gs.solve(fork(*outcomes * c), solver) for c in (1, factor))
        assert scaled.converged
        assert scaled.policy.probabilities[0] == pytest.approx(
            plain.policy.probabilities[0], abs=1e-5
        )

    def test_unvisited_states_take_the_best_response(self, solver):
        model = mdp.MDP.from_arrays(
            np.eye(2)[:, None].repeat(2, 1), layout="san", start=0, discount=0.5
        )
        features = [[[1, 1], [0, 0]], [[0, 0], [1, 1]]]
        policy = gs.solve(gs.Game(model, features), solver).policy
        assert policy.probabilities[1].tolist() == [0, 1]


@pytest.mark.parametrize("solver", [*EXACT, "mwal", "projection"])
class TestEverySolver:
    @pytest.mark.parametrize(
        "changes",
        [{"discount": 0}, {"k": 1}, {"states": 1}, {"actions": 1}, {"size": 0}],
        ids=lambda changes: str(changes),
    )
    def test_degenerate_games_are_solved(self, solver, changes):
        shape = {"states": 3, "actions": 2, "k": 2, "discount": 0.5, "size": 1} | changes
        P, start = random_arrays(3, shape["states"], shape["actions"])
        model = mdp.MDP.from_arrays(P, layout="san", start=start, discount=shape["discount"])
        features = shape["size"] * np.random.default_rng(3).normal(size=(*P.shape[:2], shape["k"]))
        game = gs.Game(model, features, mdp.Policy(np.full(P.shape[:2], 1 / P.shape[1])))
        solution, value = gs.solve(game, solver), Reference.of(game).value
        assert solution.lower <= value <= solution.upper
        if solver == "mwal":
            assert solution.upper - solution.lower < 0.05
        else:
            assert solution.converged

    def test_features_are_never_shifted(self, solver):
        """Every step costs 1, so ending is best. Moved into [0, 1], it would not be."""
        model = mdp.MDP.from_transitions(
            [0, 0], [0, 1], [0, 0], [1, 1], ends=[False, True], start=0, discount=0.9
        )
        solution = gs.solve(gs.Game(model, -np.ones((1, 2, 2)), [-1, -1]), solver)
        assert solution.policy.probabilities[0] == pytest.approx([0, 1], abs=1e-6)


@pytest.mark.parametrize(("expert", "value"), [("fast", 0), ("bad", 0.7915), ("none", 5)])
def test_mwal_brackets_the_value_of_the_driving_task(expert, value):
    solution = gs.solve(driving(expert), "mwal")
    assert solution.lower - 5e-5 <= value <= solution.upper + 5e-5
    assert solution.upper - solution.lower < 0.1


@pytest.mark.parametrize("expert", ["fast", "bad"])
def test_projection_matches_the_driving_expert(expert):
    game = driving(expert)
    solution = gs.solve(game, "projection")
    assert solution.converged
    assert solution.feature_expectations == pytest.approx(game.expert_expectations, abs=1e-5)


def test_projection_converges_on_an_expert_out_of_reach():
    solution = gs.solve(gs.Game(one_state(2), [np.eye(2)], [1.5, 1.5]), "projection")
    assert solution.converged
    assert solution.distance == pytest.approx(0.5**0.5, abs=1e-6)
    assert solution.lower <= -0.5 <= solution.upper


@pytest.mark.parametrize(
    ("discount", "expert", "value", "solvers"),
    [
        (0.99, [0.72215804, -0.38692397, -0.07405571], 0.0731513778, ["auto", "lp"]),
        (1, [0.78184489, -0.42527233, -0.08089872], 0.0780272808, ["auto"]),
    ],
)
def test_the_sepsis_game(data, discount, expert, value, solvers):
    game = sepsis(data / "icu-sepsis" / "dynamics.npz", discount)
    assert game.expert_expectations == pytest.approx(expert, abs=1e-8)
    for solver in solvers:
        solution = gs.solve(game, solver)
        assert_exact(solution, value, 1e-10)
        assert solution.lower == pytest.approx(value, abs=1e-6)
