"""The linear program over occupancies (Syed, Bowling and Schapire, 2008), through HiGHS.

Maximise B over x ≥ 0, subject to

    Σ_a x(s, a) − γ Σ x(s', a')·P(s | s', a') = D(s)       for each state, with dual V(s)
    B − Σ x(s, a)·φ_i(s, a) ≤ −μ_E(i)                       for each feature, with dual w(i)

Then hold B, and maximise the sum of the margins, so that the answer is not dominated.
"""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gamesolvers.driver import Candidate, Ledger
from gamesolvers.game import SIMPLEX, Game, Simplex
from gamesolvers.oracle import Blend
from gamesolvers.programs import PRIMAL_SIMPLEX, LargeProgram, LinearProgram, MaxMinBlock, Refused
from gamesolvers.solvers.exact._exact import ExactSolver
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp.basics import Floats
from mdp.dynamics import flow_matrix

# HiGHS's interior point method wins on large sparse models, and its simplex on the rest.
_SIMPLEX_STATES = 1000
_SIMPLEX_SUCCESSORS = 20
# Below both, HiGHS heeds an interrupt in about the time that a process would take to start.
_LARGE_STATES = 1000
_LARGE_NONZEROS = 300_000


@dataclass(frozen=True)
class LP(ExactSolver):
    """The plain exact reference. What HiGHS gets wrong is repaired through the oracle."""

    name = "lp"
    uses_oracle = False
    summary = "the worst margin, exactly, by the occupancy LP through HiGHS"

    def candidates(self, game: Game, oracle: Ledger) -> Iterator[Candidate | None]:
        found: list[Blend] = []
        tangent = None
        nonzeros = game.model.transitions.nnz + game.features.matrix().nnz
        is_large = game.model.n_states >= _LARGE_STATES or nonzeros >= _LARGE_NONZEROS
        with suppress(Refused), closing(LargeProgram() if is_large else LinearProgram()) as program:
            tangent = yield from self._stages(game, oracle, program, found)
        yield from self.conclude(
            RestrictedGame(oracle, found[-1] if found else None), guess=tangent
        )

    def _stages(
        self, game: Game, oracle: Ledger, program: LinearProgram, found: list[Blend]
    ) -> Generator[Candidate | None, None, Floats | None]:
        """Append HiGHS's answers to `found`, and return the second stage's weights."""
        model, size = game.model, game.model.n_states
        # Scaled so that the start has mean 1 and each feature is at most 1.
        units = np.where(game.features.magnitudes > 0, game.features.magnitudes, game.scale)
        features, offset = game.features.matrix(), -size * game.expert_expectations
        block = MaxMinBlock(SIMPLEX, offset, units)
        simplex = (
            size < _SIMPLEX_STATES or model.transitions.nnz > _SIMPLEX_SUCCESSORS * model.n_rows
        )
        program.set(solver="simplex" if simplex else "ipm", ipm_iteration_limit=300)
        most_pivots = min(10_000 + 200 * (size + game.k), 2**30)  # it can cycle
        program.set(simplex_iteration_limit=most_pivots)
        program.add_rows(
            np.append(size * model.start, np.full(game.k, -np.inf)),
            np.append(size * model.start, block.limits(offset)),
        )
        program.add_columns(
            np.zeros(model.n_rows),
            sp.hstack([flow_matrix(model), block.sparse_entries(features)], format="csr"),
        )
        program.add_column(1.0, np.append(np.zeros(size), block.payoff_column), lower=-np.inf)

        if (solved := (yield from program.solve_in_background())) is None:
            return None
        primal, dual = solved
        oracle.offer(block.weights(dual[size:]), block.in_game_units(dual[:size]))
        found.append(Blend.evaluated(game, primal[:-1].clip(0) / size))
        yield Candidate(found[-1], settled=False, claimed=True)
        if not self.pareto or game.k == 1:
            return None

        sizes = oracle.scales.units(found[-1].feature_expectations)
        costs = sizes.min() / sizes
        scale = units.min() / (float(np.abs(game.features.reward(costs)).max()) or 1.0)
        block = MaxMinBlock(Simplex(scale * costs), offset, units)
        program.set(solver="simplex", simplex_strategy=PRIMAL_SIMPLEX)
        program.fix(model.n_rows, primal[-1])
        program.set_costs(np.append(block.costs(features), 0.0))
        if (solved := (yield from program.solve_in_background())) is None:
            return None
        found.append(Blend.evaluated(game, solved[0][:-1].clip(0) / size))
        return block.weights(solved[1][size:]) / float(scale)
