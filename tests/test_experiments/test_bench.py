"""The benchmark's machinery. Nothing here depends on who is faster."""

import csv
import os
import time
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import gamesolvers as gs
from experiments import bench
from experiments.bench._case import Answer, Case, Contender
from experiments.bench._timing import Trial, measure
from experiments.cli.app import app
from experiments.environments import Shape, inventory, lattice, random_game
from experiments.problems import check_problem
from gamesolvers.testing import fork
from tests.reference import Reference

ROW = bench.Row("exact", "a", "a", False, 10, 2, 0.9, "solve", True, "ok", 1.0, 1, 5.0, 3, 0.0, "")


def rival(instance, seconds, status="ok", **changes):
    changes |= {"instance": instance, "seconds": seconds, "status": status}
    return replace(ROW, ours=False, contender="rival", **changes)


def peers(job):
    return [peer for usual in job.baselines for peer in (usual, usual.safer) if peer]


def stored(game, folder):
    case = Case(folder, rounds=30, distance=0.05)
    case.store(game, np.ones(game.k), {})
    return case


def ending_game():
    """Episodes end here, and the peers need an absorbing state for that."""
    game = random_game(6, 2, features=2, discount=0.8)
    model = game.model
    ended = type(model)(
        *(model.transitions, model.row_state, model.row_action),
        start=model.start,
        discount=0.8,
        n_actions=2,
        terminal=[5],
    )
    return gs.Game(
        ended, game.features.matrix().multiply(model.row_state[:, None] != 5), game.expert
    )


@pytest.mark.parametrize(
    "build", [ending_game, lambda: inventory(4, 2, 0.8)], ids=["ends", "ragged"]
)
@pytest.mark.parametrize(
    "name", ["exact", "million", "weights", "overhead", "mwal", "projection", "plan", "auto"]
)
def test_every_contender_passes_its_check(name, build, tmp_path):
    game, job = build(), bench.JOBS[name]
    case, reference = stored(game, tmp_path), Reference.of(game)
    ours = job.ours.prepare(case)()
    for answer in (ours, *(peer.prepare(case)() for peer in peers(job) if peer.runs(case))):
        assert answer.finished
        assert job.check(case, ours, answer) is None
        if name == "exact":
            assert answer.value == pytest.approx(reference.value, abs=1e-5)
        if name == "plan":
            assert answer.value == pytest.approx(reference.best_value(np.ones(game.k)), abs=1e-6)


@pytest.mark.parametrize("name", ["mwal", "projection"])
def test_with_no_ties_the_textbook_loop_plays_our_iterates(name, tmp_path):
    case, job = stored(random_game(40, features=4), tmp_path), bench.JOBS[name]
    ours = job.ours.prepare(case)()
    for peer in job.baselines:
        theirs = peer.prepare(case)()
        assert theirs.value == pytest.approx(ours.value, abs=1e-5)
        assert theirs.oracle_calls == ours.oracle_calls > 3


@pytest.mark.parametrize("name", ["exact", "mwal", "projection", "plan", "auto"])
def test_each_check_catches_a_wrong_answer(name, tmp_path):
    case, job = stored(random_game(20, features=3), tmp_path), bench.JOBS[name]
    ours = job.ours.prepare(case)()
    values = None if ours.values is None else ours.values + 1e-5
    wrong = replace(ours, value=ours.value + (10 if name == "mwal" else 0.1), values=values)
    assert job.check(case, ours, wrong)
    assert job.check(case, wrong, wrong)


def test_backward_induction_gives_our_values(tmp_path):
    case = stored(Shape(lattice, 16, 1, k=3, max_steps=6).game(), tmp_path)
    for job in (bench.JOBS["horizon-plan"], bench.JOBS["horizon-game"]):
        ours, theirs = (c.prepare(case)() for c in (job.ours, *job.baselines))
        assert ours.finished
        assert job.check(case, ours, ours) is job.check(case, ours, theirs) is None
        assert job.check(case, ours, replace(theirs, values=theirs.values + 1e-5))


def hangs(case):
    return lambda: time.sleep(3600 * case.rounds) or Answer(0)


def crashes(case):
    os._exit(3)


def raises(case):
    raise RuntimeError("no licence")


def test_a_contender_that_hangs_crashes_or_raises_costs_only_its_row(tmp_path):
    case, warm_up = Case(tmp_path, rounds=1), Case(tmp_path)
    hung, crashed, raised = (
        measure(Trial(Contender("rival", prepare), case, warm_up, 0.1))
        for prepare in (hangs, crashes, raises)
    )
    assert (hung.capped, hung.seconds, hung.answer) == (True, 0.1, None)
    assert (crashed.capped, crashed.failure) == (False, "its process ended with exit code 3")
    assert raised.failure == "RuntimeError: no licence"


def test_a_run_is_stored_and_reported_again_from_its_rows(tmp_path):
    fork((1, 0), (0, 1)).save(tmp_path / "fork.npz")
    instances = [
        bench.Instance("fork", str(tmp_path / "fork.npz")),
        *bench.select(["exact"], ["sepsis"]),
    ]
    results = bench.run_bench(instances, cap=60, out=tmp_path)
    ours, first_rival, *_ = results.rows
    assert (ours.ours, ours.status, first_rival.status) == (True, "ok", "ok")
    assert (ours.value, first_rival.value) == pytest.approx((0.5, 0.5), abs=1e-5)
    assert ours.megabytes > 0 and ours.oracle_calls > 0
    assert results.skipped[0].startswith("sepsis: --data")
    assert bench.Results.load(tmp_path / "bench.json") == results

    out = tmp_path / "again"
    arguments = ["bench", "--from", str(tmp_path / "bench.json"), "--out", str(out)]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert "| fork | 3 | 2 | 0.5 |" in (out / "bench.md").read_text(encoding="utf-8")
    assert (out / "bench.png").read_bytes().startswith(b"\x89PNG")
    with (out / "bench.csv").open(encoding="utf-8") as file:
        assert len(list(csv.DictReader(file))) == len(results.rows)


def test_ratios_use_the_fastest_right_baseline_and_show_losses(tmp_path):
    rows = [
        *(ROW, rival("a", 0.1, "wrong"), rival("a", 0.5), rival("a", 0.6)),
        *(replace(ROW, instance="b"), rival("b", 8.0, "capped")),
        *(replace(ROW, instance="c", status="wrong"), rival("c", 100.0)),
    ]
    results = bench.Results({}, rows)
    header, *body = bench.table(results, "exact")
    assert [row[header.index("ratio")] for row in body] == ["0.5×", "≥ 8×", ""]
    assert bench.summary(results)[1] == [
        "exact",
        "our own",
        "3",
        "≥ 2×",
        "0.5×",
        "1",
        "1",
        "1",
        "5",
    ]
    results.save(tmp_path / "bench.json")
    assert CliRunner().invoke(app, ["bench", "--from", str(tmp_path / "bench.json")]).exit_code == 1


def test_the_summary_sets_apart_outside_models_slow_peers_and_costs():
    outside = {"instance": "c", "outside": True, "held_out": True}
    rows = [
        *(ROW, rival("a", 0.25), replace(ROW, instance="b"), rival("b", 16.0)),
        *(replace(ROW, **outside), rival(seconds=3.0, **outside)),
        *(replace(ROW, job="auto"), rival("a", 0.25, job="auto"), rival("a", 0.5, job="auto")),
        *(replace(ROW, job="auto", instance="b"), rival("b", 1.0, job="auto")),
    ]
    assert [row[:5] for row in bench.summary(bench.Results({}, rows))[1:]] == [
        ["exact", "our own", "2", "2×", "0.25×"],
        ["exact", "our own, peer over 0.5 s", "1", "16×", "16×"],
        ["exact", "outside", "1", "3×", "3×"],
        ["exact", "outside, held out", "1", "3×", "3×"],
        ["auto", "our own", "2", "2× the best", "4× the best"],
    ]


def test_the_instances():
    assert len({instance.name for instance in bench.INSTANCES}) == len(bench.INSTANCES)
    for instance in bench.INSTANCES:
        if isinstance(instance.problem, str) and instance.problem not in ("sepsis", "prism"):
            check_problem(instance.problem, instance.options)
    assert "inventory" not in {instance.family for instance in bench.select(held_out=False)}
    held_out = {i.family for i in bench.INSTANCES if i.outside and i.held_out}
    assert held_out == {"tea4", "srv", "pow100"}
    chosen = bench.select(["plan"], ["grid-*"], quick=True)
    assert [(instance.family, instance.jobs) for instance in chosen] == [("grid", ("plan",))]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--job exakt", "did you mean 'exact'"),
        ("--instance drivin", "did you mean 'driving'"),
        ("--job million --quick", "no instance passes"),
        ("--resume", "needs the folder"),
        ("--cap 0", "the cap must be above 0"),
        ("--from missing.json", "holds no benchmark results"),
    ],
)
def test_bad_input_is_refused(line, message):
    result = CliRunner().invoke(app, ["bench", *line.split()], catch_exceptions=False)
    assert result.exit_code == 2
    assert message in result.stderr
