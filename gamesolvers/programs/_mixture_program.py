"""The best mixture of the policies found so far, by a small warm LP."""

from contextlib import suppress

import numpy as np

from gamesolvers.game import Simplex
from gamesolvers.programs._highs import DUAL_SIMPLEX, PRIMAL_SIMPLEX, QUICK, LinearProgram, Refused
from gamesolvers.programs._max_min import MaxMinBlock
from mdp.basics import Floats

_RESCALE_BEYOND = 1e3  # times the spread, from which a new column spoils the scaling
_LEAST_SPREAD = 1e-2  # of a feature's size


class MixtureProgram:
    """Maximises a mixture's payoff or, with a `floor` under its worst margin, only the tilt's part.

    `columns` are the policies' margins. They are measured from the best one, and each feature in
    units of its spread.
    """

    def __init__(self, adversary: Simplex, sizes: Floats, floor: float | None = None) -> None:
        self._adversary, self._sizes, self._floor = adversary, sizes, floor
        self.columns: list[Floats] = []
        self._program: LinearProgram | None = None
        self._loaded = 0

    def replace(self, index: int, margins: Floats) -> None:
        """Change a column."""
        self.columns[index] = margins
        self._program = None

    def solve(self) -> tuple[Floats, Floats] | None:
        """The columns' shares and the adversary's weights, or None if HiGHS finds none."""
        for fresh in (False, True):
            with suppress(Refused):
                result = (program := self._load(fresh)).solve()
                if result is not None and self._block.move_base(result[0][0]):
                    program.set_limits(self._block.limits(self._reference))
                    result = program.solve()
                if result is not None and (shares := np.maximum(result[0][1:], 0)).any():
                    return shares / shares.sum(), self._block.weights(result[1][:-1])
        return None

    def _load(self, fresh: bool) -> LinearProgram:
        if fresh or self._program is None or self._has_outgrown_scale():
            self._program, self._loaded = None, 0
            self._program = self._start(fresh)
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

    def _start(self, fresh: bool) -> LinearProgram:
        """The block's rows and variable, and the row `Σ shares = 1`."""
        table = np.array(self.columns)
        self._reference = reference = table[table.min(axis=1).argmax()]
        self._spread = np.maximum(
            np.abs(table - reference).max(axis=0), _LEAST_SPREAD * self._sizes
        )
        self._block = block = MaxMinBlock(self._adversary, reference, self._spread)
        # The primal simplex suits added columns; the dual one is the second opinion.
        program = LinearProgram(**QUICK, simplex_strategy=DUAL_SIMPLEX if fresh else PRIMAL_SIMPLEX)
        upper = np.append(block.limits(reference, self._floor), 1.0)
        program.add_rows(np.append(np.full(len(reference), -np.inf), 1.0), upper)
        program.add_column(1.0, np.append(block.payoff_column, 0.0), lower=-np.inf)
        if self._floor is not None:
            program.fix(0, 0.0)
        return program
