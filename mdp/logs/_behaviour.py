"""The stationary policy that best explains logged steps."""

import numpy as np
import scipy.sparse as sp

from mdp.basics import Floats, Ints, Sparse
from mdp.model import MDP

_MOST_ROUNDS = 500
_SETTLED = 1e-7  # the gain in log-likelihood per step at which fitting stops


def behaviour_from_counts(model: MDP, counts: Floats) -> Floats:
    """Each row's share of its state's count. Unseen states follow the actions' overall shares."""
    overall = np.bincount(model.row_action, counts, model.n_actions) + 1
    seen = np.bincount(model.row_state, counts) > 0
    return _normalised(model, np.where(seen[model.row_state], counts, overall[model.row_action]))


def _normalised(model: MDP, weights: Floats) -> Floats:
    return weights / np.bincount(model.row_state, weights)[model.row_state]


class HiddenActions:
    """Moves between states, whose actions are inferred by expectation maximisation.

    A target t is state t, S + t is an ending in state t, 2·S is a stop at an unknown place, and
    2·S + 1 is a move to an unknown place that is no stop.
    """

    def __init__(self, model: MDP, sources: Ints, targets: Ints, stopping: Floats) -> None:
        S = model.n_states
        self._model = model
        keys = sources.astype(np.int64) * (2 * S + 2) + targets
        kinds, self._kind = np.unique(keys, return_inverse=True)
        source, target = np.divmod(kinds, 2 * S + 2)
        endings = sp.csr_array((model.n_rows, S)) if model.endings is None else model.endings
        unknown = sp.csr_array(np.stack([stopping, np.maximum(1 - stopping, 0)], axis=1))
        outcomes = sp.hstack([model.transitions, endings, unknown], format="csr")
        # The chance of each kind of move under each row of its source.
        widths = np.diff(model.state_ptr)[source]
        ptr = np.concatenate([[0], np.cumsum(widths)])
        rows = np.arange(ptr[-1]) + np.repeat(model.state_ptr[source] - ptr[:-1], widths)
        chances = outcomes[rows, np.repeat(target, widths)] if len(rows) else np.empty(0)
        self._chances: Sparse = sp.csr_array((chances, rows, ptr), (len(kinds), model.n_rows))
        self._chances.eliminate_zeros()
        self._start = _normalised(model, np.ones(model.n_rows))

    def counts(self, weights: Floats | None) -> Floats:
        """The expected number of times that each row was taken, given a weight for each move."""
        chances, policy = self._chances, self._start
        seen = np.bincount(self._kind, weights, chances.shape[0]).astype(np.float64)
        transposed, fit = chances.T, -np.inf
        for _ in range(_MOST_ROUNDS):
            likelihood = np.maximum(chances @ policy, 1e-300)
            counts: Floats = policy * (transposed @ (seen / likelihood))
            policy = behaviour_from_counts(self._model, counts)
            previous, fit = fit, float(seen @ np.log(likelihood))
            if fit - previous <= _SETTLED * seen.sum():
                break
        return counts
