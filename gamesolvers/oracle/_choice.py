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


def get_oracle(oracle: OracleChoice, /, **options: Any) -> OracleRecipe:
    """The settings of an oracle, with any of them replaced by `options`.

    `oracle` is NAME or NAME:KEY=VALUE, an `OracleRecipe`, an object with `best_response`, or a
    function from a model and an (S, A) reward to an `mdp.Policy`. None is the exact oracle.
    Anything else raises `InputError`.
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
