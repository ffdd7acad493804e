"""The ranges of consistent weights, against a linear program over every policy."""

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import linprog

import gamesolvers as gs
import mdp
from experiments.environments import random_game
from experiments.report import write_explanation
from gamesolvers.testing import fork, strategies
from tests.reference import Reference

BRANCHES = (1, 0), (0.8, 0.6), (0, 1)  # the middle one is best for a first weight of 1/3 to 3/4


def true_ranges(game, slack):
    reference = Reference.of(game)
    rows = reference.vertices - game.expert_expectations
    limits = np.full(len(rows), max(reference.value, 0) + slack)
    return [
        [
            s * linprog(s * axis, rows, limits, np.ones((1, game.k)), [1]).fun
            for axis in np.eye(game.k)
        ]
        for s in (1, -1)
    ]


@settings(max_examples=settings().max_examples // 2)
@given(strategies.games(max_states=3, discounts=(0.5, 0.9)).filter(lambda game: game.has_expert))
def test_the_ranges_are_outer_bounds_and_tight(game):
    found = gs.consistent_weights(game, delta=None)
    (low, high), (wide_low, wide_high) = true_ranges(game, 0), true_ranges(game, 1e-4)
    assert found.converged
    assert (found.lower <= np.add(low, 1e-9)).all()
    assert (found.upper >= np.add(high, -1e-9)).all()
    assert (found.lower >= np.add(wide_low, -1e-3)).all()
    assert (found.upper <= np.add(wide_high, 1e-3)).all()


@pytest.mark.parametrize(
    ("options", "slack", "first"),
    [
        ({}, 0, (1 / 3, 3 / 4)),
        ({}, 0.1, (1 / 4, 7 / 8)),
        ({"at_least": {"f0": 0.99}}, 0, (1 / 3, 3 / 4)),
        ({"weights": gs.Preferences(["f0 >= f1"])}, 0, (1 / 2, 3 / 4)),
        ({"weights": gs.Preferences(["f0 >= 0.9"])}, 0, (0.9, 0.9)),
        ({"weights": gs.Box([-5, 1], [5, 1])}, 0, (1 / 2, 3)),
        ({"weights": gs.Ball([0.5, 0.5], 0.1)}, 0, (0.4, 0.6)),
        ({"weights": gs.CVaR([[0.5, 0.5], [1, 0]], 0.5)}, 0, (1 / 2, 3 / 4)),
    ],
)
def test_known_ranges_in_each_set(options, slack, first):
    found = gs.consistent_weights(fork(*BRANCHES, expert=BRANCHES[1], **options), slack=slack)
    assert found.converged
    assert first[0] - 5e-3 <= found.lower[0] <= first[0] + 1e-12
    assert first[1] - 1e-12 <= found.upper[0] <= first[1] + 5e-3


def test_an_expert_that_is_never_optimal():
    found = gs.consistent_weights(fork((1, 0), (0, 1), expert=[0.3, 0.3]))
    assert [found.regret, *found.lower, *found.upper] == pytest.approx([0.2] + [0.5] * 4, abs=1e-3)
    assert "No allowed weights make the expert optimal" in repr(found)


def test_a_small_weight_is_resolved_on_its_own_scale():
    branches = np.array(BRANCHES) * (1e6, 1)
    found = gs.consistent_weights(fork(*branches, expert=branches[1]))
    assert (found.lower[0], found.upper[0]) == pytest.approx((0.5e-6, 3e-6), rel=1e-2)


def test_features_that_cannot_be_told_apart():
    branches = [(a, b, 2 * a, 7) for a, b in BRANCHES]
    found = gs.consistent_weights(fork(*branches, expert=branches[1]))
    assert found.inseparable == (("f0", "f2"), ("f3",))
    assert "'f0', 'f2' cannot be told apart" in repr(found)
    assert not gs.consistent_weights(fork(*BRANCHES, expert=BRANCHES[1])).inseparable


def test_logs_widen_the_ranges_to_hold_the_true_experts():
    known = random_game(20, features=3, discount=0.8)
    policy = mdp.plan(known.model, known.features.reward([0.5, 0.3, 0.2]).reshape(20, -1)).policy
    truth = gs.consistent_weights(gs.Game(known.model, known.features, policy))
    logs = mdp.sample(known.model, policy, 3000, 60, seed=0)
    game = gs.Game(known.model, known.features, logs)
    found = gs.consistent_weights(game)
    assert (found.lower <= truth.lower + 1e-3).all()
    assert (found.upper >= truth.upper - 1e-3).all()
    assert (found.upper - found.lower).max() < 0.9
    assert "allow for sampling error" in repr(found)


def test_stopping_early_leaves_true_ranges():
    game = random_game(30, features=6)
    whole, early = (gs.consistent_weights(game, slack=0.05, max_calls=n) for n in (None, 3))
    assert (whole.converged, early.converged) == (True, False)
    assert (early.lower <= whole.lower).all()
    assert (early.upper >= whole.upper).all()


def test_bad_input():
    with pytest.raises(gs.InputError, match="has none"):
        gs.consistent_weights(fork(*BRANCHES))
    with pytest.raises(gs.InputError, match="slack"):
        gs.consistent_weights(fork(*BRANCHES, expert=[0, 0]), slack=-1)
    with pytest.raises(gs.InputError, match="limit of 200"):
        gs.consistent_weights(fork([0] * 201, expert=[0] * 201))


def test_the_report_has_the_ranges(tmp_path):
    game = fork(*BRANCHES, expert=BRANCHES[1], names=["<speed>", "safety"])
    write_explanation(gs.explain(game, gs.solve(game)), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    section = page.partition('<section id="weights">')[2].partition("</section>")[0]
    assert "&lt;speed&gt;" in section
    assert "0.3333" in section
