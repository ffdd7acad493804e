"""Newton steps along the central path of the occupancy LP.

    maximise B + tilt·g − caps·z    subject to    Fᵀx = D,    g = Φᵀx − μ_E,    x ≥ 0

and the adversary's rows, which for the simplex are `B + s = g`. The dual is `F·V − Φ·w ≥ 0`, for
weights w in the set.

The variables from 0 up share one vector, (x, s, z, y), and their duals another. A step is
Mehrotra's predictor and corrector, then Gondzio's centring corrections, all on one factorisation.
The start is scaled to mean 1. A ball is a box with one more constraint, which each step takes by
its tangent and its curvature.
"""

from typing import NamedTuple

import numpy as np

from gamesolvers.driver import budget
from gamesolvers.game import Game
from gamesolvers.programs import reach
from gamesolvers.solvers.exact._normal_equations import NormalEquations
from mdp.basics import EPS, Floats

_FEATURES_BARRIER = 0.1  # against that of the rows; with less, the weights jam at zero early
_LEAST_INSIDE = 1e-2  # of the least first dual, for a statement that leaves no room
_CENTRING_CORRECTIONS = 2
_CENTRED = 10  # the factor by which a product may be off its goal, and be left alone
_LONG_ENOUGH, _WORTH_KEEPING = 0.9, 0.02  # a step that needs no correction, and a correction's gain
_MOST_GROWTH = 1e6  # of the gap under the predictor, so that its cube cannot overflow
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

    def __init__(self, game: Game, equations: NormalEquations, centre: Floats) -> None:
        model, own = game.model, equations.rows
        self._game, self._equations, self._rows, self._own = game, equations, model.n_rows, own
        self._duals = slice(model.n_rows, model.n_rows + len(own.level))  # where s and q lie
        self._capped = slice(self._duals.stop, self._duals.stop + len(own.caps))
        self.tilt = np.zeros(game.k)
        self._outflow = equations.flow.T
        self._mass = float(model.n_states)
        self._wanted = self._mass * np.append(
            model.start, -own.lifted(game.expert_expectations) - own.floors
        )
        unit = (
            float(
                game.features.reward(
                    np.abs(centre) + np.abs(own.weights(own.inner)), absolute=True
                ).max()
            )
            / 2
            or 1.0
        )
        x, z = 10 * game.horizon * model.n_states / model.n_rows, 3 * unit
        others = self._own_slacks(own.inner, own.caps)
        others[len(others) - 1 :] += 0 if own.radius is None else own.radius / 2
        others = np.maximum(others, _LEAST_INSIDE * own.inner.min(initial=1))
        dual = np.concatenate([np.full(model.n_rows, z), others])
        barrier = max(1.0, _FEATURES_BARRIER * model.n_rows / max(len(others), 1))
        self._barrier = np.append(np.ones(model.n_rows), np.full(len(others), barrier))
        self._proximal = np.append(
            np.full(model.n_rows, _PROXIMAL * unit / game.horizon), 0 * others
        )
        primal = x * z * self._barrier / dual
        # The slacks and B start feasible, as far as they can.
        slacks, level = primal[self._duals], own.level
        room = slacks - (self._effect(primal, 0.0) - self._wanted)[model.n_states :]
        margin = (
            float(((room - slacks)[level > 0] / level[level > 0]).min()) if level.any() else 0.0
        )
        primal[self._duals] = np.maximum(room - margin * level, slacks)
        self._point = _Point(primal, dual, np.zeros(model.n_states), margin)
        self.duality_gap = _dot(self._point.primal, dual) / self._mass

    @property
    def occupancy(self) -> Floats:
        """x, in the game's units."""
        return self._point.primal[: self._rows] / self._mass

    @property
    def dual(self) -> tuple[Floats, Floats, Floats | None]:
        """The weights, V, and the part of the weights that prices floors."""
        duals, floored = self._point.dual[self._duals], self._own.floored
        prices = (
            np.bincount(floored, duals[len(duals) - len(floored) :], self._game.k)
            if len(floored)
            else None
        )
        return self._own.weights(duals) + self.tilt, self._point.values, prices  # type: ignore[return-value]

    @property
    def set_duals(self) -> Floats:
        """q, for the set's own rows."""
        return self._point.dual[self._duals.start : self._duals.stop - len(self._own.floored)]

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
        ratio = primal / (dual + self._proximal * primal)
        self._equations.rows = self._own = self._own.touching(dual[self._duals])
        # The ball's curvature acts like more slack in the rows, which is taken out of the move.
        curvature = primal[-1] / self._own.radius if self._own.radius else 0.0
        bent = slice(rows, rows + len(self._own.caps) * bool(curvature))
        self._ratio = ratio.copy() if curvature else ratio
        self._ratio[bent] += curvature
        boost = features.magnitudes * features.expectations(ratio[:rows], absolute=True)
        boost *= min(EPS * self._game.horizon**2, _MOST_BOOST)
        own, level = self._ratio[self._duals].copy(), self._own.level
        own[: len(self._own.caps)] += ratio[self._capped]
        self._equations.factorise(ratio[:rows], boost, own, ratio[self._capped.stop :])
        feasible_dual = self._slacks(point.values, dual[self._duals], self.tilt, self._own.caps)
        if curvature:
            feasible_dual[-1] = self._own.room(dual[self._duals])
        unmet = level.any() - _dot(level, dual[self._duals])
        dual_residual, infeasibility = feasible_dual - dual, self._infeasibility(point)

        def direction(products: Floats) -> tuple[_Point, float, float]:
            """The Newton step towards these primal·dual products, and how far it can go."""
            guess = ratio * (products / primal - feasible_dual)
            move = self._repair(infeasibility + self._effect(guess, 0.0), unmet, guess)
            move.primal[bent] += curvature * move.dual[bent]
            move.dual[:] += dual_residual
            return move, reach(primal, move.primal), reach(dual, move.dual)

        move, a, b = direction(np.zeros(len(dual)))
        total = self.duality_gap * self._mass
        shrinkage = _dot(primal + a * move.primal, dual + b * move.dual) / total
        shrinkage = min(abs(shrinkage), _MOST_GROWTH)
        goal = (shrinkage**3 * total / self._barrier.sum()) * self._barrier
        products = goal - move.primal * move.dual
        move, a, b = direction(products)
        for _ in range(_CENTRING_CORRECTIONS):
            if min(a, b) > _LONG_ENOUGH:
                break
            trial = primal + _longer(a) * move.primal
            trial *= dual + _longer(b) * move.dual
            least, most = goal / _CENTRED, goal * _CENTRED
            products += np.maximum(trial.clip(least, most) - trial, -most)
            other, c, d = direction(products)
            if c + d < a + b + _WORTH_KEEPING:
                break
            move, a, b = other, c, d

        allowed = max(budget.EVALUATION * tolerance, budget.NEGLIGIBLE * self.duality_gap)
        move.primal[bent] -= curvature * move.dual[bent]
        refined = self._refined(move, infeasibility, allowed)
        refined.primal[bent] += curvature * refined.dual[bent]
        if refined is not move:
            move, a, b = refined, reach(primal, refined.primal), reach(dual, refined.dual)
        return point.plus(move, *((min(a, b),) * 2 if curvature else (a, b)))

    def _refined(self, move: _Point, infeasibility: Floats, allowed: float) -> _Point:
        """Remove what the factor left of the primal residual, by conjugate gradients."""
        game, size = self._game, self._game.model.n_states
        residual = infeasibility + self._effect(move.primal, move.margin)
        best, least, level = move, np.inf, self._own.level
        earlier: list[tuple[_Point, Floats, float]] = []

        def times(point: _Point, effect: Floats) -> float:
            return _dot(point.values, effect[:size]) + _dot(point.dual[self._duals], effect[size:])

        for _ in range(_MOST_REFINEMENTS):
            # What all features share is only a shift of B.
            shared = _dot(level, residual[size:]) / (_dot(level, level) or 1.0)
            residual[size:] -= shared * level
            move = move._replace(margin=move.margin - shared) if earlier else move
            harm = np.abs(residual[:size]).sum() * game.horizon * game.features.largest
            harm += np.abs(residual[size:]).max(initial=0)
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

    def _slacks(
        self, values: Floats, duals: Floats, tilt: Floats | float = 0.0, caps: Floats | float = 0.0
    ) -> Floats:
        z = self._equations.flow @ values
        z -= self._game.features.reward(self._own.weights(duals) + tilt)
        return np.concatenate([z, self._own_slacks(duals, caps)])

    def _own_slacks(self, duals: Floats, caps: Floats | float) -> Floats:
        own = self._own
        if not (own.caps.size or own.uses.size):
            return duals
        return np.concatenate([duals, caps - duals[: len(own.caps)], duals @ own.uses])

    def _effect(self, primal: Floats, margin: float) -> Floats:
        """The left sides of the primal equations."""
        x, own = primal[: self._rows], self._own
        rows = (
            primal[self._duals]
            + margin * own.level
            - own.lifted(self._game.features.expectations(x))
        )
        if own.caps.size or own.uses.size:
            rows[: len(own.caps)] -= primal[self._capped]
            rows += own.uses @ primal[self._capped.stop :]
        return np.concatenate([self._outflow @ x, rows])

    def _infeasibility(self, point: _Point) -> Floats:
        return self._effect(point.primal, point.margin) - self._wanted


def _longer(step: float) -> float:
    """The step that a centring correction aims for."""
    return min(1.3 * step + 0.2, 1)


def _dot(left: Floats, right: Floats) -> float:
    return float(np.einsum("i,i", left, right))  # BLAS would wake its threads
