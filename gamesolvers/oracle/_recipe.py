"""An oracle's settings, from which each solve builds an oracle of its own."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from gamesolvers.game import Game
from gamesolvers.oracle._oracle import Oracle, Responder
from mdp import InputError
from mdp.basics import as_flag, check_settings


class OracleRecipe(ABC):
    """The base of an oracle's settings, from which each solve builds an oracle of its own.

    Subclass it as a frozen dataclass whose fields are the settings, and write `build`.

    Attributes:
        name: The name in results and messages, by default `"oracle"`.
        summary: What the oracle does, in a few words.

    Examples:
        >>> class Forgetful(gs.OracleRecipe):
        ...     def build(self, game):
        ...         return gs.Oracle(game, remember=False)
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.solve(game, "column-generation", oracle=Forgetful()).converged
        True
    """

    name: ClassVar[str] = "oracle"
    summary: ClassVar[str] = ""

    @abstractmethod
    def build(self, game: Game) -> Responder:
        """Make a new oracle for a game.

        Args:
            game: The game that is about to be solved.

        Returns:
            An object with the method `best_response`.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> oracle = gs.get_oracle("exact").build(game)
            >>> round(oracle.best_response([1, 0]).value, 3)
            2.0
        """

    @property
    def is_exact(self) -> bool:
        """Whether it is the exact oracle itself. Any other is under study, and gets no help."""
        return False

    def for_any_game(self) -> "OracleRecipe":
        """The recipe for a reduced game, if this one is exact."""
        return self


def build_oracle(recipe: OracleRecipe, game: Game) -> Responder:
    """The recipe's oracle. Raises `InputError` if it cannot be called as solvers will call it."""
    if type(recipe) is Exact:  # reading signatures takes a tenth of a small solve
        return recipe.build(game)
    check_arguments(recipe.build, "an OracleRecipe's build", "game")
    oracle = recipe.build(game)
    if not callable(getattr(oracle, "best_response", None)):
        raise InputError(
            f"{type(recipe).__name__}.build must return an object with the method best_response, "
            f"not {type(oracle).__name__}"
        )
    errors = "planning_error", "evaluation_error"
    check_arguments(oracle.best_response, "an oracle's best_response", "weights", *errors)
    return oracle


def check_arguments(function: Callable[..., object], what: str, *names: str) -> None:
    """Refuse a function that does not take these arguments by position."""
    try:
        inspect.signature(function).bind(*names)
    except TypeError as error:
        wanted = ", ".join(names)
        raise InputError(f"{what} must take ({wanted}) by position: {error}") from None
    except ValueError:  # a compiled function may have no signature
        return


@dataclass(frozen=True)
class Exact(OracleRecipe):
    """The default. With `remember`, a policy that keeps coming back needs no planning."""

    name = "exact"
    summary = "plans and evaluates on the model, to the errors that are asked for (the default)"

    remember: bool = True

    def __post_init__(self) -> None:
        check_settings(self, remember=as_flag)

    def build(self, game: Game) -> Responder:
        return Oracle(game, self.remember)

    @property
    def is_exact(self) -> bool:
        return True


@dataclass(frozen=True)
class Given(OracleRecipe):
    """An oracle that the user has built."""

    name = "custom"

    oracle: Responder

    def build(self, game: Game) -> Responder:
        if getattr(self.oracle, "game", game) is not game:
            raise InputError("the oracle was built for another game")
        return self.oracle

    @property
    def is_exact(self) -> bool:
        return type(self.oracle) is Oracle

    def for_any_game(self) -> OracleRecipe:
        return Exact()
