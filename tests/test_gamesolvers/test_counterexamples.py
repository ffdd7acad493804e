"""Four places where the paper's text, as we read it, says more than is true."""

import numpy as np
import pytest
from scipy.stats import binom

import gamesolvers as gs
import mdp
from gamesolvers import theory
from gamesolvers.testing import fork
from tests.reference import Reference
from tests.test_gamesolvers.saboteur import SabotagedMWAL


def coin_game(discount):
    """The expert tosses a coin for (1, −1) or (−1, 1). The other action gives (0.05, −0.95)."""
    model = mdp.MDP.from_transitions(
        state=[0, 0, 0, 1, 2, 3],
        action=[0, 0, 1, 0, 0, 0],
        next_state=[1, 2, 3, 1, 2, 3],
        probability=[0.5, 0.5, 1, 1, 1, 1],
        start=0,
        discount=discount,
    )
    return gs.Game(model, [(0, 0), (1, -1), (-1, 1), (0.05, -0.95)], mdp.Policy([0, 0, 0, 0], 2))


def test_the_printed_sample_size_is_too_small():
    game, delta, rounds = coin_game(discount=0.9), 0.001, 10**6
    theorem = theory.Theorem2.of(game)
    printed = theorem.guarantee(rounds, 1829, delta=delta, printed=True).printed
    assert (
        printed.epsilon
        <= 1
        < theorem.guarantee(rounds, 1828, delta=delta, printed=True).printed.epsilon
    )
    assert Reference.of(game).value == 0

    def loss(heads):
        """Under the true weights (0, 1), for which the expert earns 0. Episodes never end."""
        estimate = 9 * (2 * heads / 1829 - 1) * np.array([1, -1])
        solution = gs.solve(gs.Game(game.model, game.features, estimate), gs.MWAL(rounds))
        return -solution.feature_expectations[1]

    losses = [loss(heads) for heads in (973, 974, 1000, 1829)]
    assert losses[0] < 1 < min(losses[1:])
    assert binom.sf(973, 1829, 0.5) == pytest.approx(0.0029, abs=5e-5)
    assert binom.sf(973, 1829, 0.5) > delta
    assert losses[2] < theorem.guarantee(rounds, 1829, delta=delta).epsilon


def test_the_evaluation_error_counts_twice():
    game = fork((0, 0), (0.01, -0.19), expert=(0, 0), scale=1)
    # A bias in every estimate acts as the opposite bias in the expert's, which runs far faster.
    shifted = gs.Game(game.model, game.features, (0.1, -0.1), scale=1)
    biased = gs.solve(game, SabotagedMWAL(300, evaluation_error=0.1, record=True, signs=(-1, 1)))
    alike = gs.solve(shifted, gs.MWAL(300, record=True))
    assert biased.history.weights == pytest.approx(alike.history.weights)

    rounds = 10**6
    loss = Reference.of(game).value - gs.solve(shifted, gs.MWAL(rounds)).feature_expectations.min()
    assert loss == pytest.approx(0.171, abs=1e-3)
    assert theory.mwal_bound(game, rounds) + 0.1 == pytest.approx(0.106, abs=1e-3)
    assert loss <= theory.mwal_bound(game, rounds, evaluation_error=0.1)


def test_no_single_policy_of_the_mixture_need_meet_the_guarantee():
    game = fork((1, -1), (-1, 1), expert=mdp.Policy([[0.5, 0.5], [1, 0], [1, 0]]))
    truth, solution = Reference.of(game), gs.solve(game, gs.MWAL(1000))
    assert solution.margins.min() == pytest.approx(0, abs=0.01)
    assert [truth.margin(policy.actions) for policy in solution.mixture.policies] == [-1, -1]
    assert truth.value - theory.mwal_bound(game, 1000) > -1


@pytest.mark.parametrize("episodes", [10, 10_000])
def test_section_6_cannot_reach_the_true_value_however_long_the_logs(episodes):
    game = fork((0, 0), (1, 1), expert=mdp.Policy([0, 0, 0]))
    logs = mdp.sample(game.model, game.expert, episodes, 5, seed=0)
    induced = gs.game_from_logs(
        logs,
        game.features.by_state.toarray(),
        discount=0.5,
        available=game.model.available,
        method="section6",
    )
    assert Reference.of(game).value == 1
    assert gs.solve(induced).upper == pytest.approx(0, abs=1e-9)
