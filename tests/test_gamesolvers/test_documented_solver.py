"""The pages on the mathematics and on writing a solver say what is so."""

import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import gamesolvers as gs
import mdp
from gamesolvers.testing import CHECKS, fork

ROOT = Path(__file__).parents[2]
WRITING = (ROOT / "docs/writing-a-solver.md").read_text(encoding="utf-8")
CHECKING = (ROOT / "docs/checking-a-solver.md").read_text(encoding="utf-8")
MATHEMATICS = (ROOT / "docs/mathematics.md").read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_example_is_found_through_its_entry_point_and_passes_the_checks(tmp_path):
    # The files that an installer writes for this module and this pyproject.toml.
    (tmp_path / "fictitious_play.py").write_text(blocks(WRITING, "python")[0], encoding="utf-8")
    project = tomllib.loads(blocks(WRITING, "toml")[0])["project"]
    (info := tmp_path / "fictitious_play-0.1.dist-info").mkdir()
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: 0.1\n"
    )
    ((group, entries),) = project["entry-points"].items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))

    code = (
        f"import sys; sys.path += [{str(tmp_path)!r}]\n"
        "from gamesolvers.testing import check_solver\n"
        "print(*check_solver('fictitious-play', max_examples=3))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == ["bounds", "policy", "progress", "inputs", "repeatable"], (
        done.stderr
    )


def test_the_mathematics_examples_run_and_print_the_table_shown(capsys):
    exec("\n".join(blocks(MATHEMATICS, "python")), {})
    assert blocks(MATHEMATICS, "text")[0] in capsys.readouterr().out


def test_the_solver_examples_run(tmp_path):
    # As a file, since the checks pickle the solver and Hypothesis reads a test's source.
    (script := tmp_path / "examples.py").write_text("\n".join(blocks(WRITING + CHECKING, "python")))
    scope = runpy.run_path(str(script), run_name="examples")
    assert len(scope["test_conformance"].pytestmark[0].args[1]) == 10
    CHECKS["progress"](scope["SciPyLP"](), max_examples=20)
    for order in (1, -1):  # SciPy takes these features for 0, so it misses one of the two
        tiny = fork(*[(0, 0), (2.5e-10, 2.5e-10)][::order], expert=mdp.Policy([0, 0, 0]))
        CHECKS["progress"].on(scope["SciPyLP"](), tiny)


def test_every_check_is_documented():
    assert [name for name in CHECKS if f"`{name}`" not in CHECKING] == []


def test_the_table_names_real_functions_and_tests():
    sources = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/*/test_*.py"))
    rows = [line for line in MATHEMATICS.splitlines() if "`test_" in line]
    assert len(rows) > 10
    for name in re.findall(r"`([\w.]+)`", "".join(rows)):
        if name.startswith("test_"):
            assert f"def {name}(" in sources
        else:
            eval(name, {"gs": gs, "mdp": mdp, **vars(gs.theory)})
