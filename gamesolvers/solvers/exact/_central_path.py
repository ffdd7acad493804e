"""Newton steps along the central path of the occupancy LP.

    maximise B    subject to    Fᵀx = D,    Φᵀx − s − B = μ_E,    x, s ≥ 0
    dual:                       z = F·V − Φ·w ≥ 0,    w ≥ 0,    Σw = 1

x and s share one vector, and z and w another. A step is Mehrotra's predictor and corrector, then
Gondzio's centring corrections, all on one factorisation. The start is scaled to mean 1.
"""

from typing import NamedTuple

import numpy as np

from gamesolvers.driver import budget
from gamesolvers.game import Game
from gamesolvers.solvers.exact._normal_equations import NormalEquations
from mdp.basics import EPS, Floats

_FEATURES_BARRIER = 0.1  # against that of the rows; with less, the weights jam at zero early
_TO_BOUNDARY = 0.99
_CENTRING_CORRECTIONS = 2
_MOST_REFINEMENTS = 20
# Where the expert is itself optimal, the features' pivots sink below rounding. A proximal term,
# and a boost of those pivots by the size of their noise, keep the factor good as a preconditioner.
_PROXIMAL = 1e-8
_MOST_BOOST = 1e-8


class _Point(NamedTuple):
    primal: Floats
    dual: Floats
    values: Floats
    margin: float

    def plus(self, move: "_Point", primal_step: float, dual_step: float) -> "_Point":
        return _Point(
            self.primal + primal_step * move.primal,
            self.dual + dual_step * move.dual,
            self.values + dual_step * move.values,
            self.margin + primal_step * move.margin,
        )


class CentralPath:
    """The current iterate, which need not be feasible. `tilt·margins` is added to the objective."""

    def __init__(self, game: Game, equations: NormalEquations) -> None:
        model, uniform = game.model, np.full(game.k, 1 / game.k)
        self._game, self._equations, self._rows = game, equations, model.n_rows
        self.tilt = np.zeros(game.k)
        self._outflow = equations.flow.T
        self._mass = float(model.n_states)
        self._wanted = self._mass * np.append(model.start, -game.expert_expectations)
        unit = float(game.features.reward(uniform, absolute=True).max()) or 1.0
        barrier = max(1.0, _FEATURES_BARRIER * model.n_rows / game.k)
        self._barrier = np.append(np.ones(model.n_rows), np.full(game.k, barrier))
        self._proximal = np.append(
            np.full(model.n_rows, _PROXIMAL * unit / game.horizon), 0 * uniform
        )
        x, z = 10 * game.horizon * model.n_states / model.n_rows, 3 * unit
        dual = np.append(np.full(model.n_rows, z), uniform)
        primal = x * z * self._barrier / dual
        # The slacks and B start feasible.
        margins = game.features.expectations(primal[: self._rows]) + self._wanted[model.n_states :]
        margin = float(margins.min() - primal[-1])
        primal[self._rows :] = margins - margin
        self._point = _Point(primal, dual, np.zeros(model.n_states), margin)
        self.duality_gap = _dot(self._point.primal, dual) / self._mass

    @property
    def occupancy(self) -> Floats:
        """x, in the game's units."""
        return self._point.primal[: self._rows] / self._mass

    @property
    def dual(self) -> tuple[Floats, Floats]:
        """w and V."""
        return self._point.dual[self._rows :] + self.tilt, self._point.values

    def step(self, tolerance: float) -> bool:
        """Move on. False if the arithmetic breaks down, which leaves the iterate as it was."""
        with np.errstate(all="ignore"):
            try:
                point = self._next(tolerance)
            except np.linalg.LinAlgError:
                return False
            gap = _dot(point.primal, point.dual) / self._mass
            if not gap + np.abs(point.values).max() + point.dual.max() + point.primal.max() < 1e140:
                return False
        self._point, self.duality_gap = point, gap
        return True

    def _next(self, tolerance: float) -> _Point:
        point, rows, features = self._point, self._rows, self._game.features
        primal, dual = point.primal, point.dual
        self._ratio = ratio = primal / (dual + self._proximal * primal)
        boost = features.magnitudes * features.expectations(ratio[:rows], absolute=True)
        self._equations.factorise(
            ratio[:rows], ratio[rows:] + min(EPS * self._game.horizon**2, _MOST_BOOST) * boost
        )
        feasible_dual = self._slacks(point.values, dual[rows:], self.tilt)
        dual_residual, infeasibility = feasible_dual - dual, self._infeasibility(point)

        def direction(products: Floats) -> tuple[_Point, float, float]:
            """The Newton step towards these primal·dual products, and how far it can go."""
            guess = ratio * (products / primal - feasible_dual)
            move = self._repair(
                infeasibility + self._effect(guess, 0.0), 1 - dual[rows:].sum(), guess
            )
            move.dual[:] += dual_residual
            return move, _reach(primal, move.primal), _reach(dual, move.dual)

        move, a, b = direction(np.zeros(len(dual)))
        total = self.duality_gap * self._mass
        shrinkage = _dot(primal + a * move.primal, dual + b * move.dual) / total
        goal = (shrinkage**3 * total / self._barrier.sum()) * self._barrier
        products = goal - move.primal * move.dual
        move, a, b = direction(products)
        for _ in range(_CENTRING_CORRECTIONS):
            if min(a, b) > 0.9:
                break
            trial = primal + min(1.3 * a + 0.2, 1) * move.primal
            trial *= dual + min(1.3 * b + 0.2, 1) * move.dual
            products += np.maximum(trial.clip(0.1 * goal, 10 * goal) - trial, -10 * goal)
            other, c, d = direction(products)
            if c + d < a + b + 0.02:
                break
            move, a, b = other, c, d

        allowed = max(budget.EVALUATION * tolerance, budget.NEGLIGIBLE * self.duality_gap)
        refined = self._refined(move, infeasibility, allowed)
        if refined is not move:
            move, a, b = refined, _reach(primal, refined.primal), _reach(dual, refined.dual)
        return point.plus(move, a, b)

    def _refined(self, move: _Point, infeasibility: Floats, allowed: float) -> _Point:
        """Remove what the factor left of the primal residual, by conjugate gradients."""
        game, size = self._game, self._game.model.n_states
        residual = infeasibility + self._effect(move.primal, move.margin)
        best, least = move, np.inf
        earlier: list[tuple[_Point, Floats, float]] = []

        def times(point: _Point, effect: Floats) -> float:
            return _dot(point.values, effect[:size]) + _dot(point.dual[self._rows :], effect[size:])

        for _ in range(_MOST_REFINEMENTS):
            # What all features share is only a shift of B.
            shared = residual[size:].mean()
            residual[size:] -= shared
            move = move._replace(margin=move.margin - shared) if earlier else move
            harm = np.abs(residual[:size]).sum() * game.horizon * game.features.largest
            harm += np.abs(residual[size:]).max()
            if harm < least:
                best, least = move, harm
            if harm < allowed * self._mass:
                break
            repair = self._repair(residual, 0.0, 0.0)
            for other, its_effect, energy in earlier:
                overlap = times(repair, its_effect) / energy
                repair = repair.plus(other, -overlap, -overlap)
            effect = self._effect(repair.primal, repair.margin)
            if not (energy := times(repair, effect)) < 0:
                break
            earlier.append((repair, effect, energy))
            amount = -times(repair, residual) / energy
            move, residual = move.plus(repair, amount, amount), residual + amount * effect
        return best

    def _repair(self, residual: Floats, total: float, guess: Floats | float) -> _Point:
        """The move that adds to `guess` what cancels a primal residual, and `total` to Σw."""
        size = self._game.model.n_states
        values, weights, margin = self._equations.solve(residual[:size], residual[size:], total)
        dual = self._slacks(values, weights)
        primal = guess - self._ratio * dual
        dual += self._proximal * primal
        return _Point(primal, dual, values, -margin)

    def _slacks(self, values: Floats, weights: Floats, tilt: Floats | float = 0.0) -> Floats:
        z = self._equations.flow @ values
        z -= self._game.features.reward(weights + tilt)
        return np.concatenate([z, weights])

    def _effect(self, primal: Floats, margin: float) -> Floats:
        """The left sides of the primal equations."""
        x, s = primal[: self._rows], primal[self._rows :]
        return np.concatenate([self._outflow @ x, s + margin - self._game.features.expectations(x)])

    def _infeasibility(self, point: _Point) -> Floats:
        return self._effect(point.primal, point.margin) - self._wanted


def _reach(point: Floats, move: Floats) -> float:
    """The step, at most 1, that stops just short of the boundary."""
    return _TO_BOUNDARY / max(-float((move / point).min()), _TO_BOUNDARY)


def _dot(left: Floats, right: Floats) -> float:
    return float(np.einsum("i,i", left, right))  # BLAS would wake its threads
