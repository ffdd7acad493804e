"""Several solvers on one game, side by side."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict, Unpack, overload

import numpy as np

from gamesolvers.analysis._floors import floor_remarks, floor_table, unmet_floors
from gamesolvers.analysis._labels import labelled, numbered
from gamesolvers.analysis._units import units_hint
from gamesolvers.driver import Callback, Declined, Interrupted, Solution, Solver, Tolerance, solve
from gamesolvers.game import (
    Game,
    caveat_of,
    expert_in_words,
    for_which_weights,
    legend,
    standardized_figures,
)
from gamesolvers.oracle import OracleChoice, get_oracle
from gamesolvers.text import (
    DIGITS,
    MOST_FEATURES_SHOWN,
    Rows,
    Tabular,
    at_least,
    at_most,
    check_keywords,
    feature_table,
)
from mdp.basics import Floats

_NOISE_DIGITS = 2  # of a figure that is within the tolerance of 0
_KNOWN = 10  # default tolerances, within which the value counts as known
_ROUNDING = 1e-9  # of the features' sizes: more than this is never put down to rounding


class SolveOptions(TypedDict, total=False):
    """The keywords of `solve` that are the same for every solver."""

    tol: float | None
    time_limit: float | None
    callback: Callback | None
    progress: bool | None


def compare(
    game: Game,
    solvers: Iterable[str | Solver] | Mapping[str, str | Solver] = ("mwal", "lp", "projection"),
    *,
    oracle: OracleChoice = None,
    **options: Unpack[SolveOptions],
) -> "Comparison":
    """Solve one game with each of several solvers.

    Args:
        game: The game to solve.
        solvers: Solvers or their names, or a dictionary of them by label. Otherwise a name is its
            own label, and objects of one kind are labelled with the settings in which they differ.
        oracle: The planner, as for `solve`, by default the exact one. It serves the solvers that
            work through an oracle, so `auto` and `lp` stay an exact reference.
        **options: Further keywords of `solve`, such as `tol` and `time_limit`, for each solver.

    Returns:
        The solutions, which print as tables, and the reasons of any solvers that declined.

    Raises:
        InputError: If there is no solver, one is unknown, or an option is unknown or bad.
        Interrupted: On Ctrl-C. It carries the solutions so far.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> comparison = gs.compare(game, {"paper": "mwal:rounds=100", "exact": "auto"})
        >>> round(comparison["exact"].lower, 3)
        1.0
    """
    check_keywords(options, compare, solve, "solvers")
    planner = get_oracle(oracle)
    solutions: dict[str, Solution] = {}
    declined: dict[str, str] = {}
    for label, solver in labelled(solvers).items():
        try:
            solutions[label] = solve(
                game, solver, oracle=planner if solver.uses_oracle else None, **options
            )
        except Declined as reason:
            declined[label] = str(reason)
        except Interrupted as interruption:
            interruption.finished, interruption.declined = list(solutions.values()), declined
            raise
    return Comparison(game, solutions, declined)


class Comparison(Tabular, Sequence[Solution]):
    """The solutions of one game, as `compare` returns them.

    It is a sequence that can also be indexed by label or by solver name. It prints as tables, and a
    notebook shows it as such.

    Attributes:
        game: The game.
        solutions: The solutions in order.
        labels: Their labels.
        declined: The reasons of the solvers that declined, by label.
        lower: The best lower bound on the game's value from all of the solutions.
        upper: The best upper bound from all of them.
        is_exact: Whether those two pin down the game's value.
        meets_floors: Whether some policy is proven to meet the game's floors, if it has any.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> comparison = gs.compare(game, ["auto", "cloning"])
        >>> comparison.labels, list(comparison.declined)
        (('auto',), ['cloning'])
    """

    def __init__(
        self,
        game: Game,
        solutions: Iterable[Solution] | Mapping[str, Solution],
        declined: dict[str, str] | None = None,
    ) -> None:
        if not isinstance(solutions, Mapping):
            listed = list(solutions)
            solutions = dict(zip(numbered([s.solver for s in listed]), listed, strict=True))
        self.labels: tuple[str, ...] = tuple(solutions)
        self.solutions: tuple[Solution, ...] = tuple(solutions.values())
        self.game, self.declined = game, declined or {}
        self.lower = max((solution.lower for solution in self), default=-np.inf)
        self.upper = min((solution.upper for solution in self), default=np.inf)
        self._best = max(self, key=lambda s: (s.lower, s.shortfall or 0.0), default=None)
        # The gap within which the value counts as known. A loose `tol` must not blur the words.
        self.tolerance = 0.0
        self._scales = Tolerance(game, game.weights)
        if (best := self._best) and best.is_evaluated:
            own = self._scales.by_feature(best.feature_expectations, best.weights, settling=True)
            felt = float(np.abs(game.weights.worst_weights(best.margins)) @ own)
            self.tolerance = min(best.tolerance, _KNOWN * (felt or game.weights.unit(own)))

    def __len__(self) -> int:
        return len(self.solutions)

    @overload
    def __getitem__(self, key: int | str) -> Solution: ...
    @overload
    def __getitem__(self, key: slice) -> Sequence[Solution]: ...
    def __getitem__(self, key: int | str | slice) -> Solution | Sequence[Solution]:
        if isinstance(key, str):
            if key in self.labels:
                return self.solutions[self.labels.index(key)]
            return {solution.solver: solution for solution in reversed(self.solutions)}[key]
        return self.solutions[key]

    @property
    def is_exact(self) -> bool:
        """Whether the solutions together pin down the game's value."""
        return self.upper == -np.inf or self.upper - self.lower <= self.tolerance

    @property
    def meets_floors(self) -> bool:
        """Whether some solution's policy is proven to meet the game's floors, if it has any."""
        return any(solution.meets_floors for solution in self)

    def shortfall(self, solution: Solution) -> float:
        """Bound how far a solution's payoff is below the game's value.

        Args:
            solution: A solution of this game, usually one of the comparison's own.

        Returns:
            The best upper bound of all the solutions, less this one's lower bound. It is 0 if no
            policy can meet the floors.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
            >>> comparison = gs.compare(game, ["auto", "mwal:rounds=10"])
            >>> comparison.shortfall(comparison["auto"]) < 1e-6
            True
        """
        return 0.0 if self.upper == -np.inf else self.upper - solution.lower

    def summary(self) -> str:
        """Say what the result means.

        Returns:
            A sentence or two on the game's value and the best policy.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
            >>> print(gs.compare(game, ["auto"]).summary())
            The game's value is ...: the policy from auto beats the expert by at least ...
        """
        if (best := self._best) is None:
            return "No solver played this game."
        lower, upper = self._at_least(self.lower), self._at_most(self.upper)
        label = self.labels[self.index(best)]
        expert, caveat = expert_in_words(self.game), caveat_of(self.game)
        if not self.meets_floors:
            return f"{caveat} {unmet_floors(self.game, best, self.upper)}".lstrip()
        meets = "meets the floors and " * self.game.has_floors
        if caveat:
            payoff = self.game.weights.payoff_name
            return f"{caveat} There, the policy from {label} {meets}has a {payoff} of {lower}."
        if not self.game.has_expert:
            meaning = f"earns at least {lower}"
        elif self.lower > 0:
            meaning = f"beats {expert} by at least {lower}"
        elif best.is_evaluated and self._is_level(best):
            meaning = f"does at least as well as {expert}, to within rounding"
        else:
            meaning = f"trails {expert} by at most {self._at_most(-self.lower)}"
        value = f"is {lower}" if lower == upper else f"is between {lower} and {upper}"
        return (
            f"The game's value {value}: the policy from {label} {meets}{meaning}, "
            f"{for_which_weights(self.game)}."
        )

    def table(self) -> list[list[str]]:
        """Rows of text, with a column for each solver. The first row is the header."""
        columns = [dict(self._cells(solution)) for solution in self]
        labels = columns[0] if columns else ()
        rows = [[label, *(column[label] for column in columns)] for label in labels]
        return [["", *self.labels], *rows]

    def tables(self) -> list[Rows]:
        """The table, then the features' totals, and the weights that each solver ended with."""
        if not self.solutions:
            return [self.table()]
        game, shown = self.game, self._shown()
        expert = {"expert's total": game.expert_expectations} if game.has_expert else {}
        floors = []
        if game.has_floors:
            solved = dict(zip(self.labels, self, strict=True)) if len(self) > 1 else {"": self[0]}
            floors = [
                floor_table(
                    game, {n: (s.feature_expectations, s.prices) for n, s in solved.items()}
                )
            ]
        if len(self) == 1:
            own = _totals("policy's total", self[0]) | self[0].final_weights()
            return [self.table(), feature_table(game.names, expert | own, shown), *floors]
        groups = {"total": {"(expert)": game.expert_expectations} if expert else {}}
        for label, solution in zip(self.labels, self, strict=True):
            own = _totals("total", solution) | solution.final_weights()
            for title, column in own.items():
                groups.setdefault(title, {})[label] = column
        others = (feature_table(game.names, group, shown, title) for title, group in groups.items())
        return [self.table(), *others, *floors]

    def notes(self) -> list[str]:
        """The summary, the units if they are not the user's, and why any solver declined."""
        notes = [self.summary()]
        warnings = zip(self.labels, map(Solution.margin_warning, self), strict=True)
        notes += [f"{label}: {warning}" for label, warning in warnings if warning]
        if self.game.has_floors and self._best:
            notes += floor_remarks(self.game, self._best)
        if self.solutions:
            notes += legend(self.game) + units_hint(self.game, self._best)
        if self.game.standardized and self.solutions:
            units = (f"{self.game.names[i]} {self.game.units[i]:.{DIGITS}g}" for i in self._shown())
            notes.append(
                f"{standardized_figures(self.game)} In the features' own, one unit is: "
                f"{', '.join(units)}."
            )
        return notes + self.refusals()

    def refusals(self) -> list[str]:
        """Why each solver that declined did so."""
        return [f"{name} declined: {why}" for name, why in self.declined.items()]

    def _cells(self, solution: Solution) -> Iterable[tuple[str, str]]:
        game = self.game
        yield "status", solution.outcome.replace("_", " ")
        yield "lower bound", self._at_least(solution.lower)
        yield "upper bound", self._at_most(solution.upper)
        if self.upper > -np.inf:
            yield "below the value by at most", self._at_most(self.shortfall(solution))
        noise, is_unsure = self._rounding(solution), not solution.is_evaluated
        for i in self._shown():
            margin = solution.margins[i]
            yield (
                f"margin: {game.names[i]}",
                "unknown"
                if is_unsure
                else "0"
                if abs(margin) <= noise[i]
                else f"{margin:.{DIGITS}g}",
            )
        if game.k > MOST_FEATURES_SHOWN:
            yield f"({game.k - MOST_FEATURES_SHOWN:,} better margins)", "..."
        for i, name in self._open_gains():
            gain = solution.possible_gain
            yield f"possible gain: {name}", "" if gain is None else at_most(gain[i], _NOISE_DIGITS)
        if game.has_expert:
            distance = f"{solution.distance:.{self._digits(solution.distance)}g}"
            yield "distance to expert", "unknown" if is_unsure else distance
        yield "oracle calls", f"{solution.oracle_calls:,}" if solution.uses_oracle else "n/a"
        if any(other.samples for other in self):
            yield "samples", f"{solution.samples:,}"
        yield "seconds", f"{solution.seconds:.3g}"

    def _shown(self) -> list[int]:
        """The features with the worst margins."""
        worst = np.fmin.reduce([solution.margins for solution in self])
        return sorted(np.argsort(worst, kind="stable")[:MOST_FEATURES_SHOWN].tolist())

    def _open_gains(self) -> list[tuple[int, str]]:
        """The features with the most that may be left to gain, where that exceeds the tolerance."""
        gains = [
            s.possible_gain * (s.possible_gain > s.tolerance)
            for s in self
            if s.possible_gain is not None
        ]
        most = np.max(gains, axis=0) if gains else np.zeros(self.game.k)
        largest = np.argsort(-most, kind="stable")[:MOST_FEATURES_SHOWN]
        return [(i, self.game.names[i]) for i in sorted(largest.tolist()) if most[i]]

    def _rounding(self, solution: Solution) -> Floats:
        """The part of each margin that may be nothing but rounding."""
        expectations = np.nan_to_num(solution.feature_expectations)
        rounding = 2 * self.game.extent.rounding(expectations)
        return np.minimum(rounding, _ROUNDING * self._scales.units(expectations))

    def _is_level(self, solution: Solution) -> bool:
        """Whether it is proven that the payoff is below 0 by no more than the margins' rounding."""
        weights, noise = self.game.weights, self._rounding(solution)
        margins = solution.margins * (np.abs(solution.margins) > noise)
        if weights.is_simplex:
            return bool(margins.min() >= 0 and solution.lower >= -noise.max())
        return solution.lower >= 2 * weights.payoff(0 * noise, noise)

    def _digits(self, figure: float) -> int:
        return _NOISE_DIGITS if abs(figure) <= self.tolerance else DIGITS

    def _at_least(self, bound: float) -> str:
        return at_least(bound, self._digits(bound))

    def _at_most(self, bound: float) -> str:
        return at_most(bound, self._digits(bound))


def _totals(title: str, solution: Solution) -> dict[str, Floats]:
    """A column of the policy's totals, unless time ran out to evaluate them."""
    return {title: solution.feature_expectations} if solution.is_evaluated else {}
