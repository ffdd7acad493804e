"""The theorems end to end: what `theory` promises against what the solvers earn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import gamesolvers as gs
import mdp
from gamesolvers import theory
from gamesolvers.testing import CHECKS, fork
from gamesolvers.testing.strategies import features, games, policies
from tests.reference import Reference
from tests.test_gamesolvers.saboteur import SabotagedMWAL
from tests.test_gamesolvers.test_counterexamples import coin_game
from tests.yardstick import ExactYardstick

DISCOUNTED = (0.5, 0.9, 0.0, 0.01, 0.99)
SHARES = st.sampled_from((0.0, 0.05, 0.3, 1.0))


def true_value(model, policy, reward):
    return Reference.of(gs.Game(model, reward[..., None])).margin(policy.probabilities)


@st.composite
def hidden_rewards(draw, game):
    """Some weights' reward on pairs, and a part that the features may not express."""
    weights = np.array([draw(st.integers(1, 4)) ** 3 for _ in range(game.k)])
    reward = np.zeros(game.model.available.shape)
    reward[game.model.available] = game.features.reward(weights / weights.sum())
    rest = draw(features(game.model, max_features=1)).reshape(len(reward), -1)
    return (reward + draw(SHARES) * rest) * ~game.model.terminal[:, None]


@given(games(), SHARES, SHARES, st.lists(st.sampled_from((1, -1)), min_size=3, max_size=3))
def test_mwals_bound_and_invariants_hold_against_a_saboteur(game, planning, evaluation, signs):
    reach, truth = game.scale * game.horizon, ExactYardstick(game)
    solver = SabotagedMWAL(30, planning * reach, evaluation * reach, signs=tuple(signs))
    for name in CHECKS:
        if name.startswith(("mwal", "best_responses")):
            CHECKS[name].test(solver, game, truth)


def test_the_saboteur_can_use_all_of_the_planning_error():
    game = fork((1, 1), (0.5, 0.5))
    loss = 1 - gs.solve(game, SabotagedMWAL(1000, planning_error=0.501)).lower
    assert (
        theory.mwal_bound(game, 1000) < loss <= theory.mwal_bound(game, 1000, planning_error=0.501)
    )


def random_game():
    """The first action tends to be bad in every feature, and the expert prefers it."""
    rng = np.random.default_rng(3)
    P = rng.dirichlet(np.full(4, 0.3), (4, 3))
    model = mdp.MDP.from_arrays(P, layout="san", start=0, discount=0.6)
    table = rng.uniform(-0.5, 0.5, (4, 3, 3)) + np.array([-0.5, 0.5, 0.5])[:, None]
    return gs.Game(model, table, mdp.Policy(rng.dirichlet((8, 1, 1), 4)))


def sampled_values(game, solver, reward, trajectories, horizon, tail, trials):
    """What the solver gains over the expert under the true reward, for each seed's trajectories."""
    model, gains = game.model, []
    for seed in range(trials):
        logs = mdp.sample(model, game.expert, trajectories, horizon, seed=seed)
        solution = gs.solve(gs.Game(model, game.features, logs, tail=tail), solver)
        gains.append(true_value(model, solution.policy, reward))
    return np.array(gains) - true_value(model, game.expert, reward)


def is_above_rate(failures, delta):
    """Whether so many failures would have a chance below 1 in 1,000 at the rate δ."""
    return binom.sf(failures.sum() - 1, len(failures), delta) < 1e-3


@pytest.mark.parametrize("tail", ["drop", "complete"])
def test_theorem_2_fails_no_more_often_than_delta_and_needs_its_sampling_term(tail):
    game, delta, counts = coin_game(discount=0.5), 0.05, (20_000, 50, 12)
    reward = game.features.by_state.toarray()[:, 1] + [0, 0.005, 0.005, -0.005]
    misfit = theory.representation_error(game, reward).error
    theorem = theory.Theorem2.of(game, representation_error=misfit, tail=tail)
    guarantee = theorem.guarantee(*counts, delta=delta)
    gains = sampled_values(game, gs.MWAL(counts[0]), reward, *counts[1:], tail, trials=60)
    losses = Reference.of(game).value - gains
    assert misfit > 0
    assert not is_above_rate(losses > guarantee.epsilon, delta)
    assert is_above_rate(losses > guarantee.epsilon - guarantee.terms["trajectories"], delta)


def test_theorem_2s_budget_beats_a_poor_expert_as_promised():
    game, delta = random_game(), 0.1
    noise = np.random.default_rng(0).uniform(-0.01, 0.01, (4, 3))
    reward = game.features.reward([0.6, 0.1, 0.3]).reshape(4, 3) + noise
    misfit = theory.representation_error(game, reward).error
    value = Reference.of(game).value
    # ε is below the value, so a solver that only copied the expert would fail every time.
    budget = theory.Theorem2.of(game, representation_error=misfit).budget(0.9 * value, delta)
    counts = budget.trajectories, budget.horizon
    gains = sampled_values(game, gs.MWAL(budget.rounds), reward, *counts, "complete", trials=20)
    assert misfit > 0
    assert not is_above_rate(gains < value - budget.guarantee.epsilon, delta)


@given(games(experts=("policy",), discounts=DISCOUNTED), st.data())
def test_theorem_2_always_holds_for_an_exact_expert(game, data):
    reward = data.draw(hidden_rewards(game))
    misfit = theory.representation_error(game, reward).error
    theorem = theory.Theorem2(
        k=game.k, discount=game.model.discount, scale=game.scale, representation_error=misfit
    )
    solution = gs.solve(game, gs.MWAL(2000))
    gain = true_value(game.model, solution.policy, reward) - true_value(
        game.model, game.expert, reward
    )
    assert gain >= Reference.of(game).value - theorem.guarantee(2000).epsilon - 1e-9


@given(games(experts=("none",), discounts=DISCOUNTED), st.data())
def test_corollary_1(game, data):
    reward = data.draw(hidden_rewards(game))
    misfit = theory.representation_error(game, reward).error
    epsilon = theory.Corollary1.of(game, representation_error=misfit).guarantee(2000).epsilon
    earned = true_value(game.model, gs.solve(game, gs.MWAL(2000)).policy, reward)
    assert earned >= Reference.of(game).value - epsilon - 1e-9


def test_theorem_1_holds_from_both_sides_where_mwal_does_not():
    game, delta = random_game(), 0.1
    reward = game.features.reward([0.6, 0.1, 0.3]).reshape(4, 3)
    budget = theory.Theorem1.of(game).budget(0.9 * Reference.of(game).value, delta)
    counts, epsilon = (budget.trajectories, budget.horizon), budget.guarantee.epsilon
    gains = sampled_values(
        game, gs.Projection(budget.rounds), reward, *counts, "complete", trials=10
    )
    assert not is_above_rate(np.abs(gains) > epsilon, delta)
    assert sampled_values(game, gs.MWAL(10_000), reward, *counts, "complete", trials=1) > epsilon


@given(games(experts=("policy", "vector")), st.integers(1, 20))
def test_theorem_1s_rate(game, rounds):
    truth, solution = Reference.of(game), gs.solve(game, gs.Projection(rounds))
    vertices = truth.vertices
    if game.expert is None:
        diameter = np.linalg.norm(vertices[:, None] - vertices, axis=2).max()
        bound = theory.projection_bound(rounds, diameter=diameter, least_distance=truth.distance)
    else:
        radius = np.linalg.norm(vertices - game.expert_expectations, axis=1).max()
        bound = theory.projection_bound(rounds, diameter=radius)
    assert solution.distance <= bound + solution.tolerance


@settings(max_examples=max(50, settings().max_examples // 5))
@given(games(experts=("policy",), discounts=DISCOUNTED, ending=False), st.integers(1, 9), st.data())
def test_section_6s_model_never_flatters_a_policy_by_more_than_its_bound(game, min_visits, data):
    model, S = game.model, game.model.n_states
    table = np.zeros((*model.available.shape, game.k))
    table[model.available] = game.features.matrix().toarray()
    logs = mdp.sample(model, game.expert, 20, 20, seed=0)
    induced = gs.game_from_logs(
        logs,
        table,
        discount=model.discount,
        available=model.available,
        min_visits=min_visits,
        method="section6",
    )
    real, estimated = Reference.of(game), Reference.of(induced)
    real.start = estimated.start[:S]
    known = model.available & (estimated.P[:S, :, S:].sum(axis=2) == 0)
    error = float(np.abs(estimated.P[:S, :, :S] - real.P).sum(axis=2)[known].max(initial=0))
    policy = data.draw(policies(induced.model)).probabilities
    flattery = estimated.feature_expectations(policy) - real.feature_expectations(policy[:S])
    assert flattery.max() <= theory.Section6.of(game).given(error).epsilon + 1e-9
