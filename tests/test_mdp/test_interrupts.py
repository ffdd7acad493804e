"""Ctrl-C is not raised inside numba's compiler, and is not lost there."""

import signal

import pytest
from numba.core.compiler_lock import global_compiler_lock

import mdp.linalg  # noqa: F401 - it listens to the compiler


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize(("presses", "steps"), [(1, ["inner", "outer"]), (2, [])])
def test_one_ctrl_c_waits_for_the_compiler_and_a_second_does_not(presses, steps):
    done = []
    with pytest.raises(KeyboardInterrupt), global_compiler_lock:
        with global_compiler_lock:
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
            done.append("inner")
        done.append("outer")
    assert done == steps
    with global_compiler_lock:
        pass  # nothing is left waiting
