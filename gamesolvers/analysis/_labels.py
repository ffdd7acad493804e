"""Labels that tell the solvers of a comparison apart."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gamesolvers.driver import Solver, get_solver
from mdp import InputError


def labelled(solvers: Iterable[str | Solver] | Mapping[str, str | Solver]) -> dict[str, Solver]:
    """Each solver under a label of its own."""
    if isinstance(solvers, Mapping):
        labels = [str(label) for label in solvers]
        chosen = [get_solver(solver) for solver in solvers.values()]
    else:
        given = [solvers] if isinstance(solvers, str | Solver | type) else list(solvers)
        chosen = [get_solver(solver) for solver in given]
        labels = [
            typed if isinstance(typed, str) else _label(solver, chosen)
            for typed, solver in zip(given, chosen, strict=True)
        ]
    if not chosen:
        raise InputError("name at least one solver to compare")
    return dict(zip(numbered(labels), chosen, strict=True))


def numbered(labels: Sequence[str]) -> list[str]:
    """The labels, with a number on each that repeats an earlier one."""
    seen: Counter[str] = Counter()
    for label in labels:
        unique = label
        while unique in seen:
            seen[label] += 1
            unique = f"{label} #{seen[label]}"
        seen[unique] = 1
    return list(seen)


def _label(solver: Solver, rivals: list[Solver]) -> str:
    """In the command line's form, with the settings that it has changed and a namesake lacks."""
    known: Any = solver
    fields = dataclasses.fields(known) if dataclasses.is_dataclass(known) else ()
    namesakes = [rival for rival in rivals if rival.name == solver.name]
    settings = [
        f"{field.name}={value}"
        for field in fields
        if repr(value := getattr(solver, field.name)) != repr(field.default)
        and any(repr(getattr(rival, field.name, None)) != repr(value) for rival in namesakes)
    ]
    return f"{solver.name}:{','.join(settings)}" if settings else solver.name
