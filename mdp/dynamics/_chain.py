"""The Markov chain of one policy, and warm solves of its two linear systems.

Values solve `V = r + γ·P·V` and visits solve `x = D + γ·Pᵀ·x`. Both are refined from a guess by
corrections. Those come from a band LU if the band is narrow, or else one strongly connected
component at a time if there are several, and otherwise from sweeps.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from mdp.basics import EPS, Floats, Ints, Rows, Sparse, frozen
from mdp.dynamics._components import Stage, cross_exits, model_stages, policy_stages
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._elimination import block_workspace, solve_by_components
from mdp.dynamics._residuals import imbalance
from mdp.linalg import Stall, Sweeper, band, effort, kernel, sweeps

_BAND_COST = 40  # multiply-adds of a band factorisation that are worth one of a sweep
_FEW_SUCCESSORS = 2.5  # of a row; with more, a policy's graph is seldom more split than the model's
_PATIENCE = 20  # corrections without progress, short of rounding


class Chain:
    """Holds one policy at a time, and the workspace to solve it. Not shared between threads.

    A model may name a kind of its own in its `backend`, and `Chain(model)` is then one of those.
    """

    def __new__(cls, model: Any, horizon: float | None = None) -> Self:
        kind = model.backend.chain if cls is Chain and horizon is None else None
        return super().__new__(kind or cls)

    def __init__(self, model: Dynamics, horizon: float | None = None) -> None:
        size = model.n_states
        self.model = model
        self._horizon = horizon or model.horizon  # given while the model is still finding its own
        self._is_prepared = False
        self._sweeper: Sweeper | None = None
        self._changes = 0  # since the sweeper last held the policy
        self._policies = self._next_search = 0  # solved so far, and when to look for components
        self._square: Sparse = None
        if "band" not in model.analyses:
            model.analyses["band"] = band.widths(model.first_row, *model.successors[:2])
        self._down, up = model.analyses["band"]
        is_narrow = self._down * up + 4 * (self._down + up) <= _BAND_COST * (
            model.transitions.nnz / model.n_rows + 4
        )
        self.stages = model_stages(model)
        is_narrow &= not self.stages or any(stage.is_core for stage in self.stages)
        self._band = np.empty((size, self._down + up + 1)) if is_narrow else None

    def use_rows(self, rows: Ints, changes: int | None = None) -> None:
        """Take one row in each state. `changes` counts the states that differ from before."""
        self._hold(self.model.successors, rows, changes)

    def use(self, row_probabilities: Floats) -> None:
        """Take each row with the given probability."""
        model, rows = self.model, np.empty(self.model.n_states, np.uint32)
        chances = np.require(row_probabilities, np.float64, ["C", "W"])
        source = model.successors
        if not (room := _count_mixed(model.first_row, source.ptr, chances, rows)):
            self.use_rows(rows)
            return
        mixed = Rows(np.empty(len(rows) + 1, np.uint32), np.empty(room, np.uint32), np.empty(room))
        used = _mix(model.first_row, *source, chances, np.zeros(len(rows), np.uint32), *mixed)
        mixed = Rows(frozen(mixed.ptr), frozen(mixed.column[:used]), frozen(mixed.value[:used]))
        self._hold(mixed, np.arange(len(rows), dtype=np.uint32), None)

    def values(self, reward: Floats, guess: Floats | None = None, tol: float = 0.0) -> Floats:
        """The values of a reward per state, to within `tol` in every state or else to rounding."""
        matrix = self.square()

        def measure(values: Floats, residual: Floats) -> tuple[float, float]:
            residual[:] = reward + self.model.discount * (matrix @ values) - values
            return float(np.abs(residual).max()), float(np.abs(values).max())

        return self._refine(measure, guess, tol, forward=False)[0]

    def visits(
        self, guess: Floats | None = None, tol: float = 0.0, source: Floats | None = None
    ) -> Floats:
        """Each state's discounted visits, to within `tol` in total or else to rounding."""
        return self.visits_and_error(guess, tol, source)[0]

    def visits_and_error(
        self, guess: Floats | None, tol: float, source: Floats | None = None
    ) -> tuple[Floats, float]:
        """The visits from `source`, by default the start, and a bound on their total error."""
        start = self.model.start if source is None else source.view()
        start.flags.writeable = False  # one compiled signature serves both

        def measure(visits: Floats, residual: Floats) -> tuple[float, float]:
            return imbalance(
                *self._source, self._rows, self.model.discount, start, visits, residual
            )

        return self._refine(measure, guess, tol, forward=True)

    def correct(self, solution: Floats, residual: Floats, reduction: float, forward: bool) -> None:
        """Add to `solution` a correction that shrinks its residual by about `reduction`.

        `forward` is for visits, and otherwise it is for values. The residual is overwritten.
        """
        if not (forward or self.model.may_end or self.model.discount == 1):
            sweeps.remove_mean(residual, self._horizon, solution)
        policy = *self._source, self._rows, self.model.discount
        if not self._is_prepared:
            self._prepare()
        if self._band is not None:
            band.solve(self._band, self._down, forward, residual)
            effort.add(2 * self._band.size)
        elif self._own_stages:
            size, stages = float(np.abs(residual).max()), self._own_stages
            for stage, sweeper in reversed(stages) if forward else stages:
                if sweeper is None:
                    solve_by_components(stage.parts, *policy, forward, block_workspace(), residual)
                else:
                    self._solve_core(stage, sweeper, residual, reduction * size, forward)
            effort.add(2 * self._sweep_work)
        else:
            assert self._sweeper is not None
            self._sweeper.correct(solution, residual, reduction, forward)
            return
        solution += residual

    def _prepare(self) -> None:
        source, rows, discount = self._source, self._rows, self.model.discount
        self._is_prepared = True
        if self._band is not None:
            band.factorise(*source, rows, discount, self._down, self._band)
            effort.add(2 * self._band.size)
            return
        stages, self._policies = self.stages, self._policies + 1
        is_sparse = len(source.value) < _FEW_SUCCESSORS * len(source.ptr)
        if not stages and is_sparse and self._policies > self._next_search:
            stages = policy_stages(source, rows)
            self._next_search = 0 if stages else 4 * self._policies
        self._own_stages = [(stage, self._core_sweeper(stage)) for stage in stages]
        if not stages:
            self._sweeper = self._sweeper or Sweeper(len(rows), discount, self._horizon)
            self._sweeper.hold(source, rows, self._changes)
            self._changes = 0

    def _core_sweeper(self, stage: Stage) -> Sweeper | None:
        if not stage.is_core:
            return None
        inside, size = stage.inside(self._source, self._rows[stage.states]), len(stage.states)
        sweeper = Sweeper(size, self.model.discount, self._horizon)
        sweeper.hold(inside, np.arange(size, dtype=np.uint32), size)
        return sweeper

    def _solve_core(
        self, stage: Stage, sweeper: Sweeper, x: Floats, allowed: float, forward: bool
    ) -> None:
        """Solve for the core's part of x in place, leaving a residual of about `allowed`."""
        states = stage.states.view(np.int32)
        exits = stage.parts, *self._source, self._rows[states], self.model.discount, forward
        given, solved = x[states], np.zeros(len(states))
        if not forward:
            cross_exits(*exits, given, x)
        if (size := float(np.abs(given).max())) > 0:
            sweeper.correct(solved, given, min(allowed / size, 0.1), forward)
        x[states] = solved
        if forward:
            cross_exits(*exits, solved, x)

    def _hold(self, source: Rows, rows: Ints, changes: int | None) -> None:
        self._source, self._rows = source, rows
        self._changes += len(rows) if changes is None else changes
        self._is_prepared, self._square = False, None
        self._sweep_work = len(source.value) * len(rows) // len(source.ptr) + 2 * len(rows)

    def square(self) -> Sparse:
        """The (S, S) transition matrix."""
        if self._square is None:
            matrix = self._source.as_matrix(len(self._rows))
            is_square = matrix.shape[0] == len(self._rows)
            self._square = matrix if is_square else matrix[self._rows.view(np.int32)]
        return self._square

    def _refine(
        self,
        measure: Callable[[Floats, Floats], tuple[float, float]],
        guess: Floats | None,
        tol: float,
        forward: bool,
    ) -> tuple[Floats, float]:
        size, horizon = self.model.n_states, self._horizon
        solution = np.zeros(size) if guess is None else np.array(guess, dtype=np.float64)
        residual, stall = np.empty(size), Stall()
        while True:
            norm, magnitude = measure(solution, residual)
            goal = max(tol / horizon, 2 * EPS * magnitude)
            at_rounding = norm < 1e3 * EPS * magnitude
            effort.add(self._sweep_work)
            is_stalled = stall.after(norm) > (0 if at_rounding else _PATIENCE)
            if norm <= goal or is_stalled or effort.is_spent:
                return solution, horizon * (norm + 4 * EPS * magnitude)
            self.correct(solution, residual, 0.5 * goal / norm, forward)


@kernel
def _count_mixed(first_row: Ints, ptr: Ints, chances: Floats, rows: Ints) -> int:
    """Room for the mixed rows, or 0 if every state is sure of one, which is then in `rows`."""
    room, sure = 1, 0
    for state in range(len(rows)):
        taken = 0
        for row in range(first_row[state], first_row[state + 1]):
            if chances[row] != 0:
                rows[state] = row
                room += int(np.int64(ptr[row + 1] - ptr[row]))
                taken += 1
        sure += taken == 1 and chances[rows[state]] == 1
    return 0 if sure == len(rows) else room


@kernel
def _mix(
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    chances: Floats,
    after: Ints,
    new_ptr: Ints,
    new_column: Ints,
    new_value: Floats,
) -> int:
    """Add up each state's rows. `after` holds the place after each column's latest entry."""
    new_ptr[0] = used = 0
    for state in range(len(after)):
        for row in range(first_row[state], first_row[state + 1]):
            if chances[row] != 0:
                for j in range(ptr[row], ptr[row + 1]):
                    if after[column[j]] > new_ptr[state]:
                        new_value[after[column[j]] - 1] += chances[row] * value[j]
                    else:
                        new_column[used], new_value[used] = column[j], chances[row] * value[j]
                        used += 1
                        after[column[j]] = used
        new_ptr[state + 1] = used
    return used
