"""Nothing is called met or proven where loops, logs or labels leave it untrue."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis.strategies import just

import gamesolvers as gs
import mdp
from gamesolvers.analysis import ending_alerts
from gamesolvers.testing import CHECKS, CheckFailed, Yardstick

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WAIT, FAST, SAFE = range(3)
COSTS = {"time": [[-1, -1, -2], [0, 0, 0]], "risk": [[0, -10, 0], [0, 0, 0]]}
SAFE_LOGS = mdp.Demonstrations([[0, 0, 1], [0, 1]] * 50, [[WAIT, SAFE], [SAFE]] * 50)


def waiting_room():
    """With no discount, and a loop."""
    moves = np.zeros((2, 3, 2))
    moves[0, WAIT, 0] = moves[0, FAST:, 1] = moves[1, :, 1] = 1
    return mdp.MDP.from_arrays(moves, layout="san", start=0, discount=1, terminal=[1])


@pytest.mark.parametrize("action, missed", [(FAST, ("risk",)), (SAFE, ())])
def test_floors_are_judged_in_a_model_with_loops(action, missed):
    game = gs.Game(waiting_room(), COSTS, SAFE_LOGS, at_least={"risk": -1})
    policy = mdp.Policy([action, 0])
    assert tuple(gs.score(game, policy).to_dict()["missed_floors"]) == missed
    assert gs.confidence(game, policy).unproven_floors == missed


def test_no_floor_is_invented_in_a_model_with_loops():
    game = gs.Game(waiting_room(), COSTS | {"toll": np.zeros((2, 3))}, mdp.Policy([SAFE, 0]))
    assert "floor" not in str(gs.score(game, gs.solve(game)))
    learnt = gs.game_from_logs(SAFE_LOGS, COSTS, discount=1, terminal=[1], at_least={"risk": -1})
    assert gs.confidence(learnt, gs.solve(learnt)).unproven_floors == ("risk",)


@pytest.mark.parametrize("limit", [None, 5])
@pytest.mark.parametrize("penalty", [-1e6, -1e10, -1e14])
def test_a_penalty_that_cannot_be_reached_costs_no_digits(limit, penalty):
    def solved(cost):
        moves = [[[0, 0, 1], [1, 0, 0], [0.25, 0, 0.75]], [[0, 0.5, 0.5]] * 3, [[0, 0, 1]] * 3]
        model = mdp.MDP.from_arrays(
            moves, layout="san", start=0, discount=1, terminal=[2], max_steps=limit
        )
        features = {
            "time": [[0, -2, -1], [0] * 3, [0] * 3],
            "toll": [[-1, 0, 0], [0, cost, -1], [0] * 3],
        }
        return gs.solve(gs.Game(model, features, [-1.1, 0.1]))

    found = solved(penalty)
    assert found.converged and found.lower == pytest.approx(solved(0).lower, abs=1e-7)
    assert found.policy.probabilities.sum(axis=-1) == pytest.approx(1)


def test_the_kit_can_fail_a_solver_in_a_model_with_loops():
    class Hasty(gs.Solver):
        takes_loops = True

        def candidates(self, game, oracle):
            yield gs.Candidate(mdp.Policy([FAST, 0]), claimed=True)

    game = gs.Game(waiting_room(), COSTS, mdp.Policy([SAFE, 0]))
    assert Yardstick(game).best_value(np.array([0.5, 0.5])) == pytest.approx(-1)
    CHECKS["bounds"]("auto", games=just(game))
    with pytest.raises(CheckFailed, match="claims the optimum"):
        CHECKS["bounds"](Hasty(), games=just(game))


def test_logs_that_come_to_rest_where_nothing_is_paid_can_be_judged():
    features = np.zeros((4, 2, 1))
    features[:2] = -1
    logs = mdp.Demonstrations([[0, 2, 2]] * 30, [[1, 0]] * 30)
    game = gs.game_from_logs(logs, features, discount=1, terminal=[3])
    assert gs.score(game, gs.solve(game)).confidence.expert.value == pytest.approx([-1])


@pytest.mark.parametrize("exit_pays", [-10, 10])
@pytest.mark.parametrize("marked", [[2], None])
def test_an_expert_who_was_only_seen_waiting_still_has_to_leave(exit_pays, marked):
    moves = [[[0, 1, 0]] * 2, [[0, 1, 0], [0, 0, 1]], [[0, 0, 1]] * 2]
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, discount=1, terminal=marked)
    logs = mdp.Demonstrations([[0, 1, 1, 1]] * 50, [[0, 0, 0]] * 50)
    game = gs.Game(model, {"pay": [[-1, -1], [0, exit_pays], [0, 0]]}, logs)
    assert game.expert_expectations == pytest.approx([exit_pays - 1])


@pytest.mark.parametrize("tail", ["complete", "drop"])
def test_logs_that_contradict_the_model_prove_no_margin(tail):
    def world(risk):
        moves = [[[1, 0], [1 - risk, risk]], [[0.05, 0.95]] * 2]
        return mdp.MDP.from_arrays(moves, layout="san", start=0, discount=0.9)

    logs = mdp.sample(world(0.3), mdp.Policy([[0.9, 0.1], [0.5, 0.5]]), 500, 80, seed=0)
    game = gs.Game(world(0.01), {"pay": [[0.5, 1], [0, 0]]}, logs, tail=tail)
    said = gs.confidence(game, solution := gs.solve(game))
    assert said.misfit and said.margin == -np.inf and said.to_dict()["margins"] is None
    assert "contradict" in solution.caveat and "contradict" in gs.verify(game, 10).notes()[0]
    assert ("against the logs' own totals" in solution.caveat) == (tail == "drop")


def test_section_sixs_dead_state_is_no_end():
    logs = mdp.Demonstrations([[0] * 21] * 5, [[0] * 20] * 5)
    game = gs.game_from_logs(logs, [[[1.0], [0.0]]], discount=0.9, method="section6")
    solution = gs.solve(game)
    assert not ending_alerts(game, solution.policy) and not gs.explain(game, solution).alerts


def test_section_sixs_dead_state_is_no_way_to_quit_where_episodes_do_end():
    logs = mdp.Demonstrations([[0] * 21] * 5 + [[0, 1]], [[0] * 20] * 5 + [[1]])
    features = [[[1.0], [0.0], [0.0]], [[0.0]] * 3]
    game = gs.game_from_logs(
        logs, features, discount=0.9, method="section6", terminal=[1], min_visits=1
    )
    (alert,) = gs.explain(game, mdp.Policy([2, 0])).alerts
    assert "in 100% of episodes" in alert and "how they end is not known" in alert


def test_section_sixs_dead_state_is_seen_after_the_first_step():
    logs = mdp.Demonstrations([[0, 1, 1, 1, 2]] * 20, [[0, 0, 0, 1]] * 20)
    game = gs.game_from_logs(
        logs,
        np.ones((3, 3, 1)) * [[[1]], [[1]], [[0]]],
        discount=0.9,
        method="section6",
        terminal=[2],
        min_visits=1,
    )
    (alert,) = ending_alerts(game, mdp.Policy([0, 2, 0, 0]))
    assert "in 100% of episodes, so how they end is not known" in alert


@pytest.mark.parametrize(
    "action, said", [(0, "goes on for ever in 90%"), (1, "its last in at least 90%")]
)
def test_section_sixs_dead_state_hides_no_other_alert(action, said):
    logs = mdp.Demonstrations(
        [[0] * 20 + [2]] * 27 + [[1, 2]] * 3, [[0] * 19 + [1]] * 27 + [[1]] * 3
    )
    features = [[[1.0], [0.0]], [[0.0]] * 2, [[0.0]] * 2]
    game = gs.game_from_logs(
        logs, features, discount=0.9, method="section6", terminal=[2], min_visits=5
    )
    unknown, other = ending_alerts(game, mdp.Policy([action, 1, 0, 0]))
    assert "too seldom in 10% of episodes" in unknown and said in other


def test_a_solution_is_not_scored_on_labels_in_another_order(tmp_path):
    def game(actions):
        model = mdp.MDP.from_arrays(
            [[[1], [1]]], layout="san", start=0, discount=0.5, action_names=actions
        )
        return gs.Game(model, {"pay": [[1, 0]]}, mdp.Demonstrations([[0, 0]] * 9, [[1]] * 9))

    (solution := gs.solve(game(["run", "rest"]))).save(saved := tmp_path / "solution.npz")
    assert gs.score(game(["run", "rest"]), saved).totals == pytest.approx([2])
    assert gs.score(game(["0", "1"]), gs.solve(game(None))).totals == pytest.approx([2])
    for other in (["rest", "run"], None):
        with pytest.raises(mdp.InputError, match="actions have other labels"):
            gs.score(game(other), saved)
        with pytest.raises(mdp.InputError, match="actions have other labels"):
            gs.confidence(game(other), solution)
    assert gs.score(game(None), solution.policy).totals == pytest.approx([2])


def test_a_feature_that_is_hardly_ever_met_sets_no_scale_within_anothers_rounding():
    moves = np.zeros((3, 2, 3))
    moves[0, :, :2], moves[1, :, 1:], moves[2, :, 2] = [1 - 1e-12, 1e-12], [1 - 1e-12, 1e-12], 1
    model = mdp.MDP.from_arrays(moves, layout="san", start=0, discount=0.5)
    features = {"rare": [[0, 0], [0, 0], [1, 1]], "flat": [[1, 1], [1, 1], [1, 0.5]]}
    solution = gs.solve(gs.Game(model, features, mdp.Policy([0, 0, 0])))
    assert solution.converged and solution.lower <= 0 <= solution.upper


@pytest.mark.parametrize(
    "weights, given",
    [(gs.Ball([1, 0.5], 1), [-1e-16, 0.5]), (gs.Ball([0.3, 0.5], 0.3), [-0.7, 0.5])],
)
def test_a_weight_near_0_is_not_left_outside_its_ball_by_rounding(weights, given):
    model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
    game = gs.Game(model, {"pay": [[1, 2]], "nothing": [[0, 0]]}, weights=weights)
    proof = gs.certify(game, mdp.Policy([0]), given)
    assert proof.weights[0] >= 0 and 0 <= proof.upper < 1e-13  # every policy's payoff is 0


def test_the_upper_bound_allows_for_sampled_weights_that_cancel():
    samples = [0.1, 0.7, -0.8 + 1e-16, 0.3, -0.3, 1e-17]
    model = mdp.MDP.from_arrays([[[1]]], layout="san", start=0, discount=0.5)
    for pay in (1, -1):
        game = gs.Game(model, {"pay": [[pay]]}, weights=gs.CVaR(np.c_[samples], 1))
        value = 2 * pay * sum(map(Fraction, samples)) / len(samples)
        assert value <= gs.certify(game, mdp.Policy([0]), [0]).upper < 1e-13
