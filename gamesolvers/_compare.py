"""Several solvers on one game, side by side."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np

from gamesolvers._display import Tabular
from gamesolvers._driver import solve
from gamesolvers._game import Game
from gamesolvers._registry import get_solver
from gamesolvers._solution import Interrupted, Solution
from gamesolvers._solver import Declined, Solver
from gamesolvers._tolerance import default_tolerance
from mdp import InputError

_MOST_FEATURES_SHOWN = 12


def compare(
    game: Game, solvers: Iterable[str | Solver] = ("mwal", "lp", "projection"), **options: Any
) -> "Comparison":
    """Solve the game with each solver. `options` are those of `solve`."""
    chosen = [
        get_solver(s) for s in ([solvers] if isinstance(solvers, str | Solver | type) else solvers)
    ]
    if not chosen:
        raise InputError("name at least one solver to compare")
    solutions: list[Solution] = []
    declined: dict[str, str] = {}
    for solver in chosen:
        try:
            solutions.append(solve(game, solver, **options))
        except Declined as reason:
            declined[solver.name] = str(reason)
        except Interrupted as interruption:
            interruption.finished = solutions
            raise
    return Comparison(game, solutions, declined)


class Comparison(Tabular, Sequence[Solution]):
    """The solutions in order, also by solver name. `declined` gives the others' reasons.

    `lower` and `upper` are the best bounds on the game's value from all of them.
    """

    def __init__(
        self, game: Game, solutions: Iterable[Solution], declined: dict[str, str] | None = None
    ) -> None:
        self.game, self.solutions, self.declined = game, tuple(solutions), declined or {}
        self.lower = max((solution.lower for solution in self), default=-np.inf)
        self.upper = min((solution.upper for solution in self), default=np.inf)
        # What counts as nothing in the words and figures. A loose `tol` must not blur them.
        self.tolerance = max(
            (
                min(s.tolerance, 10 * default_tolerance(game, s.feature_expectations))
                for s in self
                if s.lower == self.lower
            ),
            default=0.0,
        )

    def __len__(self) -> int:
        return len(self.solutions)

    @overload
    def __getitem__(self, key: int | str) -> Solution: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Solution]: ...
    def __getitem__(self, key: int | str | slice) -> Solution | Sequence[Solution]:
        if isinstance(key, str):
            return {solution.solver: solution for solution in reversed(self.solutions)}[key]
        return self.solutions[key]

    @property
    def is_exact(self) -> bool:
        """Whether the solutions together pin down the game's value."""
        return self.upper - self.lower <= self.tolerance

    def shortfall(self, solution: Solution) -> float:
        """At most how far a solution's worst margin is below the game's value."""
        return self.upper - solution.lower

    def summary(self) -> str:
        """What the result means, in a sentence."""
        if not self.solutions:
            return "No solver played this game."
        best = max(self, key=lambda solution: solution.lower).solver
        lower, upper = self._number(self.lower), self._number(self.upper)
        value = f"is {lower}" if self.is_exact else f"is between {lower} and {upper}"
        if not self.game.has_expert:
            meaning = f"the policy from {best} earns at least {lower}"
        elif self.lower > self.tolerance:
            meaning = f"the policy from {best} beats the expert by at least {lower}"
        elif self.lower >= -self.tolerance:
            meaning = f"the policy from {best} does at least as well as the expert"
        else:
            meaning = (
                f"the policy from {best} trails the expert by at most {self._number(-self.lower)}"
            )
        return f"The game's value {value}: {meaning}, however the features are weighted."

    def table(self) -> list[list[str]]:
        """Rows of text, with a column for each solver. The first row is the header."""
        columns = [dict(self._cells(solution)) for solution in self]
        labels = columns[0] if columns else ()
        rows = [[label, *(column[label] for column in columns)] for label in labels]
        return [["", *(solution.solver for solution in self)], *rows]

    def notes(self) -> list[str]:
        """The summary, then why any solver declined."""
        return [self.summary(), *(f"{name} declined: {why}" for name, why in self.declined.items())]

    def _cells(self, solution: Solution) -> Iterable[tuple[str, str]]:
        number, game = self._number, self.game
        yield "status", solution.status.value.replace("_", " ")
        yield "lower bound", number(solution.lower)
        yield "upper bound", number(solution.upper)
        yield (
            "shortfall" if self.is_exact else "shortfall at most",
            number(self.shortfall(solution)),
        )
        worst = np.min([s.margins for s in self], axis=0)
        for i in sorted(np.argsort(worst, kind="stable")[:_MOST_FEATURES_SHOWN]):
            yield f"margin: {game.names[i]}", number(solution.margins[i])
        if game.k > _MOST_FEATURES_SHOWN:
            yield f"({game.k - _MOST_FEATURES_SHOWN:,} better margins)", "..."
        if game.has_expert:
            yield "distance to expert", number(solution.distance)
        yield "oracle calls", f"{solution.oracle_calls:,}"
        yield "seconds", f"{solution.seconds:.3g}"

    def _number(self, value: float) -> str:
        """Digits far below the tolerance are noise."""
        return "0" if abs(value) < 0.1 * self.tolerance else f"{value:.7g}"
