"""What is printed of a game with a set of weights or floors says no more than was proved."""

import pickle

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from gamesolvers.testing import CHECKS
from tests.small_games import one_state, three_ways

SETS = {
    "stated preferences": gs.Preferences("safety >= 2 * speed"),
    "in the box": gs.Box([-1, 1], [0.5, 3]),
    "in the ball": gs.Ball(0.5, 0.1),
    "worst 50% of the sampled": gs.CVaR([[0.1, 0.9], [0.3, 0.7], [0.6, -0.4]], 0.5),
    "its own scale": gs.RelativeGain(),
}
FAST = mdp.Policy([[1.0, 0, 0]])


@pytest.mark.parametrize("words", SETS)
def test_each_set_is_named(words):
    game = three_ways(weights=SETS[words], at_least={"speed": 0.1})
    comparison = gs.compare(game, ["auto", "projection"])
    assert words in comparison.summary()
    assert "however" not in str(comparison)
    assert comparison.is_exact
    assert list(comparison.declined) == ["projection"]
    explanation = gs.explain(game, comparison[0])
    assert explanation.score.solution is comparison[0]
    assert words in explanation.score.notes()[0]
    assert "no policy that meets the floors is better" in explanation.score.notes()[-1]
    assert words in " ".join(explanation.premises)
    assert "speed ≥ 0.1" in " ".join(explanation.premises)


def test_level_means_level_under_the_set():
    # No margin is negative, yet weights in the ball make the policy trail.
    game = gs.Game(one_state(), {"a": [1.0], "b": [1.0]}, [1, 2], weights=gs.Ball(0, 1))
    assert "trails the expert by at most 1" in gs.compare(game, ["auto"]).summary()
    level = game.with_rules(gs.Preferences("b == 1"))
    assert "as well as" in gs.compare(level, ["auto"]).summary()


def test_floors_are_printed_in_the_features_own_units():
    features = {"speed": [[1.0, 0.7, 0.0]], "safety": [[0.0, 70, 100]]}
    game = gs.Game(one_state(3), features, [1.2, 60], standardize=True, at_least={"safety": 170})
    comparison = gs.compare(game, ["auto"])
    name, *figures = comparison.tables()[-1][1]
    assert (name, list(map(float, figures))) == ("safety", pytest.approx([170, 170, 7 / 300]))
    assert "meets the floors and trails the expert by at most 0.5" in comparison.summary()
    assert "The floor of 'safety' rules out the expert." in comparison.notes()
    none = gs.compare(game.with_rules(at_least={"safety": 230}), ["auto"])
    assert "the floor of 'safety' by a shortfall of at least 29.99999" in none.summary()
    assert "infeasible, shortfall at least" in repr(none[0])


def test_a_score_says_first_that_a_floor_is_missed():
    game = three_ways(at_least={"safety": 1, "speed": 0})
    score = gs.score(game, FAST)
    assert score.notes()[0] == "The policy misses the floor of 'safety'."
    assert score.to_dict()["missed_floors"] == ["safety"]
    assert "The policy meets the floors." in gs.score(game, gs.solve(game)).notes()


@pytest.mark.parametrize(
    ("solved", "scored"),
    [
        ({"weights": gs.Preferences("safety == 1")}, {}),
        ({}, {"weights": gs.Preferences("safety == 1")}),
        ({"at_least": {"safety": 1.7}}, {}),
        ({"at_least": {"safety": 1.7}}, {"at_least": {"safety": 1.5}}),
        ({"at_least": {"safety": 1.5}}, {"at_least": {"safety": 1.7}}),
        ({"at_least": {"safety": 3}}, {"at_least": {"safety": 1}}),
    ],
)
def test_a_solution_under_other_rules_lends_no_bounds(solved, scored):
    solution = gs.solve(three_ways(**solved))
    assert gs.score(three_ways(**solved), solution).solution is solution
    assert gs.score(three_ways(**scored), solution).solution is None


def test_the_theory_refuses_other_games():
    for game in (three_ways(weights=gs.Ball(0.5, 0.1)), three_ways(at_least={"speed": 0})):
        with pytest.raises(gs.InputError, match="simplex with no floors"):
            gs.theory.mwal_bound(game, 10)
        with pytest.raises(gs.InputError, match="simplex with no floors"):
            gs.theory.Theorem2.of(game)
        with pytest.raises(gs.Declined, match="simplex with no floors"):
            CHECKS["mwal_weights"].on("mwal", game)


def test_a_copy_with_other_rules_leaves_the_game_alone():
    game = three_ways(at_least={"speed": 1})
    other = pickle.loads(pickle.dumps(game.with_rules(gs.Box(0.25, np.arange(1, 3)))))
    assert (repr(other.weights), other.at_least) == ("Box(0.25, [1, 2])", {"speed": 1})
    assert game.weights.is_simplex
    assert not game.with_rules(at_least={}).has_floors


def logged(episodes=400):
    """An expert that drives fast half of the time, and whose totals are (1, 1)."""
    return mdp.sample(one_state(3), mdp.Policy([[0.5, 0, 0.5]]), episodes, 12, seed=0)


FEATURES = np.array([[[1.0, 0], [0.7, 0.7], [0, 1]]])
NAMES = ["speed", "safety"]


def test_a_negative_weight_counts_the_other_end_of_a_margin():
    def trust(weights, delta):
        game = gs.Game(one_state(3), FEATURES, logged(), names=NAMES, weights=weights)
        return gs.confidence(game, FAST, delta, resamples=0)

    signed = trust(gs.Box([0, -1], [0, -1]), 0.1)  # the true payoff is 1
    assert signed.margin == pytest.approx(-signed.ceilings[1])
    assert 0.8 < signed.margin < min(1, signed.estimate)
    assert signed.margins == pytest.approx(trust(gs.Simplex(), 0.05).margins)
    assert "worst margin" not in str(signed)
    assert "in the box" in str(signed)


def test_confidence_says_whether_the_floors_hold():
    game = gs.Game(one_state(3), FEATURES, logged(), names=NAMES, at_least={"safety": 1.5})
    assert "the policy meets them" in str(gs.confidence(game, gs.solve(game), resamples=0))
    assert gs.confidence(game, FAST, resamples=0).unproven_floors == ("safety",)
    learnt = gs.game_from_logs(logged(), FEATURES, discount=0.5, names=NAMES, min_visits=5)
    for floor, unproven in ((1.99, ("safety",)), (0.0, ())):
        game = learnt.with_rules(at_least={"safety": floor})
        solution = gs.solve(game)
        trust = gs.confidence(game, solution)
        assert (solution.converged, trust.unproven_floors) == (True, unproven)
        assert ("do not prove that the policy meets" in str(trust)) == bool(unproven)


@pytest.mark.parametrize("method", ["follow", "section6"])
@pytest.mark.parametrize("weights", [gs.Preferences("speed == 1"), gs.RelativeGain()])
def test_games_from_logs_keep_their_rules(method, weights, tmp_path):
    options = {"weights": weights, "at_least": {"safety": 15}, "standardize": True}
    game = gs.game_from_logs(
        logged(), 10 * FEATURES, discount=0.5, names=NAMES, method=method, min_visits=5, **options
    )
    game.save(tmp_path / "game.npz")
    # Speed gets what the floor leaves, and could at most have had 2.
    expert = game.expert_expectations[0]
    value = (0.5 - expert) / (2 - expert if isinstance(weights, gs.RelativeGain) else 1)
    for same in (game, gs.Game.load(tmp_path / "game.npz"), pickle.loads(pickle.dumps(game))):
        assert same.at_least == pytest.approx({"safety": 15})
        assert gs.solve(same).lower == pytest.approx(value, abs=1e-5)


def test_section_6_refuses_negative_weights():
    with pytest.raises(gs.InputError, match="dead state"):
        gs.game_from_logs(
            logged(), FEATURES, discount=0.5, method="section6", weights=gs.Ball(0, 1)
        )
