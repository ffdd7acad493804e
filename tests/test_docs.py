"""The examples of the pages and the docstrings print what they say, and the reference holds."""

import doctest
import inspect
import pkgutil
import re
import shlex
import tomllib
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import gamesolvers as gs
import mdp
from experiments.cli.app import app
from experiments.problems import BUILT_IN
from gamesolvers import testing, theory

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
        "docs/statuses.md",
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
    for name, limit in re.findall(r"\| `(MAX_\w+)`.* ([\d,]+) \|", page):
        assert f"{getattr(mdp.limits, name):,}" == limit
    for problem, build in BUILT_IN.items():
        (row,) = re.findall(rf"^\| `{problem}` \|.*", page, re.MULTILINE)
        for name, parameter in inspect.signature(build).parameters.items():
            assert name in ("seed", "episodes") or f"`{name}={parameter.default}`" in row


def reference_entries():
    """The dotted name of all that the site's reference shows, and whether it shows a signature."""
    entry = re.compile(r"^\.\. auto\w+:: ([\w.]+)(\(\))?\n(?: +:members: (.*))?", re.MULTILINE)
    for page in sorted(ROOT.glob("docs/api/*.md")):
        for name, no_signature, members in entry.findall(read(page)):
            yield name, not (no_signature or inspect.ismodule(pkgutil.resolve_name(name)))
            yield from ((f"{name}.{member}", True) for member in re.findall(r"\w+", members))


ENTRIES = dict(reference_entries())


def listed_under(title, docstring):
    section = re.search(rf"^{title}:\n((?: .*\n?)+)", docstring, re.MULTILINE)
    return re.findall(r"^    \**(\w+): ", section[1], re.MULTILINE) if section else []


def fields_of(documented):
    if is_dataclass(documented):
        return {field.name for field in fields(documented) if not field.name.startswith("_")}
    return set(getattr(documented, "_fields", ()))


def test_the_reference_shows_every_public_name():
    shown = {id(pkgutil.resolve_name(name)) for name in ENTRIES}
    public = {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in (mdp, gs, theory, testing)
        for name in package.__all__
    }
    public |= {
        name: strategy
        for name, strategy in inspect.getmembers(testing.strategies, inspect.isfunction)
        if strategy.__module__ == testing.strategies.__name__ and not name.startswith("_")
    }
    public |= BUILT_IN
    assert "CHECKS" in listed_under("Attributes", testing.__doc__)
    del public["gamesolvers.testing.CHECKS"]  # a mapping has no docstring of its own
    assert [name for name, value in public.items() if id(value) not in shown] == []


@pytest.mark.parametrize("name", ENTRIES)
def test_a_docstring_lists_the_real_arguments(name):
    documented = pkgutil.resolve_name(name)
    docstring = inspect.cleandoc(documented.__doc__)
    arguments = set(inspect.signature(documented).parameters if ENTRIES[name] else ()) - {"self"}
    assert sorted(listed_under("Args", docstring)) == sorted(arguments)
    if own := fields_of(documented):
        attributes = set(listed_under("Attributes", docstring))
        assert own - arguments <= attributes <= {*own, *dir(documented)}
    if inspect.isroutine(documented):
        returns = inspect.signature(documented).return_annotation is not None
        assert returns == bool(re.search(r"^(Returns|Yields):", docstring, re.MULTILINE))


@pytest.mark.parametrize("name", ENTRIES)
def test_a_docstring_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    docstring, imported = pkgutil.resolve_name(name).__doc__, {"gs": gs, "mdp": mdp, "np": np}
    example = doctest.DocTestParser().get_doctest(docstring, imported, name, None, None)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    failed, attempted = runner.run(example, out=report.append)
    assert attempted
    assert not failed, "".join(report)


def test_one_version_everywhere():
    version = tomllib.loads(read("pyproject.toml"))["project"]["version"]
    assert f"\nversion: {version}\n" in read("CITATION.cff")
    assert f"\n## {version}\n" in read("CHANGELOG.md")
