"""Users' files, folders and answers survive our commands."""

import json
import os
import subprocess
import sys

import pytest

import gamesolvers as gs
from experiments import bench, sweeps
from experiments.results import Outcome, Results, Row
from experiments.sweeps._store import Store
from tests.test_experiments.test_bench import ROW
from tests.test_experiments.test_cli import run
from tests.test_experiments.test_sweeps import posix

SPEC = 'problems = ["driving"]\nsolvers = ["lp"]'


def write_sweep(folder, report, reason="first"):
    store, outcome = Store(folder), Outcome(status="declined", reason=reason)
    store.create(report)
    store.put("k", outcome)
    store.write(
        Results("t", [Row(problem="p", solver="s", seed=0, key="k", **vars(outcome))]), report
    )


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run spec.toml", "results.csv"),
        ("reproduce --quick", "loss.png"),
        ("bench --quick", "bench.json"),
        ("bench --quick", "bench.md"),
        ("bench --from rows.json", "bench.csv"),
    ],
)
def test_a_file_of_the_users_is_refused_before_any_work(tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.toml").write_text(SPEC)
    bench.Results({}, [ROW]).save(tmp_path / "rows.json")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    result = run(f"{command} --out out")
    assert result.exit_code == 2
    assert f"{name} was not written by this command" in result.stderr
    assert [(f.name, f.read_text()) for f in (tmp_path / "out").iterdir()] == [(name, "mine")]


def test_a_table_that_the_user_has_edited_is_kept(tmp_path):
    write_sweep(tmp_path, report=False)
    with (tmp_path / "results.csv").open("a") as file:
        file.write("my note")
    with pytest.raises(gs.InputError, match="has been changed"):
        write_sweep(tmp_path, report=False)
    assert (tmp_path / "results.csv").read_text().endswith("my note")


@pytest.mark.parametrize("recorded", [True, False], ids=["today", "version 0.1"])
def test_no_report_removes_our_report_and_never_the_users(tmp_path, recorded):
    report = tmp_path / "report.html"
    write_sweep(tmp_path, report=True)
    for reason, users_own in (("second", False), ("third", True)):
        if users_own:
            report.write_text("mine")
        if not recorded:
            (tmp_path / ".gamesolvers.json").unlink()
        assert report.exists()
        write_sweep(tmp_path, report=False, reason=reason)
        assert reason in (tmp_path / "results.csv").read_text()
        assert report.exists() == users_own
    with pytest.raises(gs.InputError, match=r"report\.html was not written"):
        write_sweep(tmp_path, report=True)


@pytest.mark.parametrize("failing", [gs.Game, gs.Solution])
def test_a_failed_save_costs_neither_the_answer_nor_the_other_files(tmp_path, monkeypatch, failing):
    def full_disk(self, path):
        raise gs.InputError(f"cannot write {path}: No space left on device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(failing, "save", full_disk)
    result = run("solve driving --json --save-game g.npz --save-solution s.npz --save-policy p.csv")
    assert result.exit_code == 2
    assert "No space left" in result.stderr
    assert json.loads(result.stdout)["lower"] == pytest.approx(0.79145, abs=1e-4)
    assert set(os.listdir()) == {"p.csv", "s.npz" if failing is gs.Game else "g.npz"}


@posix
def test_a_closed_pipe_costs_no_file(tmp_path):
    bench.Results({}, [ROW]).save(tmp_path / "rows.json")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        for line in ("solve driving --save-solution s.npz", "bench --from rows.json --out ."):
            command = [sys.executable, "-m", "experiments", *line.split()]
            done = subprocess.run(
                command, cwd=tmp_path, stdout=closed, stderr=subprocess.PIPE, text=True
            )
            assert done.returncode == 2
            assert done.stderr.endswith("Error: cannot write to standard output: Broken pipe\n")
    assert gs.Solution.load(tmp_path / "s.npz").converged
    assert (tmp_path / "bench.csv").exists()


def test_the_users_own_folders_named_like_our_packages(tmp_path):
    for package in ("experiments", "mdp"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "utils.py").write_text(f"NAME = 'my {package}'")
    for name in ("experiments/cli.py", "experiments/results.py", "mdp/limits.py"):
        (tmp_path / name).write_text("raise SystemExit('not ours')")
    code = (
        "import experiments.utils, mdp.utils; print(experiments.utils.NAME, mdp.utils.NAME)\n"
        "import experiments.results; from experiments.cli import main; main()"
    )
    command = [sys.executable, "-c", code, "solve", "driving"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed.startswith("my experiments my mdp\n")
    assert "0.79145" in printed

    (tmp_path / "experiments/mine.py").write_text(
        "import mdp.utils\nfrom experiments.environments import driving as make"
    )
    (tmp_path / "spec.toml").write_text(SPEC.replace("driving", "experiments.mine:make"))
    (row,) = sweeps.run(tmp_path / "spec.toml", tmp_path / "out", report=False).rows
    assert row.converged
