"""The page on users' own data, and the options of the command line that it describes."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import mdp
from experiments import measure_data
from experiments.cli.app import app
from experiments.sweeps._inputs import Inputs, Workspace
from experiments.sweeps._job import Choice
from experiments.sweeps._recipes import game_recipe
from gamesolvers.text._named import read_settings

ROOT = Path(__file__).parents[2]
PAGE = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("tables", "your-data"))
MODEL = "--transitions transitions.csv --discount 0.9"


@pytest.fixture(autouse=True)
def example_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r'```csv title="(.*?)"\n(.*?)```', PAGE, re.DOTALL):
        Path(name).write_text(text)


def run(line):
    return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


def test_the_examples_run_and_print_what_they_say(capsys):
    pytest.importorskip("mo_gymnasium")
    namespace = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", PAGE, re.DOTALL):
        if language == "python":
            exec(code, namespace)
            assert capsys.readouterr().out.splitlines() == re.findall(r"# -> (.*)", code)
            continue
        for line in code.splitlines():
            result = run(line.removeprefix("gamesolvers "))
            assert (result.exit_code, "converged" in result.stdout) == (0, True), result.stderr


def test_the_page_has_the_real_limits():
    stated = re.findall(r"\| `(MAX_\w+)`.* ([\d,]+) \|", PAGE)
    assert len(stated) == 4
    assert all(f"{getattr(mdp.limits, name):,}" == limit for name, limit in stated)


def test_rusts_buses_go_from_logs_to_a_policy_in_one_command(data):
    state, action = np.indices((90, 2)).reshape(2, -1)
    features = {"mileage": -state / 89 * (1 - action), "replacements": -action}
    pl.DataFrame({"state": state, "action": action} | features).write_csv("bus-features.csv")
    Path("decisions.csv").symlink_to(data / "rust-bus/decisions.csv")
    (command,) = re.findall(r"^    gamesolvers (.*)\\\n(.*)", PAGE, re.MULTILINE)
    result = json.loads(run(" ".join([*command, "--json"])).stdout)
    assert result["converged"]
    assert result["confidence"]["margin"] < 0 < result["lower"]
    assert result["confidence"]["support"]["well_observed"] > 0.99
    replacing = pl.read_csv("policy.csv").filter(action=1)["state"]
    assert 40 < replacing.min() < 70


def test_confidence_is_stated_apart_from_the_gap():
    text = run(f"solve {MODEL} --demos demos.csv --delta 0.1").stdout
    assert re.search(r"converged.*With probability 90%.*2 episodes.*Approximate", text, re.DOTALL)
    compared = run(f"compare {MODEL} --demos demos.csv --solver lp --solver auto --json").stdout
    assert [entry["confidence"]["episodes"] for entry in json.loads(compared)] == [2, 2]
    assert "confidence" not in json.loads(run(f"solve {MODEL} --start-state good --json").stdout)


def test_options_reach_the_game():
    def margins(options):
        return json.loads(run(f"solve {MODEL} --json {options}").stdout)["margins"]

    completed, dropped = (margins(f"--demos demos.csv --tail {t}") for t in ("complete", "drop"))
    assert dropped["output"] > completed["output"] + 1
    ended = margins("--start-state worn --terminal good --terminal broken --column ignore=savings")
    assert ended == pytest.approx({"output": 0.6 / (1 - 0.45)})
    assert "-output" in margins("--demos demos.csv --unknown-sign output")


def test_an_impossible_step_is_named_by_row_episode_and_step():
    Path("odd.csv").write_text(re.sub(r"(b,\d),worn", r"\1,good", Path("demos.csv").read_text()))
    result = run(f"solve {MODEL} --demos odd.csv")
    assert result.exit_code == 2
    assert "odd.csv, row 9: episode 'b', step 2: the model gives state 'good'" in result.stderr
    assert run(f"solve {MODEL} --demos odd.csv --lenient").exit_code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "name a problem"),
        ("driving --demos demos.csv", "--demos goes with tables"),
        ("--demos demos.csv --discount 0.9", "there are no features"),
        (f"{MODEL} --demos demos.csv --column step", "ROLE=NAME"),
        (f"{MODEL} --demos demos.csv --min-visits 3", "only when there are no transitions"),
        (f"{MODEL} --demos demos.csv --delta 95", "delta must be"),
        (f"{MODEL} --demos demos.csv --save-policy ./demos.csv", "already uses that file"),
        (f"{MODEL} --demos demos.csv --save-policy policy.xlsx", "must end in"),
        (f"{MODEL} --demos demos.csv --save-game nowhere/game.npz", "there is no folder"),
        (MODEL, "with --start, --start-state or --demos"),
        ("--transitions demos.csv --start-state a --discount 0.9", "--column next_state=NAME"),
        ("--demos demos.csv", "give one with --discount"),
        (
            "--transitions transitions.csv --demos demos.csv --discount 1",
            "there is no way out of state 'broken'",
        ),
    ],
)
def test_bad_options_get_one_plain_message(options, message):
    result = run(f"solve {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_repeated_demos_are_joined_and_what_was_read_is_shown():
    Path("more.csv").write_text("episode,step,state,action,who\na,0,good,run,me\n")
    options = f"{MODEL} --demos demos.csv --demos more.csv --column feature=output --json"
    result = run(f"solve {options}")
    assert json.loads(result.stdout)["confidence"]["episodes"] == 3
    assert [line for line in result.stderr.splitlines() if line.startswith("Read")] == [
        "Read transitions.csv: 6 rows; features 'output'; ignored 'savings'.",
        "Read demos.csv: 9 rows.",
        "Read more.csv: 1 row; ignored 'who'.",
        "Read 3 episodes, 0 marked terminated.",
    ]
    read = json.loads(run(f"verify {options} --rounds 10").stdout)["read"]
    assert read == json.loads(run(f"solve {options}").stdout)["read"]
    assert read == json.loads(run(f"compare {options} --solver auto").stdout)[0]["read"]
    assert (read["episodes"], read["tables"][0]["ignored"]) == (3, ["savings"])


@pytest.mark.parametrize(
    "line",
    [
        f"solve {MODEL} --transitions=other.csv",
        "solve driving --solver lp --solver mwal",
        "compare driving --tol 1 --tol 2",
        "run spec.toml --out a --out b",
    ],
)
def test_a_repeated_option_is_never_dropped(line):
    result = run(line)
    assert (result.exit_code, "is given 2 times" in result.stderr) == (2, True)


def test_no_does_not_mean_true():
    words = ["no", "off", "N", "f", "False", "'false'", "yes", "ON", "none"]
    values = [read_settings([f"is_slippery={word}"])["is_slippery"] for word in words]
    assert values == [*[False] * 6, True, True, "none"]


def test_a_sweep_takes_lists_of_tables_and_watches_a_folders_files(tmp_path):
    pl.read_csv("demos.csv").write_parquet("logs/part.parquet", mkdir=True)
    options = {"transitions": "transitions.csv", "demos": ["demos.csv", "logs"], "discount": 0.9}
    choice = Choice("tables", options | {"columns": {"feature": ["savings"]}}, "")
    game = game_recipe(choice, 0, Workspace(tmp_path))()
    assert (game.names, game.reading.episodes) == (("savings",), 4)
    assert tmp_path / "logs/part.parquet" in Inputs(tmp_path, []).of(choice)


def test_labels_cannot_drive_the_terminal():
    text = Path("transitions.csv").read_text().replace("output", "[red]\x1b[2Jx")
    Path("transitions.csv").write_text(text)
    shown = run(f"solve {MODEL} --demos demos.csv").stdout
    assert "[red]" in shown
    assert "\x1b" not in shown


def test_every_timed_job_runs(tmp_path):
    for job in measure_data.JOBS:
        cells = measure_data.measure(job, 10_000, tmp_path, isolated=False)
        assert sum(map(bool, cells)) == (4 if ":" in job else 1)


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are those of Linux")
def test_damaged_files_give_only_our_own_errors():
    command = [sys.executable, "-m", "tests.fuzz_readers", "300"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert min(json.loads(result.stdout).values()) > 30  # some were read, and some refused


def test_a_sweep_takes_bins_and_a_state_in_several_columns():
    Path("spec.toml").write_text(
        'solvers = ["lp"]\n[[problems]]\nname = "tables"\ndemos = "sensors.csv"\n'
        'features = "comfort.csv"\ndiscount = 0.9\n'
        'columns = { episode = "machine", time = "at", state = ["heat", "load"] }\n'
        "bins = [{ heat = [0, 60, inf] }, { heat = [-inf, 55, 100] }]\n"
    )
    result = run("run spec.toml --out out --no-report")
    assert result.exit_code == 0, result.stderr
    assert pl.read_csv("out/results.csv")["status"].to_list() == ["converged"] * 2
