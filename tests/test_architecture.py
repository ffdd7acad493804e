"""Imports run one way, and heavy libraries load only when they are used."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imports_of(path):
    """Every module that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("where", "forbidden"),
    [
        ("mdp/**/*.py", ("gamesolvers", "experiments", "tests")),
        ("gamesolvers/**/*.py", ("experiments", "tests", "typer", "matplotlib")),
        ("experiments/**/*.py", ("tests", "gamesolvers.solvers")),
        (
            "gamesolvers/_certificate.py",
            ("gamesolvers.solvers", "gamesolvers._oracle", "gamesolvers._ledger"),
        ),
        ("tests/reference.py", ("mdp", "gamesolvers", "experiments")),
    ],
)
def test_imports_run_one_way(where, forbidden):
    files = list(ROOT.glob(where))
    assert files
    prefixes = tuple(f"{name}." for name in forbidden)
    found = [(f, name) for f in files for name in imports_of(f) if f"{name}.".startswith(prefixes)]
    assert not found


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "scipy", "mdp", "gamesolvers"}),
        (["solve", "driving"], {"cvxpy", "polars", "matplotlib", "gymnasium", "hypothesis"}),
    ],
)
def test_start_up_leaves_heavy_libraries_alone(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "experiments", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted
