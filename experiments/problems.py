"""Find a game by the name that the command line and sweeps use for it."""

import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, get_args

import gamesolvers as gs
import mdp
from experiments import environments
from experiments.environments._options import check_choice
from mdp import InputError

BUILT_IN: dict[str, Callable[..., gs.Game]] = {
    "driving": environments.driving,
    "gridworld": environments.gridworld,
    "smooth-grid": environments.smooth_grid,
    "random": environments.random_game,
    "queue": environments.queue,
    "inventory": environments.inventory,
}


def load_problem(problem: str, /, seed: int | None = None, **options: Any) -> gs.Game:
    """Build "NAME", "NAME:EXPERT", "gym:ID" or "mo-gym:ID", or read a saved game.

    `options` are the environment's arguments. Problems with nothing random ignore `seed`.
    """
    build = _recipe(problem, options)
    return build(seed=seed) if seed is not None and is_random(problem) else build()


def check_problem(problem: str, options: Mapping[str, Any]) -> None:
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
        return partial(_multi_objective_game, variant, **options)
    if name not in BUILT_IN and (problem.endswith(".npz") or os.path.isfile(problem)):
        if options:
            raise InputError(f"a saved game takes no options, but got {', '.join(options)}")
        if not os.path.isfile(problem):
            raise InputError(f"there is no file {problem!r}")
        return partial(gs.Game.load, problem)
    check_choice(name, [*BUILT_IN, "gym:ID", "mo-gym:ID", "FILE.npz"], "problem")
    parameters = inspect.signature(BUILT_IN[name]).parameters
    for option in options:
        check_choice(option, list(parameters), f"{name} option")
    if colon:
        if options.get("expert", variant) != variant:
            raise InputError(f"{problem} already names its expert")
        options = {**options, "expert": variant}
    if "expert" in options:
        check_choice(options["expert"], get_args(parameters["expert"].annotation), "expert")
    return partial(BUILT_IN[name], **options)


def _multi_objective_game(
    environment: str, discount: float = 0.99, max_states: int = 5_000, **options: Any
) -> gs.Game:
    """An MO-Gymnasium environment, with its reward vector as the features and no expert."""
    library = mdp.require("mo_gymnasium", extra="gym")
    failure = mdp.require("gymnasium", extra="gym").error.Error
    try:
        with warnings.catch_warnings(action="ignore"):  # about the precision of its own spaces
            env = library.make(environment, **options)
    except (failure, ImportError, TypeError, KeyError, ValueError, AssertionError) as error:
        raise InputError(f"MO-Gymnasium cannot make {environment!r}: {error}") from error
    with env:
        model, rewards, _ = mdp.from_mo_gymnasium(env, discount=discount, max_states=max_states)
    return gs.Game(model, rewards, names=[f"reward-{i}" for i in range(rewards.shape[2])])
