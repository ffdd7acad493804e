"""Planning and evaluation among the policies that end, in a model where others do not.

Policy iteration starts from a policy that ends, and changes a row only for a strict gain. Closing
a loop takes a gain on the way round, so the policy goes on ending unless some loop earns. Value
iteration has no such property. With no horizon to bound the errors, all is solved to rounding.

Residuals are taken in differences of values. Otherwise rounding would add up over a long episode,
and on a plateau of equal values a policy that lingers would seem to gain.
"""

from typing import Protocol

import numpy as np

from mdp.basics import EPS, Bools, Floats, Ints
from mdp.dynamics._chain import Chain
from mdp.dynamics._climb import climb, row_gain
from mdp.dynamics._components import is_acyclic, model_stages
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._elimination import plan_by_components
from mdp.dynamics._loops import ending_chances, stuck
from mdp.dynamics._planner import Method, Planner
from mdp.linalg import ONE, effort, kernel

_USUAL_LENGTH = 1e3  # of an episode; it only steers the choice between sweeps and factors
_TIE = 8 * EPS  # of a state's value: a smaller gain may be rounding
_LEAST_SIZE = 1e-9  # of the largest value: what a smaller one counts as
_WIDER = 8  # times the tie, when rounding has passed for a gain
_WIDEST = 1e-10  # of a state's value: a loop that gains this much really earns
_REDUCTION, _MOST_CORRECTIONS = 1e-6, 30  # of the residual, in solving for values
_SETTLED = 1e-12  # of the largest value: what the last correction may be


class Looping(Dynamics, Protocol):
    """Every state can end, and does under the rows `way_out`."""

    @property
    def way_out(self) -> Ints: ...


class LoopChain(Chain):
    """The chain of a policy that ends. The errors that it reports are estimates."""

    def __init__(self, model: Dynamics, horizon: float | None = None) -> None:
        super().__init__(model, _USUAL_LENGTH)
        self.is_settled = True

    def use_rows(self, rows: Ints, changes: int | None = None) -> None:
        super().use_rows(rows, changes)
        self._ending = ending_chances(self.model)[rows]

    def use(self, row_probabilities: Floats) -> None:
        """A state without any row ends the episode."""
        super().use(row_probabilities)
        states, ending = self.model.row_state, row_probabilities * ending_chances(self.model)
        self._ending = np.bincount(states, ending) + (np.bincount(states, row_probabilities) == 0)

    def values(self, reward: Floats, guess: Floats | None = None, tol: float = 0.0) -> Floats:
        """The values, to rounding. `is_settled` then says whether that was reached."""
        values = np.array(guess) if guess is not None and reward.any() else np.zeros(len(reward))
        residual, last = np.empty(len(reward)), np.inf
        for _ in range(_MOST_CORRECTIONS):
            _residuals(*self._source, self._rows, self._ending, np.array(reward), values, residual)
            norm, change = float(np.abs(residual).max()), np.zeros(len(reward))
            if norm:
                self.correct(change, residual, _REDUCTION, False)
            values += change
            moved, size = float(np.abs(change).max()), float(np.abs(values).max())
            self.is_settled = max(moved, norm / 100) <= _SETTLED * size < np.inf
            if not _TIE * size / 4 < moved < np.inf or (self.is_settled and moved > last / 2):
                break
            if effort.is_spent:
                break
            last = moved
        return values

    def visits_and_error(
        self, guess: Floats | None, tol: float, source: Floats | None = None
    ) -> tuple[Floats, float]:
        visits, error = super().visits_and_error(guess, 0.0, source)
        return visits, error / _USUAL_LENGTH * max(float(visits.sum()), 1.0)

    def longest(self, counted: Bools) -> float:
        """A proven bound on the expected steps from the `counted` states, which are never left.

        It is infinite if they are too many to count in floating point.
        """
        steps, matrix = self.values(counted.astype(np.float64)).clip(0), self.square()
        terms = np.diff(matrix.indptr) + 2 * int(np.diff(self.model.state_ptr).max()) + 32
        ahead = matrix @ steps
        excess = (counted + ahead - steps + terms * EPS * (1 + ahead + steps))[counted]
        most = float(excess.max(initial=0))
        return float(steps.max()) / (1 - most) * (1 + 4 * EPS) if most < 0.5 else np.inf


class LoopPlanner(Planner):
    """`high` is an estimate here, and infinite after a failure. `circling` marks loops that earn.

    Every `method` is policy iteration, with greedy sweeps in place.
    """

    model: Looping
    chain: LoopChain
    least_tie = 0.0

    def __init__(self, model: Looping, horizon: float | None = None) -> None:
        self.model, self.horizon, self.chain = model, model.horizon, LoopChain(model)
        self.rows, self.values = np.array(model.way_out, np.uint32), np.zeros(model.n_states)
        self.iterations, self.low, self.high, self.rounding = 0, -np.inf, np.inf, 0.0
        self.circling = np.zeros(model.n_states, bool)
        self.chain.use_rows(self.rows)

    def run(
        self, reward: Floats, tol: float, method: Method = "auto", most_iterations: int = 100_000
    ) -> bool:
        is_cold = np.array_equal(self.rows, self.model.way_out)
        if self._iterate(reward, most_iterations):
            return True
        if is_cold or effort.is_spent:
            return False
        # The way on from the last policy may lead through episodes that are too long to count.
        self.rows, self.values = np.array(self.model.way_out, np.uint32), 0 * self.values
        return self._iterate(reward, most_iterations)

    def _iterate(self, reward: Floats, most_iterations: int) -> bool:
        model, share, ending = self.model, _TIE, ending_chances(self.model)
        values = self.values = self._start(reward)
        self.low, self.high, most_paid = 0.0, np.inf, float(reward.max())
        for _ in range(most_iterations):
            self.iterations += 1
            largest = max(float(np.abs(values).max()), most_paid)
            floor = max(_LEAST_SIZE * largest, most_paid)
            sizes = np.abs(values) + floor
            ties = np.maximum(share * sizes, self.least_tie)
            rows, raised = self.rows.copy(), values.copy()
            changes = climb(model, ending, reward, ties, raised, rows)
            if not changes:
                self.high = self.horizon * float(ties[model.start > 0].max(initial=0))
                self.rounding = self.high * _TIE / share
                return True
            if effort.is_spent:
                return False
            self.circling = stuck(model, np.bincount(rows, minlength=model.n_rows) > 0)
            better = None if self.circling.any() else self._evaluated(rows, changes, reward, raised)
            # Each policy must be better in sum, so none comes back.
            if better is not None and ((better - values) / np.maximum(ties, 1e-300)).sum() > 0.25:
                self.rows, values = rows, better
                self.values = values
                continue
            self.chain.use_rows(self.rows, changes)
            if share > _WIDEST:
                return False
            share *= _WIDER
        return False

    def _start(self, reward: Floats) -> Floats:
        """Take the first policy, and return its values. Later ones only check a one-pass plan."""
        planned = plan_in_one_pass(self.model, reward, self.rows)
        if (
            planned
            and (values := self._evaluated(planned[0], None, reward, planned[1])) is not None
        ):
            self.rows = planned[0]
            return values
        self.chain.use_rows(self.rows, 0 if self.iterations else None)
        return self.chain.values(reward[self.rows], self.values)

    def _evaluated(
        self, rows: Ints, changes: int | None, reward: Floats, guess: Floats
    ) -> Floats | None:
        """The policy's values, unless its episodes are too long for floating point."""
        self.chain.use_rows(rows, changes)
        with np.errstate(all="ignore"):
            values = self.chain.values(reward[rows], guess)
        return values if self.chain.is_settled else None


def plan_in_one_pass(model: Dynamics, reward: Floats, kept: Ints) -> tuple[Ints, Floats] | None:
    """The best rows and their values, if the only loops are rows that stay put and do not earn.

    Ties go to the `kept` rows.
    """
    if not is_acyclic(model):
        return None
    rows, values = kept.astype(np.uint32), np.zeros(model.n_states)
    graph = model.first_row, *model.successors, model.discount
    # A row that stays for ever is worth a division by 0, and NaN or −∞ is never the best.
    plan_by_components(model_stages(model)[0].parts, *graph, reward, values[:0], rows, values)
    effort.add(2 * (model.transitions.nnz + model.n_rows))
    circles = stuck(model, np.bincount(rows, minlength=model.n_rows) > 0).any()
    return None if circles or not np.isfinite(values).all() else (rows, values)


@kernel
def _residuals(
    ptr: Ints,
    column: Ints,
    value: Floats,
    rows: Ints,
    ending: Floats,
    reward: Floats,
    values: Floats,
    residual: Floats,
) -> None:
    for state in range(len(values)):
        begin, end = ptr[rows[state]], ptr[rows[state] + ONE]
        gain = row_gain(column, value, begin, end, 1.0, ending[state], values[state], values)
        residual[state] = reward[state] + gain
