"""What the further solvers promise beyond the checks that every solver passes."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import gamesolvers as gs
import mdp
from experiments.environments import driving, gridworld, random_game, random_task
from gamesolvers.testing import fork


class Recorder(gs.Oracle):
    def __init__(self, game):
        super().__init__(game, remember=False)
        self.seen = []

    def best_response(self, *arguments, **options):
        self.seen.append(super().best_response(*arguments, **options))
        return self.seen[-1]


def recorded(game, solver):
    oracle = Recorder(game)
    return gs.solve(game, solver, oracle=oracle), oracle.seen


def test_adaptive_mwal_is_adahedge_and_keeps_its_regret_bound():
    game = random_game(states=20, features=5, seed=1)
    solution, responses = recorded(game, gs.AdaptiveMWAL(rounds=60, reweight=False))
    weights, losses = np.array([(r.weights, r.margins) for r in responses]).swapaxes(0, 1)
    assert len(losses) == 60
    delta = losses[0].mean() - losses[0].min()
    for t in range(1, 60):
        eta = math.log(5) / delta
        assert weights[t] == pytest.approx(softmax(-eta * losses[:t].sum(axis=0)), abs=1e-9)
        delta += weights[t] @ losses[t] + logsumexp(-eta * losses[t], b=weights[t]) / eta
    assert solution.margins == pytest.approx(losses.mean(axis=0))
    assert gs.solve(game).lower - solution.lower <= 2 * delta / 60


@pytest.mark.parametrize("build", [driving, lambda: random_game(states=50, seed=2)])
def test_adaptive_mwal_needs_a_tenth_of_the_calls(build):
    game = build()
    gap = gs.solve(game, gs.MWAL(rounds=1000)).gap
    assert gs.solve(game, gs.AdaptiveMWAL(rounds=100), tol=gap).converged


def test_max_margin_responds_to_the_weights_of_abbeel_and_ngs_qp():
    import cvxpy as cp

    game = random_game(states=20, features=6, seed=3, expert="optimal")
    _, responses = recorded(game, gs.MaxMargin(rounds=5))
    w, t = cp.Variable(6), cp.Variable()
    shortfalls = -np.array([response.margins for response in responses[:4]])
    cp.Problem(cp.Maximize(t), [shortfalls @ w >= t, cp.norm(w) <= 1]).solve(cp.CLARABEL)
    assert responses[4].weights == pytest.approx(t.value * w.value, abs=1e-3 * t.value)


@pytest.mark.parametrize("name", ["corrective-projection", "max-margin"])
def test_an_expert_out_of_reach_is_approached_as_far_as_can_be(name):
    solution = gs.solve(fork((2, 0), (0, 2), expert=(1.5, 1.5)), name)
    assert solution.converged
    assert solution.distance == pytest.approx(math.sqrt(0.5))


def test_corrective_projection_beats_plain_steps_on_a_grid():
    game = gridworld(8, 16, 0.9, expert="suboptimal")
    corrective = gs.solve(game, "corrective-projection")
    distance = gs.solve(game, gs.Projection(corrective.rounds, qp=False)).distance
    assert corrective.converged
    assert distance > 1000 * corrective.distance


def test_by_name_projection_takes_the_published_steps():
    game = gridworld(8, 16, 0.9, expert="suboptimal")
    solution, responses = recorded(game, "projection")
    point = responses[0].margins
    for response in responses[1:]:
        assert response.weights == pytest.approx(-point, abs=1e-12)
        segment = response.margins - point
        point = point - np.clip(point @ segment / (segment @ segment), -1, 0) * segment
    assert len(responses) > 10
    assert solution.distance < np.linalg.norm(point) / 10  # the QP has read them


def test_max_entropy_recovers_a_soft_optimal_expert():
    task = random_task(states=12, features=3, discount=0.8, seed=4)
    model, values = task.model, np.zeros(12)
    for _ in range(200):
        q = 5 * task.true_reward + 0.8 * (model.transitions @ values).reshape(12, 4)
        values = logsumexp(q, axis=1)
    expert = softmax(q, axis=1)
    expectations = mdp.feature_expectations(model, mdp.Policy(expert), task.features)
    solution = gs.solve(gs.Game(model, task.features, expectations), "max-entropy")
    assert solution.converged
    assert solution.policy.probabilities == pytest.approx(expert, abs=1e-4)
    assert solution.reward == pytest.approx(5 * task.true_weights, abs=1e-3)


@pytest.mark.parametrize("name", ["projection", "max-margin", "corrective-projection"])
def test_the_fitted_reward_points_from_the_hull_to_the_expert(name):
    solution = gs.solve(fork((2, 0), (0, 1), expert=(2, 2)), name)
    assert solution.reward == pytest.approx(np.array([1, 2]) / math.sqrt(5), abs=1e-5)


def test_a_solver_that_is_done_has_not_run_out_of_rounds():
    solution = gs.solve(fork((2, 0), (0, 1), expert=(2, 2)), gs.MaxEntropy(regularization=1.0))
    assert (solution.status, solution.uses_oracle) == ("finished", False)


def test_max_entropy_is_even_between_actions_that_the_features_cannot_tell_apart():
    solution = gs.solve(fork((1,), (0,), (0,), expert=(0.5,)), "max-entropy")
    assert solution.policy.probabilities[0] == pytest.approx([0.5, 0.25, 0.25], abs=1e-5)


@pytest.mark.parametrize("actions", [[[0], [1], [1], [1]], None])
def test_cloning_takes_the_logged_shares(actions):
    model = fork((1, 0), (0, 1)).model
    logs = mdp.Demonstrations([[0, 1], [0, 2], [0, 2], [0, 2]], actions)
    solution = gs.solve(gs.Game(model, np.eye(3), logs), "cloning")
    assert solution.policy.probabilities[0] == pytest.approx([0.25, 0.75])


def test_cloning_needs_no_model():
    logs = mdp.Demonstrations([[0, 1], [0, 2], [0, 2], [0, 2]], [[0], [1], [1], [1]])
    solution = gs.solve(gs.game_from_logs(logs, np.eye(3), discount=0.5), "cloning")
    assert solution.policy.probabilities[0] == pytest.approx([0.25, 0.75])


def test_cloning_widens_a_policy_that_never_names_the_last_action():
    game = fork((1, 0), (0, 1), expert=mdp.Policy([0, 0, 0]))
    assert gs.solve(game, "cloning").policy.probabilities[0].tolist() == [1, 0]


def test_solvers_that_imitate_decline_when_there_is_nothing_to_imitate():
    names = ["corrective-projection", "max-margin", "max-entropy", "cloning"]
    assert list(gs.compare(fork((1, 0), (0, 1)), [*names, "lp"]).declined) == names
    with pytest.raises(gs.Declined, match="needs logs"):
        gs.solve(fork((1, 0), (0, 1), expert=(0.5, 0.5)), "cloning")
