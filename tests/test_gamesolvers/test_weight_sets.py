"""Games on every kind of set, with and without floors, against the exact reference."""

import pickle
from contextlib import suppress

import highspy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gamesolvers as gs
import mdp
from experiments.environments import random_game, smooth_grid
from gamesolvers.testing import as_code, fork
from gamesolvers.testing.strategies import SETS, games
from tests.reference import Reference
from tests.reference_sets import contains, corners, payoff
from tests.small_games import one_state
from tests.yardstick import FEW, ExactYardstick

EXACT = ("auto", "lp", "column-generation", "newton", "interior-point")
few = settings(max_examples=FEW)


def on(game, weights=None, at_least=None):
    expert = game.expert_expectations
    return gs.Game(
        game.model, game.features, expert, weights=weights or game.weights, at_least=at_least
    )


def assert_proven(game, solution, truth):
    """The two bounds follow from the policy, the weights and the prices alone."""
    reference, noise = truth.reference, 1e-12 * truth.reach * (1 + np.abs(solution.weights).sum())
    earned = truth.feature_expectations(solution.policy)
    prices = np.zeros(game.k) if solution.prices is None else solution.prices
    noise *= 1 + prices.sum()
    charge = prices[prices > 0] @ game.floors[prices > 0]
    if solution.status == "infeasible":
        assert 0 < solution.shortfall <= charge - reference.best_value(prices) + noise
        return
    best = reference.best_value(solution.weights + prices)
    assert contains(game.weights, solution.weights)
    assert best - charge - solution.weights @ game.expert_expectations <= solution.upper + noise
    assert solution.lower <= payoff(game.weights, earned - game.expert_expectations) + noise
    # The manual's leeway is 3e-14·h²·r, where r is at most twice the largest value.
    leeway = max(1e-12, 6e-14 * game.horizon) * truth.reach
    assert solution.lower == -np.inf or (earned >= game.floors - leeway).all()


@pytest.mark.parametrize("floors", [False, True])
@pytest.mark.parametrize("kind", SETS)
@few
@given(data=st.data())
def test_exact_solvers_prove_the_true_value(kind, floors, data):
    game = data.draw(games(sets=[kind], floors=floors))
    truth = ExactYardstick(game)
    for name in EXACT[: 4 if kind == "ball" else 5]:
        solution = gs.solve(game, name)
        assert solution.status in ("converged", "infeasible"), name
        assert_proven(game, solution, truth)
        if solution.converged and game.weights.is_monotone:
            earned = truth.feature_expectations(solution.policy)
            assert not truth.is_dominated(earned, by=1e-3 * truth.reach), name
        if kind != "ball" and truth.reference.value > -np.inf:
            assert solution.converged
            assert solution.lower - truth.noise <= truth.reference.value <= solution.upper, name


@few
@given(games(sets=SETS, floors=True, extreme=True) | games(sets=SETS, extreme=True))
def test_bounds_hold_on_extreme_numbers(game):
    truth = ExactYardstick(game)
    for solver in ("auto", "lp", gs.MWAL(rounds=9), gs.get_solver("adaptive-mwal", rounds=9)):
        with suppress(gs.Declined):
            assert_proven(game, gs.solve(game, solver), truth)


@few
@given(games(sets=["polytope"]), st.floats(0, 1))
def test_a_smaller_set_never_lowers_the_value_and_a_floor_never_raises_it(game, share):
    solution = gs.solve(game)
    assert solution.upper >= gs.solve(on(game, gs.Simplex())).lower
    best = Reference.of(game).best_value(np.eye(game.k)[0])
    floor = share * best + (1 - share) * solution.feature_expectations[0]
    floored = gs.solve(on(game, at_least={game.names[0]: floor}))
    assert floored.lower <= solution.upper


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("floors", [None, [0.0]])
def test_a_sample_of_zeros_leaves_the_answer_converged_and_undominated(solver, floors):
    model, weights = one_state(3), gs.CVaR([[0], [0.25]], 0.5)
    game = gs.Game(model, {"f": [[0, 0.25, -0.25]]}, weights=weights, at_least=floors)
    solution = gs.solve(game, solver)
    assert solution.converged
    assert solution.feature_expectations == pytest.approx([0.5], abs=1e-4)


@pytest.mark.parametrize("solver", EXACT)
def test_a_weight_that_a_statement_holds_at_zero(solver):
    game = on(fork((0, -1, 0), (0, -0.5, 0)), gs.Polytope([[0, 0, 0.25]], [0]))
    solution = gs.solve(game, solver)
    assert solution.converged
    assert solution.weights == pytest.approx([0, 1, 0], abs=1e-5)


def test_a_floor_has_its_price():
    game = fork((4, 0), (0, 2))
    gain = gs.Preferences(f"'{game.names[0]}' == 1")
    solution = gs.solve(on(game, gain, {game.names[1]: 0.5}))
    assert solution.feature_expectations == pytest.approx([3, 0.5])
    assert solution.lower == pytest.approx(3)
    assert solution.prices == pytest.approx([0, 2])


@pytest.mark.parametrize("solver", EXACT)
def test_floors_that_only_conflict_together_are_refuted(solver, tmp_path):
    solution = gs.solve(on(fork((1, 0), (0, 1)), at_least=[0.7, 0.5]), solver)
    solution.save(tmp_path / "s.npz")
    for found in (solution, gs.Solution.load(tmp_path / "s.npz")):
        assert found.status == "infeasible"
        assert found.lower == found.upper == -np.inf
        assert found.shortfall == pytest.approx(0.1)
        assert found.prices == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("floor", [0, -1e-9])
@pytest.mark.parametrize("solver", ["auto", "column-generation", "interior-point"])
def test_a_floor_that_forbids_actions_outright(solver, floor):
    model, rng = random_game(600).model, np.random.default_rng(0)
    features = rng.random((600, 4, 4))
    features[..., 0] = -1.0 * (rng.random((600, 4)) < 0.3) * (np.arange(4) > 0)
    expert = mdp.Policy(np.full((600, 4), 0.25))
    game = gs.Game(model, features, expert, at_least={"f0": floor})
    solution = gs.solve(game, solver)
    assert solution.converged
    assert solution.feature_expectations[0] >= floor - 1e-12
    assert 0 <= solution.gap <= 1e-4
    assert solution.prices[0] < 10


BRANCHES = (2, 0), (1.4, 1.4), (0, 2)


def test_a_huge_price_excuses_no_gap_and_spoils_no_weights():
    game = on(fork(*BRANCHES, (-1e9, 5), expert=[1.2, 0.6]), at_least=[-np.inf, 3])
    solution = gs.solve(game)
    assert solution.lower <= Reference.of(game).value <= solution.upper
    assert solution.gap <= 1e-5 * abs(solution.upper)
    assert gs.solve(on(game, gs.Box(1, 5), game.floors), tol=1e-3).tolerance == 1e-3


def test_a_large_cost_under_a_negative_weight_is_a_penalty():
    branches = [(-first, second) for first, second in BRANCHES]
    weights = gs.Box([-2, 0.5], [-1, 1])
    plain, costly = (
        gs.solve(on(fork(*branches, *more, expert=[-1.2, 0.6]), weights))
        for more in ([], [(1e12, 0)])
    )
    assert costly.converged
    assert (costly.lower, costly.upper) == pytest.approx((plain.lower, plain.upper), abs=1e-5)


def rules(k):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(2 * k, k))
    return {
        "polytope": gs.Polytope(A, A.mean(axis=1) + 0.1),
        "box": gs.Box(rng.uniform(-0.2, 0.2, k), 0.3),
        "ball": gs.Ball(1.0, 1.5),
        "cvar": gs.CVaR(rng.dirichlet(np.ones(k), 300 if k > 3 else 5), 0.3),
        "relative gain": gs.RelativeGain(),
    }


@pytest.mark.parametrize("kind", rules(6))
@pytest.mark.parametrize(
    "build", [lambda: random_game(400, features=6), lambda: smooth_grid(18, 6)]
)
def test_the_methods_agree_on_larger_games(kind, build):
    game = build()
    best = gs.Oracle(game).best_response(np.eye(6)[0]).feature_expectations[0]
    floor = 0.8 * best + 0.2 * game.expert_expectations[0]
    game = on(game, rules(6)[kind], {game.names[0]: floor})
    found = gs.compare(game, [name for name in EXACT if name != "lp"])
    assert len(found) == 4
    assert all(solution.converged for solution in found)
    assert found.lower <= found.upper


@pytest.mark.parametrize("kind", rules(3))
def test_online_solvers_approach_the_value_by_the_sets_own_step(kind):
    game = on(random_game(12, features=3), rules(3)[kind])
    start = gs.solve(game, gs.MWAL(rounds=1))
    for solver in (gs.MWAL(rounds=300), gs.get_solver("adaptive-mwal", rounds=40)):
        assert gs.solve(game, solver).gap <= 0.1 * start.gap + start.tolerance


@pytest.mark.parametrize("kind", rules(3))
def test_a_set_and_floors_survive_saving_pickling_and_code(kind, tmp_path):
    game = on(random_game(6, features=3), rules(3)[kind], [-np.inf, -1.0, -np.inf])
    game.save(tmp_path / "game.npz")
    exec(as_code(game), scope := {})
    for copy in (
        gs.Game.load(tmp_path / "game.npz"),
        pickle.loads(pickle.dumps(game)),
        scope["game"],
    ):
        assert np.array_equal(copy.floors, game.floors)
        assert gs.solve(copy).upper == gs.solve(game).upper


@pytest.mark.parametrize("floor", [-np.inf, 0.7])
@pytest.mark.parametrize("kind", ["polytope", "box", "cvar", "relative gain"])
def test_the_saved_program_has_the_games_value(kind, floor, tmp_path):
    game = on(fork((1, 0, 0), (0, 1, 0.5), expert=(0.1, 0.2, 0.3)), rules(3)[kind], [floor, 0, 0])
    for played in (game, on(game)):
        gs.save_lp(played, tmp_path / "game.mps")
        highs = highspy.Highs()
        highs.silent()
        highs.readModel(str(tmp_path / "game.mps"))
        highs.run()
        assert highs.getObjectiveValue() == pytest.approx(Reference.of(played).value)


def test_relative_gain_does_not_depend_on_units():
    game = on(random_game(30, features=3), gs.RelativeGain())
    units = np.array([1e-3, 1, 1e4])
    features = mdp.Features.from_rows(game.model, game.features.matrix().toarray() * units)
    scaled = gs.Game(
        game.model, features, game.expert_expectations * units, weights=gs.RelativeGain()
    )
    first, second = gs.solve(game), gs.solve(scaled)
    assert second.lower == pytest.approx(first.lower, abs=1e-5)
    assert second.margins / units == pytest.approx(first.margins, rel=1e-3)


class Corners(gs.WeightSet):
    is_monotone = True
    listed = np.array([[0.8, 0.2], [0.3, 0.7]])

    def worst_weights(self, margins):
        return self.listed[(self.listed @ margins).argmin()]


def test_a_set_of_ones_own_needs_only_its_worst_weights(tmp_path):
    game = on(fork((1, -1), (-1, 0.9)), Corners())
    same = on(game, gs.Polytope([[1, 0], [-1, 0]], [0.8, -0.3]))
    for solution in gs.compare(game, ["auto", "lp", "adaptive-mwal:rounds=30"]):
        assert solution.converged or solution.solver == "adaptive-mwal"
        assert solution.lower <= Reference.of(same).value <= solution.upper
    with pytest.raises(mdp.InputError, match=r"Corners.*cannot be saved"):
        game.save(tmp_path / "game.npz")
    with pytest.raises(TypeError, match="subclass WeightSet, not Simplex"):
        type("Own", (gs.Simplex,), {})


@pytest.mark.parametrize("solver", ["column-generation", "adaptive-mwal:rounds=50"])
def test_a_response_to_other_weights_gives_no_false_bound(solver):
    game, asked = random_game(20, features=3), []

    class Askew(gs.Oracle):
        def best_response(self, weights, *errors):
            asked.append(weights)
            return super().best_response(weights * [1, 0.2, 1], *errors)

    solution = gs.solve(game, solver, oracle=Askew(game))
    assert solution.trace.upper.min() >= gs.solve(game).lower
    assert not any(weights.flags.writeable for weights in asked)


@pytest.mark.parametrize("solver", ["projection", "max-margin", "cloning"])
def test_other_solvers_decline(solver):
    game = random_game(5, features=2)
    for other in (on(game, gs.Box(0, 1)), on(game, at_least=-100)):
        with pytest.raises(gs.Declined, match="auto"):
            gs.solve(other, solver)


def preferring(*statements):
    game = fork((1, 0, 0), (0, 1, 1))
    names = ["speed", "off-road", "fuel use"]
    features = game.features.matrix().toarray()
    table = mdp.Features.from_rows(game.model, features, names=names)
    return gs.Game(game.model, table, weights=gs.Preferences(statements))


@pytest.mark.parametrize(
    ("statement", "A", "b"),
    [
        ("off-road >= 2*speed", [[2, -1, 0]], [0]),
        ("speed ≤ 25%", [[1, 0, 0]], [0.25]),
        ("'fuel use' - off-road > (speed + 0.1) / 2", [[0.5, 1, -1]], [-0.05]),
        ("speed >= off-road >= fuel use", [[-1, 1, 0], [0, -1, 1]], [0, 0]),
        ("speed == .5", [[1, 0, 0], [-1, 0, 0]], [0.5, -0.5]),
    ],
)
def test_preferences_mean_what_they_say(statement, A, b):
    found, wanted = (corners(w, 3) for w in (preferring(statement).weights, gs.Polytope(A, b)))
    assert sorted(map(tuple, found)) == sorted(map(tuple, wanted))


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (["sped >= 0.1"], "'sped' is no feature.*speed"),
        (["speed * off-road >= 0.1"], "only by numbers"),
        (["speed"], "must compare"),
        (["(speed >= 1"], "not closed"),
        (["speed / 0 >= 1"], "divides by 0"),
        (["speed >= len('x')"], "'len' is no feature"),
        (["speed >= 2"], "'speed >= 2' cannot hold,"),
        (
            ["speed >= 0.6", "fuel use <= 0.9", "off-road >= speed"],
            "left: 'speed >= 0.6'; 'off-road >= speed' cannot hold together",
        ),
    ],
)
def test_a_wrong_preference_is_named(statements, message):
    with pytest.raises(mdp.InputError, match=message):
        preferring(*statements)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gs.Box(1, [2, 0]), "box is empty"),
        (lambda: gs.Box(0, np.inf), "upper end is inf"),
        (lambda: gs.Ball([1, 2, 3], 1), "centre"),
        (lambda: gs.Ball(0, -1), "radius"),
        (lambda: gs.CVaR([[1, 0]], 0), "share must be above 0"),
        (lambda: gs.CVaR([[1, np.nan]], 1), "sample 0"),
        (lambda: gs.CVaR([[1, 0, 0]], 1), "3 weights"),
        (lambda: gs.Polytope([[1, 0, 0]], [1]), "3 columns"),
        (lambda: "speed >= 1", "must be a set"),
    ],
)
def test_a_wrong_set_is_refused(build, message):
    with pytest.raises(mdp.InputError, match=message):
        on(fork((1, 0), (0, 1)), build())


def test_each_sample_of_a_signed_cvar_pays_for_errors_by_its_own_weights():
    samples = gs.CVaR([[1, -0.5], [2, 0], [3, 8], [4, 8]], 0.5)
    assert samples.payoff(np.ones(2), 0.25) == pytest.approx((0.125 + 1.5) / 2)
    rng = np.random.default_rng(0)
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    for margins, error, share in zip(
        rng.normal(size=(50, 2)), rng.random((50, 2)), rng.random(50), strict=True
    ):
        samples = gs.CVaR(rng.normal(size=(7, 2)), share)
        # A concave payoff is least at a corner.
        assert samples.payoff(margins, error) <= min(map(samples.payoff, margins + signs * error))
