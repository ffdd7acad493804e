"""The user's own functions and classes, named as MODULE:NAME in sweeps and on the command line."""

import importlib
import inspect
import operator
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import gamesolvers as gs
from gamesolvers.oracle import Exact
from gamesolvers.text import read_named
from mdp import InputError, suggestion


def name_and_settings(text: str) -> tuple[str, dict[str, Any]]:
    """Read NAME or MODULE:NAME, with any :KEY=VALUE,KEY=VALUE after it."""
    if "=" not in text:
        return text, {}
    if own := re.match(r"[\w.]+:[\w.]+(?=:)", text):
        return own[0], read_named(text[own.end() :])[1]
    return read_named(text)


def solver_from(
    make: object, options: Mapping[str, Any], seed: int | None = None, others: Sequence[str] = ()
) -> gs.Solver:
    """From a solver, its class, or a function that returns one. It gets `seed` if it takes one."""
    if isinstance(make, gs.Solver):
        is_seeded = seed is not None and "seed" in getattr(make, "__dataclass_fields__", ())
        return gs.get_solver(make, **options, **({"seed": seed} if is_seeded else {}))
    solver: gs.Solver = checked(bound(make, options, seed, others), gs.Solver)
    return solver


def check_pairing(solver: gs.Solver, oracle: gs.OracleRecipe) -> None:
    """Refuse an oracle that would be named beside figures that it had no part in."""
    if not (solver.uses_oracle or isinstance(oracle, Exact)):
        raise InputError(
            f"{solver.name!r} works on the model and not through an oracle: leave the oracle out, "
            "or take a solver that plans, such as 'mwal' or 'column-generation'"
        )


def check_options(options: Mapping[str, Any], known: Sequence[str]) -> None:
    for option in options:
        if option not in known:
            hint = suggestion(option, dict.fromkeys([*known, "label"]))
            raise InputError(f"unknown option {option!r}: {hint}")


def is_reference(
    name: str, reserved: Sequence[str], role: str, where: str = "beside the spec"
) -> bool:
    """Whether this is MODULE:NAME. Raises `InputError` if there is no such module."""
    module, colon, attribute = name.partition(":")
    if not colon or module in reserved:
        return False
    if module.endswith(".py"):
        raise InputError(f'name a module, not its file: "{module[:-3]}:{attribute}"')
    if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
        return False
    if find_spec(package := module.partition(".")[0]) is None:
        raise InputError(
            f"no module {package!r} is installed or lies {where}"
            + (f", and no {role} has that name: {suggestion(module, reserved)}" if reserved else "")
        )
    return True


def load(reference: str) -> Any:
    name, _, attribute = reference.partition(":")
    # Python would take cached bytecode for an edit of the same size in the same second.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        module = importlib.import_module(name)
    finally:
        sys.dont_write_bytecode = before
    try:
        return operator.attrgetter(attribute)(module)
    except AttributeError:
        public = [word for word in vars(module) if not word.startswith("_")]
        raise InputError(f"{name} has no {attribute!r}: {suggestion(attribute, public)}") from None


def bound(
    make: Any, options: Mapping[str, Any], seed: int | None, others: Sequence[str] = ()
) -> Callable[[], Any]:
    """The call of `make` with these options, and with the seed if it takes one."""
    if not callable(make):
        raise InputError(f"it is a {type(make).__name__}, where a function or class is needed")
    signature = inspect.signature(make)
    known = [name for name in signature.parameters if name != "seed" or seed is None]
    if all(p.kind != p.VAR_KEYWORD for p in signature.parameters.values()):
        check_options(options, [*known, *others])
    is_seeded = seed is not None and "seed" in signature.parameters
    arguments = {**options, "seed": seed} if is_seeded else options
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(str(error)) from None
    return partial(make, **arguments)


def checked(make: Callable[[], Any], kind: type) -> Any:
    made = make()
    if not isinstance(made, kind):
        raise InputError(f"it gave a {type(made).__name__}, not a gamesolvers.{kind.__name__}")
    return made
