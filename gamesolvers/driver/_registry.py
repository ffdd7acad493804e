"""Solvers by name: the built-in ones, and those that other packages add through an entry point."""

from importlib import metadata
from typing import Any

from gamesolvers.driver._solver import Solver
from gamesolvers.text import configured, read_named
from mdp import InputError, suggestion

ENTRY_POINT_GROUP = "gamesolvers.solvers"

BUILT_IN: dict[str, type[Solver]] = {}  # filled in by gamesolvers.solvers


def solver_names() -> list[str]:
    """List the solvers that can be chosen by name.

    Returns:
        Every name that `solve` accepts, with those of plug-ins last.

    Examples:
        >>> "mwal" in gs.solver_names()
        True
    """
    plug_ins = metadata.entry_points(group=ENTRY_POINT_GROUP).names
    return [*BUILT_IN, *sorted(plug_ins - BUILT_IN.keys())]


def get_solver(solver: str | Solver | type[Solver], /, **options: object) -> Solver:
    """Find a solver by its name, or copy one with other settings.

    Args:
        solver: A name written as `NAME` or `NAME:KEY=VALUE,...`, a `Solver`, or its class.
        **options: Settings, which replace any that `solver` has.

    Returns:
        The solver with those settings.

    Raises:
        InputError: If the name or an option is unknown, a setting is invalid, or a plug-in fails to
            load.

    Examples:
        >>> solver = gs.get_solver("mwal:rounds=500", record=True)
        >>> solver.rounds, solver.record
        (500, True)
    """
    found: Any = solver
    if isinstance(solver, str):
        name, written = read_named(solver)
        found, options = find_solver(name), written | options
    if not (issubclass(found, Solver) if isinstance(found, type) else isinstance(found, Solver)):
        raise InputError(f"a solver must be a name or a gamesolvers.Solver, not {solver!r}")
    chosen: Solver = configured(found, "solver", options)
    return chosen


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
