"""Which contenders run, under what caps, and what is kept. Their times here are made up."""

from dataclasses import replace

import pytest

from experiments import bench
from experiments.bench import _race
from experiments.bench._case import Answer
from experiments.bench._end_to_end import START_UP, TASKS, command_line, python
from experiments.bench._timing import Measurement
from tests.test_experiments.test_bench import ROW

TINY = bench.Instance("random-5", "random", {"states": 5}, jobs=("exact", "auto"), stretch=3)


@pytest.fixture
def script(monkeypatch):
    """Gives the trials so far, and a table of outcomes by contender to fill in."""
    trials, outcomes = [], {}

    def measure(trial):
        trials.append(trial)
        outcome = outcomes.get(trial.contender.name, 2.0)
        if isinstance(outcome, BaseException):
            raise outcome
        if outcome == "fails":
            return Measurement(failure="no")
        return Measurement(Answer(0.0, detail="newton, then interior-point"), outcome, 1)

    monkeypatch.setattr(_race, "measure", measure)
    return trials, outcomes


def names(trials):
    return [trial.contender.name for trial in trials]


def test_the_likely_winner_goes_first_and_sets_the_others_cap(script):
    trials, _ = script
    bench.run_bench([TINY], cap=10)
    assert [(trial.contender.name, trial.cap) for trial in trials[1:3]] == [
        ("Clarabel faer, primal", 30),
        ("Clarabel faer, dual, 1 thread", pytest.approx(3.1)),
    ]
    assert names(trials)[-4:] == ["auto", "interior-point", "newton", "column-generation"]


def test_long_shots_and_safer_settings_run_only_where_they_can_win(script):
    trials, outcomes = script
    exact = [replace(TINY, jobs=("exact",))]
    bench.run_bench(exact)
    assert not {"PIQP, dual", "Clarabel faer, primal, refined", "Storm"} & set(names(trials))
    outcomes |= {"HiGHS interior point": 0.1, "PIQP, dual": "fails"}
    bench.run_bench(exact)
    assert names(trials)[names(trials).index("PIQP, dual") + 1] == "PIQP, dual, finer"
    assert "Clarabel faer, primal, refined" not in names(trials)


def test_runs_add_up_and_an_interrupted_one_resumes(script, tmp_path):
    trials, outcomes = script
    bench.run_bench([replace(TINY, jobs=("exact",))], out=tmp_path)
    outcomes["newton"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        bench.run_bench([replace(TINY, jobs=("auto",))], out=tmp_path)
    kept = bench.Results.load(tmp_path / "bench.json")
    assert [row.contender for row in kept.rows if row.job == "auto"] == ["auto", "interior-point"]
    assert [row[3] for row in bench.summary(kept)[1:]] == ["1×", "1×", ""]
    assert "auto on random-5 was interrupted" in bench.markdown(kept)

    del trials[:], outcomes["newton"]
    resumed = bench.run_bench([TINY], out=tmp_path, resume=True)
    assert len(trials) == 4
    assert [row[3] for row in bench.summary(resumed)[1:]] == ["1×", "1×", "1× the best"]
    assert bench.run_bench([TINY], out=tmp_path) == resumed


def test_rows_from_another_machine_are_said_to_be(script, tmp_path):
    bench.save_results(bench.Results({"cores": "999"}, [ROW]), tmp_path)
    results = bench.run_bench([TINY], out=tmp_path)
    assert results.rows[0] == ROW
    assert results.machine["cores"].startswith("999 or ")


def test_the_table_of_tasks_has_four_times_and_the_growth():
    task = replace(ROW, job="end-to-end", instance="floors", features=None, discount=None)
    large = replace(task, instance="floors-x10", states=100)
    rows = [
        *(replace(task, contender="Python"), replace(task, contender="command", seconds=2.0)),
        *(replace(large, contender=route, seconds=3.0) for route in ("Python", "command")),
        replace(task, instance="help", states=0, contender="command"),
    ]
    assert bench.table(bench.Results({}, rows), "end-to-end")[1:] == [
        ["floors", "10", "1", "3", "3×", "2", "3", "1.5×"],
        ["help", "", "", "", "", "1", "", ""],
    ]


def test_a_task_gives_one_answer_by_both_routes(tmp_path):
    case = replace(TASKS["preferences"], size=20).case(tmp_path)
    scripted, commanded = python(case)(), command_line(case)()
    assert scripted.finished and commanded.finished
    assert scripted.value == pytest.approx(commanded.value, abs=1e-5)
    with pytest.raises(RuntimeError, match="exit code 2"):
        command_line(replace(START_UP["help"], command="--nonsense").case(tmp_path))()
