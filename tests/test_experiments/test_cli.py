"""`solve` and `compare`, and the conventions that all commands share."""

import json
import os
import signal
import subprocess
import sys
from importlib import metadata

import pytest
from typer.testing import CliRunner

from experiments.cli.app import app
from gamesolvers.testing import fork
from gamesolvers.text._named import read_settings

KEYS = {"solver", "status", "converged", "lower", "upper", "margins", "distance", "seconds"}


def run(line, *more):
    return CliRunner().invoke(app, [*line.split(), *more], catch_exceptions=False)


def test_compare_shows_the_three_solvers_and_says_what_it_means():
    result = run("compare driving")
    lines = result.stdout.splitlines()
    assert result.exit_code == 0
    assert lines[0].split() == ["mwal", "lp", "projection"]
    for label in (
        "lower bound",
        "below the value by at most",
        "margin: speed",
        "distance",
        "oracle calls",
        "seconds",
    ):
        assert any(line.startswith(label) for line in lines)
    assert "beats the expert by at least 0.79145" in result.stdout


def test_solve_prints_one_json_object():
    record = json.loads(run("solve driving:fast --solver lp --json").stdout)
    assert record.keys() >= KEYS
    assert record["converged"] is True
    margins = {"speed": 0, "collision": 4.7606 - 4.5517, "off-road": 0}
    assert record["margins"] == pytest.approx(margins, abs=1e-4)


def test_compare_prints_a_json_list_and_notes_who_declined():
    result = run("compare driving:none --json")
    assert [record["solver"] for record in json.loads(result.stdout)] == ["mwal", "lp"]
    assert "projection declined" in result.stderr


def test_options_reach_the_solver_and_the_problem():
    line = "solve random --set states=20 --set features=2 --solver mwal:rounds=1e2,record=False"
    first, other = (json.loads(run(f"{line} --json --seed {seed}").stdout) for seed in (1, 2))
    assert (first["rounds"], len(first["margins"])) == (100, 2)
    assert first["lower"] != other["lower"]
    record = json.loads(run("solve driving:none --discount 0.5 --tol 1e-8 --json").stdout)
    assert (record["lower"], record["tolerance"]) == (pytest.approx(1), 1e-8)


def test_values_are_numbers_flags_or_text():
    options = read_settings(["a=1e3", "b=0.5", "c=False", "d=none", "map-name=8x8"])
    assert options == {"a": 1000, "b": 0.5, "c": False, "d": "none", "map_name": "8x8"}


def test_one_solver_at_two_settings_is_told_apart():
    result = run("compare driving --solver mwal:rounds=5 --solver mwal:rounds=50")
    assert result.stdout.split()[:2] == ["mwal:rounds=5", "mwal:rounds=50"]


def test_running_out_of_time_is_no_error():
    result = run("solve driving --solver mwal:rounds=1e12 --time-limit 0.05")
    assert result.exit_code == 0
    assert "Raise the time limit" in result.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve drivng", "did you mean 'driving'"),
        ("solve driving --solver mwl", "did you mean 'mwal'"),
        ("solve driving --solver mwal:1000", "KEY=VALUE"),
        ("solve driving --solver mwal:rounds=many", "rounds must be a whole number"),
        ("solve driving --discount 2", "discount must be from 0 to 1"),
        ("solve driving --discount nan", "discount"),
        ("solve driving --discount 0.5 --set discount=0.6", "given twice"),
        ("solve driving --tol 0", "tol must be above 0"),
        ("solve driving:none --solver projection", "no expert"),
        ("compare driving:none --solver projection", "no expert"),
        ("compare gym:Blackjack-v1", "no transition table"),
        ("solve missing.npz --json", "there is no file"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    (said,) = (line for line in result.stderr.splitlines() if not line.startswith("Compiling"))
    assert said.startswith("Error: ") and message in said


def test_a_real_process_shows_no_traceback():
    """Only there does Python print one: the test runner catches what escapes."""
    command = [sys.executable, "-m", "experiments", "solve", "drivng"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_names_are_never_read_as_markup_or_escape_codes(tmp_path):
    fork((1, 0), (0, 1), names=["[red]a[/b] :smile:", "\x1b[2J"]).save(tmp_path / "game.npz")
    printed = run("solve", str(tmp_path / "game.npz")).stdout
    assert "[red]a[/b] :smile:" in printed
    assert r"\x1b[2J" in printed


def test_help_and_version():
    commands = {"solve", "compare", "verify", "run", "reproduce", "solvers", "bench"}
    assert commands <= set(run("--help").stdout.split())
    assert run("--version").stdout.strip() == metadata.version("gamesolvers")


# A solver that says when it has begun, so that the signal is sent at no guessed time.
ANNOUNCING_SOLVER = """
import sys
import gamesolvers as gs

class Endless(gs.Solver):
    name = "endless"

    def candidates(self, game, oracle):
        yield gs.Candidate(oracle.best_response(oracle.weights))
        print("begun", file=sys.stderr, flush=True)
        yield from gs.MWAL(rounds=10**15).candidates(game, oracle)
"""


def test_ctrl_c_prints_what_is_finished_and_the_best_so_far(tmp_path):
    (tmp_path / "endless.py").write_text(ANNOUNCING_SOLVER)
    (plug_in := tmp_path / "endless-1.dist-info").mkdir()
    (plug_in / "METADATA").write_text("Name: endless\nVersion: 1\n")
    (plug_in / "entry_points.txt").write_text("[gamesolvers.solvers]\nendless = endless:Endless\n")
    arguments = "compare driving:none --json --solver auto --solver endless --solver lp"
    with subprocess.Popen(
        [sys.executable, "-m", "experiments", *arguments.split()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        try:
            assert "begun\n" in iter(process.stderr.readline, "")
            process.send_signal(signal.SIGINT)
            printed, _ = process.communicate(timeout=120)
        finally:
            process.kill()
    finished, interrupted = json.loads(printed)
    assert process.returncode == 130
    assert (finished["status"], interrupted["status"]) == ("converged", "interrupted")
    assert interrupted["lower"] <= 5 <= interrupted["upper"]


def test_a_run_that_compiles_says_so(tmp_path):
    command = [sys.executable, "-m", "experiments", "solve", "driving"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        first_line = process.stderr.readline()
        process.kill()
    assert first_line.startswith("Compiling")


def test_max_steps_may_be_the_environments_own():
    pytest.importorskip("gymnasium")
    own, counted = (
        json.loads(run(f"solve gym:FrozenLake-v1 --discount 1 --json --max-steps {steps}").stdout)
        for steps in ("env", 100)
    )
    assert own["lower"] == counted["lower"] == pytest.approx(0.7442, abs=1e-4)
    assert "goes with gym:ID" in run("solve driving --max-steps env").stderr
    assert "whole number or env" in run("solve gym:FrozenLake-v1 --max-steps many").stderr
