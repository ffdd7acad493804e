"""The worked examples and the README's first command print what their pages show."""

import re
import runpy
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from experiments.cli.app import app

ROOT = Path(__file__).parents[1]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e-\d+)?")
PAGE = (ROOT / "docs/examples.md").read_text(encoding="utf-8")


def shown_after(text, page):
    return re.search(r"```text\n(.*?)```", page[page.index(text) :], re.DOTALL)[1]


def words_and_numbers(output):
    """What some output says. Times and the widths of columns may vary, and are left out."""
    kept = re.sub(r"^seconds .*|─+", "", output, flags=re.MULTILINE)
    return NUMBER.sub("#", kept).split(), [float(number) for number in NUMBER.findall(kept)]


def assert_same(printed, shown):
    words, numbers = words_and_numbers(shown)
    # Figures that are only rounding, such as 1e-13, differ from one machine to another.
    assert words_and_numbers(printed) == (words, pytest.approx(numbers, rel=1e-6, abs=1e-7))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run an example as a user would, check its output against the page, and give its variables."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        variables = runpy.run_path(str(ROOT / "docs/examples" / name), run_name="__main__")
        assert_same(capsys.readouterr().out, shown_after(f"[{name}]", PAGE))
        return variables

    return run


def test_the_readme_shows_the_real_output():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    result = CliRunner().invoke(app, ["compare", "driving"], catch_exceptions=False)
    assert_same(result.stdout, shown_after("gamesolvers compare driving", readme))


def test_mwal_is_verified(run):
    found = run("verify_mwal.py")
    assert found["exact"].converged
    assert found["verification"].passed
    trials = found["verification"].trials
    assert all(0 < trial.loss <= min(trial.gap, trial.bound / 10) for trial in trials)
    assert trials[1].loss == pytest.approx(found["loss"], abs=1e-6)


def test_a_new_solver_is_compared_in_a_sweep(run):
    found = run("compare_solvers.py")
    assert [row.status for row in found["results"].rows].count("round_limit") == 12
    few, many, _, mwal, exact = map(sum, found["losses"].values())
    assert 0 <= exact < 1e-4 < many < few < mwal
    assert "RegretMatching(rounds=300)" in Path("solver-sweep/report.html").read_text("utf-8")


def test_logs_become_a_report(run):
    found = run("logs_to_report.py")
    assert 0 < found["low"] < found["true_margin"] < found["high"]
    policy = pl.read_csv("policy.csv")
    assert policy.filter(state="worn")["action"].to_list() == ["repair"]
    report = Path("report.html").read_text(encoding="utf-8")
    assert "When to repair" in report
    assert "means a lower cost" in report

    Path("policy.csv").unlink()
    (command,) = re.findall(r"```sh\ngamesolvers (.*)", PAGE)
    assert CliRunner().invoke(app, command.split(), catch_exceptions=False).exit_code == 0
    assert pl.read_csv("policy.csv").equals(policy)
