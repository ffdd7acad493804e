"""Solvers by name: the built-in ones, and those that other packages add through an entry point."""

import dataclasses
from importlib import metadata
from typing import Any

from gamesolvers.driver._solver import Solver
from mdp import InputError, suggestion

ENTRY_POINT_GROUP = "gamesolvers.solvers"

BUILT_IN: dict[str, type[Solver]] = {}  # filled in by gamesolvers.solvers


def solver_names() -> list[str]:
    """Every name that `solve` accepts, plug-ins last."""
    plug_ins = metadata.entry_points(group=ENTRY_POINT_GROUP).names
    return [*BUILT_IN, *sorted(plug_ins - BUILT_IN.keys())]


def get_solver(solver: str | Solver | type[Solver], /, **options: Any) -> Solver:
    """The solver with this name, or this solver, with any settings replaced by `options`."""
    found: Any = find_solver(solver) if isinstance(solver, str) else solver
    is_class = isinstance(found, type)
    if not (issubclass(found, Solver) if is_class else isinstance(found, Solver)):
        raise InputError(f"a solver must be a name or a gamesolvers.Solver, not {solver!r}")
    fields = dataclasses.fields(found) if dataclasses.is_dataclass(found) else ()
    known = [field.name for field in fields if field.init]
    for option in options:
        if option not in known:
            raise InputError(
                f"the solver {found.name!r} has no option {option!r}: {suggestion(option, known)}"
            )
    if not is_class:
        return dataclasses.replace(found, **options) if options else found  # type: ignore[no-any-return]
    try:
        return found(**options)  # type: ignore[no-any-return]
    except TypeError as error:
        raise InputError(f"the solver {found.name!r} cannot be built: {error}") from error


def find_solver(name: str) -> Any:
    """The class, or the object, that goes by this name."""
    if built_in := BUILT_IN.get(name.lower()):
        return built_in
    for entry in metadata.entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            return entry.load()
        except Exception as error:
            raise InputError(
                f"the plug-in {name!r} ({entry.value}) fails to load: {error}"
            ) from error
    raise InputError(f"unknown solver {name!r}: {suggestion(name, solver_names())}")
