"""The max-min block, with which every linear program here turns margins into a payoff.

    maximise B + tilt·g    subject to    B − g_i ≤ 0 for each feature i

The margins are `g = offset + Σ x_j·column_j`, over whatever variables x the program has. Row i is
divided by `units[i]`, so that a solver's absolute tolerances do not depend on the features' units.
"""

import numpy as np
import scipy.sparse as sp

from gamesolvers.game import Simplex
from mdp.basics import Floats, Sparse

_LEAST_SEEN = 1e-9  # the least entry that an LP solver can be relied on to heed


class MaxMinBlock:
    """The block's rows, and its one free variable: B less a base, at first the worst offset."""

    def __init__(self, adversary: Simplex, offset: Floats, units: Floats) -> None:
        self._tilt, self._units = adversary.max_min(len(offset)).tilt, units
        self._unit, self._base = float(units.min()), float(offset.min())
        self.payoff_column: Floats = self._unit / units  # its cost is 1

    def limits(self, offset: Floats, floor: float | None = None) -> Floats:
        """The rows' right sides. With the variable held at 0, B is then `floor`."""
        return (offset - (self._base if floor is None else floor)) / self._units

    def move_base(self, variable: float) -> bool:
        """Measure B from where it now is, if some row cannot see it. Then redo the limits."""
        is_lost = self.payoff_column.min() < _LEAST_SEEN and abs(variable) > _LEAST_SEEN
        self._base += is_lost * variable * self._unit
        return bool(is_lost)

    def entries(self, columns: Floats) -> Floats:
        """The rows' entries for variables that move the margins by these (n, k) or (k,) amounts."""
        return -columns / self._units

    def sparse_entries(self, columns: Sparse) -> Sparse:
        """The same for a sparse (n, k) matrix."""
        return columns @ sp.diags_array(-1 / self._units)

    def costs(self, columns: Floats | Sparse) -> Floats:
        """Those variables' coefficients in the objective."""
        return columns @ (self._tilt / self._unit)

    def weights(self, duals: Floats) -> Floats:
        """The adversary's weights, from the rows' duals."""
        return np.maximum(duals, 0) * self.payoff_column + self._tilt

    def in_game_units(self, duals: Floats) -> Floats:
        """The duals of the program's other rows, as changes of the payoff."""
        return duals * self._unit
