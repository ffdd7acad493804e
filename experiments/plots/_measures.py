"""What can be measured along a run, and what the run has cost by then."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from experiments.results import Row, grouped
from mdp.basics import Floats, as_choice

Cost: TypeAlias = Literal["seconds", "oracle_calls", "samples", "rounds"]
Measure: TypeAlias = Literal["gap", "loss", "objective", "margin", "distance"]

# A logarithmic axis has no zero.
_LEAST_COST = {"seconds": 1e-6, "oracle_calls": 1.0, "samples": 1.0, "rounds": 1.0}
_TITLES = {
    "gap": "upper bound − lower bound",
    "loss": "loss from the optimum",
    "objective": "loss in its own objective",
    "margin": "worst weighted margin",
    "distance": "distance to the expert",
}


def cost_name(cost: Cost) -> str:
    return as_choice(cost, "cost", list(_LEAST_COST)).replace("_", " ")


def is_measured(row: Row, cost: Cost) -> bool:
    """Whether the job has an answer, and this cost says how much work it took."""
    spent = row.figure(cost)
    return row.lower is not None and spent is not None and (cost != "samples" or spent > 0)


class _Optimum(NamedTuple):
    """What all the solvers together have proved of one game."""

    lower: float
    upper: float
    least_distance: float
    distance: float
    tolerance: float


class Measurer:
    """One measure, along any of these rows. A loss is from the best bound that any row proved."""

    def __init__(self, rows: Sequence[Row], measure: Measure) -> None:
        self.measure = as_choice(measure, "measure", list(_TITLES))
        answered = (row for row in rows if row.lower is not None)
        self._optima = {
            game: _optimum(rivals)
            for game, rivals in grouped(answered, lambda row: (row.problem, row.seed)).items()
        }
        self._rows = rows

    @property
    def title(self) -> str:
        """It says "at most" unless every optimum that the losses are from is known."""
        is_known = all(self._is_known(row) for row in self._rows if row.lower is not None)
        return _TITLES[self.measure] + ("" if is_known else ", at most")

    @np.errstate(invalid="ignore")  # an infeasible game has both bounds at −∞, and so no curve
    def curve(self, row: Row, cost: Cost) -> tuple[Floats, Floats]:
        """Costs and the best figures so far. They end at the certified one, and never beat it."""
        assert row.lower is not None and row.upper is not None
        optimum = self._optima[row.problem, row.seed]
        spent = row.trace["round" if cost == "rounds" else cost]
        costs = np.maximum([*spent, getattr(row, cost)], _LEAST_COST[cost])
        lower = np.fmax.accumulate(row.trace["lower"])
        if self.measure == "distance" or self._is_imitating(row):
            if row.distance is None:  # there is no expert, or the policy was not evaluated
                return costs[:0], costs[:0]
            least = optimum.least_distance if self.measure == "objective" else 0.0
            along, final = np.fmin.accumulate(row.trace["distance"]) - least, row.distance - least
        elif self.measure == "gap":
            along, final = np.fmin.accumulate(row.trace["upper"]) - lower, row.upper - row.lower
        else:
            best = 0.0 if self.measure == "margin" else optimum.upper
            along, final = best - lower, best - row.lower
        figures = np.maximum(np.append(along, -np.inf), final)
        finite = np.isfinite(figures)
        return costs[finite], figures[finite] * (-1 if self.measure == "margin" else 1)

    def _is_imitating(self, row: Row) -> bool:
        return self.measure == "objective" and row.objective == "distance"

    def _is_known(self, row: Row) -> bool:
        optimum = self._optima[row.problem, row.seed]
        if self._is_imitating(row):
            return optimum.distance - optimum.least_distance <= optimum.tolerance
        is_loss = self.measure in ("loss", "objective")
        return not is_loss or optimum.upper <= optimum.lower + optimum.tolerance


def _optimum(rivals: list[Row]) -> _Optimum:
    def figures(name: str) -> list[float]:
        return [value for row in rivals if (value := getattr(row, name)) is not None]

    proven = [
        row.distance - row.gap
        for row in rivals
        if row.objective == "distance" and row.distance is not None and row.gap is not None
    ]
    return _Optimum(
        lower=max(figures("lower")),
        upper=min(figures("upper")),
        least_distance=max([0.0, *proven]),
        distance=min(figures("distance"), default=0.0),
        tolerance=max(figures("tolerance"), default=0.0),
    )
