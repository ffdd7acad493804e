"""The game near one best response, as a small LP over switches of action.

Switching state s to row r moves μ by `visits(s)·A(r)`, to first order, where A holds the row's
advantage in each feature. Maximising the worst margin over switches in [0, 1] is an LP with k rows,
whose dual is Newton's next guess at the weights.
"""

import numpy as np
import scipy.sparse as sp

from gamesolvers.oracle import Blend, Response
from gamesolvers.programs import QUICK, DenseChoices, LinearProgram, MaxMinBlock
from gamesolvers.solvers.exact._sampler import Sampler
from gamesolvers.weights import Adversary
from mdp.basics import Floats, Ints
from mdp.dynamics import BlockValues, row_advantages
from mdp.linalg import effort

_DENSE_FROM = 18_000  # entries; with fewer, HiGHS's simplex method is the faster
_SIMPLEX_WORK = 500  # for each entry
_SPARE = 2  # times the switches that were taken, which are kept for balancing
_MEMORY = 4  # evaluations
_CENTRED = (
    8.0  # times the accuracy; short of a vertex, weights do not run off along flat directions
)
_TRACE = 1e-6  # of a switch, which an interior point leaves of those that it does not take


class Switches:
    """The LP around one response."""

    def __init__(
        self, response: Response, adversary: Adversary, values: BlockValues, sampler: Sampler
    ) -> None:
        self._adversary, self._sampler = adversary, sampler
        self._game = game = response.game
        self._chosen, self._visits = response.rows, response.visits
        if sampler.visits is not None:  # the answer's visits count, and these are nearer to them
            self._visits = sampler.visits
        model, weights = game.model, response.weights
        loss = row_advantages(model, game.features.reward(weights), response.values)[0]
        rows, self._counts = sampler.pick(weights, self._chosen, self._visits, loss)
        self._rows, self._states = rows, (states := model.row_state[rows])

        moves = values.advantages(rows, self._chosen[states])
        moves -= np.outer(
            moves @ weights + loss[rows], np.sign(weights) / (np.abs(weights).sum() or 1.0)
        )  # along the weights it is known exactly
        sampler.note(weights, moves)
        self._gains, self._loss, self._margins = moves, loss[rows], response.margins
        self._flows = self._counts * self._visits[states]  # of a whole switch
        self._trials: list[tuple[Floats, Floats, Floats]] = []
        self._taken, self._looseness = np.zeros(len(rows)), _CENTRED

    def solve(self, accuracy: float) -> tuple[Floats, Floats | None, float] | None:
        """The next weights and prices, and the predicted value of the game."""
        k, adversary, moves = self._game.k, self._adversary, self._gains * self._flows[:, None]
        unit = float(np.abs(moves).sum() / max(moves.size, 1)) or 1.0
        block = adversary.block(self._margins, np.full(k, unit))
        group = np.cumsum(np.diff(self._states, prepend=self._states[:1]) > 0, dtype=np.intp)
        if moves.size >= _DENSE_FROM and not block.takes_cuts:
            gap = self._looseness * accuracy / block.in_game_units(np.ones(1))[0]
            solved, first_own = DenseChoices(block, self._margins, moves, group).solve(gap), k
        else:
            program, first_own = _for_highs(block, self._margins, moves, group)
            solved = adversary.solve(program, block, accuracy)
        if solved is None:
            return None
        self._taken = solved[0][block.size :].clip(0, 1)
        weights, prices = block.weights(solved[1]), block.prices(solved[1][first_own:])
        return weights, prices, float(weights @ self._predicted()) - adversary.charge(prices)

    def drop_samples(self) -> None:
        """Keep only the switches that stand for themselves alone, and are near enough to a tie."""
        kept = np.flatnonzero(self._counts == 1)
        near = 200 + _SPARE * (self._game.k + np.count_nonzero(self._taken[kept] > 0.5))
        kept = np.sort(kept[np.argsort(self._loss[kept])[:near]])
        self._rows, self._states = self._rows[kept], self._states[kept]
        self._gains, self._flows = self._gains[kept], self._flows[kept]
        self._looseness = 1 / _CENTRED

    def blend(self, error: float) -> Blend:
        """Evaluate the switches taken. The next `solve` allows for what the model got wrong."""
        self._taken[self._taken < _TRACE] = 0
        flows = self._taken * self._visits[self._states]
        occupancy = np.zeros(self._game.model.n_rows)
        occupancy[self._chosen] = self._visits
        occupancy[self._rows] = flows
        np.subtract.at(occupancy, self._chosen[self._states], flows)
        blend = Blend.evaluated(self._game, occupancy.clip(0, out=occupancy), error)
        # With the new policy's own visits, only the errors in the features' values are left.
        assumed, self._visits = self._flows, self._game.model.sum_by_state(blend.occupancy)
        self._flows, self._sampler.visits = self._visits[self._states], self._visits
        margins = self._margins + blend.margins - self._predicted()
        # Anderson's acceleration: aim where the errors in the visits so far combine to nothing.
        self._trials.append((self._flows, margins, self._taken * (self._flows - assumed)))
        flows, offsets, errors = map(np.array, zip(*self._trials[-_MEMORY:], strict=True))
        mix = np.linalg.lstsq((errors[:-1] - errors[-1]).T, -errors[-1], rcond=1e-6)[0]
        mix = np.append(mix, 1 - mix.sum())
        self._flows, self._margins = (
            np.clip(mix @ flows, flows[-1] / 2, 2 * flows[-1]),
            mix @ offsets,
        )
        return blend

    def _predicted(self) -> Floats:
        return self._margins + np.einsum("j,ji", self._taken * self._flows, self._gains)  # type: ignore[no-any-return]


def _for_highs(
    block: MaxMinBlock, margins: Floats, moves: Floats, group: Ints
) -> tuple[LinearProgram, int]:
    """A row for each feature, and for each state with several switches. Also their number."""
    size, k = moves.shape
    is_shared = np.bincount(group) > 1
    n_rows = k + int(is_shared.sum())
    columns, entries = np.empty((size, k + 1), np.int32), np.empty((size, k + 1))
    columns[:, :k], columns[:, k] = np.arange(k), (k - 1 + np.cumsum(is_shared))[group]
    entries[:, :k], entries[:, k] = block.entries(moves), is_shared[group]
    ptr = np.arange(0, entries.size + 1, k + 1, dtype=np.int32)
    matrix = sp.csr_array((entries.ravel(), columns.ravel(), ptr), shape=(size, n_rows))
    matrix.eliminate_zeros()
    program = LinearProgram(**QUICK, simplex_scale_strategy=0)
    lower, upper = block.limits(margins)
    program.add_rows(
        np.append(lower, np.full(n_rows - k, -np.inf)), np.append(upper, np.ones(n_rows - k))
    )
    block.install(program)
    program.add_columns(block.costs(moves), matrix, upper=1.0)
    effort.add(_SIMPLEX_WORK * matrix.nnz)
    return program, n_rows
