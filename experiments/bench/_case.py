"""What passes between the benchmark and the process of one contender."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import gamesolvers as gs
import mdp
from mdp.basics import Floats

TOLERANCE = 1e-6

Part = TypeVar("Part")


@dataclass(frozen=True)
class Case:
    """An instance on disk. Each read builds new objects, so no run gains from an earlier one."""

    folder: Path
    rounds: int = 0  # of MWAL
    distance: float = 0.0  # that projection must reach
    time_limit: float | None = None  # of our solvers
    outside: bool = False  # someone else's model, whose rewards each keep to one sign
    script: str = ""  # in Python, for a task that runs end to end
    command: str = ""  # the same task on the command line

    def store(
        self, game: gs.Game, weights: Floats, rules: dict[str, Any], *, behaviour: bool = False
    ) -> None:
        """`weights` give the reward to plan for, and `rules` are further options of `Game`.

        The expert is kept as a vector, unless its `behaviour` is wanted too.
        """
        model, expert = game.model, game.expert_expectations if game.has_expert else None
        reward = np.zeros((model.n_states, model.n_actions))
        reward[model.available] = game.features.reward(weights)
        self.folder.mkdir(exist_ok=True)
        self._write("game", game if behaviour else (model, game.features, expert))
        self._write("planning", (model, reward))
        self._write("rules", rules)
        self._write("expert", game.expert_expectations)

    def game(self) -> gs.Game:
        return self.unbuilt()()

    def unbuilt(self, *, plain: bool = False) -> Callable[[], gs.Game]:
        """What builds the game, which fits its set of weights. A `plain` one has the simplex."""
        stored = self._read("game")
        if isinstance(stored, gs.Game):
            return lambda: stored
        return partial(gs.Game, *stored, **({} if plain else self._read("rules")))

    def planning(self) -> tuple[mdp.MDP, Floats]:
        """The model and an (S, A) reward."""
        model, reward = self._read("planning")
        return model, reward

    def expert(self) -> Floats:
        """The expert's feature expectations."""
        return np.asarray(self._read("expert"))

    def shared(self, name: str, build: Callable[[], Part]) -> Part:
        """Work off the clock that is done once, by whichever process first needs it."""
        if not (self.folder / name).exists():
            self._write(name, build())
        part: Part = self._read(name)
        return part

    def _write(self, name: str, part: object) -> None:
        with (self.folder / name).open("wb") as file:
            pickle.dump(part, file, protocol=5)

    def _read(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            return pickle.load(file)


@dataclass(frozen=True)
class Answer:
    """`value` is the game's value, MWAL's margin, projection's distance or the plan's value."""

    value: float
    finished: bool = True  # by the contender's own account
    upper: float | None = None  # a bound on the game's value
    values: Floats | None = None  # of a plan, in each state, or the points of a front
    oracle_calls: int | None = None
    detail: str = ""


Run = Callable[[], Answer]


@dataclass(frozen=True)
class ThenRead:
    """A run of which only the `work` is timed. Its result is slow to `read` into an answer."""

    work: Callable[[], Any]
    read: Callable[[Any], Answer]

    def __call__(self) -> Answer:
        return self.read(self.work())


def on_outside(case: Case) -> bool:
    return case.outside


def on_our_own(case: Case) -> bool:
    return not case.outside


def _on_all(case: Case) -> bool:
    return True


@dataclass(frozen=True)
class Contender:
    """`prepare` builds the inputs, off the clock, and returns what is timed.

    `library` is the peer's module, and None for our own code. A setting that wins only on `small`
    games is tried once another has finished quickly, and so is one on the families that it
    `loses_on` by far. A `safer` setting is tried if this one's answer does not count.
    """

    name: str
    prepare: Callable[[Case], Run]
    library: str | None = None
    small: bool = False
    loses_on: tuple[str, ...] = ()
    safer: "Contender | None" = None
    runs: Callable[[Case], bool] = _on_all

    def is_long_shot(self, family: str) -> bool:
        return self.small or family in self.loses_on

    def or_else(self, label: str, **settings: Any) -> "Contender":
        """The same contender, with these as its safer settings."""
        prepare = partial(self.prepare, **settings)
        return replace(self, safer=replace(self, name=f"{self.name}, {label}", prepare=prepare))
