"""The stress command's referee is right, and sees each kind of fault."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

import gamesolvers as gs
from gamesolvers.testing import fork
from gamesolvers.testing.strategies import games
from tests.reference import Reference
from tests.stress import sets
from tests.stress.__main__ import main
from tests.stress.referee import Referee
from tests.stress.run import case, outcomes
from tests.test_gamesolvers.test_broken_solvers import SHORT, Crashes, NotExact

GAME = fork((1, -1), (-1, 0.9), expert=(1, 1))
EXACT = ["auto", "lp", "column-generation"]


@given(games(experts=("policy", "vector"), extreme=True))
def test_the_referee_agrees_with_exact_fractions(game):
    referee, truth = Referee(game), Reference.of(game)
    table, weights = np.eye(game.model.n_actions)[truth.policies[-1]], np.arange(game.k) - 0.5
    margins = referee.margins(table)
    close = referee.noise + 4e-16 * (game.horizon * game.features.magnitudes)
    assert (
        abs(margins + game.expert_expectations - truth.feature_expectations(table)) <= close
    ).all()
    best = weights @ (referee.best_margins(weights) + game.expert_expectations)
    assert abs(best - truth.best_value(weights)) <= abs(weights) @ close
    assert referee.short_distance(margins) >= truth.distance - close.sum()


@pytest.mark.parametrize(
    ("solver", "field", "shift", "kind"),
    [
        ("lp", "lower", 1e-12, "false bound"),
        ("lp", "upper", -1e-12, "false bound"),
        ("projection", "distance_lower", 1e-12, "false bound"),
        (gs.MWAL(1), "status", None, "false converged"),
        (gs.Projection(1), "status", None, "false converged"),
    ],
)
def test_the_referee_sees_a_small_lie(solver, field, shift, kind):
    solution, referee = gs.solve(GAME, solver), Referee(GAME)
    lie = gs.Status.CONVERGED if shift is None else getattr(solution, field) + shift
    assert not list(referee.faults(solution))
    assert [found for found, _ in referee.faults(replace(solution, **{field: lie}))] == [kind]


@pytest.mark.parametrize("weights", [gs.Box(0.2, 1), gs.Ball(1, 0.5), gs.CVaR(np.eye(2), 0.75)])
def test_the_referee_of_other_sets_sees_a_small_lie(weights):
    game = gs.Game(GAME.model, GAME.features, (1, 1), weights=weights, at_least=[0.5, -np.inf])
    solution = gs.solve(game, tol=1e-11)
    assert not list(sets.faults(game, solution))
    for lie in ({"lower": solution.lower + 1e-10}, {"upper": solution.upper - 1e-10}):
        assert dict(sets.faults(game, replace(solution, **lie))).keys() == {"false bound"}


@pytest.mark.parametrize(("share", "faults"), [(0.9, 0), (1.1, 1)])
def test_the_referee_allows_a_floor_the_manuals_leeway_and_no_more(share, faults):
    solution = gs.solve(GAME)
    total = Referee(GAME).margins(solution.policy.probabilities)[0] + 1
    leeway = 3e-14 * GAME.horizon**2 * np.ptp(GAME.features.matrix().toarray()[:, 0])
    game = GAME.with_rules(at_least={"f0": float(total + share * leeway)})
    assert sum("a floor is missed" in why for _, why in sets.faults(game, solution)) == faults


@pytest.mark.parametrize(("higher", "faults"), [(0, 0), (1e-10, 1)])
def test_with_loops_the_leeway_is_that_of_the_policy_that_heads_for_the_end(higher, faults):
    game = case(1, 2760, ["auto"], 0.2)[0]  # a floor with no room, and a leeway of 6.5e-11
    solution, raised = gs.solve(game), game.with_rules(at_least=game.floors + higher)
    assert sum("a floor is missed" in why for _, why in sets.faults(raised, solution)) == faults


def test_crashes_and_open_gaps_are_counted():
    assert "crash" in dict(outcomes(GAME, Crashes()))
    assert "not converged" in dict(outcomes(GAME, NotExact(SHORT)))


def test_the_command_counts_and_shows_a_game(capsys):
    assert main(["--games", "12"]) == 0
    assert capsys.readouterr().out.split("\nall")[1].split()[0] == "12"
    main(["--first", "3", "--show"])
    exec(capsys.readouterr().out, scope := {})
    assert gs.solve(scope["game"], scope["solver"]).upper < np.inf


@pytest.mark.parametrize(
    "number, trait",
    [
        (35963, "weights: ball"),  # the worst weights have one of 0
        (38562, "tiny probabilities"),  # one feature's spread is below another's rounding
        (52383, "weights: ball"),  # the interior point lies just outside
        (52667, "weights: preferences"),  # HiGHS fails on the features' own units
        (65654, "features in unlike units"),  # the first weights give too wide a tolerance
        (76990, "features in unlike units"),  # HiGHS fails on the simplex too
        (79807, "floors"),  # the policy gains by a floor's leeway, with loops
    ],
)
def test_the_hardest_games_converge_with_true_bounds(number, trait):
    game, traits, solver, patience = case(0, number, gs.solver_names(), 0.2)
    assert trait in traits and solver.exact
    assert outcomes(game, solver, patience) == [("played", "")]


@pytest.mark.parametrize(
    "seed, number",
    [
        (1, 26637),  # the refutation has weight on a feature with no floor
        (1, 79835),
        (1, 84593),  # under max_steps, late steps count for little in the rounding
        (1, 88205),
        (1, 90183),
        (1, 98934),
        (5, 11187),  # at a horizon of 1, adding up is much of a floor's leeway
        (5, 18867),
        (5, 25951),  # lowering one floor's price leaves a bound with no prices
        (5, 10092),  # a floor's fine unit would hide the payoff
        (5, 27026),
        (5, 9179),
    ],
)
def test_hard_games_with_floors_end_with_true_bounds(seed, number):
    names, ruled = (gs.solver_names(), 0.2) if seed == 1 else (EXACT, 1.0)
    game, _, solver, patience = case(seed, number, names, ruled)
    assert game.has_floors and outcomes(game, solver, patience) == [("played", "")]
