"""Stopping, the trace and the verdict belong to the driver, whatever the solver does."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import gamesolvers as gs
import mdp
from experiments.environments import driving, gridworld, random_game
from gamesolvers.testing import fork
from tests.reference import Reference

GAME = fork((1, -1), (-1, 0.9), expert=(0.5, -0.525), names=["a", "b"])
REFERENCE = Reference.of(GAME)
ENDLESS = gs.MWAL(rounds=10**15)


def assert_true_bounds(solution):
    assert solution.lower <= REFERENCE.margin(solution.policy.probabilities) + 1e-15
    assert solution.lower <= REFERENCE.value <= solution.upper < np.inf


@dataclass(frozen=True)
class Boaster(gs.Solver):
    """Claims that the first action is optimal, with values that would prove it if believed."""

    exact = True

    def candidates(self, game, oracle):
        yield gs.Candidate(mdp.Policy([0, 0, 0], 2), [0, 1], np.full(3, -9.0), claimed=True)


def test_a_solvers_claim_counts_for_nothing():
    solution = gs.solve(GAME, Boaster())
    assert solution.claimed
    assert not solution.converged
    assert_true_bounds(solution)


@pytest.mark.parametrize("values", [None, np.zeros(3), np.array([-50.0, 3, 1e3])])
def test_no_guess_can_break_the_certificate(values):
    table = [[0.3, 0.7], [1, 0], [1, 0]]
    proof = gs.certify(GAME, mdp.Policy(table), [0.4, 0.6], values, visits=np.array([5.0, 0, 1]))
    assert proof.lower == pytest.approx(REFERENCE.margin(table), abs=1e-12)
    assert proof.upper >= REFERENCE.best_value([0.4, 0.6]) - GAME.expert_expectations @ [0.4, 0.6]


@pytest.mark.parametrize("limit", [0, 0.05])
def test_a_time_limit_returns_the_best_so_far(limit):
    solution = gs.solve(GAME, ENDLESS, time_limit=limit)
    assert solution.status == "time_limit"
    assert "time limit" in solution.status.advice
    assert_true_bounds(solution)


@pytest.mark.parametrize("solver", ["auto", "lp", "column-generation", "interior-point", "newton"])
def test_exact_solvers_honour_a_time_limit(solver):
    solution = gs.solve(gridworld(48, 64, expert="optimal"), solver, time_limit=0)
    assert solution.status == "time_limit"
    assert solution.lower <= 1e-9
    assert solution.upper >= -1e-9


def test_a_callback_sees_progress_and_can_stop():
    seen = []
    solution = gs.solve(GAME, ENDLESS, callback=lambda p: seen.append(p) or p.round >= 5)
    assert (solution.status, solution.rounds) == ("stopped", 5)
    assert [progress.round for progress in seen] == [1, 2, 3, 4, 5]
    assert seen[-1].total_rounds == ENDLESS.rounds
    assert_true_bounds(solution)


def test_ctrl_c_carries_the_best_certified_answer():
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(gs.Interrupted) as caught:
            gs.solve(GAME, ENDLESS, callback=lambda _: None if timer.ident else timer.start())
    finally:
        signal.signal(signal.SIGINT, previous)
    assert isinstance(caught.value, KeyboardInterrupt)
    assert caught.value.solution.status == "interrupted"
    assert_true_bounds(caught.value.solution)


def test_the_trace_narrows_and_ends_at_the_certificate():
    solution = gs.solve(GAME, gs.MWAL(rounds=2000))
    trace = solution.trace
    assert (solution.status, solution.rounds, solution.oracle_calls) == ("round_limit", 2000, 2000)
    assert (np.diff(trace.round) > 0).all()
    assert (np.diff(trace.seconds) >= 0).all()
    assert (np.diff(trace.upper) <= 1e-12).all()
    assert trace.lower.max() <= REFERENCE.value <= trace.upper.min()
    assert (trace.round[-1], trace.lower[-1]) == (2000, solution.lower)


def test_mwal_merges_repeated_policies():
    solution = gs.solve(driving("bad"), gs.MWAL(rounds=100_000))
    assert solution.rounds == 100_000
    assert len(solution.mixture.policies) < 200


def test_mwal_by_name_stops_on_a_closed_gap():
    solution = gs.solve(fork((1, 1), (0, 0)), "mwal")
    assert (solution.converged, solution.rounds) == (True, 1)


def test_the_tolerance_is_an_absolute_gap():
    game = random_game(300)
    loose, tight = gs.solve(game, tol=0.1), gs.solve(game, tol=1e-9)
    assert loose.converged and tight.converged
    assert (loose.tolerance, tight.tolerance) == (0.1, 1e-9)
    assert 0 <= tight.upper - tight.lower <= 1e-9
    assert loose.lower <= tight.upper and tight.lower <= loose.upper


def test_a_gap_below_rounding_is_never_called_converged():
    solution = gs.solve(GAME, tol=1e-30)
    assert solution.status == "stalled"
    assert_true_bounds(solution)


def test_threads_can_share_a_game():
    game = random_game(300)
    with ThreadPoolExecutor(3) as pool:
        solutions = list(pool.map(lambda name: gs.solve(game, name), ["auto", "lp", "auto"]))
    assert all(solution.converged for solution in solutions)
    assert max(s.lower for s in solutions) <= min(s.upper for s in solutions)


def test_progress_goes_to_standard_error(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    gs.solve(GAME, ENDLESS, time_limit=1.3, progress=True)
    printed = capsys.readouterr()
    assert not printed.out
    assert "mwal: round" in printed.err


def test_a_solution_is_plain_json():
    record = json.loads(json.dumps(gs.solve(GAME).to_dict(), allow_nan=False))
    assert (record["solver"], record["status"], record["converged"]) == ("auto", "converged", True)
    assert list(record["margins"]) == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gs.solve(GAME, "mwl"), "did you mean 'mwal'"),
        (lambda: gs.solve(GAME, 3), "must be a name or"),
        (lambda: gs.solve(GAME, tol=-1), "tol must be above 0"),
        (lambda: gs.solve(GAME, time_limit=-1), "time_limit must be 0 or more"),
        (lambda: gs.solve(fork((1,), (0,)), "projection"), "no expert to match"),
        (lambda: gs.get_solver("mwal", round=5), "did you mean 'rounds'"),
        (lambda: gs.MWAL(rounds=0), "rounds must be"),
        (lambda: gs.MWAL(planning_error=-1), "planning_error must be"),
        (lambda: gs.compare(GAME, []), "at least one solver"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(gs.InputError, match=message):
        call()


class TestCompare:
    def test_solutions_come_in_order_and_by_name(self):
        comparison = gs.compare(GAME, [gs.MWAL(rounds=10), "lp", "projection"])
        assert [solution.solver for solution in comparison] == ["mwal", "lp", "projection"]
        assert comparison["lp"] is comparison[1]
        shortfall = REFERENCE.value - comparison["mwal"].lower
        assert comparison.shortfall(comparison["mwal"]) == pytest.approx(shortfall, abs=1e-6)
        assert "at least as well as the expert" in comparison.summary()

    def test_labels_tell_two_settings_of_one_solver_apart(self):
        solvers = [gs.MWAL(2), gs.MWAL(3), gs.MWAL(3), "mwal:rounds=4", gs.LP(pareto=False)]
        comparison = gs.compare(GAME, solvers)
        settings = ("2", "3", "3 #2", "4")
        assert comparison.labels == (*(f"mwal:rounds={text}" for text in settings), "lp")
        assert (comparison["mwal:rounds=3"].rounds, comparison["mwal"].rounds) == (3, 2)
        named = gs.compare(fork((1, 0), (0, 1)), {"copy": "projection", "exact": "lp"})
        assert (list(named.declined), named.table()[0]) == (["copy"], ["", "exact"])
        assert "the policy from exact" in named.summary()

    def test_totals_weights_and_margins_are_shown(self):
        game = fork((3, 0), (0, 1), expert=(0.5, 0.5), names=["a", "b"])
        comparison = gs.compare(game, ["lp"])
        assert comparison.tables()[1] == [
            ["feature", "expert's total", "policy's total", "weight"],
            ["a", "0.5", "0.75", "0.25"],
            ["b", "0.5", "0.75", "0.75"],
        ]
        assert "margins: a 0.25, b 0.25" in repr(comparison[0])
        assert ">0.25</td>" in comparison[0]._repr_html_()

    def test_it_goes_on_past_a_solver_that_declines(self):
        comparison = gs.compare(fork((1, 0), (0, 1)), ["projection", "lp"])
        assert [solution.solver for solution in comparison] == ["lp"]
        assert "projection declined: there is no expert to match" in str(comparison)

    def test_names_stay_text(self):
        comparison = gs.compare(fork((1, 0), (0, 1), names=["<script>", "\x1b[2J"]), ["lp"])
        assert "\x1b" not in str(comparison)
        assert "&lt;script&gt;" in comparison._repr_html_()
        assert "<script>" not in comparison._repr_html_()
