"""Planning by value iteration, policy iteration and modified policy iteration.

All three alternate a greedy sweep with a correction of the values, and differ in how exactly that
correction evaluates the greedy policy. With ρ the Bellman residual, the optimal values and the
greedy policy's values both lie between `V + h·min ρ` and `V + h·max ρ`, which is the error bound.
"""

from typing import Any, Literal, Self

import numpy as np

from mdp.basics import EPS, Floats
from mdp.dynamics._chain import Chain
from mdp.dynamics._climb import climb
from mdp.dynamics._core import core_of
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._elimination import block_workspace, plan_by_components
from mdp.dynamics._residuals import improve, relax
from mdp.linalg import effort, split

Method = Literal["auto", "value", "policy", "modified"]

# Shares of the tolerance. They steer the work, and the error is measured afterwards.
_TIE_SHARE = 0.2  # what keeping a row that is nearly the best may cost
_CORE_SHARE = 0.5  # what one core may leave
_PAST_THE_GOAL = 0.3  # what an evaluation aims for, so that it is the last

_LOOSEST_REDUCTION = 0.1  # of the residual, in one evaluation
_PER_MOVED = 30  # times the share of states that changed: a policy in flux needs no more exact one
_SLOW_STEPS = 6  # iterations, after which gains are being passed along too slowly
_FEW_MOVED = 0.01  # of the states
_WORTH_FOLLOWING = 1e-4  # of the largest gain
_LONG_ROW = 64  # with rows this long, chains mix fast and greedy sweeps are the main cost
_PATIENCE = 8  # iterations without a smaller residual before evaluation is made more exact
_UNDERFLOW = 1e-270  # an error that is as good as none, since sweeps skip the tiniest residuals


class Planner:
    """Plans for one reward after another, each time from the last policy and values.

    A model may name a kind of its own in its `backend`, and `Planner(model)` is then one of those.
    """

    starts_warm = True  # whether a guess at `values` saves work

    def __new__(cls, model: Any, horizon: float | None = None) -> Self:
        kind = model.backend.planner if cls is Planner and horizon is None else None
        return super().__new__(kind or cls)

    def __init__(self, model: Dynamics, horizon: float | None = None) -> None:
        self.model = model
        self.horizon = model.horizon if horizon is None else horizon
        self.chain = Chain(model, horizon)
        self.rows = np.array(model.first_row[:-1])
        self.values = np.zeros(model.n_states)
        self.iterations = 0
        self.low, self.high = -np.inf, np.inf  # optimal values are within values + (low, high)
        self.rounding = 0.0  # how far rounding may have moved `low` and `high`
        self._residual = np.empty(model.n_states)
        self._terms = int(np.diff(model.transitions.indptr).max()) + 3
        self._cores: dict[int, Planner] = {}
        self.chain.use_rows(self.rows)

    @property
    def best_value(self) -> float:
        """No policy earns more than this from the start, under the last reward."""
        return float(np.einsum("i,i", self.model.start, self.values)) + self.high + self.rounding

    def run(
        self, reward: Floats, tol: float, method: Method = "auto", most_iterations: int = 100_000
    ) -> bool:
        """Bring `high − low` within `tol`, or to rounding. False if the iterations run out."""
        least, stalls, peak = np.inf, 0, 0.0
        # Accuracy is relative to the values, so they would decay towards zero for ever.
        if not (tol or reward.any()):
            self.values[:] = 0
        if method == "auto" and self.chain.stages:
            self._plan_by_stages(reward, tol, most_iterations)
        reduction = 0.0 if method == "policy" else _LOOSEST_REDUCTION
        for step in range(most_iterations):
            changes, largest = self._improve(reward, tol)
            error = self.high - self.low
            stalls = 0 if error < (0.5 if error < self.rounding else 1) * least else stalls + 1
            least = min(least, error)
            goal = max(tol - 2 * self.rounding, 4 * EPS * largest * self.horizon, _UNDERFLOW)
            # Near γ = 1, rounding in the values makes ties look like gains for ever.
            noise = self.rounding * (self.horizon if stalls > 4 * _PATIENCE else 1)
            if error <= goal or (stalls > 1 and error <= 4 * noise):
                return True
            if effort.is_spent:
                return False
            if largest < EPS * (peak := max(peak, largest)):  # so too if all costs can be avoided
                self.values[:], least, peak = 0, np.inf, 0.0
                continue
            if method == "value":
                self.values += self._residual
                continue
            # Rough evaluation can cycle. Exact evaluation cannot, so it comes to that in the end.
            if step >= _PATIENCE and stalls and stalls % (_PATIENCE // 2) == 0:
                reduction *= _LOOSEST_REDUCTION
            if stalls and reduction and largest > 4 * self.horizon * np.abs(reward).max():
                # Rough evaluation has led beyond any possible value. Exact evaluation cannot.
                self.values[:], reduction = 0, 0.0
                continue
            needed = _PAST_THE_GOAL * goal / error * reduction / _LOOSEST_REDUCTION
            moved = changes / len(self.rows)
            wanted = max(needed, min(reduction, _PER_MOVED * moved)) if reduction else 0.0
            self.chain.correct(self.values, self._residual, wanted, False)
            # A policy that is slow to settle is passing news along one state an iteration.
            is_far = moved < _FEW_MOVED and (stalls > 1 or step >= 3 * _SLOW_STEPS)
            is_spreading = step >= _SLOW_STEPS or (moved > _FEW_MOVED and self._terms < _LONG_ROW)
            if method == "auto" and changes and (is_far or is_spreading):
                self._spread(reward, error, is_far)
        self._improve(reward, tol)
        return False

    def be_greedy(self, reward: Floats) -> None:
        """Take the best rows for the `values` as they are."""
        self._improve(reward, 0.0)

    def _spread(self, reward: Floats, error: float, is_far: bool) -> None:
        """Greedy sweeps in place. If gains have far to go, follow them too."""
        model = self.model
        if not is_far:
            relax(model.first_row, *model.successors, model.discount, reward, self.values)
            effort.add(2 * self._work)
            return
        if "leaks" not in model.analyses:
            model.analyses["leaks"] = 1 - model.discount * model.transitions.sum(axis=1)
        ties = np.full(model.n_states, _WORTH_FOLLOWING * error / self.horizon)
        if changes := climb(model, model.analyses["leaks"], reward, ties, self.values, self.rows):
            self.chain.use_rows(self.rows, changes)

    @property
    def _work(self) -> int:
        """Of a greedy sweep."""
        return len(self.model.successors.value) + self.model.n_rows

    def _plan_by_stages(self, reward: Floats, tol: float, most_iterations: int) -> None:
        """Plan each stage once all that it leads to is planned."""
        model = self.model
        graph = model.first_row, *model.successors, model.discount
        for index, stage in enumerate(self.chain.stages):
            if not stage.is_core:
                workspace = block_workspace()
                plan_by_components(stage.parts, *graph, reward, workspace, self.rows, self.values)
                continue
            core: Any = core_of(model, index, stage)
            if index not in self._cores:
                self._cores[index] = Planner(core, self.horizon)
            planner = self._cores[index]
            planner.values[:] = self.values[core.states]
            planner.run(
                core.reward(reward, self.values), _CORE_SHARE * tol, "auto", most_iterations
            )
            shift = 0.0 if core.may_end else (planner.low + planner.high) / 2
            self.values[core.states] = planner.values + shift
            self.rows[core.states] = core.rows[planner.rows.view(np.int32)]
        effort.add(2 * self._work)
        self.chain.use_rows(self.rows)

    def _improve(self, reward: Floats, tol: float) -> tuple[int, float]:
        model = self.model
        parts = split(
            improve,
            model.n_states,
            self._work,
            model.first_row,
            *model.successors,
            model.discount,
            reward,
            _TIE_SHARE * tol / self.horizon,
            self.values,
            self.rows,
            self._residual,
        )
        low, high, largest, changes = parts[0]
        for part in parts[1:]:
            low, high = min(low, part[0]), max(high, part[1])
            largest, changes = max(largest, part[2]), changes + part[3]
        if model.may_end:  # the end is a state with residual 0
            low, high = min(low, 0.0), max(high, 0.0)
        self.low, self.high = self.horizon * low, self.horizon * high
        size = 2 * largest + max(-self.low, self.high)
        self.rounding = self._terms * EPS * size * self.horizon
        self.iterations += 1
        if changes:
            self.chain.use_rows(self.rows, changes)
        return changes, largest
