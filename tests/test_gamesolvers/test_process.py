"""Work in a child process stops when it is told to, and leaves nothing running."""

import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

import gamesolvers as gs
from experiments.environments import random_game
from gamesolvers.process._process import Process, ProcessDied
from gamesolvers.solvers.exact import _lp
from tests.reference import Reference
from tests.test_experiments.test_sweeps import is_gone, posix, wait_until


def running():
    return {*psutil.Process().children(recursive=True), *threading.enumerate()}


def test_answers_errors_and_deaths_come_back():
    with Process() as process:
        assert process.call(lambda x: print("noise") or 2 * x, 21) == 42
        with pytest.raises(ValueError, match=r"math domain|nonnegative"):
            process.call(math.sqrt, -1)
        with pytest.raises(ProcessDied, match="exit code 3") as died:
            process.call(lambda: print("last words") or os._exit(3))
    assert died.value.output.strip() == "last words"


def test_closing_the_generator_kills_the_process():
    with Process() as process:
        child, waiting = process.call(os.getpid), process.wait_for(time.sleep, 3600)
        assert next(waiting) is None
        waiting.close()
        assert is_gone(child)


def exit_with_a_childs_answer():
    with Process() as process:
        sys.exit(process.call(abs, -7))


@posix
def test_a_daemon_can_have_one():
    daemon = multiprocessing.get_context("spawn").Process(
        target=exit_with_a_childs_answer, daemon=True
    )
    daemon.start()
    daemon.join()
    assert daemon.exitcode == 7


# No `__main__` guard, a fork that outlives the script, and a child that holds the GIL.
SCRIPT = """
import os, re, sys
from gamesolvers.process import Process

process = Process()
child = process.call(os.getpid)
waiting = process.wait_for(lambda: open("busy", "w") and re.match("(a+)+b", "a" * 100))
while not os.path.exists("busy"):
    next(waiting)
if os.fork():
    print(child, flush=True)
os.read(0, 1)
os._exit(0)
"""


@posix
def test_the_child_does_not_outlive_a_killed_parent(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, **pipes) as parent:
        child = int(parent.stdout.readline())
        assert not is_gone(child)
        parent.send_signal(signal.SIGKILL)
        wait_until(lambda: is_gone(child))


@pytest.mark.parametrize("states", [900, 4000], ids=["thread", "process"])
@pytest.mark.parametrize("ctrl_c", [False, True], ids=["stop", "ctrl-c"])
def test_highs_does_not_run_on_after_a_solve(states, ctrl_c):
    game, during = random_game(states), []
    gs.solve(game, "lp", time_limit=0)  # starts the kernels' threads
    before = running()

    def stop(_):
        during.extend(running() - before)
        if ctrl_c:
            raise KeyboardInterrupt
        return True

    try:
        solution = gs.solve(game, "lp", callback=stop)
    except gs.Interrupted as interruption:
        solution = interruption.solution
    assert solution.status == ("interrupted" if ctrl_c else "stopped")
    assert during
    assert any(isinstance(each, psutil.Process) for each in during) == (states == 4000)
    assert not running() & set(during)


def test_both_stages_give_the_same_answer_in_a_child(monkeypatch):
    game = random_game(5, 2, features=3)
    here = gs.solve(game, "lp")
    monkeypatch.setattr(_lp, "_LARGE_STATES", 0)
    there = gs.solve(game, "lp")
    assert there.lower == pytest.approx(Reference.of(game).value, abs=1e-6)
    assert there.margins.tolist() == here.margins.tolist()
    assert (there.rounds, there.oracle_calls) == (here.rounds, here.oracle_calls)
