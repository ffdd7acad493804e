"""The best mixture of the policies found so far, by a small warm LP."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gamesolvers.programs import DUAL_SIMPLEX, PRIMAL_SIMPLEX, QUICK, LinearProgram, Refused
from gamesolvers.weights._adversary import Adversary
from mdp.basics import Floats
from mdp.linalg import effort

_RESCALE_BEYOND = 1e3  # times the spread, from which a new column spoils the scaling
_OF_ROOM, _FINEST_UNIT = 1e6, 1e-4  # a floor with little room is measured in finer units
_ROUND_WORK, _ENTRY_WORK = 6e5, 100  # of a round's Python, and of HiGHS for each entry
_LIKE_UNITS = 1e-6  # of the largest unit: the least, once HiGHS has failed on the features' own
_LEAST_SPREAD = 1e-2  # of a feature's size


class Mixture(NamedTuple):
    """The columns' shares, the adversary's weights, and the part of those that prices floors."""

    shares: Floats
    weights: Floats
    prices: Floats | None


class MixtureProgram:
    """Maximises a mixture's payoff or, with that `held`, `aim·margins`.

    `columns` are the policies' margins. They are measured from the best one, and each feature in
    units of its spread.
    """

    def __init__(
        self,
        adversary: Adversary,
        sizes: Floats,
        held: float | None = None,
        aim: Floats | None = None,
        floor_room: Floats | float = np.inf,
    ) -> None:
        self._floor_room = floor_room
        self._adversary, self._sizes, self._held, self._aim = adversary, sizes, held, aim
        self.columns: list[Floats] = []
        self._program: LinearProgram | None = None
        self._loaded, self._least_payoff_unit = 0, 0.0

    @property
    def takes_cuts(self) -> bool:
        """Whether the last solve only estimated the payoff."""
        return self._block.takes_cuts

    def replace(self, index: int, margins: Floats) -> None:
        """Change a column."""
        self.columns[index] = margins
        self._program = None

    def solve(self, accuracy: float = 0.0) -> Mixture | None:
        """The best mixture, or None if HiGHS finds none. A set that takes cuts gets `accuracy`."""
        effort.add(_ROUND_WORK + _ENTRY_WORK * len(self._sizes) * len(self.columns))
        for fresh, least in ((False, 0.0), (True, 0.0), (True, _LIKE_UNITS)):
            with suppress(Refused):
                program, block, k = self._load(fresh, least), self._block, len(self._sizes)
                solved = self._adversary.solve(program, block, accuracy)
                if solved is not None and block.move_base(solved[0]):
                    program.set_limits(*block.limits(self._reference))
                    solved = program.solve()
                if solved is not None and not least and (unit := block.unit_needed(solved[0])):
                    self._least_payoff_unit, self._program = unit, None
                    return self.solve(accuracy)  # each time, one more row sees the level
                if solved is not None and (shares := np.maximum(solved[0][block.size :], 0)).any():
                    weights, prices = block.priced_weights(solved[1], solved[1][k + 1 :])
                    if self._adversary.weights.is_monotone:  # below this is the solver's noise
                        weights = np.maximum(weights, 0.0 if prices is None else prices)
                    return Mixture(shares / shares.sum(), weights, prices)
        return None

    def _load(self, fresh: bool, least_unit: float) -> LinearProgram:
        if fresh or self._program is None or self._has_outgrown_scale():
            self._program, self._loaded = None, 0
            self._program = self._start(fresh, least_unit)
        entries = np.ones(len(self._sizes) + 1)
        for margins in self.columns[self._loaded :]:
            shifted = margins - self._reference
            entries[:-1] = self._block.entries(shifted)
            self._program.add_column(float(self._block.costs(shifted)), entries)
            self._loaded += 1
        return self._program

    def _has_outgrown_scale(self) -> bool:
        return any(
            (np.abs(margins - self._reference) > _RESCALE_BEYOND * self._spread).any()
            for margins in self.columns[self._loaded :]
        )

    def _start(self, fresh: bool, least_unit: float) -> LinearProgram:
        """The margins' rows, the row `Σ shares = 1`, and the block."""
        table = np.array(self.columns)
        floors = -np.inf if self._adversary.floors is None else self._adversary.floors
        shortfalls = ((floors - table) / self._sizes).max(axis=1).clip(0)
        self._reference = reference = table[np.lexsort((-table.min(axis=1), shortfalls))[0]]
        self._spread = np.maximum(
            np.abs(table - reference).max(axis=0), _LEAST_SPREAD * self._sizes
        )
        units = np.clip(_OF_ROOM * self._floor_room, _FINEST_UNIT * self._spread, self._spread)
        units = np.maximum(units, least_unit * units.max())
        # A floor's finer unit is not the payoff's, or the other features would lose sight of that.
        unit = max(
            self._adversary.weights.unit(np.maximum(units, self._spread)), self._least_payoff_unit
        )
        self._block = block = self._adversary.block(reference, units, self._held, self._aim, unit)
        # The primal simplex suits added columns and the dual one cuts. Each backs up the other.
        is_dual = fresh != block.takes_cuts
        program = LinearProgram(
            **QUICK, simplex_strategy=DUAL_SIMPLEX if is_dual else PRIMAL_SIMPLEX
        )
        lower, upper = block.limits(reference)
        program.add_rows(np.append(lower, 1.0), np.append(upper, 1.0))
        block.install(program)
        return program
