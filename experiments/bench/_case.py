"""What passes between the benchmark and the process of one contender."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gamesolvers as gs
import mdp
from mdp.basics import Floats

TOLERANCE = 1e-6


@dataclass(frozen=True)
class Case:
    """An instance on disk. Each read builds new objects, so no run gains from an earlier one."""

    folder: Path
    rounds: int = 0  # of MWAL
    distance: float = 0.0  # that projection must reach
    time_limit: float | None = None  # of our solvers

    def store(self, game: gs.Game, weights: Floats, rules: dict[str, Any]) -> None:
        """`weights` give the reward to plan for, and `rules` are further options of `Game`."""
        model, expert = game.model, game.expert_expectations if game.has_expert else None
        reward = np.zeros((model.n_states, model.n_actions))
        reward[model.available] = game.features.reward(weights)
        parts = {
            "game": (model, game.features, expert),
            "planning": (model, reward),
            "rules": rules,
        }
        self.folder.mkdir(exist_ok=True)
        for name, part in parts.items():
            with (self.folder / name).open("wb") as file:
                pickle.dump(part, file, protocol=5)

    def game(self) -> gs.Game:
        return self.unbuilt()()

    def unbuilt(self, *, plain: bool = False) -> Callable[[], gs.Game]:
        """What builds the game, which fits its set of weights. A `plain` one has the simplex."""
        return partial(gs.Game, *self._read("game"), **({} if plain else self._read("rules")))

    def planning(self) -> tuple[mdp.MDP, Floats]:
        """The model and an (S, A) reward."""
        model, reward = self._read("planning")
        return model, reward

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


class Role(IntEnum):
    """When a baseline is tried, and in what order."""

    MAIN = 0
    SMALL = 1  # a setting that wins only on small games: once another has finished quickly
    RESERVE = 2  # a slower, safer setting: once another has failed


@dataclass(frozen=True)
class Contender:
    """`prepare` builds the inputs, off the clock, and returns what is timed."""

    name: str
    prepare: Callable[[Case], Run]
    role: Role = Role.MAIN
