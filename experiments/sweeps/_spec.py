"""Read a spec and expand its grids into jobs. Whether the names in it exist is checked later."""

import dataclasses
import itertools
import math
import os
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from experiments.sweeps._job import Choice, Job, Limits
from mdp import InputError, limits, suggestion
from mdp.basics import as_flag

SpecSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

MAX_JOBS = 1_000_000
MAX_SPEC_BYTES = 1_000_000
_MAX_SEED = 2**32 - 1
_MAX_SECONDS = 1e8  # the watchdog's clock overflows not far above this
_MAX_THREADS = 1024
_MAX_NESTING = 8
_DEFAULT_SECONDS = 600.0

_LISTS_OF_LABELS = ("terminal", "unknown_sign", "names")
SOLVE_KEYS = ("tol", "time_limit", "kill_after", "oracle")  # a solver's entry may set its own
_KEYS = (
    "problems",
    "solvers",
    "seeds",
    *SOLVE_KEYS,
    "build_limit",
    "threads",
    "files",
    "title",
    "metrics",
    "keep_policies",
)


@dataclass(frozen=True)
class Spec:
    title: str
    folder: Path  # files and modules are found from here
    problems: list[Choice]
    solvers: list[tuple[Choice, Limits]]
    seeds: list[int]
    files: list[str]  # inputs that the user's own code opens
    metrics: tuple[Choice, ...]
    keep_policies: bool

    def oracles(self) -> dict[str | None, Choice]:
        """Those that any solver is given, by name."""
        names = (allowed.oracle for _, allowed in self.solvers)
        return {name: Choice(name, {}, name) for name in names if name}

    def jobs(self) -> list[Job]:
        """Solvers vary fastest, so that a worker can reuse the game that it has built."""
        return [
            Job(problem, solver, seed, allowed, self.metrics, self.keep_policies)
            for problem in self.problems
            for seed in self.seeds
            for solver, allowed in self.solvers
        ]


def read_spec(source: SpecSource) -> Spec:
    """Read a TOML file, or a mapping with the same keys."""
    if isinstance(source, Mapping):
        return _parse(source, Path.cwd(), "Sweep")
    path = Path(source)
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
        limits.check("bytes of spec", len(content), MAX_SPEC_BYTES)
        return _parse(tomllib.loads(content.decode("utf-8-sig")), path.absolute().parent, path.stem)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply") from error
    except ValueError as error:  # ours, and TOML's, which give the line
        raise InputError(f"{path}: {error}") from error


def _parse(table: Mapping[str, Any], folder: Path, title: str) -> Spec:
    for key in table:
        if key not in _KEYS:
            raise InputError(f"unknown key {key!r:.80}: {suggestion(key, _KEYS)}")
    problems, solvers = _entries(table, "problems"), _entries(table, "solvers")
    seeds = _seeds(table.get("seeds", 1))
    count = sum(map(_grid_size, problems)) * sum(map(_grid_size, solvers)) * len(seeds)
    if count > MAX_JOBS:
        raise InputError(f"the grids multiply to more than the limit of {MAX_JOBS:,} jobs")
    spec = Spec(
        title=_text(table.get("title", title), "title"),
        folder=folder,
        problems=[choice for entry in problems for choice in _expand(entry)],
        solvers=[_with_limits(choice, table) for entry in solvers for choice in _expand(entry)],
        seeds=list(seeds),
        files=[_text(name, "each of files") for name in _as_list(table.get("files", []))],
        metrics=_metrics(table.get("metrics", [])),
        keep_policies=as_flag(table.get("keep_policies", False), "keep_policies"),
    )
    _refuse_repeats("problem", [problem.label for problem in spec.problems])
    _refuse_repeats("solver", [solver.label for solver, _ in spec.solvers])
    _refuse_repeats("metric", [metric.label for metric in spec.metrics])
    _refuse_repeats("seed", spec.seeds)
    return spec


def _entries(table: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    entries = [_as_table(entry, key) for entry in _as_list(table.get(key, []))]
    if not entries:
        example = "driving:fast" if key == "problems" else "mwal"
        raise InputError(f'the spec lists no {key}: add a line such as {key} = ["{example}"]')
    return entries


def _metrics(given: Any) -> tuple[Choice, ...]:
    """A list of functions, each labelled with its own name, or a table of them by label."""
    entries = given.items() if isinstance(given, Mapping) else ((None, m) for m in _as_list(given))
    metrics = []
    for label, entry in entries:
        name = _code_name(entry, "each of metrics")
        shown = name.rpartition(":")[2] if label is None else _text(label, "a metric's label")
        metrics.append(Choice(name, {}, shown))
    return tuple(metrics)


def _code_name(entry: Any, what: str) -> str:
    return _reference(entry) if callable(entry) else _text(entry, what)


def _as_table(entry: Any, key: str) -> dict[str, Any]:
    if dataclasses.is_dataclass(entry) and not isinstance(entry, type):
        entry = _table_of_solver(entry)
    elif callable(entry):
        entry = _reference(entry)
    table = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    if "name" not in table:
        raise InputError(f'an entry of {key} has no "name"; its keys are {list(table)}')
    name = _text(table["name"], f"the name in each entry of {key}")
    if key == "solvers" and "oracle" in table:
        table["oracle"] = [_code_name(entry, "oracle") for entry in _as_list(table["oracle"])]
    if name == "tables":  # as a grid, two terminal states would make two wrong problems
        table |= {key: [table[key]] for key in _LISTS_OF_LABELS if key in table}
    for option, value in table.items():
        if not _is_plain(value) or not isinstance(option, str):
            raise InputError(
                f"{option!r} of {name!r} must hold text, numbers, true or false, "
                "or lists or tables of those"
            )
        if not _as_list(value):
            raise InputError(f"{option!r} of {name!r} is an empty list, so nothing would run")
    return table


def _table_of_solver(solver: Any) -> dict[str, Any]:
    """A solver object, as the entry from which a worker builds its equal."""
    kind = type(solver)
    changed = {
        field.name: [getattr(solver, field.name)]
        for field in dataclasses.fields(solver)
        if field.init and getattr(solver, field.name) != field.default
    }
    built_in = kind.__module__.startswith("gamesolvers.solvers.")
    return {"name": solver.name if built_in else _reference(kind), **changed}


def _reference(target: Any) -> str:
    module, name = getattr(target, "__module__", ""), getattr(target, "__qualname__", "<unnamed>")
    if module == "__main__" or "<" in name:
        raise InputError(f"workers cannot import {name}: define it at the top of a module file")
    return f"{module}:{name}"


def _is_plain(value: Any, depth: int = 0) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value) and _is_plain([*value.values()], depth)
    if isinstance(value, list | tuple | range):
        fits = depth < _MAX_NESTING and len(value) <= MAX_JOBS
        return fits and all(_is_plain(item, depth + 1) for item in value)
    if isinstance(value, int):
        return value.bit_length() < 64  # as TOML requires
    return value is None or isinstance(value, str | float)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _grid_size(entry: Mapping[str, Any]) -> int:
    return math.prod(len(_as_list(value)) for value in entry.values())


def _expand(entry: Mapping[str, Any]) -> Iterator[Choice]:
    """Every list is an axis of the grid. A label gains the options that tell its rows apart."""
    axes = {key: _as_list(value) for key, value in entry.items() if key not in ("name", "label")}
    if "seed" in axes or "seeds" in axes:
        raise InputError(
            f"{entry['name']!r} sets its own seed: use `seeds` at the top of the spec, "
            "above any [[table]]"
        )
    stem = _text(entry.get("label", entry["name"]), "a label")
    shown = [key for key, values in axes.items() if len(values) > 1 or "label" not in entry]
    for values in itertools.product(*axes.values()):
        options = dict(zip(axes, values, strict=True))
        detail = ", ".join(f"{key}={options[key]}" for key in shown)
        yield Choice(entry["name"], options, f"{stem}({detail})" if detail else stem)


def _with_limits(solver: Choice, table: Mapping[str, Any]) -> tuple[Choice, Limits]:
    own = {key: value for key, value in solver.options.items() if key in SOLVE_KEYS}
    given = {**table, **own}
    time_limit = _positive(given, "time_limit", _MAX_SECONDS) or _DEFAULT_SECONDS
    kill_after = _positive(given, "kill_after", _MAX_SECONDS) or 2 * time_limit + 10
    threads = given.get("threads", 1)
    if type(threads) is not int or not 1 <= threads <= _MAX_THREADS:
        raise InputError(f"threads must be a whole number from 1 to {_MAX_THREADS}")
    allowed = Limits(
        tol=_positive(given, "tol", 1e300),
        time_limit=time_limit,
        kill_after=kill_after,
        build_limit=_positive(given, "build_limit", _MAX_SECONDS) or _DEFAULT_SECONDS,
        threads=threads,
        oracle=_code_name(given["oracle"], "oracle") if "oracle" in given else None,
    )
    options = {key: value for key, value in solver.options.items() if key not in own}
    oracle = allowed.oracle if "oracle" in own else None
    return dataclasses.replace(solver, options=options, oracle=oracle), allowed


def _positive(table: Mapping[str, Any], key: str, most: float) -> float | None:
    value = table.get(key)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= most:
        raise InputError(f"{key} must be a number above 0 and up to {most:g}, not {value!r:.80}")
    return float(value)


def _seeds(value: Any) -> range | list[int]:
    if type(value) is int and 1 <= value <= MAX_JOBS:
        return range(value)
    listed = isinstance(value, list | tuple | range) and value
    if listed and all(type(seed) is int and 0 <= seed <= _MAX_SEED for seed in value):
        return list(value)
    raise InputError(
        f"seeds must be a count from 1 to {MAX_JOBS:,}, "
        f"or a list of whole numbers from 0 to {_MAX_SEED:,}, not {value!r:.80}"
    )


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise InputError(f"{what} must be text in quotes, not {value!r:.80}")
    return value


def _refuse_repeats(what: str, items: list[Any]) -> None:
    for item, count in Counter(items).items():
        if count > 1:
            raise InputError(f"the {what} {item!r} is listed {count} times")
