"""The ways to choose an oracle: by name, by its settings, as an object, or as a function."""

from typing import Any, TypeAlias

from gamesolvers.oracle._function import FromFunction, PlannerFunction
from gamesolvers.oracle._noisy import Noisy
from gamesolvers.oracle._oracle import Responder
from gamesolvers.oracle._q_learning import QLearning
from gamesolvers.oracle._recipe import Exact, Given, OracleRecipe
from gamesolvers.text import configured, read_named
from mdp import InputError
from mdp.basics import as_choice

OracleChoice: TypeAlias = str | OracleRecipe | Responder | PlannerFunction | None

ORACLES: dict[str, type[OracleRecipe]] = {kind.name: kind for kind in (Exact, Noisy, QLearning)}


def get_oracle(oracle: OracleChoice, /, **options: object) -> OracleRecipe:
    """Find the settings of an oracle, from any of the ways to choose one.

    Args:
        oracle: A name written as `NAME` or `NAME:KEY=VALUE,...`, an `OracleRecipe` or its class, an
            object with the method `best_response`, or a function from a model and an (S, A) reward
            to an `mdp.Policy`. The names are `"exact"`, `"noisy"` and `"q-learning"`, and None is
            the exact oracle.
        **options: Settings, which replace any that `oracle` has.

    Returns:
        The recipe from which each solve builds its oracle.

    Raises:
        InputError: If `oracle` is none of those, or an option is unknown or invalid.

    Examples:
        >>> gs.get_oracle("noisy:error=0.1", seed=3)
        Noisy(error=0.1, planning_error=None, evaluation_error=None, seed=3)
    """
    found: Any = Exact if oracle is None else oracle
    if isinstance(found, str):
        name, written = read_named(found)
        found = ORACLES[as_choice(name.lower(), "oracle", list(ORACLES))]
        options = written | options
    elif isinstance(found, type):
        if not issubclass(found, OracleRecipe):
            raise InputError(
                f"the oracle must be an object or an OracleRecipe, not the class {found.__name__}"
            )
    elif hasattr(found, "best_response"):
        found = Given(found)
    elif not isinstance(found, OracleRecipe):
        if not callable(found):
            raise InputError(f"an oracle must be a name, an Oracle or a function, not {oracle!r}")
        found = FromFunction(found)
    recipe: OracleRecipe = configured(found, "oracle", options)
    return recipe
