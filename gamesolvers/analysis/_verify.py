"""Hold MWAL, at several numbers of rounds, against its update rule, the optimum and the theorem."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gamesolvers.analysis._replay import MeasuredOracle, departure
from gamesolvers.driver import Solution, Solver, affordable_rounds, get_solver, solve
from gamesolvers.game import NO_HORIZON, Game, check_game, check_simplex
from gamesolvers.oracle import Exact, Oracle, OracleChoice, OracleRecipe, build_oracle, get_oracle
from gamesolvers.solvers.online import MWAL
from gamesolvers.text import Tabular, at_least, at_most
from gamesolvers.theory import mwal_bound
from mdp import InputError, MixedPolicy, Policy
from mdp.basics import EPS, as_count

_SECONDS = 10.0  # about what the longest run takes by default
_ROUGH = 1e-6  # of the features' reach: more than a default response is ever off by
_MOST_RECORDED = 20_000_000  # rounds times features; a longer run is not replayed


class Trial(NamedTuple):
    """One run of MWAL. `Verification` describes the fields."""

    rounds: int
    loss: float
    gap: float
    bound: float
    broken: str | None
    solution: Solution
    planning_error: float = 0.0
    evaluation_error: float = 0.0
    is_loose: bool = False
    is_replayed: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Tabular):
    """MWAL's runs beside the exact optimum, as `verify` returns them.

    It prints as a table, and has `to_dict`, `to_markdown` and `to_latex`.

    Each trial has its `rounds` and its `solution`. Its `loss` is how far its worst margin is below
    the exact solver's, `gap` is the loss that its own certificate allows, and `bound` is the loss
    that the theorem allows. That bound takes in its `planning_error` and `evaluation_error`, which
    are the paper's ε_P and ε_F, and `is_loose` says that every policy meets it. `is_replayed` says
    that each round's weights were checked against the update rule. `broken` says what went wrong,
    or is None.

    Attributes:
        game: The game.
        exact: The exact solution.
        trials: A trial for each number of rounds, in rising order.
        passed: Whether no guarantee is broken.
        broken: A sentence for each guarantee that is shown to fail.
        worst_loss: A loss that no policy exceeds.
        is_measured: Whether the trials' errors were measured on the oracle's answers, and are not
            MWAL's settings.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> (trial,) = gs.verify(game, 100).trials
        >>> trial.loss <= trial.bound
        True
    """

    game: Game
    exact: Solution
    trials: tuple[Trial, ...]
    worst_loss: float = np.inf
    is_measured: bool = False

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
        errors = ["ε_P", "ε_F"] if self.is_measured else []
        rows = [
            ["rounds", *errors, "observed loss", "certified gap", "theorem's bound", "guarantee"]
        ]
        for trial in self.trials:
            measured = (trial.planning_error, trial.evaluation_error)[: len(errors)]
            verdict = "BROKEN" if trial.broken else "too loose" if trial.is_loose else "holds"
            figures = f"{trial.loss:.4g}", at_most(trial.gap, 4), at_most(trial.bound, 4), verdict
            rows.append([f"{trial.rounds:,}", *(at_most(e, 4) for e in measured), *figures])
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
        value = f"{exact.caveat} {value}".lstrip()
        notes = [value, *(self.broken or ["Every observed loss is within both bounds."])]
        if loose := self._where(lambda trial: trial.is_loose):
            notes.append(
                f"At T = {loose}, the theorem's bound says nothing: no policy at all loses more "
                f"than {at_most(self.worst_loss, 4)}. More rounds tighten the bound."
            )
        if skipped := self._where(lambda trial: not trial.is_replayed):
            notes.append(f"At T = {skipped}, the run is too long for its rounds to be replayed.")
        elif self.passed:
            notes.append("Every round's weights follow the update rule.")
        if self.is_measured:
            notes.append("ε_P and ε_F are the largest errors that the oracle made in any round.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON."""
        trials = [trial._asdict() | {"samples": trial.solution.samples} for trial in self.trials]
        for trial in trials:
            del trial["solution"]
        exact = self.exact.to_dict()
        verdict = {"passed": self.passed, "broken": self.broken, "worst_loss": self.worst_loss}
        return verdict | {"exact": exact, "trials": trials}

    def _where(self, holds: Callable[[Trial], bool]) -> str:
        rounds = [f"{trial.rounds:,}" for trial in self.trials if holds(trial)]
        return " and ".join(filter(None, ["; ".join(rounds[:-1]), *rounds[-1:]]))


def verify(
    game: Game,
    rounds: Iterable[int] | int | None = None,
    *,
    solver: str | Solver = "mwal",
    exact: str | Solver = "auto",
    progress: bool | None = None,
    oracle: OracleChoice = None,
) -> Verification:
    """Run MWAL, replay its updates, and check its loss against the optimum and the theorem.

    Args:
        game: A game on the simplex, with no floors.
        rounds: A number of rounds, or several. The default is the solver's own if it has one, and
            otherwise goes up to 10,000, or as far as the game allows in seconds.
        solver: MWAL with any settings, or a subclass. Its ε_P and ε_F enter the bound.
        exact: The exact solver that finds the optimum.
        progress: Whether to show a bar during long work, by default only in a terminal.
        oracle: MWAL's planner, as for `solve`. With any but the exact one, which is the default,
            ε_P and ε_F are measured on each of its answers.

    Returns:
        The exact solution and a trial for each number of rounds.

    Raises:
        InputError: If `solver` is not MWAL or `exact` is not exact, or the game has floors, another
            set of weights, or a discount of 1 and loops.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
        >>> gs.verify(game, [10, 100]).passed
        True
    """
    check_game(game)
    mwal, reference = get_solver(solver), get_solver(exact)
    if not isinstance(mwal, MWAL):
        raise InputError(f"the theorem is about MWAL, not {mwal.name!r}")
    check_simplex(game)
    if game.played.model.loops:
        raise InputError(NO_HORIZON)
    if not reference.exact or reference.objective != "margin":
        raise InputError(f"{reference.name!r} does not find the exact optimum: use 'auto' or 'lp'")
    if rounds is None:
        rounds = [mwal.rounds] if mwal.rounds else _default_rounds(game)
    listed = rounds if isinstance(rounds, Iterable) else [rounds]
    if not (counts := sorted({as_count(count, "rounds") for count in listed})):
        raise InputError("name at least one number of rounds")
    recipe = get_oracle(oracle)

    optimum = solve(game, reference, progress=progress)
    worst = optimum.upper - _least_margin(game)
    trials = [_trial(game, mwal, count, recipe, optimum, progress) for count in counts]
    trials = [trial._replace(is_loose=bool(trial.bound >= worst)) for trial in trials]
    return Verification(game, optimum, tuple(trials), worst, not isinstance(recipe, Exact))


def _trial(
    game: Game,
    mwal: MWAL,
    rounds: int,
    recipe: OracleRecipe,
    optimum: Solution,
    progress: bool | None,
) -> Trial:
    is_replayed = rounds * game.k <= _MOST_RECORDED
    meter = None
    if not isinstance(recipe, Exact):
        meter = MeasuredOracle(game.played, build_oracle(recipe, game.played))
    solver = get_solver(mwal, rounds=rounds, record=is_replayed or mwal.record)
    found = solve(game, solver, oracle=meter or recipe, progress=progress)
    source = meter or mwal
    planning, evaluation = source.planning_error or 0.0, source.evaluation_error or 0.0
    bound = mwal_bound(game, rounds, planning_error=planning, evaluation_error=evaluation)
    loss = max(float(optimum.margins.min() - found.margins.min()), 0.0)
    broken, noise = None, _noise(game, optimum) + found.tolerance
    if loss > bound + noise:
        broken = f"the loss {loss:.4g} exceeds the theorem's bound {bound:.4g}"
    elif found.lower > optimum.upper or found.upper < optimum.lower:
        broken = f"the bounds [{found.lower:.9g}, {found.upper:.9g}] miss the game's value"
    elif is_replayed:
        # The oracle works to the tolerance of its round, which may be above the final one.
        broken = departure(
            game, found, rounds, evaluation + noise + _ROUGH * game.scale * game.horizon
        )
    return Trial(
        rounds, loss, found.gap, bound, broken, found, planning, evaluation, False, is_replayed
    )


def _least_margin(game: Game) -> float:
    """No policy has a margin below this. Features are planned for, as far as time allows."""
    oracle, least = Oracle(game, remember=False), np.full(game.k, -game.scale * game.horizon)
    for i in range(min(affordable_rounds(game, _SECONDS, game.k), game.k)):
        least[i] = -oracle.best_response(-np.eye(1, game.k, i)[0]).bound
    return float((least - game.expert_expectations).min())


def _default_rounds(game: Game) -> list[int]:
    most = affordable_rounds(game, _SECONDS, 10_000)
    counts = [count for count in (10, 100, 1000, 10_000) if count <= most]
    return counts if len(counts) > 2 else [1, 3, *counts]


def _noise(game: Game, solution: Solution) -> float:
    """The error of a margin as computed. Near a discount of 1 it can exceed the tolerance."""
    return solution.tolerance + 16 * EPS * game.scale * game.horizon**2
