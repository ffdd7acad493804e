"""Turn the names in a spec into games and solvers. Users' code is loaded in workers only."""

import importlib
import inspect
import operator
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import gamesolvers as gs
from experiments import problems
from experiments.environments import Task, TaskGame
from experiments.rules import RULE_KEYS, Rules, split_rules
from experiments.sweeps._inputs import TABLES, Workspace
from experiments.sweeps._job import Choice
from experiments.sweeps._spec import SOLVE_KEYS
from gamesolvers.driver import find_solver
from gamesolvers.text import read_named
from mdp import InputError, suggestion
from mdp.basics import as_vector

_PREFIXES = ("gym", "mo-gym", "prism", *problems.BUILT_IN)


def game_recipe(problem: Choice, seed: int, workspace: Workspace) -> Callable[[], object]:
    """Refuses a wrong name or option at once, and builds nothing until it is called."""
    file = problems.file_of(problem.name)
    moved, options = workspace.locate([file, problem.options])
    name = problem.name.removesuffix(file) + moved
    make = _load(name) if _is_reference(name, _PREFIXES, "problem") else None
    rules, options = split_rules(options, _taken_by(make))
    rules.check(options.get("unknown_sign"))
    if rules.weight_samples and not os.path.isfile(rules.weight_samples):
        raise InputError(f"there is no file {rules.weight_samples!r} for the weight_samples")
    build: Callable[[], object]
    if name == "tables":
        build = _from_tables(options)
    elif make is not None:
        build = _bound(make, options, seed, RULE_KEYS)
    else:
        problems.check_problem(name, options)
        build = partial(problems.load_problem, name, seed, **options)

    def with_rules() -> object:
        game, task = game_and_task(build())
        return rules.applied_to(game, options.get("decimal") if name == "tables" else None), task

    return build if rules == Rules() else with_rules


def _taken_by(make: object) -> list[str]:
    """The keys of rules that the user's own function takes, and so deals with itself."""
    taken = inspect.signature(make).parameters if callable(make) else {}
    takes_all = any(p.kind == p.VAR_KEYWORD for p in taken.values())
    return [key for key in RULE_KEYS if takes_all or key in taken]


def make_solver(choice: Choice, seed: int, workspace: Workspace) -> gs.Solver:
    """A solver that takes a `seed` is given the job's."""
    name, written = read_named(choice.name) if "=" in choice.name else (choice.name, {})
    if twice := sorted(written.keys() & {"seed", *choice.options}):
        raise InputError(f"its name sets {twice[0]!r}, which the spec sets too")
    options = written | workspace.locate(choice.options)
    make = (_load if _is_reference(name, (), "solver") else find_solver)(name)
    if isinstance(make, gs.Solver):
        seeded = {"seed": seed} if "seed" in getattr(make, "__dataclass_fields__", ()) else {}
        return gs.get_solver(make, **options, **seeded)
    solver: gs.Solver = _checked(_bound(make, options, seed, SOLVE_KEYS), gs.Solver)
    return solver


def game_and_task(built: object) -> tuple[gs.Game, Task | None]:
    """A problem gives a game, or a pair of a game and its true weights or its `Task`."""
    game, truth = built if isinstance(built, tuple) and len(built) == 2 else (built, None)
    game = _checked(lambda: game, gs.Game)
    if truth is None:
        return game, game.task if isinstance(game, TaskGame) else None
    if not isinstance(truth, Task):
        truth = Task(game.model, game.features, as_vector(truth, "the true weights", game.k))
    return game, truth


def make_oracle(name: str | None, seed: int) -> gs.OracleRecipe:
    """An oracle that takes a `seed` is given the job's, unless its name sets one."""
    is_own = name is not None and _is_reference(name, (), "oracle")
    recipe = gs.get_oracle(_load(name) if name and is_own else name)
    is_open = hasattr(recipe, "seed") and (is_own or "seed" not in read_named(name or "")[1])
    return gs.get_oracle(recipe, seed=seed) if is_open else recipe


def load_metric(name: str) -> Callable[[gs.Game, gs.Solution], object]:
    """Refuses anything that cannot be called with a game and a solution."""
    if not _is_reference(name, (), "metric"):
        raise InputError(f'name it as "module:function", not {name!r}')
    metric: Callable[[gs.Game, gs.Solution], object] = _load(name)
    try:
        inspect.signature(metric).bind("game", "solution")
    except TypeError:
        raise InputError(f"{name} must be a function of a game and a solution") from None
    return metric


def _from_tables(options: dict[str, Any]) -> Callable[[], gs.Game]:
    from mdp import tables  # loads Polars

    takers: list[Callable[..., object]] = [tables.read, gs.game_from_tables, gs.Game]
    signatures = map(inspect.signature, takers)
    known = [p.name for s in signatures for p in s.parameters.values() if p.kind == p.KEYWORD_ONLY]
    _check_options(options, [*known, *RULE_KEYS])
    for role in TABLES:
        given = options.get(role, [])
        for path in given if isinstance(given, list) else [given]:
            if not os.path.exists(str(path)):
                raise InputError(f"there is no file {path!r} for the {role}")
    return partial(gs.game_from_tables, **options)


def _check_options(options: Mapping[str, Any], known: Sequence[str]) -> None:
    for option in options:
        if option not in known:
            hint = suggestion(option, dict.fromkeys([*known, "label"]))
            raise InputError(f"unknown option {option!r}: {hint}")


def _is_reference(name: str, reserved: Sequence[str], role: str) -> bool:
    module, colon, attribute = name.partition(":")
    if not colon or module in reserved:
        return False
    if module.endswith(".py"):
        raise InputError(f'name a module, not its file: "{module[:-3]}:{attribute}"')
    if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
        return False
    if find_spec(package := module.partition(".")[0]) is None:
        raise InputError(
            f"no module {package!r} is installed or lies beside the spec"
            + (f", and no {role} has that name: {suggestion(module, reserved)}" if reserved else "")
        )
    return True


def _load(reference: str) -> Any:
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


def _bound(
    make: Any, options: Mapping[str, Any], seed: int, others: Sequence[str] = ()
) -> Callable[[], Any]:
    if not callable(make):
        raise InputError(f"it is a {type(make).__name__}, where a function or class is needed")
    signature = inspect.signature(make)
    known = [name for name in signature.parameters if name != "seed"]
    if all(p.kind != p.VAR_KEYWORD for p in signature.parameters.values()):
        _check_options(options, [*known, *others])
    arguments = {**options, "seed": seed} if "seed" in signature.parameters else options
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(str(error)) from None
    return partial(make, **arguments)


def _checked(make: Callable[[], Any], kind: type) -> Any:
    made = make()
    if not isinstance(made, kind):
        raise InputError(f"it gave a {type(made).__name__}, not a gamesolvers.{kind.__name__}")
    return made
