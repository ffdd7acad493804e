"""Planning and evaluation under a limit on the steps: one pass, backward or forward.

Vectors have a block for each step. The transitions of one step serve for all.
"""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from mdp.basics import EPS, Floats, Ints, Sparse
from mdp.dynamics._chain import Chain
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._planner import Method, Planner
from mdp.linalg import ONE, kernel, pull, push, split, threads_for

_BATCH = 1 << 24  # multiply-adds between returns to Python, which alone sees Ctrl-C
_NEGLIGIBLE = 1e-290  # smaller flows are dropped, which spares denormal arithmetic
_TRUSTED, _DRIFT_ROUNDING = 0.999, 8 * EPS  # a lead and a drift both allow for their rounding
_WORTH_TESTING, _BETWEEN_TRIALS = 0.25, 32  # the share of states skipped, and steps
_NO_ROWS, _NO_CHANCES = np.empty(0, np.uint32), np.empty(0)


class Stepwise(Protocol):
    """`n_steps` copies of the states and rows of `source`, each leading into the next."""

    @property
    def n_steps(self) -> int: ...
    @property
    def source(self) -> Dynamics: ...


def spans(model: Stepwise, most: int = _BATCH) -> Iterator[tuple[int, int]]:
    """The steps in consecutive ranges, each of about `most` transitions and rows."""
    length = max(most // (model.source.transitions.nnz + model.source.n_rows), 1)
    for first in range(0, model.n_steps, length):
        yield first, min(first + length, model.n_steps)


def flow_depth(model: Stepwise) -> int:
    """A bound on the roundings that each step adds to the visits, in which nothing cancels."""
    step = model.source
    arrivals = np.bincount(step.transitions.indices, minlength=1).max()
    return int(arrivals + np.diff(step.state_ptr).max() + 20)


class StepChain(Chain):
    """One policy's chain. Its solves are exact, so guesses and tolerances play no part."""

    def __init__(self, model: Any, horizon: float | None = None) -> None:
        self.model = model
        self._steps: Stepwise = model
        self._rows, self._chances = _NO_ROWS, _NO_CHANCES

    def use_rows(self, rows: Ints, changes: int | None = None) -> None:
        self._rows, self._chances = rows, _NO_CHANCES

    def use(self, row_probabilities: Floats) -> None:
        self._rows, self._chances = _NO_ROWS, np.require(row_probabilities, requirements=["C", "W"])

    def values(self, reward: Floats, guess: Floats | None = None, tol: float = 0.0) -> Floats:
        return self._solved(np.array(reward, np.float64), forward=False)

    def visits_and_error(
        self, guess: Floats | None, tol: float, source: Floats | None = None
    ) -> tuple[Floats, float]:
        visits = self._solved(np.array(self.model.start if source is None else source), True)
        return visits, 4 * EPS * self.model.horizon * float(visits.sum())

    def correct(self, solution: Floats, residual: Floats, reduction: float, forward: bool) -> None:
        solution += self._solved(residual, forward)

    def square(self) -> Sparse:
        if len(self._rows):
            return self.model.transitions[self._rows.view(np.int32)]
        model = self.model
        parts = self._chances, np.arange(model.n_rows), model.state_ptr
        return sp.csr_array(parts, shape=(model.n_states, model.n_rows)) @ model.transitions

    def _solved(self, x: Floats, forward: bool) -> Floats:
        step, ranges = self._steps.source, list(spans(self._steps))
        graph = step.first_row, *step.successors, step.discount
        for first, last in ranges if forward else reversed(ranges):
            _pass(first, last, *graph, self._rows, self._chances, forward, x)
        return x


class StepPlanner(Planner):
    """Backward induction. A reward may be given for one step's rows, and then holds at all."""

    starts_warm = False

    def __init__(self, model: Any, horizon: float | None = None) -> None:
        self._steps: Stepwise = model
        self.model, self.horizon, self.chain = model, model.horizon, StepChain(model)
        self.rows, self.values = np.zeros(model.n_states, np.uint32), np.zeros(model.n_states)
        self.iterations, self.low, self.high, self.rounding = 0, -np.inf, np.inf, 0.0
        self._terms = int(np.diff(model.source.transitions.indptr).max()) + 3
        self.chain.use_rows(self.rows)

    def run(
        self, reward: Floats, tol: float, method: Method = "auto", most_iterations: int = 100_000
    ) -> bool:
        step, trend = self._steps.source, (0.0,) * 5
        work = step.transitions.nnz + step.n_rows
        graph = step.first_row, *step.successors, step.discount, step.may_end, self._terms
        arrays = reward, np.zeros(step.n_states), np.zeros(step.n_states), self.values, self.rows
        # Threads share one step at a time.
        for span in reversed(list(spans(self._steps, 0 if threads_for(work) > 1 else _BATCH))):
            parts = split(_induce, step.n_states, work, *span, *graph, *trend, *arrays)
            trend = tuple(map(max, zip(*parts, strict=True)))
        largest = trend[0]
        self.low = self.high = 0.0
        self.rounding = self._terms * EPS * 2 * largest * self.horizon
        self.iterations += 1
        return True


@kernel
def _induce(
    begin: int,
    end: int,
    first: int,
    last: int,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    may_end: bool,
    terms: int,
    largest: float,
    rise: float,
    fall: float,
    drift: float,
    skipped: float,
    reward: Floats,
    nothing: Floats,
    safe_until: Floats,
    values: Floats,
    rows: Ints,
) -> tuple[float, float, float, float, float]:
    """The best row and value of some states, from step `last − 1` down.

    From one step to the next, a row gains on another by at most the span of the values' change,
    which is their greatest `rise` plus their greatest `fall`. `drift` adds those spans up, and a
    state's other rows are skipped until it has used up the best one's lead (Hastings's test).
    Returns those three, the `largest` value and the share of states `skipped`, for the next call.
    """
    S, R = len(nothing), len(ptr) - 1
    may_skip = len(reward) == R and len(value) >= 2 * R  # short rows cost less than the test
    for t in range(last - 1, first - 1, -1):
        ahead = values[(t + 1) * S :] if (t + 1) * S < len(values) else nothing
        paid = reward[t * R :] if len(reward) > R else reward
        now, chosen = values[t * S :], rows[t * S :]
        drift += discount * (rise + fall) + _DRIFT_ROUNDING * (terms * largest + drift)
        is_testing = may_skip and (skipped > _WORTH_TESTING or t % _BETWEEN_TRIALS < 2)
        rise = fall = 0.0 if may_end else -np.inf
        skipped = 0.0
        for state in range(np.uint64(begin), np.uint64(end)):
            if is_testing and drift < safe_until[state]:
                best_row = np.uint64(chosen[state + np.uint64(S)]) - np.uint64((t + 1) * R)
                best = pull(column, value, ptr[best_row], ptr[best_row + ONE], ahead)
                best, skipped = paid[best_row] + discount * best, skipped + 1
            else:
                best_row, best, second = np.uint64(first_row[state]), -np.inf, -np.inf
                for row in range(np.uint64(first_row[state]), np.uint64(first_row[state + ONE])):
                    total = pull(column, value, ptr[row], ptr[row + ONE], ahead)
                    total = paid[row] + discount * total
                    if is_testing:
                        second = max(min(total, best), second)
                    best_row = np.uint64(row) if total > best else best_row
                    best = max(total, best)
                if is_testing:
                    safe_until[state] = drift + _TRUSTED * (best - second)
            now[state], chosen[state] = best, best_row + np.uint64(t * R)
            largest = max(largest, abs(best))
            if is_testing:
                rise, fall = max(rise, best - ahead[state]), max(fall, ahead[state] - best)
        if not is_testing:
            rise = fall = 2 * largest
        skipped /= end - begin
    return largest, rise, fall, drift, skipped


@kernel
def _pass(
    first: int,
    last: int,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    rows: Ints,
    chances: Floats,
    forward: bool,
    x: Floats,
) -> None:
    """Push visits on, or pull values back, under `rows` or else under `chances`."""
    S, R = len(first_row) - 1, len(ptr) - 1
    last = min(last, len(x) // S - 1)
    for turn in range(first, last):
        t = turn if forward else first + last - 1 - turn
        now, ahead = x[t * S :], x[(t + 1) * S :]
        for state in range(S):
            if forward and abs(now[state]) < _NEGLIGIBLE:
                continue
            begin, end = np.int64(first_row[state]), np.int64(first_row[state + 1])
            if len(rows):
                begin = np.int64(rows[t * S + state]) - t * R
                end = begin + 1
            for row in range(np.uint64(begin), np.uint64(end)):
                share = discount if len(rows) else discount * chances[np.uint64(t * R) + row]
                if share != 0 and forward:
                    push(column, value, ptr[row], ptr[row + ONE], share * now[state], ahead)
                elif share != 0:
                    now[state] += share * pull(column, value, ptr[row], ptr[row + ONE], ahead)
