"""The restricted game: the best mixture of the policies found so far, by a small warm LP."""

from contextlib import suppress

import numpy as np

from gamesolvers._highs import QUICK, LinearProgram, Refused
from mdp._types import Floats

_RESCALE_BEYOND = 1e3


class Master:
    """Maximises the worst margin of a mixture or, with a floor under that, `costs·margins`.

    Margins are shifted by a reference and each row is scaled by its spread, so that HiGHS's
    absolute tolerances do not depend on the features' units.
    """

    def __init__(self, sizes: Floats, costs: Floats | None = None, floor: float = 0.0) -> None:
        self._sizes, self._costs, self._floor = sizes, costs, floor
        self.columns: list[Floats] = []
        self._program: LinearProgram | None = None
        self._loaded = 0

    def replace(self, index: int, margins: Floats) -> None:
        """Change a column."""
        self.columns[index] = margins
        self._program = None

    def solve(self) -> tuple[Floats, Floats] | None:
        """The columns' shares and the margins' prices, or None if HiGHS finds none."""
        for fresh in (False, True):
            with suppress(Refused):
                if (result := self._load(fresh).solve()) is not None:
                    shares = np.maximum(result[0][1:], 0)
                    prices = np.maximum(result[1][:-1], 0) * self._unit / self._spread
                    return shares / shares.sum(), prices
        return None

    def _load(self, fresh: bool) -> LinearProgram:
        if fresh or self._program is None or self._has_outgrown_scale():
            self._program, self._loaded = None, 0
            self._program = self._start(fresh)
        entries = np.ones(len(self._sizes) + 1)
        for margins in self.columns[self._loaded :]:
            shifted = margins - self._reference
            entries[:-1] = -shifted / self._spread
            cost = 0.0 if self._costs is None else float(self._costs @ shifted) / self._unit
            self._program.add_column(cost, entries)
            self._loaded += 1
        return self._program

    def _has_outgrown_scale(self) -> bool:
        return any(
            (np.abs(margins - self._reference) > _RESCALE_BEYOND * self._spread).any()
            for margins in self.columns[self._loaded :]
        )

    def _start(self, fresh: bool) -> LinearProgram:
        """Rows `B − margin_i ≤ 0` and `Σ shares = 1`, and the column of B."""
        table = np.array(self.columns)
        self._reference = table[table.min(axis=1).argmax()]
        self._spread = np.maximum(np.abs(table - self._reference).max(axis=0), 1e-2 * self._sizes)
        self._unit = float(self._spread.min())
        base = float(self._reference.min()) if self._costs is None else self._floor
        # The primal simplex suits added columns; the dual one is the second opinion.
        program = LinearProgram(**QUICK, simplex_strategy=1 if fresh else 4)
        upper = np.append((self._reference - base) / self._spread, 1.0)
        program.add_rows(np.append(np.full(len(self._sizes), -np.inf), 1.0), upper)
        program.add_column(1.0, np.append(self._unit / self._spread, 0.0), lower=-np.inf)
        if self._costs is not None:
            program.fix(0, 0.0)
        return program
