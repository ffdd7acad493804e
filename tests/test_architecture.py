"""Imports run one way and keep to public names, and heavy libraries load only when used."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("mdp", "gamesolvers", "experiments")
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
}


def imports_of(path):
    """Every name that a file imports, in full, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def folder_of(module):
    return ".".join(FILES[module].relative_to(ROOT).parent.parts)


def layer_of(module):
    """Its folder. A module at the top of a package is a layer of its own."""
    return module if folder_of(module) in PACKAGES else folder_of(module)


# Each importing module, the module that it imports, and the full name that it takes.
EDGES = [
    (module, name if name in FILES else name.rpartition(".")[0], name)
    for module, path in FILES.items()
    for name in imports_of(path)
    if name.partition(".")[0] in PACKAGES
]


def test_no_files_import_each_other():
    graph = {module: set() for module in FILES}
    for module, imported, _ in EDGES:
        graph[module].add(imported)
    graphlib.TopologicalSorter(graph).prepare()


def test_imports_run_down_the_layers_that_the_architecture_page_draws():
    picture = re.search(
        r"```text\n(.*?)```", (ROOT / "docs/architecture.md").read_text("utf-8"), re.S
    )
    layers, package = [], None
    for name, own in re.findall(r"^(\w+)$|^  ([\w/]+) ", picture[1], re.M):
        package = name or package
        layers.append(f"{package}.{own.strip('/').replace('/', '.')}" if own else package)
    assert set(layers) == set(map(layer_of, FILES)) - {"experiments.__main__"}
    height = {layer: -index for index, layer in enumerate(["experiments.__main__", *layers])}
    assert not [edge for edge in EDGES if height[layer_of(edge[0])] < height[layer_of(edge[1])]]


def test_nothing_private_is_imported_from_another_folder():
    across = [edge for edge in EDGES if folder_of(edge[0]) != folder_of(edge[1])]
    assert not [edge for edge in across if "._" in edge[2]]
    by_attribute = re.compile(r"\b(?:mdp|gs|gamesolvers)(?:\.\w+)*\._[a-z]")
    for module, path in FILES.items():
        nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.Attribute)]
        assert not any(by_attribute.match(ast.unparse(n)) for n in nodes if n.attr[0] == "_"), (
            module
        )


@pytest.mark.parametrize(
    ("where", "forbidden"),
    [
        ("mdp/**/*.py", ("tests", "typer")),
        ("gamesolvers/**/*.py", ("tests", "typer", "matplotlib")),
        ("experiments/**/*.py", ("tests",)),
        ("tests/reference.py", PACKAGES),
    ],
)
def test_what_is_never_imported(where, forbidden):
    files = list(ROOT.glob(where))
    assert files
    prefixes = tuple(f"{name}." for name in forbidden)
    found = [(f, name) for f in files for name in imports_of(f) if f"{name}.".startswith(prefixes)]
    assert not found


def test_the_solvers_name_no_flag_of_the_command_line():
    sources = [path for name, path in FILES.items() if name.startswith("gamesolvers")]
    assert not [
        path for path in sources if re.search(r"(?<![-\w])--[a-z]", path.read_text("utf-8"))
    ]


def test_mdp_knows_neither_the_adversary_nor_the_command_line():
    sources = {
        name: path.read_text("utf-8") for name, path in FILES.items() if name.startswith("mdp")
    }
    assert not [
        name for name, text in sources.items() if re.search(r"(?i)simplex|(?<![-\w])--[a-z]", text)
    ]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "scipy", "mdp", "gamesolvers"}),
        (["solve", "driving"], {"cvxpy", "polars", "matplotlib", "gymnasium", "hypothesis"}),
    ],
)
def test_start_up_leaves_heavy_libraries_alone(arguments, unwanted):
    program = "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules)); "
    program += "runpy.run_module('experiments', run_name='__main__')"
    command = [sys.executable, "-c", program, *arguments]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    imported = set(printed.splitlines()[-1].split())
    assert "typer" in imported
    assert not imported & unwanted
