"""Find a game by the name that the command line and sweeps use for it."""

import inspect
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, get_args

import gamesolvers as gs
from experiments import environments
from mdp import InputError
from mdp.basics import as_choice

BUILT_IN: dict[str, Callable[..., gs.Game]] = {
    "driving": environments.driving,
    "gridworld": environments.gridworld,
    "smooth-grid": environments.smooth_grid,
    "random": environments.random_game,
    "queue": environments.queue,
    "inventory": environments.inventory,
}


def load_problem(problem: str, /, seed: int | None = None, **options: object) -> gs.Game:
    """Build a game from the name that the command line and sweeps use for it.

    Args:
        problem: A built-in problem as `NAME` or `NAME:EXPERT`, an environment as `gym:ID` or
            `mo-gym:ID`, a model as `prism:FILE`, or the path of a saved game.
        seed: The seed of a random problem, by default 0. Problems with nothing random ignore it.
        **options: The problem's own options, such as `states` and `discount`.

    Returns:
        The game.

    Raises:
        InputError: If the problem, the expert or an option is unknown or invalid.
        MissingExtra: If the problem needs an extra that is not installed.

    Examples:
        >>> from experiments.problems import load_problem
        >>> load_problem("queue:suboptimal", states=50, seed=1).names
        ('throughput', 'short-wait', 'low-effort', 'none-refused')
    """
    build = _recipe(problem, options)
    return build(seed=seed) if seed is not None and is_random(problem) else build()


def file_of(problem: str) -> str:
    """The part of a problem's name that may be a path."""
    return problem.removeprefix("prism:")


def check_problem(problem: str, options: Mapping[str, object]) -> None:
    """Refuse an unknown problem, expert or option, and build nothing."""
    _recipe(problem, options)


def is_random(problem: str) -> bool:
    """Whether the seed changes the game."""
    build = BUILT_IN.get(problem.partition(":")[0])
    return build is not None and "seed" in inspect.signature(build).parameters


def _recipe(problem: str, options: Mapping[str, Any]) -> Callable[..., gs.Game]:
    name, colon, variant = problem.partition(":")
    if name == "gym" and colon:
        return partial(environments.gym_game, variant, **options)
    if name == "mo-gym" and colon:
        return partial(environments.mo_gym_game, variant, **options)
    if name == "prism" and colon:
        if not os.path.isfile(variant):
            raise InputError(f"there is no file {variant!r}")
        return partial(environments.prism_game, variant, **options)
    if name not in BUILT_IN and (problem.endswith(".npz") or os.path.isfile(problem)):
        if options:
            raise InputError(f"a saved game takes no options, but got {', '.join(options)}")
        if not os.path.isfile(problem):
            raise InputError(f"there is no file {problem!r}")
        return partial(gs.Game.load, problem)
    as_choice(name, "problem", [*BUILT_IN, "gym:ID", "mo-gym:ID", "prism:FILE", "FILE.npz"])
    parameters = inspect.signature(BUILT_IN[name]).parameters
    for option in options:
        as_choice(option, f"{name} option", list(parameters))
    if colon:
        if options.get("expert", variant) != variant:
            raise InputError(f"{problem} already names its expert")
        options = {**options, "expert": variant}
    if "expert" in options:
        as_choice(options["expert"], "expert", get_args(parameters["expert"].annotation))
    return partial(BUILT_IN[name], **options)
