"""`auto` picks by counted work, many features converge, and long work can be cut short."""

import threading

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from experiments.problems import load_problem
from gamesolvers.programs import DenseChoices
from gamesolvers.solvers.exact._switching import _for_highs
from mdp.linalg import Abandoned, effort, interruptibly


def methods(solution):
    return solution.method.split(", then ")


@pytest.mark.parametrize(
    "problem, options, method",
    [
        ("random", {"states": 1500, "features": 8}, "newton"),
        ("gridworld", {"size": 24, "regions": 36}, "interior-point"),
        ("queue", {"states": 300}, "column-generation"),
    ],
)
def test_auto_picks_the_method_and_repeats_exactly(problem, options, method):
    game = load_problem(f"{problem}:suboptimal", seed=1, **options)
    game = gs.Game(game.model, game.features, game.expert_expectations)
    first, again = gs.solve(game), gs.solve(game)
    assert (first.converged, methods(first)[-1]) == (True, method)
    assert (again.lower, again.upper, again.rounds) == (first.lower, first.upper, first.rounds)


def test_dense_features_of_low_rank_are_left_to_column_generation():
    game, rng = load_problem("random:suboptimal", states=150, features=3), np.random.default_rng(0)
    mixing = rng.dirichlet(np.ones(3), 600).T
    wide = gs.Game(game.model, game.features.transformed(mixing), game.expert_expectations @ mixing)
    solution = gs.solve(wide)
    assert (solution.converged, solution.method) == (True, "column-generation")


def test_the_experts_own_policy_is_the_first_answer():
    model = load_problem("random", states=400).model
    expert = mdp.Policy.from_rows(model, np.random.default_rng(0).random(model.n_rows))
    solution = gs.solve(gs.Game(model, np.eye(400), expert))
    assert (solution.converged, solution.method) == (True, "the expert")
    assert solution.oracle_calls <= 3
    assert solution.policy.probabilities == pytest.approx(expert.probabilities)


def test_newton_converges_with_many_features():
    game = load_problem("random:suboptimal", states=600, features=30, seed=2)
    solution, reference = gs.solve(game, "newton"), gs.solve(game, "interior-point")
    assert (solution.converged, solution.method) == (True, "newton")
    assert solution.lower <= reference.upper
    assert reference.lower <= solution.upper


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"weights": gs.Box(-1, 2)},
        {"weights": gs.Preferences(["f0 >= 2 * f1"])},
        {"at_least": {"f2": 0.5}},
    ],
)
def test_the_dense_program_agrees_with_highs(rules):
    rng = np.random.default_rng(3)
    model = mdp.MDP.from_arrays([[[1]]], layout="san", start=0, discount=0.5)
    adversary = gs.Game(model, np.ones((1, 6)), **rules).adversary()
    offset, moves, group = rng.normal(size=6), rng.normal(size=(40, 6)), np.arange(40) * 2 // 3
    block = adversary.block(offset, np.ones(6))
    highs, dense = (
        _for_highs(block, offset, moves, group)[0],
        DenseChoices(block, offset, moves, group),
    )
    payoffs = [
        adversary.payoff(offset + solved[0][block.size :] @ moves, np.zeros(6), 1e-7)
        for solved in (highs.solve(), dense.solve(1e-9))
    ]
    assert payoffs[0] > -np.inf
    assert payoffs[1] == pytest.approx(payoffs[0], abs=1e-7)


@pytest.mark.parametrize("ball", [gs.Ball(0.25, 0.1), gs.Ball(0, 1), gs.Ball([1, -1, 0, 0], 0.5)])
def test_the_interior_point_method_takes_a_ball(ball):
    game = load_problem("smooth-grid:suboptimal", size=12, features=4).with_rules(ball)
    solution = gs.solve(game, "interior-point:pareto=False")
    reference = gs.solve(game, "column-generation")
    assert (solution.converged, solution.oracle_calls) == (True, 1)
    assert solution.lower <= reference.upper
    assert reference.lower <= solution.upper


@pytest.mark.parametrize("solver", ["auto", "newton", "interior-point", "mwal", "projection"])
@pytest.mark.parametrize("problem", ["smooth-grid:suboptimal", "queue:suboptimal"])
def test_bounds_are_true_when_every_solve_is_cut_short(problem, solver):
    game = load_problem(problem)
    exact = gs.solve(game)
    with effort.limited(seconds=0):
        cut = gs.solve(game, solver, time_limit=0)
    attained = mdp.feature_expectations(game.model, cut.policy, game.features)
    assert cut.lower <= (attained - game.expert_expectations).min() + 1e-9
    assert cut.upper >= exact.lower
    assert "auto" not in cut.status.advice


def test_a_long_call_is_abandoned_at_the_deadline():
    release = threading.Event()
    with effort.limited(seconds=0), pytest.raises(Abandoned):
        interruptibly(release.wait, 1e10)
    release.set()
    assert interruptibly(lambda: 3, 1e10) == 3


def test_margins_that_were_not_fully_evaluated_say_so(tmp_path):
    whole = load_problem("smooth-grid:suboptimal")
    game = gs.Game(whole.model, whole.features, whole.expert_expectations)
    with effort.limited(seconds=0):
        cut = gs.solve(game, time_limit=0)
        proof = gs.certify(game, cut.policy, cut.weights)
    attained = mdp.feature_expectations(game.model, cut.policy, game.features)
    assert (np.abs(attained - proof.feature_expectations) <= proof.error).all()
    assert cut.lower <= (attained - game.expert_expectations).min()
    cut.save(tmp_path / "cut.npz")
    for shown in (cut, gs.Solution.load(tmp_path / "cut.npz"), gs.Comparison(game, [cut])):
        assert "not fully evaluated" in " ".join(str(shown).split())
    assert gs.solve(game, "mwal", time_limit=0).margin_warning() == ""


def test_a_floor_of_nothing_on_a_feature_out_of_reach():
    model = mdp.MDP.from_arrays(
        [[[1, 0]], [[0, 1]]], layout="san", start=0, discount=1, max_steps=3
    )
    game = gs.Game(model, {"near": [1, 0], "far": [0, 1]}, [0, -1], at_least={"far": 0})
    solution = gs.solve(game)
    assert (solution.converged, solution.lower) == (True, pytest.approx(1))


def test_a_solve_that_is_cut_short_does_not_spoil_the_game():
    """Going right earns what going left costs, so the certificate needs a potential."""
    states, actions = np.divmod(np.arange(150), 3)
    steps = np.clip(states + np.array([1, -1, 0])[actions], 0, 49)
    model = mdp.MDP.from_transitions(
        states, actions, steps, np.ones(150), ends=actions == 2, start=0, discount=1
    )
    game = gs.Game(model, mdp.Features.from_rows(model, (steps - states)[:, None]))
    with effort.limited(seconds=0):
        gs.solve(game, time_limit=0)
    solution = gs.solve(game)
    assert (solution.converged, solution.lower) == (True, pytest.approx(49))


def test_a_mixed_expert_stands_in_when_time_runs_out():
    whole = load_problem("smooth-grid")
    parts = [mdp.Policy(np.full(whole.model.n_states, action), 4) for action in (0, 1)]
    game = gs.Game(whole.model, whole.features, mdp.MixedPolicy(parts, [0.5, 0.5]))
    with effort.limited(seconds=0):
        assert gs.solve(game, time_limit=0).lower == pytest.approx(0, abs=1e-9)


def test_figures_with_no_error_are_never_returned_half_done():
    game = load_problem("smooth-grid")
    policy = mdp.Policy.from_rows(game.model, np.ones(game.model.n_rows))
    with effort.limited(seconds=0):
        with pytest.raises(Abandoned):
            mdp.feature_expectations(game.model, policy, game.features)
        for solver in ("mirror-descent", "max-entropy", "cloning"):
            assert gs.solve(game, solver, time_limit=0).status == "time_limit"


def test_a_front_with_floors_survives_its_time_limit():
    game = load_problem("random:suboptimal", states=3000, features=3)
    best = gs.solve(game).feature_expectations
    floors = dict(zip(game.names[1:], best[1:], strict=True))
    front = gs.pareto_front(game.with_rules(at_least=floors), time_limit=0)
    assert (front.points[:, 1:] >= best[1:] - 1e-6).all()
