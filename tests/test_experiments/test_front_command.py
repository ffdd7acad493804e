"""`gamesolvers front` and its picture."""

import csv
import json

import numpy as np
from typer.testing import CliRunner

import gamesolvers as gs
from experiments.cli.app import app
from experiments.plots import plot_front
from experiments.plots.style import new_figure
from gamesolvers.testing import fork

GAME = fork((1, 0, 0), (0.7, 0.7, 0), (0, 1, 0), (0, 0, 1), expert=[0.2, 0.3, 0], names=list("abc"))


def run(*arguments):
    return CliRunner().invoke(app, ["front", *map(str, arguments)], catch_exceptions=False)


def test_the_command_prints_draws_and_saves(tmp_path):
    game, out = tmp_path / "game.npz", tmp_path / "out"
    GAME.save(game)
    result = run(game, "--between", "b", "--between", "a", "--json")
    np.testing.assert_allclose(json.loads(result.stdout)["points"], [(0, 1), (0.7, 0.7), (1, 0)])
    result = run(game, "--plot", tmp_path / "front.svg", "--out", out)
    assert "The front has 4 corners" in result.stdout
    assert (tmp_path / "front.svg").stat().st_size
    *_, last = csv.DictReader((out / "front.csv").read_text().splitlines())
    first = next(csv.DictReader((out / last["policy"]).read_text().splitlines()))
    assert (float(last["a"]), first["action"]) == (1, "0")
    result = run(game, "--out", out)
    assert (result.exit_code, "new or empty folder" in result.stderr) == (2, True)


def test_too_many_features_name_the_option():
    result = run("random", "--set", "features=5")
    assert (result.exit_code, "--between" in result.stderr) == (2, True)


def test_the_picture_marks_the_expert_and_the_answer():
    solution = gs.solve(GAME)
    ax = plot_front(gs.pareto_front(GAME), solution, new_figure(4, 4)[1][0], ("b", "a"))
    marks = {mark.get_label(): mark.get_offsets().data for mark in ax.collections}
    np.testing.assert_allclose(marks["expert"], [(0.3, 0.2)])
    np.testing.assert_allclose(marks["the game's answer"], [solution.feature_expectations[1::-1]])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [(1, 0), (0.7, 0.7), (0, 1)])


def test_each_axis_has_its_own_units_and_error_and_one_best_point_is_no_line():
    game = fork((3e5, 2e-4, 0), (0, 0, 1), expert=[0, 0, 0], standardize=True)
    ax = plot_front(gs.pareto_front(game), gs.solve(game), new_figure(4, 4)[1][0])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [(3e5, 2e-4)])
    np.testing.assert_allclose(ax.collections[-1].get_offsets().data, [(1.5e5, 1e-4)], 1e-4)
    assert float(ax.get_ylabel().removeprefix("f1 (to within ").rstrip(")")) <= 2e-8
