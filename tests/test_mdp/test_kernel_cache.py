"""A cached kernel is used only while all that it was made from is unchanged."""

import dis
import importlib
import inspect
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numba
import pytest
from numba.extending import is_jitted

import gamesolvers
import mdp
from mdp import interrupts
from mdp.linalg import _kernel, _kernel_cache
from mdp.linalg._kernel_cache import ingredients

SOURCES = {
    "__init__.py": "",
    "base.py": "BASE = 1",
    "unrelated.py": "OTHER = 1",
    "deep/__init__.py": "",
    "deep/constants.py": "from mdp.base import BASE\nHUNDREDS = 100 * BASE",
    "deep/piece.py": "from mdp.linalg._kernel import inline\n@inline\ndef tens():\n    return 10",
    "top.py": (
        "from mdp import unrelated\nfrom mdp.linalg._kernel import kernel\n"
        "from mdp.deep import constants\nfrom mdp.deep.piece import tens\n"
        "@kernel\ndef total():\n    return constants.HUNDREDS + tens() + LATER\nLATER = 1"
    ),
}
PROGRAM = "from mdp.top import total; print(total(), len(total.stats.cache_hits))"


@pytest.mark.parametrize("elsewhere", [False, True], ids=["beside", "NUMBA_CACHE_DIR"])
def test_an_edit_of_the_same_size_and_time_is_noticed_where_it_matters(tmp_path, elsewhere):
    package = tmp_path / "mdp"
    for folder in ("deep", "linalg"):
        (package / folder).mkdir(parents=True)
    for name, text in SOURCES.items():
        (package / name).write_text(text)
    shutil.copy(interrupts.__file__, package)
    for module in (_kernel, _kernel_cache):
        shutil.copy(module.__file__, package / "linalg")
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache") if elsewhere else ""}

    def run_after(name, old, new):
        path, before = package / name, (package / name).stat()
        path.write_text(SOURCES[name].replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=settings, text=True).split()

    assert run_after("base.py", "", "") == ["111", "0"]
    (index,) = (tmp_path / ("cache" if elsewhere else "mdp")).rglob("*.nbi")
    shutil.copy(index, index.with_name(index.name.replace("top.", "moved_away.")))
    if elsewhere:
        assert run_after("base.py", "1", "2") == ["211", "0"]
    else:
        assert run_after("unrelated.py", "1", "2") == ["111", "1"]
        assert run_after("deep/piece.py", "10", "20") == ["121", "0"]
    assert len(list(tmp_path.rglob("*.nb[ic]"))) == 2


def double(x):
    return 2 * x


def test_with_no_writable_folder_a_kernel_still_runs(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", refuse)
    monkeypatch.setattr(double, "__module__", "mdp.example")
    compiled = _kernel.kernel(double)
    assert compiled(2) == 4
    assert compiled.stats.cache_path is None


def test_the_users_own_functions_are_left_alone():
    own = numba.njit(lambda: 1)
    assert own() == 1
    assert own.stats.cache_path is None


def globals_of(code):
    yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from globals_of(constant)


def test_every_global_that_a_kernel_uses_is_in_its_key(monkeypatch):
    kernels = {
        value.py_func
        for package in (mdp, gamesolvers)
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for value in vars(importlib.import_module(found.name)).values()
        if is_jitted(value)
    }
    assert len(kernels) > 20
    for kernel in kernels:
        key, functions = list(ingredients(kernel, set())), [kernel]
        for function in functions:  # grows as calls are found
            assert Path(inspect.getfile(function)) in key
            for name in set(globals_of(function.__code__)) & function.__globals__.keys():
                value = inspect.unwrap(function.__globals__[name])
                if isinstance(value, FunctionType) and value not in functions:
                    functions.append(value)
                elif not isinstance(value, FunctionType | ModuleType):
                    with monkeypatch.context() as patch:
                        patch.setitem(function.__globals__, name, "changed")
                        assert list(ingredients(kernel, set())) != key, (kernel, name)
