"""The most that any policy earns under some weights, and what each logged action gives up."""

from typing import NamedTuple

import numpy as np

from mdp.basics import EPS, Floats
from mdp.dynamics import Planner, check_length, row_advantages
from mdp.logs._estimate import Estimator
from mdp.model import Ending, standard
from mdp.planning import highest_values

_PLANNING_ERROR = 1e-9  # of the largest logged value


class Optimum(NamedTuple):
    """Bounds on the worth of the start and of any state, and at most each logged step's loss."""

    best: float
    onward: float
    losses: Floats


class Optima:
    """Plans on the model of some logs, for one vector of weights after another."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator, self._features = estimator, standard(estimator.features)
        self._planner = Planner(self._features.model)
        self.horizon = self._features.model.horizon

    def of(self, weights: Floats) -> Optimum:
        """The optimum for the reward `weights·φ`."""
        estimator, features, planner = self._estimator, self._features, self._planner
        model, reward = features.model, features.planned_reward(weights)
        logged = estimator.features.reward(weights)[estimator.logged_rows]
        planner.values[:] = 0
        planner.run(reward, _PLANNING_ERROR * np.abs(logged).max(initial=0))
        values, slack = planner.values, max(planner.high, 0) + planner.rounding
        if model.loops:  # the planner only estimates its error
            values, slack = (
                highest_values(features, weights, values, np.ones(model.n_rows, bool), 0),
                0,
            )
            check_length(0 if np.isfinite(values).all() else np.inf)
        losses = self._by_step(reward, values) if model.n_steps else self._by_row(reward, values)
        return Optimum(float(model.start @ values + slack), float(values.max() + slack), losses)

    def _by_row(self, reward: Floats, values: Floats) -> Floats:
        model, own = self._features.model, self._estimator.model
        advantages, rounding = row_advantages(model, reward, values)
        losses = np.zeros(own.n_rows + 1)  # the last is for steps with no action
        rows = model.source_rows if isinstance(model, Ending) and model is not own else slice(-1)
        losses[rows] = np.maximum(-advantages - rounding, 0)
        return losses[self._estimator.steps.rows]

    def _by_step(self, reward: Floats, values: Floats) -> Floats:
        model, logs, rows = self._estimator.model, self._estimator.logs, self._estimator.steps.rows
        by_step, losses = values.reshape(-1, model.n_states), np.zeros(logs.n_steps)
        for step in range(min(len(by_step), logs.lengths.max())):
            places = logs.ptr[:-1][logs.lengths > step] + step
            taken = rows[places := places[rows[places] >= 0]]
            ahead = by_step[step + 1] if step + 1 < len(by_step) else np.zeros(model.n_states)
            advantages, rounding = row_advantages(model, reward, ahead)
            now, then = (v[model.row_state[taken]] for v in (by_step[step], ahead))
            rounding = rounding[taken] + 2 * EPS * (np.abs(now) + np.abs(then))
            losses[places] = np.maximum(now - then - advantages[taken] - rounding, 0)
        return losses
