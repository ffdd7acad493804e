"""Metrics, true returns and kept policies in a sweep, and the figures that are made of them."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gamesolvers as gs
from experiments import plots, sweeps
from experiments.environments import gridworld_task
from experiments.intervals import Interval
from experiments.plots.style import new_figure, plain
from experiments.report import Summary, _sweep, write_report
from experiments.report.page import with_spread
from experiments.results import Results
from gamesolvers.testing import fork
from gamesolvers.text._tables import as_latex
from tests.test_experiments.test_report import HOSTILE, row

HERE = Path(__file__).parent
SPEC = """
problems = [
    "own:hidden",
    { name = "gridworld:sampled", size = 4, regions = 4, discount = 0.8, episodes = [1, 30] },
]
solvers = ["lp", "mwal:rounds=5"]
oracle = "own:always_first"
metrics = ["own:first_action", "own:sizes", "own:broken"]
keep_policies = true
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measures")
    shutil.copy(HERE / "sweep_code.py", folder / "own.py")
    (folder / "spec.toml").write_text(SPEC)
    sweeps.run(folder / "spec.toml", folder / "out", workers=1, report=False)
    return folder


@pytest.fixture
def ax():
    return new_figure(4, 3)[1][0]


def test_metrics_and_true_returns_are_recorded_and_a_broken_metric_costs_only_its_cell(folder):
    with open(folder / "out/results.csv", newline="", encoding="utf-8") as file:
        exact, stubborn, *_ = csv.DictReader(file)
    columns = ("true_return", "best_return", "metric.first_action", "metric.sizes.states")
    assert [float(exact[name]) for name in columns] == pytest.approx([1, 1.8, 0.5, 1])
    assert [float(stubborn[name]) for name in columns] == pytest.approx([1.8, 1.8, 1, 1])
    assert exact["status"] == "converged"
    assert (exact["solver.oracle"], stubborn["solver.oracle"]) == ("", "own:always_first")
    assert (exact["solver.rounds"], stubborn["solver.rounds"]) == ("", "5")
    assert exact["reason"] == "the metric 'broken' failed: it gave a str, not a number"


def test_a_kept_policy_earns_the_true_return_that_is_plotted(folder, ax):
    results, task = sweeps.load(folder / "out"), gridworld_task(4, 4, 0.8)
    earned = [task.true_value(results.solution(r).policy) for r in results.select(solver="lp")[1:]]
    line = plots.plot_metric(results.rows, "true_return", "problem.episodes", ax=ax).lines[0]
    assert np.allclose(line.get_data(), [[1, 30], earned])
    assert line.get_label() == "lp"
    with pytest.raises(gs.InputError, match="did you mean 'first_action'"):
        plots.plot_metric(results.rows, "first_actoin", "problem.episodes", ax=ax)


def test_a_job_whose_policy_is_lost_runs_again(folder):
    results = sweeps.load(folder / "out")
    (results.jobs / f"{results.rows[0].key}.npz").unlink()
    with pytest.raises(gs.InputError, match="keep_policies"):
        results.solution(results.rows[0])
    again = sweeps.run(folder / "spec.toml", folder / "out", workers=1, report=False)
    assert (again.reused, again.solution(again.rows[0]).solver) == (5, "lp")


def test_a_folder_of_the_first_release_loads_whole(tmp_path, ax):
    results = sweeps.load(HERE / "fixtures/sweep-v1")
    assert [r.uses_oracle for r in results.rows] == [True, False, True]
    assert results.rows[1].lower == pytest.approx(0.79145, abs=1e-4)
    assert not plots.plot_progress(results.rows, against="samples", ax=ax).lines
    write_report(results, None, tmp_path / "figures.pdf")
    content = (tmp_path / "figures.pdf").read_bytes()
    assert (b"/Count 3" in content, b"/Type3" in content) == (True, False)


def test_a_loss_is_from_the_best_bound_of_all_and_says_if_that_is_not_the_optimum(ax):
    slow, rough = row("slow", 1.0, 0.5), replace(row("rough", 1.0, 0.1), lower=1.5)
    line = plots.plot_progress([rough, slow], ax=ax).lines[1]
    assert line.get_ydata()[[0, -1]] == pytest.approx([1.1, 0.1])
    assert ax.get_ylabel() == "loss from the optimum, at most"
    plots.plot_progress([slow, row("exact", 1.0, 0)], ax=ax)
    assert ax.get_ylabel() == "loss from the optimum"


def test_each_solver_is_measured_on_its_own_objective(ax):
    game = fork((2, 0), (0, 2), expert=(1.5, 1.5))
    runs = gs.compare(game, {"one": gs.Projection(1), "all": "corrective-projection"})
    one = plots.plot_progress(runs, "objective", "rounds", ax=ax).lines[0]
    assert one.get_label() == "one"
    assert one.get_ydata()[-1] == pytest.approx(2.5**0.5 - 0.5**0.5, abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_an_infeasible_game_has_no_curve(ax):
    runs = gs.compare(fork((1, 0), (0, 1), names=["a", "b"], at_least={"a": 2}), ["auto"])
    assert not plots.plot_progress(runs, ax=ax).lines


def test_a_solver_races_only_those_that_share_its_objective(ax):
    runs = gs.compare(fork((1, 0), (0, 1), expert=(0.5, 0.5)), ["lp", "corrective-projection"])
    lines = plots.plot_profile(runs, measure="objective", ax=ax).lines
    assert [line.get_ydata()[0] for line in lines] == [1, 1]


def test_bounds_that_are_no_guarantee_say_so(tmp_path, monkeypatch):
    monkeypatch.setattr(_sweep, "find_spec", lambda name: None)  # no figures
    results = Results("t", [replace(row("s", 1.0, 0), caveat="They are no guarantee.")])
    write_report(results, tmp_path / "report.html")
    assert "They are no guarantee." in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "p: They are no guarantee." in Summary(results).to_markdown()


def test_a_solver_that_works_on_the_model_stays_out_of_call_counts(ax):
    rows = [replace(row("lp", 1.0, 0), uses_oracle=False, oracle_calls=1), row("mwal", 1.0, 0)]
    (line,) = plots.plot_profile(rows, "oracle_calls", ax=ax).lines
    assert (line.get_label(), line.get_ydata()[0]) == ("mwal", 1)


@pytest.mark.parametrize("plot", [plots.plot_gap, plots.plot_margins])
def test_the_legend_covers_nothing(plot, ax):
    plot(
        [row(name, 1.0, 0, margins={"a long name of a feature, slanted": 1}) for name in "abc"],
        ax=ax,
    )
    ax.figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert 0 <= legend.y0 < legend.y1 <= ax.xaxis.get_tightbbox().y0


def test_names_stay_text_in_latex_and_markdown():
    summary = Summary(Results("t", [row(HOSTILE + "|", seconds, 0) for seconds in (1.0, 2.0, 3.0)]))
    assert r'\_$<$script$>$"\$\textbackslash{}bad\{\$' in summary.to_latex()
    assert r"$|$ & 3/3 & 2 & 2 & 1.82 (0.46 to 7.2) & 10 \\" in summary.to_latex()
    assert r'| \_\<script\>"\$\\bad{\$\\x1b 名\| | 3/3 |' in summary.to_markdown()


def test_settings_written_in_a_name_make_one_line(ax):
    labels = {10: "mwal:rounds=10,record=true", 1000: "mwal:record=true,rounds=1e3"}
    rows = [replace(row(name, 1.0, 0), options={"solver.rounds": T}) for T, name in labels.items()]
    (line,) = plots.plot_metric(rows, "lower", "solver.rounds", ax=ax).lines
    assert (line.get_label(), list(line.get_xdata())) == ("mwal:record=true", [10, 1000])


@pytest.mark.parametrize(("gap", "is_marked"), [(0.1, False), (1e-5, True)])
def test_the_tolerance_is_marked_only_near_a_curve(gap, is_marked, ax):
    lines = plots.plot_gap([row("s", 1.0, gap)], ax=ax).lines
    assert (lines[-1].get_label() == "tolerance", ax.get_ylim()[0] < 1e-3) == (is_marked,) * 2


@pytest.mark.parametrize(("slack", "share"), [(1, 0), (1e6, 1)])
def test_a_profile_says_why_a_line_lies_at_zero(slack, share, ax):
    (line,) = plots.plot_profile([row("rough", 1.0, 0.1)], slack=slack, ax=ax).lines
    assert line.get_ydata()[-1] == share
    assert ("never within the tolerance" in ax.get_xlabel()) == (not share)


def test_a_loose_tolerance_does_not_win_a_profile(ax):
    loose, tight = replace(row("loose", 2.0, 0.5), tolerance=1.0), row("tight", 4.0, 0)
    lines = plots.plot_profile([loose, tight], ax=ax).lines
    assert [line.get_ydata()[0] for line in lines] == [0, 1]


def test_a_long_label_is_wrapped_and_loses_nothing():
    label = "mwal(rounds=20, oracle=q-learning:steps=3000,episodes=20)"
    assert "\n" in plain(label)
    assert plain(label).replace("\n", "") == label
    assert len(plain("x" * 10_000)) < 200


@pytest.mark.parametrize(
    ("mean", "half", "bound", "expected"),
    [
        (0.1421, 1.0, "", ("0.1", "± 1.0")),
        (0.1421, 0.0996, "", ("0.14", "± 0.10")),
        (-0.1421, 0.013, "lower", ("−0.143", "± 0.013")),
        (0.1421, 0.013, "upper", ("0.143", "± 0.013")),
        (12345.6, 270, "", ("12,350", "± 270")),
        (3.258e-9, 1.2e-9, "", ("3.3e−9", "± 1.2e−9")),
    ],
)
def test_a_mean_and_its_spread_end_at_the_same_digit(mean, half, bound, expected):
    assert with_spread(Interval(mean, mean - half, mean + half), bound) == expected


def test_latex_typesets_powers_of_ten_in_figures_alone():
    text = as_latex([[["", "tol=1e-9", "b", "c"], ["1e-9", "3.258e−9", "-2e+10", "-inf"]]], [])
    assert " & tol=1e-9 & " in text
    assert r"1e-9 & $3.258\times10^{-9}$ & $-$$2\times10^{10}$ & $-$$\infty$ \\" in text
    assert r"$\varepsilon$\_P" in as_latex([[["ε_P"]]], [])  # pdfLaTeX has no Greek in text
