"""The linear program over occupancies (Syed, Bowling and Schapire, 2008). It is built only here.

Maximise B over x ≥ 0, subject to

    Σ_a x(s, a) − γ Σ x(s', a')·P(s | s', a') = D(s)       for each state, with dual V(s)
    B − Σ x(s, a)·φ_i(s, a) ≤ −μ_E(i)                       for each feature, with dual w(i)

The columns are the model's rows and then the payoff's variables. The rows are the states and then
the payoff's rows.
"""

import numpy as np
import scipy.sparse as sp

from gamesolvers.driver import Dual
from gamesolvers.game import SIMPLEX, Game
from gamesolvers.programs import GeneralProgram, MaxMinBlock, Refused, as_mps
from mdp import InputError, atomic_write
from mdp.basics import FilePath, Floats, Sparse
from mdp.dynamics import flow_matrix

_LEAST_FEATURE = 1e-9  # a feature that is smaller everywhere would vanish when the file is read


class OccupancyLP:
    """The `program`, and the way back from its answers to the game.

    Occupancies are multiplied by `scale`, by default so that the start has mean 1 and clears a
    solver's tolerances. Unless it is `plain`, each feature is divided by its largest value, and B
    is measured from a base. A plain program's optimum is `scale` times the game's value.
    """

    def __init__(self, game: Game, *, plain: bool = False, scale: float | None = None) -> None:
        model, largest = game.model, game.features.magnitudes
        self.game, self.scale = game, scale or model.n_states
        self.units = np.ones(game.k) if plain else np.where(largest > 0, largest, game.scale)
        self.offset = -self.scale * game.expert_expectations
        self.block = MaxMinBlock(SIMPLEX, self.offset, self.units)
        payoff = _payoff(self.block, game.features.matrix(), self.offset, 0.0 if plain else None)
        flow, start = flow_matrix(model).T.tocsr(), self.scale * model.start
        flow.resize(model.n_states, len(payoff.cost))
        self.program = payoff._replace(
            matrix=sp.vstack([flow, payoff.matrix], format="csr"),
            row_lower=np.r_[start, payoff.row_lower],
            row_upper=np.r_[start, payoff.row_upper],
        )

    def occupancy(self, variables: Floats) -> Floats:
        """The occupancy of the model's rows."""
        occupancy: Floats = variables[: self.game.model.n_rows].clip(0) / self.scale
        return occupancy

    def dual(self, duals: Floats) -> Dual:
        """The adversary's weights, and the values of the states."""
        size = self.game.model.n_states
        return Dual(self.block.weights(duals[size:]), self.block.in_game_units(duals[:size]))


def _payoff(
    block: MaxMinBlock, features: Sparse, offset: Floats, base: float | None
) -> GeneralProgram:
    """The program without its flow rows, over the occupancies and the block's own variables."""
    size, limits = features.shape[0], block.limits(offset, base)
    own = sp.csr_array(block.payoff_column[:, None])
    return GeneralProgram(
        cost=np.r_[block.costs(features), 1.0],
        matrix=sp.hstack([block.sparse_entries(features).T.tocsr(), own], format="csr"),
        row_lower=np.full(len(limits), -np.inf),
        row_upper=limits,
        lower=np.r_[np.zeros(size), -np.inf],
        upper=np.full(size + 1, np.inf),
    )


def save_lp(game: Game, path: FilePath) -> None:
    """Write the game's LP to `path` in free MPS format, atomically. Its maximum is the value.

    The column `x_S_A` is the occupancy of state S and action A, by number, and the row `flow_S` is
    that state's. The rest are `payoff_I` and `margin_I`. Raises `InputError` if the file cannot be
    written, or the game has numbers that LP solvers do not take.
    """
    if not isinstance(game, Game):
        raise InputError(f"the game must be a Game, not {type(game).__name__}")
    model, program = game.model, OccupancyLP(game, plain=True, scale=1).program
    pairs = zip(model.row_state.tolist(), model.row_action.tolist(), strict=True)
    columns = [f"x_{state}_{action}" for state, action in pairs]
    columns += [f"payoff_{i}" for i in range(len(program.cost) - model.n_rows)]
    rows = [f"flow_{state}" for state in range(model.n_states)]
    rows += [f"margin_{i}" for i in range(len(program.row_upper) - model.n_states)]
    largest = game.features.magnitudes
    try:
        if (largest[largest > 0] < _LEAST_FEATURE).any():
            raise Refused
        text = as_mps(program, rows, columns)
    except Refused:
        raise InputError(
            "LP solvers take no features beyond 1e15, and drop those below 1e-9: "
            "change their units, or build the game with standardize=True"
        ) from None
    with atomic_write(path) as file:
        file.write(text)
