"""Hold MWAL, at several numbers of rounds, against the exact optimum and the theorem's bound."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from gamesolvers.driver import Solution, Solver, affordable_rounds, get_solver, solve
from gamesolvers.game import Game
from gamesolvers.solvers.online import MWAL
from gamesolvers.text import Tabular, at_least, at_most
from gamesolvers.theory import mwal_bound
from mdp import InputError, MixedPolicy, Policy
from mdp.basics import EPS

_SECONDS = 10.0  # about what the longest run takes by default


class Trial(NamedTuple):
    """One run of MWAL.

    `loss` is how far its worst margin is below the exact solver's, `gap` is what its own
    certificate allows, and `bound` is what the theorem allows. `broken` says what went wrong.
    """

    rounds: int
    loss: float
    gap: float
    bound: float
    broken: str | None
    solution: Solution


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Tabular):
    """The exact solution, and a trial for each number of rounds. It prints as a table."""

    game: Game
    exact: Solution
    trials: tuple[Trial, ...]

    @property
    def broken(self) -> list[str]:
        """A sentence for each guarantee that is shown to fail."""
        found = [
            f"At T = {trial.rounds:,}, {trial.broken}." for trial in self.trials if trial.broken
        ]
        is_exact_expert = isinstance(self.game.expert, Policy | MixedPolicy)
        if is_exact_expert and self.exact.upper < -_noise(self.game, self.exact):
            found.append("The game's value is below 0, though the expert is a policy.")
        return found

    @property
    def passed(self) -> bool:
        """Whether no guarantee is broken."""
        return not self.broken

    def table(self) -> list[list[str]]:
        """A row for each trial."""
        rows = [["rounds", "observed loss", "certified gap", "theorem's bound", "guarantee"]]
        for trial in self.trials:
            figures = f"{trial.loss:.4g}", at_most(trial.gap, 4), at_most(trial.bound, 4)
            rows.append([f"{trial.rounds:,}", *figures, "BROKEN" if trial.broken else "holds"])
        return rows

    def notes(self) -> list[str]:
        """The game's value, and the verdict."""
        exact = self.exact
        value = f"The game's value is between {at_least(exact.lower)} and {at_most(exact.upper)}."
        if not exact.converged:
            value += (
                f" So each loss may be larger by {at_most(exact.gap, 3)}. {exact.status.advice}"
            )
        if self.game.standardized:
            value += " All figures are in standardized units."
        return [value, *(self.broken or ["Every observed loss is within both bounds."])]

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON."""
        trials = [dict(zip(Trial._fields[:-1], trial[:-1], strict=True)) for trial in self.trials]
        exact = self.exact.to_dict()
        return {"passed": self.passed, "broken": self.broken, "exact": exact, "trials": trials}


def verify(
    game: Game,
    rounds: Iterable[int] | int | None = None,
    *,
    solver: str | Solver = "mwal",
    exact: str | Solver = "auto",
    progress: bool | None = None,
) -> Verification:
    """Run MWAL for each of `rounds`, and check its loss against the exact optimum.

    By default the rounds go up to 10,000, or as far as the game allows in seconds. `solver` is
    MWAL with any settings, or a subclass: its ε_P and ε_F enter the bound.
    """
    if not isinstance(game, Game):
        raise InputError(f"the game must be a Game, not {type(game).__name__}")
    mwal, reference = get_solver(solver), get_solver(exact)
    if not isinstance(mwal, MWAL):
        raise InputError(f"the theorem is about MWAL, not {mwal.name!r}")
    if not reference.exact or reference.objective != "margin":
        raise InputError(f"{reference.name!r} does not find the exact optimum: use 'auto' or 'lp'")
    if rounds is None:
        rounds = [mwal.rounds] if mwal.rounds else _default_rounds(game)
    errors = {
        "planning_error": mwal.planning_error or 0.0,
        "evaluation_error": mwal.evaluation_error or 0.0,
    }
    counts = rounds if isinstance(rounds, Iterable) else [rounds]
    bounds = {count: mwal_bound(game, count, **errors) for count in counts}
    if not bounds:
        raise InputError("name at least one number of rounds")

    optimum = solve(game, reference, progress=progress)
    trials = []
    for count, bound in sorted(bounds.items()):
        found = solve(game, get_solver(mwal, rounds=int(count)), progress=progress)
        loss = max(float(optimum.margins.min() - found.margins.min()), 0.0)
        broken = None
        if loss > bound + _noise(game, optimum) + found.tolerance:
            broken = f"the loss {loss:.4g} exceeds the theorem's bound {bound:.4g}"
        elif found.lower > optimum.upper or found.upper < optimum.lower:
            broken = f"the bounds [{found.lower:.9g}, {found.upper:.9g}] miss the game's value"
        trials.append(Trial(int(count), loss, found.gap, bound, broken, found))
    return Verification(game, optimum, tuple(trials))


def _default_rounds(game: Game) -> list[int]:
    most = affordable_rounds(game, _SECONDS, 10_000)
    counts = [count for count in (10, 100, 1000, 10_000) if count <= most]
    return counts if len(counts) > 2 else [1, 3, *counts]


def _noise(game: Game, solution: Solution) -> float:
    """The error of a margin as computed. Near a discount of 1 it can exceed the tolerance."""
    return solution.tolerance + 16 * EPS * game.scale * game.horizon**2
