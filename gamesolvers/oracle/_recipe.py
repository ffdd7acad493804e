"""An oracle's settings, from which each solve builds an oracle of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from gamesolvers.game import Game
from gamesolvers.oracle._oracle import Oracle, Responder
from mdp import InputError
from mdp.basics import as_flag, check_settings


class OracleRecipe(ABC):
    """Base of oracles' settings. Subclass it as a frozen dataclass, as one does `Solver`."""

    name: ClassVar[str] = "oracle"
    summary: ClassVar[str] = ""

    @abstractmethod
    def build(self, game: Game) -> Responder:
        """A new oracle for this game."""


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


@dataclass(frozen=True)
class Given(OracleRecipe):
    """An oracle that the user has built."""

    name = "custom"

    oracle: Responder

    def build(self, game: Game) -> Responder:
        if getattr(self.oracle, "game", game) is not game:
            raise InputError("the oracle was built for another game")
        return self.oracle
