"""What Theorems 1 and 2 share: the error of an expert that is estimated from trajectories."""

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self, get_args

import numpy as np

from gamesolvers.game import Game
from gamesolvers.theory._results import Budget, Guarantee
from gamesolvers.theory._setting import Setting, as_any_count, least, left_of
from mdp import InputError
from mdp.basics import as_chance
from mdp.logs import Tail
from mdp.model import discounted_steps


@dataclass(frozen=True)
class SampledTheorem(Setting, ABC):
    """A bound with a term for each of the rounds, the trajectories and their horizon."""

    _: KW_ONLY
    k: int
    representation_error: float = 0.0
    tail: Tail = "complete"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tail not in get_args(Tail):
            raise InputError(f'tail must be "complete" or "drop", not {self.tail!r}')

    @classmethod
    def of(cls, game: Game, **options: object) -> Self:
        """State the theorem for a game, whose sizes, discount, scale and tail fill in the fields.

        Args:
            game: A game on the simplex, with no floors.
            **options: The other fields, or any to replace.

        Returns:
            The theorem.

        Raises:
            InputError: If the game has floors, another set of weights, or a discount of 1 without
                `max_steps`, if a trajectory can end in a state with a feature beyond the game's
                scale, or if an option is unknown.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.theory.Theorem2.of(game, representation_error=0.01).discount
            0.5
        """
        # The default scale is that of a step's expected features, but logs hold actual ones.
        by_state = game.features.by_state
        if game.model.endings is not None and by_state is not None:
            largest = float(np.abs(by_state.data).max(initial=0))
            if largest > game.scale:
                raise InputError(
                    f"a trajectory can end in a state with a feature of size {largest:g}: "
                    f"build the game with scale={largest!r}"
                )
        return super().of(game, **options)

    def guarantee(
        self,
        rounds: int,
        trajectories: int | None = None,
        horizon: int | None = None,
        *,
        delta: float = 0.05,
        printed: bool = False,
    ) -> Guarantee:
        """Find what some counts buy, term by term.

        Args:
            rounds: The number of rounds.
            trajectories: The number of the expert's trajectories. Leave it out if the expert's
                expectations are exact.
            horizon: The length of a trajectory. Leave it out if none is cut off.
            delta: The chance that the trajectories mislead.
            printed: Whether to add the figures from the constants of the paper's text.

        Returns:
            The guarantee.

        Raises:
            InputError: If a count is no whole number from 1 up, or `delta` is not between 0 and 1.

        Examples:
            >>> found = gs.theory.Theorem2(k=2, discount=0.5).guarantee(10_000, trajectories=1000)
            >>> round(found.terms["trajectories"], 2)
            0.37
        """
        as_any_count(rounds, "rounds")
        delta = as_chance(delta, "delta")
        terms = {"rounds": self._from_rounds(rounds)}
        if trajectories is not None:
            as_any_count(trajectories, "trajectories")
            terms["trajectories"] = self._from_trajectories(trajectories, delta)
        if horizon is not None:
            as_any_count(horizon, "horizon")
            terms["horizon"] = self._from_horizon(horizon)
        proven = Guarantee(self._claim(), terms | self._fixed(), delta if trajectories else 0.0)
        if not printed:
            return proven
        as_printed = self._printed_terms(rounds, trajectories, horizon, delta)
        return replace(proven, printed=replace(proven, terms=as_printed, proven=False))

    def budget(self, epsilon: float, delta: float = 0.05, *, printed: bool = False) -> Budget:
        """Find counts of rounds, trajectories and steps that buy an error.

        Steps are cheap, so the horizon gets a fiftieth of what the fixed errors leave. The rounds
        get half of the rest. Each count is the smallest that meets its share.

        Args:
            epsilon: The error to reach.
            delta: The chance that the guarantee is false.
            printed: Whether to add the counts from the paper's text.

        Returns:
            The counts, with their guarantee.

        Raises:
            InputError: If `epsilon` is not above the errors that no count reduces, or `delta` is
                not between 0 and 1.

        Examples:
            >>> gs.theory.Theorem2(k=2, discount=0.5).budget(0.1).horizon
            12
        """
        left, delta = left_of(epsilon, self._fixed()), as_chance(delta, "delta")
        horizon = least(self._from_horizon, left / 50)
        left = (left - self._from_horizon(horizon)) * (1 - 1e-12)
        rounds = least(self._from_rounds, left / 2)
        left -= self._from_rounds(rounds)
        trajectories = least(lambda count: self._from_trajectories(count, delta), left)
        return Budget(
            self.guarantee(rounds, trajectories, horizon, delta=delta),
            rounds,
            trajectories,
            horizon,
            printed=self._printed_budget(epsilon, delta, horizon) if printed else None,
        )

    def _sampling_error(self, trajectories: int, delta: float, width: float) -> float:
        """ε_S: Hoeffding's bound on all k means, for features in an interval of this width."""
        return width * self.h * math.sqrt(math.log(2 * self.k / delta) / (2 * trajectories))

    def _truncation_error(self, horizon: int) -> float:
        """ε_H. A completed tail can be as large as the true one, with the opposite sign."""
        left = None if self.max_steps is None else max(self.max_steps - horizon, 0)
        rest = float(self.discount**horizon) * discounted_steps(self.discount, left)
        return rest * self.scale * (2 if self.tail == "complete" else 1)

    def _printed_truncation_error(self, horizon: int) -> float:
        """The ε_H with H = h·ln(h/ε_H), as in the text, whose trajectories have H + 1 states."""
        return self.reach * math.exp(-(horizon - 1) / self.h)

    @abstractmethod
    def _claim(self) -> str: ...
    @abstractmethod
    def _from_rounds(self, rounds: int) -> float: ...
    @abstractmethod
    def _from_trajectories(self, trajectories: int, delta: float) -> float: ...
    @abstractmethod
    def _from_horizon(self, horizon: int) -> float: ...
    @abstractmethod
    def _fixed(self) -> dict[str, float]: ...
    @abstractmethod
    def _printed_terms(
        self, rounds: int, trajectories: int | None, horizon: int | None, delta: float
    ) -> dict[str, float]: ...
    @abstractmethod
    def _printed_budget(self, epsilon: float, delta: float, horizon: int) -> Budget: ...
