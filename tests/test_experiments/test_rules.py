"""Sets of weights and floors on the command line and in sweeps."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import gamesolvers as gs
from experiments import sweeps
from experiments.report import Summary
from mdp.tables import read_samples
from tests.small_games import three_ways
from tests.test_experiments.test_cli import run

NAMES = ("speed", "safety")
SAMPLES = "speed,safety\n0.1,0.9\n0.3,0.7\n0.5,0.5\n0.6,0.4\n"
TABLES = "--transitions moves.csv --expert-policy expert.csv --start-state s --discount 0.5"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    three_ways().save("game.npz")
    Path("samples.csv").write_text(SAMPLES)
    Path("moves.csv").write_text(
        "state,action,next_state,probability,speed,safety\n"
        "s,fast,s,1,1,0\ns,even,s,1,0.7,0.7\ns,slow,s,1,0,1\ns,usual,s,1,0.6,0.3\n"
    )
    Path("expert.csv").write_text("state,action\ns,usual\n")


def answer(line, *more, code=0):
    result = run(f"{line} --json", *more)
    assert result.exit_code == code, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize("source", ["game.npz", TABLES])
@pytest.mark.parametrize(
    ("options", "value"),
    [
        ("--prefer safety>=2*speed", 0.6),
        ("--prefer safety>=speed --prefer speed>=0.5", 0.5),
        ("--weight-samples samples.csv --worst-share 0.5", 0.47),
        ("--weight-samples samples.csv", 0.44),
        ("--relative-gain", 19 / 49),
        ("--at-least safety=1.7", -0.5),
        ("--prefer speed==1 --at-least safety=0.7", 0.5),
    ],
)
def test_the_values(source, options, value):
    assert answer(f"solve {source} {options}")["lower"] == pytest.approx(value, abs=1e-5)


def test_a_saved_game_keeps_its_rules_and_gains_floors():
    answer("solve game.npz --prefer speed==1 --at-least safety=0.7 --save-game ruled.npz")
    assert answer("solve ruled.npz --at-least speed=0")["lower"] == pytest.approx(0.5, abs=1e-5)
    assert answer("solve ruled.npz --at-least safety=-inf")["lower"] == pytest.approx(0.8, abs=1e-5)
    assert "is replaced" in run("solve ruled.npz --relative-gain").stderr


def test_floors_that_cannot_be_met():
    line = "solve game.npz --at-least speed=1.5 --at-least safety=1.5"
    found = answer(f"{line} --save-policy policy.csv --report page.html", code=3)
    assert (found["status"], found["lower"], found["upper"]) == ("infeasible", None, None)
    assert 0 < found["shortfall"] <= 0.1
    assert sum(found["prices"].values()) == pytest.approx(1)
    assert not Path("policy.csv").exists()
    assert "No policy meets the floors" in Path("page.html").read_text()
    for command in (line, line.replace("solve", "compare")):
        result = run(command)
        assert result.exit_code == 3
        assert all(word in result.stdout for word in ("price", "a shortfall of at least"))
        assert not any(word in result.stdout for word in ("nan", "beats", "trails"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve game.npz --prefer speed>=0.1 --relative-gain", "--prefer and --relative-gain"),
        ("solve game.npz --worst-share 0.1", "--worst-share goes with --weight-samples"),
        ("solve game.npz --weight-samples samples.csv --worst-share 5", "at most 1, not 5"),
        (f"solve {TABLES} --unknown-sign speed --relative-gain", "--unknown-sign does not go"),
        ("solve game.npz --prefer speed>=0.6 --prefer safety>=0.6", "'speed>=0.6'"),
        ("solve game.npz --at-least safty=1", "--at-least has 'safty', which is no feature"),
        ("solve game.npz --at-least 1", "NAME=VALUE"),
        ("solve game.npz --at-least speed=nan", "the floor of 'speed'"),
        ("solve game.npz --at-least speed=1 --at-least speed=2", "two floors"),
        ("solve game.npz --weight-samples samples.csv --save-policy samples.csv", "already uses"),
        ("verify game.npz --relative-gain", "another set of weights"),
        ("verify game.npz --at-least speed=1", "this game has floors"),
    ],
)
def test_refusals(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "draw;Safety;speed\r\n1;0,9;0,1\r\n2;0,7;0,3\r\n",
        "A posterior\n\n,speed,safety\n0,10%,90%\n\n1,30%,70%\n",
        "# speed safety\n1.0e-01 9.0e-01\n3.0e-01 7.0e-01\n",
    ],
)
def test_samples_as_people_save_them(text):
    Path("own.csv").write_text(text)
    assert read_samples("own.csv", NAMES)[0] == pytest.approx(np.array([[0.1, 0.9], [0.3, 0.7]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("speed,comfort\n1,2\n", "no column 'safety'"),
        ("speed,safety,speed\n1,2,3\n", "two columns for the feature 'speed'"),
        ("speed,safety\n1,2\n1,\n", "row 3, column 'safety'"),
        ("speed,safety,count\n1,2,30\n", "all samples count the same"),
    ],
)
def test_samples_that_could_be_misread(text, message):
    Path("own.csv").write_text(text)
    with pytest.raises(gs.InputError, match=message):
        read_samples("own.csv", NAMES)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_sweep_varies_the_rules_and_reports_infeasible_jobs():
    Path("own_rules.py").write_text(  # it takes one of the keys itself
        "from tests.small_games import three_ways\n"
        "def game(at_least):\n"
        "    return three_ways(at_least={'safety': at_least}), [1, 0]\n"
    )
    spec = {
        "problems": [
            {"name": "game.npz", "at_least": {"safety": 3}},
            {"name": "game.npz", "weight_samples": "samples.csv", "worst_share": 0.5},
            {"name": "own_rules:game", "at_least": [0.7, 3], "prefer": "speed == 1"},
        ],
        "solvers": ["auto", "projection"],
        "seeds": 2,
    }
    results = sweeps.run(spec, "out", workers=1)
    exact = [row for row in results.select(solver="auto") if row.seed == 0]
    assert [r.lower for r in exact] == pytest.approx([-np.inf, 0.47, 0.5, -np.inf], abs=1e-5)
    assert (exact[3].status, exact[3].true_return) == ("infeasible", None)
    assert exact[2].true_return == pytest.approx(1.7)
    assert {row.status for row in results.select(solver="projection")} == {"declined"}
    assert "nan" not in str(Summary(results))
    assert "infeasible" in str(Summary(results))
    with open("out/results.csv") as file:
        assert "nan" not in {cell for row in csv.reader(file) for cell in row}

    Path("samples.csv").write_text("speed,safety\n0.5,0.5\n")
    again = sweeps.run(spec, "out", workers=1, report=False)
    assert again.reused == len(results.rows) - 4
    assert again.rows[4].lower == pytest.approx(0.5, abs=1e-5)
