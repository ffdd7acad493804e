"""Ctrl-C is not raised inside numba's compiler or a native import, and is not lost there."""

import signal
import subprocess
import sys

import pytest
from numba.core.compiler_lock import global_compiler_lock

import mdp
from mdp.linalg import compiler


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def press():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("times", "steps"), [([0], ["inner", "outer"]), ([0, 0.2], ["inner", "outer"]), ([0, 1], [])]
)
def test_ctrl_c_waits_for_the_compiler_unless_repeated_after_a_second(times, steps, monkeypatch):
    monkeypatch.setattr("mdp.interrupts.perf_counter", iter(times).__next__)
    done = []
    with pytest.raises(KeyboardInterrupt), global_compiler_lock:
        with global_compiler_lock:
            for _ in times:
                press()
            done.append("inner")
        done.append("outer")
    assert done == steps and compiler.busy_since is None
    with global_compiler_lock:
        pass  # nothing is left waiting


def test_a_users_handler_gets_every_press_with_its_frame(monkeypatch):
    monkeypatch.setattr("mdp.interrupts.perf_counter", lambda: 0.0)
    heard = []
    signal.signal(signal.SIGINT, lambda _, frame: heard.append(frame.f_code.co_name))
    with global_compiler_lock:
        press()
        press()
        assert not heard
    signal.signal(signal.SIGINT, signal.default_int_handler)
    assert heard == ["press", "press"]


def test_the_clock_runs_again_after_a_start_that_had_no_end(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(compiler, "watchers", [lambda: 1 / 0])
        with pytest.raises(ZeroDivisionError):
            global_compiler_lock.acquire()
    with global_compiler_lock:
        assert compiler.busy_since is not None
    assert compiler.busy_since is None


def test_ctrl_c_in_an_import_is_not_taken_for_a_missing_module(tmp_path, monkeypatch):
    (tmp_path / "wraps_errors.py").write_text(
        "import signal\n"
        "try:\n"
        "    signal.raise_signal(signal.SIGINT)\n"
        "except KeyboardInterrupt:\n"
        "    raise ImportError('initialization failed')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        mdp.require("wraps_errors", extra="plot")
    del sys.modules["wraps_errors"]


@pytest.mark.skipif(sys.platform == "win32", reason="faulthandler.register is missing")
def test_a_native_handler_keeps_its_place():
    script = (
        "import faulthandler, signal, mdp\n"
        "from numba.core.compiler_lock import global_compiler_lock\n"
        "faulthandler.register(signal.SIGINT)\n"
        "with global_compiler_lock: pass\n"
        "signal.raise_signal(signal.SIGINT)\n"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "most recent call first" in ran.stderr
