"""The game near one best response, as a small LP over switches of action.

Switching state s to row r moves μ by `visits(s)·A(r)`, to first order, where A holds the row's
advantage in each feature. Maximising the worst margin over switches in [0, 1] is an LP with k rows,
whose dual is Newton's next guess at the weights.

A sample of the switches stands in for all. Rows near a tie are always in it, and one that is n
times farther has an n-th of the chance and counts n times. So long steps are roughly right, and
short ones exact.
"""

import numpy as np
import scipy.sparse as sp

from gamesolvers.game import Game
from gamesolvers.oracle import Blend, Response
from gamesolvers.programs import QUICK, LinearProgram
from gamesolvers.weights import Adversary
from mdp.basics import Floats, Ints
from mdp.dynamics import row_advantages


class ValuesByFeature:
    """Each feature's value in each state, kept roughly right as the policy changes."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._table, self._group = game.features.distinct_rows()
        self._values = np.zeros((game.model.n_states, game.k))

    def follow(self, response: Response, reduction: float) -> None:
        """Shrink their error for the response's policy."""
        rows = response.store.rows(response.key)
        chain = response.store.chain(rows)
        residuals = np.ascontiguousarray((self._backup(rows.view(np.int32)) - self._values).T)
        corrections = np.zeros_like(residuals)
        for residual, correction in zip(residuals, corrections, strict=True):
            chain.correct(correction, residual, reduction, False)
        self._values += corrections.T

    def advantages(self, rows: Ints, instead_of: Ints) -> Floats:
        """What each row gains over another of its state, per feature."""
        both = self._backup(np.concatenate([rows, instead_of]))
        return both[: len(rows)] - both[len(rows) :]

    def _backup(self, rows: Ints) -> Floats:
        model = self._game.model
        ahead = model.transitions[rows] @ self._values
        ahead *= model.discount
        ahead += self._table[self._group[rows]].toarray()
        return ahead  # type: ignore[no-any-return]


class Switches:
    """The LP around one response. `draws` are the reciprocals of uniform numbers, one to a row."""

    def __init__(
        self,
        response: Response,
        adversary: Adversary,
        values: ValuesByFeature,
        draws: Floats,
        sample_size: int,
    ) -> None:
        self._adversary = adversary
        self._game = game = response.store.game
        self._chosen, self._visits = response.store.solved(response.key)
        model, weights = game.model, response.weights
        advantage = row_advantages(model, game.features.reward(weights), response.values)[0]
        loss = advantage[self._chosen][model.row_state] - advantage

        # Priority sampling (Duffield, Lund and Thorup, 2007).
        importance = self._visits[model.row_state] / (np.abs(loss) + 1e-13 * game.scale)
        importance[self._chosen] = 0
        priority = importance * draws
        left_out = max(model.n_rows - sample_size, 1)
        threshold = max(np.partition(priority, left_out - 1)[left_out - 1], 1e-300)
        self._rows = rows = np.flatnonzero(priority > threshold)
        self._counts = np.maximum(threshold / importance[rows], 1)
        self._states = states = model.row_state[rows]

        moves = values.advantages(rows, self._chosen[states].view(np.int32))
        moves -= np.outer(
            moves @ weights + loss[rows], np.sign(weights) / (np.abs(weights).sum() or 1.0)
        )  # along the weights it is known exactly
        self._moves = moves * (self._counts * self._visits[states])[:, None]
        self._margins = response.margins
        self._program = self._build()
        self._trials: list[tuple[Floats, Floats]] = []
        self.taken = np.zeros(len(rows))

    def solve(self, accuracy: float) -> tuple[Floats, Floats | None, float] | None:
        """The next weights and prices, and the predicted value of the game. Sets `taken`."""
        program, block, adversary = self._program, self._block, self._adversary
        program.set_limits(*block.limits(self._margins))
        if (solved := adversary.solve(program, block, accuracy)) is None:
            return None
        self.taken = solved[0][block.size :].clip(0, 1)
        weights, prices = block.weights(solved[1]), block.prices(solved[1][self._n_rows :])
        return weights, prices, float(weights @ self._predicted()) - adversary.charge(prices)

    def drop_samples(self) -> None:
        """Keep only the switches that stand for themselves alone."""
        self._program.fix(self._block.size + np.flatnonzero(self._counts > 1), 0.0)

    def blend(self, error: float) -> Blend:
        """Evaluate the switches taken. The next `solve` allows for what the model got wrong."""
        flows = self.taken * self._visits[self._states]
        occupancy = np.zeros(self._game.model.n_rows)
        occupancy[self._chosen] = self._visits
        occupancy[self._rows] = flows
        np.subtract.at(occupancy, self._chosen[self._states], flows)
        blend = Blend.evaluated(self._game, occupancy.clip(0), error)
        # Anderson's acceleration: aim where the errors so far combine to nothing.
        self._trials.append((self._margins, blend.margins - self._predicted()))
        aims, errors = map(np.array, zip(*self._trials, strict=True))
        mix = np.linalg.lstsq((errors[:-1] - errors[-1]).T, -errors[-1], rcond=1e-6)[0]
        self._margins = np.append(mix, 1 - mix.sum()) @ (aims + errors)
        return blend

    def _predicted(self) -> Floats:
        return self._margins + np.einsum("j,ji", self.taken, self._moves)  # type: ignore[no-any-return]

    def _build(self) -> LinearProgram:
        """A row for each feature, and one for each state that has several switches."""
        k, size = self._game.k, len(self._rows)
        unit = float(np.abs(self._moves).sum() / max(size * k, 1)) or 1.0
        self._block = block = self._adversary.block(self._margins, np.full(k, unit))
        _, group, members = np.unique(self._states, return_inverse=True, return_counts=True)
        shared = np.flatnonzero(members > 1)
        columns = np.empty((size, k + 1), np.int32)
        columns[:, :k], columns[:, k] = np.arange(k), k + np.searchsorted(shared, group)
        entries = np.column_stack([block.entries(self._moves), members[group] > 1])
        ptr = np.arange(0, entries.size + 1, k + 1)
        matrix = sp.csr_array(
            (entries.ravel(), columns.ravel(), ptr), shape=(size, k + len(shared) + 1)
        )
        matrix.eliminate_zeros()
        program = LinearProgram(**QUICK, simplex_scale_strategy=0)
        self._n_rows = k + len(shared)
        program.add_rows(np.full(self._n_rows, -np.inf), np.ones(self._n_rows))
        block.install(program)
        program.add_columns(block.costs(self._moves), matrix, upper=1.0)
        return program
