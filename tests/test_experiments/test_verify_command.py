"""`gamesolvers verify`."""

import json

import pytest
from typer.testing import CliRunner

import gamesolvers as gs
from experiments.cli.app import app
from experiments.plots._verification import plot_verification
from experiments.plots.style import new_figure
from gamesolvers.testing import fork


def verify(*arguments):
    return CliRunner().invoke(app, ["verify", *map(str, arguments)])


def test_it_shows_one_table_and_the_verdict():
    result = verify("driving", "--rounds", 10, "--rounds", 100)
    assert result.exit_code == 0
    for text in (
        "observed loss",
        "certified gap",
        "theorem's bound",
        "value is between 0.7914528 and 0.7914529",
    ):
        assert text in result.stdout
    assert result.stdout.count("too loose") == 2


def test_an_oracle_is_measured():
    result = verify("driving", "--rounds", 5, "--oracle", "q-learning:steps=100", "--json")
    (trial,) = json.loads(result.stdout)["trials"]
    assert min(trial["planning_error"], trial["evaluation_error"]) > 0
    assert trial["samples"] > 500


def test_json_and_a_picture(tmp_path):
    result = verify("driving:none", "--rounds", 30, "--json", "--plot", tmp_path / "loss.png")
    figures = json.loads(result.stdout)
    assert figures["passed"]
    assert figures["exact"]["lower"] == pytest.approx(5, abs=1e-5)
    assert figures["trials"][0]["loss"] <= figures["trials"][0]["bound"]
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")


def test_the_picture_draws_the_tables_figures():
    result = gs.verify(fork((1, -1), (-1, 0.9), expert=(0.5, -0.525)), [10, 1000])
    lines = plot_verification(result, new_figure(4, 3)[1][0]).get_lines()
    assert lines.pop().get_ydata()[0] == result.worst_loss
    for line, field in zip(lines, ("bound", "gap", "loss"), strict=True):
        assert list(line.get_ydata()) == [getattr(trial, field) for trial in result.trials]


def test_a_broken_guarantee_exits_with_1(monkeypatch, tmp_path):
    fork((1, -1), (-1, 0.9)).save(saved := tmp_path / "fork.npz")
    assert verify(saved).exit_code == 0
    beta = gs.MWAL.beta
    monkeypatch.setattr(gs.MWAL, "beta", staticmethod(lambda k, rounds: 1 / beta(k, rounds)))
    result = verify(saved)
    assert result.exit_code == 1
    assert "exceeds the theorem's bound" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rounds", 0], "rounds must be"),
        (["--solver", "lp"], "about MWAL"),
        (["--plot", "loss.txt"], "must end in .png"),
        (["--plot", "no/such/folder/loss.png"], "there is no folder"),
    ],
)
def test_bad_input_exits_with_2(arguments, message):
    result = verify("driving", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
