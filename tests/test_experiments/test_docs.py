"""The examples in the pages about solvers, sweeps and the paper."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

import gamesolvers as gs
from experiments.sweeps._spec import _KEYS
from gamesolvers.driver._registry import BUILT_IN
from tests import test_docs as docs


@pytest.mark.parametrize(
    "page", ["docs/choosing-a-solver.md", "docs/experiments.md", "docs/measures.md"]
)
def test_the_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MPLBACKEND", "agg")
    for name, text in re.findall(
        r"this as `(\S+)`:\n\n```\w+\n(.*?)```", docs.read(page), re.DOTALL
    ):
        Path(tmp_path, name).write_text(text)
    docs.test_the_examples(page, tmp_path, monkeypatch, capsys)
    if "experiments" in page:
        listed = re.findall(r"`([\w/]+\.(?:csv|html|json))`", docs.read(page))
        assert all((tmp_path / "small" / name).exists() for name in listed)
        assert len((tmp_path / "small/results.csv").read_text().splitlines()) == 1 + 18


def test_every_solver_and_option_is_described():
    page = docs.read("docs/choosing-a-solver.md")
    for name in BUILT_IN:
        solver = gs.get_solver(name)
        assert f"| `{name}` | {'yes' if solver.exact else 'no'} |" in page
        assert all(f"`{field.name}`" in page for field in fields(solver))


def test_every_key_of_a_spec_is_described():
    assert all(f"`{key}`" in docs.read("docs/experiments.md") for key in _KEYS)
