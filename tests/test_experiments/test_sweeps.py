"""Sweeps end to end, in real processes."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import gamesolvers as gs
from experiments import sweeps
from experiments.environments import driving
from experiments.results import Outcome
from experiments.sweeps._inputs import Inputs, Workspace
from experiments.sweeps._job import Choice
from experiments.sweeps._spec import read_spec
from experiments.sweeps._workers import Workers

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")

GATED = """
problems = [{ name = "own:choice" }]
solvers = [{ name = "own:Unruly", gate = "%s", label = "gated" }]
seeds = 6
"""


def project(folder, spec=""):
    shutil.copy(Path(__file__).with_name("sweep_code.py"), folder / "own.py")
    (folder / "spec.toml").write_text(spec)
    return folder / "spec.toml"


def table(out, name="results.csv"):
    with open(out / name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def answers(results):
    return [(r.problem, r.solver, r.seed, r.status, r.lower, r.upper) for r in results.rows]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def waiting(gate):
    """The worker process and its parent, for each job that has reached the gate."""
    return [tuple(map(int, path.name.split("-")[1:])) for path in gate.glob("waiting-*")]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unruly")
    spec = """
    problems = [{ name = "own:choice", prizes = "prizes.txt", label = "=cmd()" }]
    solvers = [
        { name = "own:Unruly", does = ["import", "raise", "exit", "segfault", "answer"] },
        { name = "own:Unruly", does = "hang", kill_after = 0.2, label = "hang" },
        { name = "own:Unruly", does = "compile", kill_after = 2.5, label = "compile" },
        "projection",
        "lp",
    ]
    seeds = [5]
    """
    (folder / "prizes.txt").write_text("1 3")
    (folder / "slow_library.py").write_text(
        "import gamesolvers.driver._record as driver\nreal = driver.working_clock\n"
        "driver.working_clock = lambda: real() + 50\n"
    )
    return folder, sweeps.run(project(folder, spec), folder / "out", workers=1, report=False)


def test_a_solver_that_misbehaves_costs_only_its_own_row(unruly):
    folder, _ = unruly
    rows = {row["solver.does"] or row["solver"]: row for row in table(folder / "out")}
    assert {name: row["status"] for name, row in rows.items()} == {
        "import": "finished",
        "raise": "error",
        "exit": "error",
        "segfault": "crashed",
        "answer": "finished",
        "hang": "hung",
        "compile": "finished",
        "projection": "declined",
        "lp": "converged",
    }
    assert rows["raise"]["reason"] == "RuntimeError: <b>no</b>"
    assert rows["exit"]["reason"] == "SystemExit: 3"
    assert "the solver crashed" in rows["segfault"]["reason"]
    assert "0.2 s (kill_after)" in rows["hang"]["reason"]
    assert rows["hang"]["lower"] == ""
    assert float(rows["lp"]["lower"]) == pytest.approx(1.5, abs=1e-5)


def test_a_failed_row_says_where_it_happened(unruly):
    failed = [row for row in unruly[1].rows if row.failed]
    assert len(failed) == 4
    assert all("own.py" in row.traceback and "candidates" in row.traceback for row in failed)


def test_workers_have_one_thread_and_solvers_get_the_seed(unruly):
    assert unruly[1].select(solver="own:Unruly(does=answer)")[0].method == "1 1 5"


def test_time_spent_loading_is_left_out(unruly):
    """Importing the slow library moves the driver's clock on by 50 seconds."""
    assert unruly[1].select(solver="own:Unruly(does=import)")[0].seconds < 50
    assert unruly[1].select(solver="compile")[0].seconds < 3


def test_the_folder_holds_traces_margins_and_versions(unruly):
    folder, results = unruly
    out, (exact,) = folder / "out", results.select(solver="lp")
    assert {row["problem"] for row in table(out)} == {"'=cmd()"}
    last = [row for row in table(out, "traces.csv") if row["solver"] == "lp"][-1]
    assert (float(last["lower"]), float(last["upper"])) == (exact.lower, exact.upper)
    margins = [float(r["margin"]) for r in table(out, "margins.csv") if r["solver"] == "lp"]
    assert margins == pytest.approx([1.5, 1.5], abs=1e-5)
    (machine,) = json.loads((out / "machines.json").read_text())
    assert machine.keys() >= {"processor", "cores", "python", "numpy", "highspy"}
    assert sweeps.load(out).rows == results.rows


def test_only_jobs_with_a_changed_input_or_a_damaged_file_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(project(tmp_path).parent)
    for name in "abc":
        Path(name).write_text("1 3")
    driving("fast").save("saved.npz")
    Path("moves.csv").write_text("state,action,next_state,probability,pay\nx,go,y,1,2\ny,go,z,1,4")
    tables = {"transitions": "moves.csv", "start_state": "x", "terminal": ["y", "z"]}
    spec = {
        "problems": [
            {"name": "own:choice", "prizes": ["a", "b", "c"]},
            "saved.npz",
            {"name": "tables", "discount": 0.5, **tables},
            "own:not_a_game",
        ],
        "solvers": [gs.AdaptiveMWAL(rounds=50)],
    }
    first = sweeps.run(spec, "out", workers=1, report=False)
    assert [row.lower for row in first.rows[:5]] == pytest.approx([1.5, 1.5, 1.5, 0, 2], abs=1e-4)
    assert "gave a str, not a gamesolvers.Game" in first.rows[5].reason

    Path("a").write_text("2 2")
    Path("out/jobs", f"{first.rows[1].key}.json").write_text('{"status": "conv')
    calls = []
    second = sweeps.run(
        spec, "out", workers=1, report=False, retry_failed=True, progress=lambda *c: calls.append(c)
    )
    assert calls == [(3, 6), (4, 6), (5, 6), (6, 6)]
    assert second.rows[0].lower == pytest.approx(2, abs=1e-4)
    assert answers(second)[1:] == answers(first)[1:]
    assert second.rows[2:5] == first.rows[2:5]


def test_modules_that_the_users_code_imports_are_inputs(tmp_path):
    (tmp_path / "own.py").write_text("import numpy\ndef make():\n    from parts.grid import size")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/grid.py").write_text("import own, constants")
    for name in ("constants.py", "unrelated.py", "extra.txt"):
        (tmp_path / name).write_text("")
    inputs = Inputs(tmp_path, ["extra.txt"])
    paths = inputs.of(Choice("own:make", {}, ""))
    assert {path.name for path in paths} == {"own.py", "grid.py", "constants.py", "extra.txt"}
    assert len(inputs.of(Choice(f"{'too_long_for_a_file' * 50}:make", {}, ""))) == 1

    for path in paths:
        inputs.content(path)
    (tmp_path / "constants.py").write_text("size = 2")
    with pytest.raises(gs.InputError, match=r"constants\.py.* changed while the sweep ran"):
        inputs.refuse_changed(paths)


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    folder = project(tmp_path_factory.mktemp("check")).parent
    (folder / "broken.py").write_text("def (")
    workers = Workers(Workspace(folder), 1)
    yield workers
    workers.close()


@pytest.mark.parametrize(
    ("role", "name", "options", "message"),
    [
        ("problem", "drivng:fast", {}, "did you mean 'driving'"),
        ("problem", "gridworld", {"sise": 8}, "did you mean 'size'"),
        ("problem", "own:choise", {}, "did you mean 'choice'"),
        ("problem", "own:choice", {"prize": 1}, "did you mean 'prizes'"),
        ("problem", "own.py:choice", {}, '"own:choice"'),
        ("problem", "broken:make", {}, "SyntaxError"),
        ("problem", "absent.npz", {}, "no file"),
        ("problem", "tables", {"transition": "t.csv"}, "did you mean 'transitions'"),
        ("problem", "tables", {"transitions": "t.csv"}, "no file 't.csv'"),
        ("solver", "mwall", {}, "did you mean 'mwal'"),
        ("solver", "mwal", {"round": 5}, "did you mean 'rounds'"),
        ("solver", "mwal", {"time_limt": 5}, "did you mean 'time_limit'"),
        ("solver", "mwal", {"rounds": "many"}, "rounds must be"),
        ("solver", "mwal:rounds=5", {"rounds": 6}, "the spec sets too"),
        ("oracle", "exakt", {}, "did you mean 'exact'"),
        ("metric", "own:first_actoin", {}, "did you mean 'first_action'"),
        ("metric", "own:not_a_game", {}, "a function of a game and a solution"),
        ("solver", "own:not_a_game", {}, "not a gamesolvers.Solver"),
    ],
)
def test_a_wrong_name_or_option_is_refused_by_the_check(checker, role, name, options, message):
    with pytest.raises(gs.InputError, match=message):
        checker.check([(role, Choice(name, options, name))])


def test_an_oracle_for_a_solver_that_uses_none_is_refused(checker):
    spec = read_spec({"problems": "driving", "solvers": {"name": "lp", "oracle": "noisy"}})
    with pytest.raises(gs.InputError, match="'lp' works on the model"):
        checker.check([("solver", spec.solvers[0][0])])


def test_a_mistake_is_refused_before_anything_is_run_or_written(tmp_path):
    with pytest.raises(gs.InputError, match="did you mean 'projection'"):
        sweeps.run({"problems": "driving", "solvers": ["lp", "projecton"]}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    results = sweeps.run(project(folder, GATED % ""), folder / "out", workers=1, report=False)
    assert len({row.lower + row.upper for row in results.rows}) == 6
    return answers(results)


@posix
def test_after_ctrl_c_and_kill_the_same_command_does_what_is_missing(tmp_path, undisturbed):
    gate, out = tmp_path / "gate", tmp_path / "out"
    gate.mkdir()
    spec = project(tmp_path, GATED % gate)
    command = [sys.executable, "-m", "experiments", "run", spec, "--out", out, "--no-report"]
    for stop, code in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        process = subprocess.Popen(
            [*command, "--workers", "1"],
            stderr=subprocess.PIPE,
            text=True,
            # Tests that a shell starts in the background would pass on that Ctrl-C is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        ((worker, _),) = wait_until(lambda: waiting(gate))
        wait_until(lambda: len(list(out.glob("jobs/*.json"))) == 2)
        process.send_signal(stop)
        _, said = process.communicate(timeout=300)
        assert process.returncode == code
        assert stop == signal.SIGKILL or "finished jobs are kept" in said
        wait_until(lambda worker=worker: is_gone(worker))
        next(gate.iterdir()).unlink()

    (gate / "open").touch()
    done = subprocess.run([*command, "--workers", "2"], capture_output=True, text=True, check=True)
    assert "4 run, 2 already done" in done.stdout
    assert "noise" not in done.stdout
    assert answers(sweeps.load(out)) == undisturbed


@posix
def test_a_cluster_with_no_shared_disk_survives_a_killed_worker(tmp_path, undisturbed):
    distributed = pytest.importorskip("distributed")
    gate, home = tmp_path / "gate", tmp_path / "home"
    gate.mkdir()
    home.mkdir()
    (tmp_path / "prizes").write_text("1 3")
    # From a worker's own folder, neither this path nor the module `own` leads anywhere.
    spec = project(
        home, GATED.replace("}]", '}, { name = "own:choice", prizes = "../prizes" }]', 1) % gate
    )

    def kill_a_busy_worker():
        try:
            process, dask_worker = wait_until(lambda: waiting(gate))[0]
            folder = Path(psutil.Process(process).cwd())
            os.kill(dask_worker, signal.SIGKILL)
            wait_until(lambda: is_gone(process))
            return folder
        finally:
            (gate / "open").touch()

    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path / "dask"),
    )
    with cluster, ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_a_busy_worker)
        address = cluster.scheduler_address
        results = sweeps.run(spec, tmp_path / "out", scheduler=address, report=False)
        assert not [name for name in cluster.scheduler.worker_plugins if "gamesolvers" in name]
    assert killing.result().is_relative_to((tmp_path / "dask").resolve())
    assert answers(results)[:6] == undisturbed
    assert all(row.lower <= 1.5 <= row.upper for row in results.rows[6:])
    assert len(results.rows) == 12


def test_a_cluster_says_that_it_has_no_workers_and_what_went_wrong(tmp_path, monkeypatch, caplog):
    distributed = pytest.importorskip("distributed")
    from experiments.sweeps import _cluster

    def run_or_fail(self, job):
        if job.seed:
            raise LookupError("the worker's disk is gone")
        return Outcome(status="declined")

    def in_one_batch(self):
        wait_until(lambda: self.queue.qsize() == 3)
        return [sorted(self.next_batch(), key=lambda pair: isinstance(pair[1], Outcome))]

    def add_a_worker():
        try:
            wait_until(lambda: "has no workers" in caplog.text)
        finally:
            cluster.scale(1)

    monkeypatch.setattr(_cluster._Sweep, "run", run_or_fail)
    monkeypatch.setattr(distributed.as_completed, "batches", in_one_batch)
    cluster = distributed.LocalCluster(
        n_workers=0,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path / "dask"),
    )
    spec = {"problems": "driving", "solvers": "lp", "seeds": 3}
    with cluster, ThreadPoolExecutor() as threads:
        adding = threads.submit(add_a_worker)
        with pytest.raises(gs.InputError, match=r"cluster failed \(LookupError: the worker's disk"):
            sweeps.run(spec, tmp_path / "out", scheduler=cluster.scheduler_address)
    adding.result()
    assert len(list(tmp_path.glob("out/jobs/*.json"))) == 1
