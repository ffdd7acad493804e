"""Everything that a result depends on besides its settings: input files and code."""

import ast
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from experiments.out_folder import digest_of_file
from experiments.problems import file_of
from experiments.sweeps._job import Choice
from mdp import InputError

TABLES = ("transitions", "features", "start", "demos", "expert_policy")
_INSTALLED = Path(__file__).parents[2]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def sources(folder: Path, package: str) -> list[Path]:
    """The Python files of a top-level module or package in `folder`, if it is there."""
    inside = (folder / package).rglob("*.py") if os.path.isdir(folder / package) else ()
    files = [folder / f"{package}.py", *sorted(inside)]
    return [path for path in files if os.path.isfile(path)]


def digest_of_sources(folder: Path, *packages: str) -> str:
    return digest([digest_of_file(path) for name in packages for path in sources(folder, name)])


def code_version() -> str:
    """Taken from the source, since a checkout changes without its version number."""
    return digest_of_sources(_INSTALLED, "mdp", "gamesolvers", "experiments")


@dataclass(frozen=True)
class Workspace:
    """Where a worker runs, and where a file is on its machine if not at the path in the spec."""

    folder: Path
    moved: dict[str, str] = field(default_factory=dict)

    def locate(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.locate(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.locate(item) for item in value]
        return self.moved.get(value, value) if isinstance(value, str) else value


class Inputs:
    """The user's files that the jobs read: named in the spec, or imported from beside it."""

    def __init__(self, folder: Path, listed: Iterable[str]) -> None:
        self.folder = folder
        self.named: dict[str, Path] = {}
        self._seen: dict[Path, tuple[tuple[int, int] | None, str]] = {}  # stamp, content
        self._modules: dict[str, list[Path]] = {}
        self._shared = [path for name in listed for path in self._listed(name)]

    def of(self, choice: Choice) -> list[Path]:
        """Any text that names a file is taken to be an input."""
        paths = list(self._shared)
        for text in _texts([file_of(choice.name), choice.options]):
            if os.path.isfile(self.folder / text):
                paths.append(self.named.setdefault(text, self.folder / text))
        if choice.name == "tables":  # a table may be a folder of Parquet files
            for text in _texts([choice.options.get(role) for role in TABLES]):
                paths += self._listed(text) if os.path.isdir(self.folder / text) else []
        package = choice.name.partition(":")[0].partition(".")[0]
        if ":" in choice.name and package.isidentifier():
            if package not in self._modules:
                self._modules[package] = self._imported_from(package)
            paths += self._modules[package]
        return paths

    def content(self, path: Path) -> str:
        if path not in self._seen:
            self._seen[path] = _stamp(path), digest_of_file(path)
        return self._seen[path][1]

    def refuse_changed(self, paths: Iterable[Path]) -> None:
        """A result from a file that has since changed must not be stored under the old content."""
        for path in paths:
            stamp, content = self._seen[path]
            if _stamp(path) != stamp:
                del self._seen[path]
                if self.content(path) != content:
                    raise InputError(
                        f"{path}, which the spec names or imports, changed while the sweep ran. "
                        "Run it again; if jobs write to this file, give them its folder instead"
                    )

    def paths(self) -> list[Path]:
        return list(self._seen)

    def _listed(self, name: str) -> list[Path]:
        path = self.folder / name
        if os.path.isdir(path):
            files = (file for file in path.rglob("*") if "__pycache__" not in file.parts)
            return sorted(filter(os.path.isfile, files))
        if not os.path.isfile(path):
            raise InputError(f"files lists {name!r}, but there is no {path}")
        return [path]

    def _imported_from(self, package: str) -> list[Path]:
        packages, found = [package], []
        for name in packages:  # grows as imports are found
            if self.folder != _INSTALLED or name not in ("mdp", "gamesolvers", "experiments"):
                files = sources(self.folder, name)
                found += files
                packages += sorted({i for file in files for i in _imports(file)} - set(packages))
        return found


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _imports(path: Path) -> Iterator[str]:
    """Read from the syntax, so that imports inside functions count."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, OSError):
        return  # importing it will say what is wrong
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
