"""Turn the names in a spec into games and solvers. Users' code is loaded in workers only."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import gamesolvers as gs
from experiments import problems
from experiments.environments import Task, TaskGame
from experiments.own_code import (
    bound,
    check_options,
    check_pairing,
    checked,
    is_reference,
    load,
    name_and_settings,
    solver_from,
)
from experiments.rules import RULE_KEYS, Rules, split_rules
from experiments.sweeps._inputs import TABLES, Workspace
from experiments.sweeps._job import Choice
from experiments.sweeps._spec import SOLVE_KEYS
from gamesolvers.driver import find_solver
from mdp import InputError
from mdp.basics import as_vector

_PREFIXES = ("gym", "mo-gym", "prism", *problems.BUILT_IN)


def game_recipe(problem: Choice, seed: int, workspace: Workspace) -> Callable[[], object]:
    """Refuses a wrong name or option at once, and builds nothing until it is called."""
    file = problems.file_of(problem.name)
    moved, options = workspace.locate([file, problem.options])
    name = problem.name.removesuffix(file) + moved
    make = load(name) if is_reference(name, _PREFIXES, "problem") else None
    rules, options = split_rules(options, _taken_by(make))
    rules.check(options.get("unknown_sign"))
    if rules.weight_samples and not os.path.isfile(rules.weight_samples):
        raise InputError(f"there is no file {rules.weight_samples!r} for the weight_samples")
    build: Callable[[], object]
    if name == "tables":
        build = _from_tables(options)
    elif make is not None:
        build = bound(make, options, seed, RULE_KEYS)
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
    name, written = name_and_settings(choice.name)
    if twice := sorted(written.keys() & {"seed", *choice.options}):
        raise InputError(f"its name sets {twice[0]!r}, which the spec sets too")
    options = written | workspace.locate(choice.options)
    make = (load if is_reference(name, (), "solver") else find_solver)(name)
    solver = solver_from(make, options, seed, SOLVE_KEYS)
    if choice.oracle and not solver.uses_oracle:
        check_pairing(solver, make_oracle(choice.oracle, seed))
    return solver


def game_and_task(built: object) -> tuple[gs.Game, Task | None]:
    """A problem gives a game, or a pair of a game and its true weights or its `Task`."""
    game, truth = built if isinstance(built, tuple) and len(built) == 2 else (built, None)
    game = checked(lambda: game, gs.Game)
    if truth is None:
        return game, game.task if isinstance(game, TaskGame) else None
    if not isinstance(truth, Task):
        truth = Task(game.model, game.features, as_vector(truth, "the true weights", game.k))
    return game, truth


def make_oracle(text: str | None, seed: int) -> gs.OracleRecipe:
    """An oracle that takes a `seed` is given the job's, unless its name sets one."""
    name, written = name_and_settings(text or "exact")
    recipe = gs.get_oracle(load(name) if is_reference(name, (), "oracle") else name, **written)
    is_open = hasattr(recipe, "seed") and "seed" not in written
    return gs.get_oracle(recipe, seed=seed) if is_open else recipe


def load_metric(name: str) -> Callable[[gs.Game, gs.Solution], object]:
    """Refuses anything that cannot be called with a game and a solution."""
    if not is_reference(name, (), "metric"):
        raise InputError(f'name it as "module:function", not {name!r}')
    metric: Callable[[gs.Game, gs.Solution], object] = load(name)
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
    check_options(options, [*known, *RULE_KEYS])
    for role in TABLES:
        given = options.get(role, [])
        for path in given if isinstance(given, list) else [given]:
            if not os.path.exists(str(path)):
                raise InputError(f"there is no file {path!r} for the {role}")
    return partial(gs.game_from_tables, **options)
