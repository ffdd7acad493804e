"""The linear program over occupancies (Syed, Bowling and Schapire, 2008). It is built only here.

Maximise B over x ≥ 0, subject to

    Σ_a x(s, a) − γ Σ x(s', a')·P(s | s', a') = D(s)       for each state, with dual V(s)
    B − Σ x(s, a)·φ_i(s, a) ≤ −μ_E(i)                       for each feature, with dual w(i)

The columns are the model's rows and then the payoff's variables. The rows are the states and then
the payoff's rows. Other sets of weights, and floors, change only the payoff's part.
"""

import numpy as np
import scipy.sparse as sp

from gamesolvers.driver import Dual
from gamesolvers.game import Game, check_game
from gamesolvers.programs import GeneralProgram, MaxMinBlock, Refused, as_mps
from gamesolvers.weights import Adversary
from mdp import InputError, atomic_write
from mdp.basics import FilePath, Floats
from mdp.dynamics import flow_matrix

_LEAST_FEATURE = 1e-9  # a feature that is smaller everywhere would vanish when the file is read


class OccupancyLP:
    """The `program`, and the way back from its answers to the game.

    Occupancies are multiplied by `scale`, by default so that the start has mean 1 and clears a
    solver's tolerances. Unless it is `plain`, each feature is divided by its largest value. A plain
    optimum, plus `constant`, is `scale` times the game's value. If it is `centred`, B is measured
    from the worst offset.
    """

    def __init__(
        self,
        game: Game,
        adversary: Adversary | None = None,
        *,
        plain: bool = False,
        centred: bool = False,
        scale: float | None = None,
    ) -> None:
        model, largest = game.model, game.features.magnitudes
        adversary = adversary or game.adversary()
        self.game, self._set, self.scale = game, adversary.weights, scale or model.n_states
        self._units = np.ones(game.k) if plain else np.where(largest > 0, largest, game.scale)
        self._offset = offset = -self.scale * game.expert_expectations
        form = adversary.form(game.k, whole=True)
        self._form = form if form.floors is None else form._replace(floors=self.scale * form.floors)
        unit = 1.0 if plain else self._set.unit(self._units)
        self._block = block = MaxMinBlock(self._form, offset * centred, self._units, unit)
        own, features = block.arrays(), game.features.matrix()
        (lower, upper), start = block.limits(offset), self.scale * model.start
        rows = [
            [flow_matrix(model).T.tocsr(), sp.csr_array((model.n_states, block.size))],
            [block.sparse_entries(features).T.tocsr(), own.margin_rows],
            [sp.csr_array((len(own.own_limits), model.n_rows)), own.own_rows],
        ]
        self.constant = float(block.costs(offset))
        self.program = GeneralProgram(
            cost=np.r_[block.costs(features), own.cost],
            matrix=sp.block_array([list(map(sp.csr_array, row)) for row in rows], format="csr"),
            row_lower=np.r_[start, lower, np.full(len(own.own_limits), -np.inf)],
            row_upper=np.r_[start, upper, own.own_limits],
            lower=np.r_[np.zeros(model.n_rows), own.lower],
            upper=np.r_[np.full(model.n_rows, np.inf), own.upper],
        )

    def occupancy(self, variables: Floats) -> Floats:
        """The occupancy of the model's rows."""
        occupancy: Floats = variables[: self.game.model.n_rows].clip(0) / self.scale
        return occupancy

    def dual(self, duals: Floats) -> Dual:
        """The adversary's weights, the values of the states, and any floors' prices."""
        states, margins, own = np.split(duals, np.cumsum([self.game.model.n_states, self.game.k]))
        block = self._block
        self._set.note_duals(block.row_duals(margins, own))
        return Dual(block.weights(margins), block.in_game_units(states), block.prices(own))

    def aimed_at(self, aim: Floats) -> MaxMinBlock:
        """The block that maximises `aim·margins` in the same rows, once B is fixed."""
        return MaxMinBlock(self._form, self._offset, self._units, 1.0, 0.0, aim)


def save_lp(game: Game, path: FilePath) -> None:
    """Write a game's linear program in free MPS format. Its maximum is the game's value.

    The column `x_S_A` is the occupancy of state S and action A, by number, and the row `flow_S`
    balances that state's flow. The other columns and rows are `payoff_I` and `margin_I`.

    Args:
        game: The game to write.
        path: The file to write or replace. It is never left half written.

    Raises:
        InputError: If the file cannot be written, no linear program describes the game's set of
            weights, or the game has numbers that LP solvers do not take.

    Examples:
        >>> from pathlib import Path
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.save_lp(game, "game.mps")
        >>> "x_0_1" in Path("game.mps").read_text()
        True
    """
    check_game(game)
    game = game.played
    if not game.weights.is_polyhedral:
        raise InputError(f"no linear program describes the weights {game.weights!r}")
    lp = OccupancyLP(game, plain=True, scale=1)
    model, program = game.model, lp.program
    pairs = zip(model.row_state.tolist(), model.row_action.tolist(), strict=True)
    columns = [f"x_{state}_{action}" for state, action in pairs]
    columns += [f"payoff_{i}" for i in range(len(program.cost) - model.n_rows)]
    rows = [f"flow_{state}" for state in range(model.n_states)]
    rows += [f"margin_{i}" for i in range(len(program.row_upper) - model.n_states)]
    largest = game.features.magnitudes
    try:
        if (largest[largest > 0] < _LEAST_FEATURE).any():
            raise Refused
        text = as_mps(program, rows, columns, lp.constant)
    except Refused:
        raise InputError(
            "LP solvers take no features beyond 1e15, and drop those below 1e-9: "
            "change their units, or build the game with standardize=True"
        ) from None
    with atomic_write(path) as file:
        file.write(text)
