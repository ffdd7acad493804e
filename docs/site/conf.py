"""Sphinx's settings. Build the site with: sphinx-build -c docs/site . build/site

The source folder is the repository itself, so that the same links work in both.
"""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx
from typer.main import get_command

from experiments.cli.app import app as command_line

project = html_title = "gamesolvers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
source_suffix = {".md": "markdown", ".py": "markdown"}
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "docs/examples/*.py"]
exclude_patterns = [".*", "build", "docs/site"]
myst_heading_anchors = 4

default_role = "literal"
autodoc_typehints = "none"  # the docstrings give each argument's forms in words
autodoc_member_order = "bysource"
maximum_signature_line_length = 88
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = html_css_files = ["style.css"]
html_copy_source = html_show_copyright = False

_HELP_MARK = "<!-- The site puts the help of each command here. -->"
_TITLED_BLOCK = re.compile(r'^```\w+ title="(.*)"$', re.MULTILINE)


def _prepare(app: Sphinx, name: str, source: list[str]) -> None:
    """Add what plain Markdown cannot say, so that the pages need no markup of Sphinx's."""
    text, path = source[0], Path(app.env.doc2path(name))
    if path.suffix == ".py":
        text = f"---\norphan: true\n---\n# {path.name}\n\n````python\n{text}````\n"
    elif name == root_doc:
        text += "\n" + Path(app.confdir, "navigation.md").read_text(encoding="utf-8")
    elif _HELP_MARK in text:
        text = text.replace(_HELP_MARK, _help_of_each_command())
    source[0] = _TITLED_BLOCK.sub(r"```{code-block} text\n:caption: \1\n", text)


def _help_of_each_command() -> str:
    program = get_command(command_line)
    root = program.context_class(program, info_name=project, terminal_width=88)
    contexts = [each.context_class(each, root, name) for name, each in program.commands.items()]
    return "\n".join(f"## {c.command_path}\n\n```text\n{c.get_help()}\n```\n" for c in contexts)


def _add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", _prepare)
    app.connect("build-finished", _add_index)
