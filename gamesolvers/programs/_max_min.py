"""The max-min block, with which every linear program here turns margins into a payoff.

The margins are `g = offset + Σ x_j·column_j`, over whatever variables x the program has. Its first
k rows carry them, each divided by a unit, so that a solver's absolute tolerances do not depend on
the features' units. The block adds its own variables, and rows below the program's.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from gamesolvers.programs._highs import LinearProgram
from mdp.basics import Floats, Sparse

_FINEST_ROW = 1e-3  # of the payoff's unit: a row of the set matters only through the payoff
_LEAST_SEEN = 1e-9  # the least entry that an LP solver can be relied on to heed
_WELL_SEEN = 1e-6  # what such an entry is raised to, with room to spare


class MaxMin(NamedTuple):
    """A payoff as a linear program: the greatest `tilt·g + gains·y − caps·z`, subject to

        uses·y − z ≤ lift·g        g ≥ floors        y, z ≥ 0

    With `is_level`, the first of y is free and gains 1: for the simplex, it is the worst margin.
    The rows' duals q give the adversary's weights, `tilt + liftᵀq`, and `inner` is such a q well
    inside its limits. With no `lift`, there is a row for each feature. With a `radius`, q also lies
    within that of `inner`, which only the interior point method can say.
    """

    tilt: Floats
    uses: Floats
    gains: Floats
    is_level: bool = True
    lift: Floats | None = None
    caps: Floats | None = None
    floors: Floats | None = None
    inner: Floats | None = None
    radius: float | None = None

    @property
    def is_estimate(self) -> bool:
        """Whether it lacks rows that cuts may supply. Only a form that is exact has an inside."""
        return self.inner is None


class Arrays(NamedTuple):
    """The block's variables. `margin_rows` are their entries in the program's first k rows."""

    cost: Floats
    lower: Floats
    upper: Floats
    margin_rows: Sparse | Floats
    own_rows: Sparse | Floats
    own_limits: Floats  # those rows are at most this


class MaxMinBlock:
    """Maximises the payoff, of which `unit` is a typical amount.

    With `held`, it keeps the payoff at least that, and maximises `aim·g` instead.
    """

    def __init__(
        self,
        form: MaxMin,
        offset: Floats,
        units: Floats,
        unit: float,
        held: float | None = None,
        aim: Floats | None = None,
    ) -> None:
        self._form, self._offset, self._units, self._held = form, offset, units, held
        self._aim = form.tilt if aim is None else aim
        self._unit = unit if aim is None else float((aim * units).max())
        is_plain = form.is_level and not (
            form.tilt.any() or form.gains[1:].any() or form.caps is not None
        )
        self._needs_row = held is not None and not is_plain
        # Otherwise the margins become variables, and the set's rows are stated on those.
        self._is_direct = form.lift is None and form.floors is None and not self._needs_row
        lifted = offset if form.lift is None else form.lift @ offset
        self._base = 0.0
        if form.is_level:
            self._base = (
                float((lifted / form.uses[:, 0]).min()) if held is None or self._needs_row else held
            )
        self._row_units = units if form.lift is None else self._units_of(form.lift, unit)
        self._lifts = [] if form.lift is None else [form.lift / self._row_units[:, None]]
        self._scales = _variable_scales(form, self._row_units, unit)
        self._floored = (
            np.flatnonzero(form.floors > -np.inf) if form.floors is not None else np.empty(0, int)
        )
        self.size = len(form.gains) + (0 if form.caps is None else len(form.caps))
        self.size += 0 if self._is_direct else len(units)
        self.takes_cuts = form.is_estimate

    def limits(self, offset: Floats) -> tuple[Floats, Floats]:
        """The lower and upper limits of the program's first k rows."""
        if not self._is_direct:
            return ((offset - self._offset) / self._units,) * 2
        level = self._form.uses[:, 0] * self._base if self._form.is_level else 0.0
        return np.full(len(offset), -np.inf), (offset - level) / self._units

    def entries(self, columns: Floats) -> Floats:
        """Those rows' entries for variables that move the margins by these amounts."""
        return -columns / self._units

    def sparse_entries(self, columns: Sparse) -> Sparse:
        """The same for a sparse (n, k) matrix."""
        return columns @ sp.diags_array(-1 / self._units)

    def costs(self, columns: Floats | Sparse) -> Floats:
        """Those variables' coefficients in the objective."""
        return columns @ (self._aim * (self._is_direct / self._unit))

    def arrays(self) -> Arrays:
        """The block's own variables and rows."""
        form, k = self._form, len(self._units)
        gains = form.gains * self._scales
        if form.caps is not None:
            gains = np.append(gains, -form.caps * self._row_units)
        lower, upper = np.zeros(self.size), np.full(self.size, np.inf)
        lower[len(gains) :] = -np.inf
        if form.is_level:
            lower[0], upper[0] = (
                (0, 0) if self._held is not None and not self._needs_row else (-np.inf, np.inf)
            )
        cost = gains / self._unit * (self._held is None)
        rows, limits = self._rows(form.lift, form.uses, self._row_units, form.caps is not None)
        if self._is_direct:
            return Arrays(cost, lower, upper, rows, np.empty((0, self.size)), np.empty(0))

        margins = sp.eye_array(k, self.size, k=len(gains), format="csr")
        parts, bounds = [-margins[self._floored], sp.csr_array(rows)], [limits]
        if form.floors is not None:
            bounds.insert(0, ((self._offset - form.floors) / self._units)[self._floored])
        if self._needs_row and self._held is not None:
            payoff = np.append(gains, form.tilt * self._units)
            size = float(np.abs(payoff).max()) or 1.0
            parts.append(sp.csr_array(-payoff[None] / size))
            bounds.append(np.array([self._base + form.tilt @ self._offset - self._held]) / size)
        cost = np.append(cost, self._aim * self._units / self._unit)
        return Arrays(
            cost, lower, upper, margins, sp.vstack(parts, format="csr"), np.concatenate(bounds)
        )

    def install(self, program: LinearProgram) -> None:
        """Add the block to a program that has all its own rows, and no variables yet."""
        arrays = self.arrays()
        program.add_columns(arrays.cost, arrays.margin_rows.T, arrays.upper, arrays.lower)
        if len(arrays.own_limits):
            program.add_sparse_rows(arrays.own_rows, arrays.own_limits)

    def add_cuts(self, program: LinearProgram, lift: Floats, uses: Floats) -> None:
        """Add rows to those of an installed block."""
        units = self._units_of(lift, self._unit)
        self._lifts.append(lift / units[:, None])
        program.add_sparse_rows(*self._rows(lift, uses, units, False))

    def margins(self, variables: Floats) -> Floats:
        """The margins at a solution, from the block's variables, if it is one that takes cuts."""
        return self._offset + self._units * variables[self.size - len(self._units) : self.size]

    def payoff(self, variables: Floats) -> float:
        """The payoff that such a block sees there."""
        form = self._form
        own = form.gains @ (self._scales * variables[: len(form.gains)])
        return float(self._base + own + form.tilt @ self.margins(variables))

    def weights(self, duals: Floats) -> Floats:
        """The margins' weights, floors' prices included, from the duals of the first k rows."""
        weights = duals[: len(self._units)] * (self._unit / self._units)
        return np.maximum(weights, 0) + self._aim if self._is_direct else weights

    def priced_weights(self, duals: Floats, own_duals: Floats) -> tuple[Floats, Floats | None]:
        """`weights` and `prices`, but with a `lift` the weights are made from the rows' duals.

        The program cannot see the weight of a feature in tiny units, yet the set needs them all.
        """
        prices = self.prices(own_duals)
        if not self._lifts or self._needs_row:
            return self.weights(duals), prices
        shares = np.maximum(own_duals[len(self._floored) :], 0) * self._unit
        weights = self._aim + shares @ np.vstack(self._lifts)
        return weights if prices is None else weights + prices, prices

    def prices(self, own_duals: Floats) -> Floats | None:
        """The floors' prices, from the duals of the block's own rows."""
        if self._form.floors is None:
            return None
        prices, floored = np.zeros(len(self._units)), self._floored
        prices[floored] = (
            np.maximum(own_duals[: len(floored)], 0) * self._unit / self._units[floored]
        )
        return prices

    def row_duals(self, duals: Floats, own_duals: Floats) -> Floats:
        """The duals q of the form's rows."""
        own = duals if self._is_direct else own_duals[len(self._floored) :]
        return own[: len(self._row_units)] * (self._unit / self._row_units)

    def in_game_units(self, duals: Floats) -> Floats:
        """The duals of the program's other rows, as changes of the payoff."""
        return duals * self._unit

    def move_base(self, variables: Floats) -> bool:
        """Measure the level from where it is, if some row cannot see it. Then redo the limits."""
        if not (self._is_direct and self._form.is_level and abs(variables[0]) > _LEAST_SEEN):
            return False
        is_lost = bool((self._form.uses[:, 0] * self._scales[0] / self._units).min() < _LEAST_SEEN)
        self._base += is_lost * float(variables[0] * self._scales[0])
        return is_lost

    def unit_needed(self, variables: Floats) -> float:
        """A larger unit for the payoff, if a row that cannot see the level is below it. Else 0."""
        form = self._form
        if self._is_direct or not form.is_level or form.lift is not None or self._held is not None:
            return 0.0
        level = self._base + variables[0] * self._scales[0]
        seen = form.uses[:, 0] * self._scales[0] / self._units
        is_lost = (seen < _LEAST_SEEN) & (self.margins(variables) < form.uses[:, 0] * level)
        unit = self._scales[0] * abs(form.gains[0])
        return unit * _WELL_SEEN / seen[is_lost].min() if is_lost.any() else 0.0

    def _units_of(self, lift: Floats, of_payoff: float) -> Floats:
        units: Floats = np.abs(lift * self._units).max(axis=1)
        return np.where(units > 0, np.maximum(units, _FINEST_ROW * of_payoff), of_payoff)

    def _rows(
        self, lift: Floats | None, uses: Floats, units: Floats, is_capped: bool
    ) -> tuple[Sparse | Floats, Floats]:
        parts: list[Any] = [uses * self._scales / units[:, None]]
        if is_capped:
            parts.append(-sp.eye_array(len(units), format="csr"))
        if not self._is_direct:
            parts.append(
                -sp.eye_array(len(units)) if lift is None else -lift * self._units / units[:, None]
            )
        level = uses[:, 0] * self._base if self._form.is_level else 0.0
        limits = ((self._offset if lift is None else lift @ self._offset) - level) / units
        if any(map(sp.issparse, parts)):
            return sp.hstack(list(map(sp.csr_array, parts)), format="csr"), limits
        return np.hstack(parts), limits


def _variable_scales(form: MaxMin, row_units: Floats, unit: float) -> Floats:
    """The unit of each y: the payoff's, or if it gains nothing, that of its finest row.

    The latter is raised, at most to the payoff's, where a coarser row would lose sight of it.
    """
    uses = np.abs(form.uses)
    heights = uses / row_units[:, None]
    finest = 1 / np.maximum(heights.max(axis=0, initial=0), 1e-300)
    seen = _WELL_SEEN / heights.min(axis=0, initial=np.inf, where=heights > 0)
    of_payoff = unit / np.maximum(uses.max(axis=0, initial=0), 1e-150)
    scales: Floats = np.where(
        form.gains != 0,
        unit / np.abs(form.gains + (form.gains == 0)),
        np.maximum(finest, np.minimum(seen, of_payoff)),
    )
    return scales
