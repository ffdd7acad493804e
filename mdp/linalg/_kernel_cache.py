"""Keep compiled kernels on disk for exactly as long as what they were made from stays the same.

numba looks only at the file that defines a kernel, though it also compiles in the functions that
the kernel calls and the constants that it reads. So a digest of those goes into the cache's names.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PACKAGES = ("mdp", "gamesolvers")
_PYTHON = f".py{sys.version_info.major}{sys.version_info.minor}"  # as numba's file names have it

_in_use: set[tuple[str, str]] = set()  # a cache folder, and how a kernel's files there begin


def enable_caches(kernels: list[Any], options_file: str) -> None:
    """Cache each kernel where a folder is writable, and delete what its earlier versions left."""
    sources: dict[str, set[Path]] = {}
    for kernel in kernels:
        function, name = kernel.py_func, kernel.py_func.__qualname__
        source = Path(inspect.getfile(function))
        with suppress(RuntimeError, OSError):  # no folder is writable, or the source is gone
            parts = [Path(options_file), *ingredients(function, set())]
            function.__qualname__ = f"{name}.{_digest(parts)}"  # numba names the files after this
            kernel.enable_caching()
            _in_use.add((kernel.stats.cache_path, f"{source.stem}.{function.__qualname__}"))
            sources.setdefault(kernel.stats.cache_path, set()).add(source)
        function.__qualname__ = name
    for folder, loaded in sources.items():
        with suppress(OSError):  # another process may be at it too
            _prune(folder, loaded)


def ingredients(value: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[Path | bytes]:
    """Our files that `value` draws code from, that code as it was loaded, and the constants.

    A constant counts by its value, whichever files it was worked out from. `names` are the
    attributes that may be read, if `value` is a module.
    """
    value = inspect.unwrap(value) if callable(value) else value
    if isinstance(value, ModuleType):
        yield value.__name__.encode()
        if _is_ours(value.__name__) and (value, names) not in seen:
            seen.add((value, names))
            yield from _named(vars(value), names, seen)
    elif isinstance(value, FunctionType | type) and _is_ours(value.__module__):
        yield value.__name__.encode()
        if value not in seen:
            seen.add(value)
            yield Path(inspect.getfile(value))
            if isinstance(value, FunctionType):
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                yield from ingredients((*(value.__defaults__ or ()), *cells), seen)
                yield from _code(value.__code__, value.__globals__, seen)
    elif isinstance(value, tuple):
        yield b"(%d" % len(value)
        for item in value:
            yield from ingredients(item, seen)
    else:
        yield pickle.dumps(value)


def _code(code: CodeType, scope: dict[str, Any], seen: set[Any]) -> Iterator[Path | bytes]:
    """Loaded code can be older than its file: after an upgrade, or from stale bytecode."""
    yield code.co_code + repr(code.co_names).encode()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code(constant, scope, seen)
        else:
            yield repr(constant).encode()
    yield from _named(scope, code.co_names, seen)


def _named(scope: dict[str, Any], names: tuple[str, ...], seen: set[Any]) -> Iterator[Path | bytes]:
    for name in names:
        if name in scope:
            yield from ingredients(scope[name], seen, names)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in _PACKAGES


def _digest(parts: list[Path | bytes]) -> str:
    files = dict.fromkeys(part for part in parts if isinstance(part, Path))
    contents = [*map(Path.read_bytes, files), *(part for part in parts if isinstance(part, bytes))]
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


def _prune(folder: str, loaded: set[Path]) -> None:
    """numba gives each source folder a cache folder of its own, so all of this is ours."""
    home = next(iter(loaded)).parent
    for file in os.listdir(folder):
        is_cache = file.endswith((".nbi", ".nbc")) and _PYTHON in file
        if is_cache and (folder, file.partition("-")[0]) not in _in_use:
            source = home / f"{file.partition('.')[0]}.py"
            if source in loaded or not source.exists():
                os.remove(os.path.join(folder, file))
