"""The examples of the README and the main pages print what they say, and the tables hold."""

import inspect
import re
import shlex
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gamesolvers as gs
import mdp
from experiments.cli.app import app
from experiments.problems import BUILT_IN

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def run_shell(line):
    """The set-up in front of a command, and the tests' own command, are what CI itself runs."""
    program, *arguments = shlex.split(line.rpartition("&&")[2])
    if program.endswith("pytest"):
        assert shlex.join(["pytest", *arguments]) in read(".ci/run").splitlines()
        return
    assert Path(program).name == "gamesolvers"
    if arguments[0] == "bench":  # minutes of timing; listing still checks the options
        arguments.append("--list")
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert (result.exit_code, bool(result.stdout)) == (0, True), result.stderr


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/tutorial.md",
        "docs/accuracy.md",
        "docs/models.md",
        "docs/weights.md",
        "docs/consistent-weights.md",
        "docs/fronts.md",
        "docs/recipes.md",
        "docs/reference.md",
        "docs/benchmarks.md",
        "docs/lp-backends.md",
        "docs/planners.md",
    ],
)
def test_the_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks, namespace = re.findall(r"```(python|sh)\n(.*?)```", read(page), re.DOTALL), {}
    assert blocks
    for language, code in blocks:
        if language == "sh":
            for line in code.splitlines():
                run_shell(line)
            continue
        exec(code, namespace)
        printed = capsys.readouterr().out.splitlines()
        for promised in re.findall(r"# -> (.*)", code):
            assert promised in printed


def test_links_lead_somewhere():
    missing = [
        (page.name, target)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
        if not (page.parent / target).exists()
    ]
    assert not missing
    assert all(f"docs/{page.name}" in read("README.md") for page in ROOT.glob("docs/*.md"))


def test_the_reference_has_the_real_names_and_defaults():
    page = read("docs/reference.md")
    for name in (*(field.name for field in fields(gs.Solution)), *gs.Status):
        assert f"`{name}`" in page
    for name, limit in re.findall(r"\| `(MAX_\w+)`.* ([\d,]+) \|", page):
        assert f"{getattr(mdp.limits, name):,}" == limit
    for problem, build in BUILT_IN.items():
        (row,) = re.findall(rf"^\| `{problem}` \|.*", page, re.MULTILINE)
        for name, parameter in inspect.signature(build).parameters.items():
            assert name in ("seed", "episodes") or f"`{name}={parameter.default}`" in row
    for name, listed in re.findall(r"^\| `([\w.]+)\(([^)`]*)\)`", page, re.MULTILINE):
        function = eval(name, vars(mdp) | vars(gs))
        parameters = inspect.signature(function).parameters
        passed_on = inspect.signature(mdp.MDP).parameters if "options" in parameters else ()
        assert set(re.findall(r"\w+", listed)) <= {*parameters, *passed_on}, name


def test_one_version_everywhere():
    version = tomllib.loads(read("pyproject.toml"))["project"]["version"]
    assert f"\nversion: {version}\n" in read("CITATION.cff")
    assert f"\n## {version}\n" in read("CHANGELOG.md")
