"""The occupancy LP as an outsider would write it, with room for the usual mistakes."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

import gamesolvers as gs
import mdp


@dataclass(frozen=True)
class PlainLP(gs.Solver):
    """It claims nothing, so of all the checks only `progress` can find it out."""

    least_margin: float | None = None
    declines_if_infeasible: bool = False
    discount_factor: float = 1.0
    start_error: float = 0.0  # the share of the start distribution that is taken to be uniform

    def candidates(self, game, oracle):
        model, n = game.model, game.model.n_rows
        leaving = np.eye(model.n_states)[model.row_state]
        flow = (leaving - self.discount_factor * model.discount * model.transitions.toarray()).T
        features = game.features.matrix().toarray().T / game.scale
        found = linprog(
            np.append(np.zeros(n), -1),
            np.column_stack([-features, np.ones(game.k)]),
            -game.expert_expectations / game.scale,
            np.column_stack([flow, np.zeros(model.n_states)]),
            (1 - self.start_error) * model.start + self.start_error / model.n_states,
            [(0, None)] * n + [(self.least_margin, None)],
        )
        if not found.success and self.declines_if_infeasible:
            raise gs.Declined("infeasible")
        occupancy = np.maximum(found.x[:n], 0) if found.success else np.ones(n)
        yield gs.Candidate(mdp.Policy.from_rows(model, occupancy))


WRONG_LPS = {
    "margin held at 0 or more": PlainLP(least_margin=0),
    "the same, and it declines": PlainLP(least_margin=0, declines_if_infeasible=True),
    "discount 1% low": PlainLP(discount_factor=0.99),
    "discount 0.1% low": PlainLP(discount_factor=0.999),
    "start 1% off": PlainLP(start_error=0.01),
}
