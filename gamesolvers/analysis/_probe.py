"""Best responses with nothing taken on trust.

The certificate's bounds say how much any policy can earn, and what the response itself does.
"""

import numpy as np

from gamesolvers.game import Game
from gamesolvers.oracle import Oracle, Response
from mdp import Policy
from mdp.basics import Floats, as_time_limit
from mdp.dynamics import reachable
from mdp.linalg import working_clock
from mdp.model import Restriction
from mdp.planning import bound_expectations, bound_value

_UNEVALUATED = 1e100  # an error so large that the oracle leaves the evaluating to the proof


class Probe:
    """Asks one game about many weights. It counts the `calls`, and keeps the time."""

    def __init__(self, game: Game, time_limit: float | None) -> None:
        self._limit = as_time_limit(time_limit)
        self._began, self.calls = working_clock(), 0
        game, self._part = game.standard, None
        # What is out of reach costs time, and digits if it is large.
        if game.model.source is game.model and not (reached := reachable(game.model)).all():
            self._part = Restriction(game.model, reached[game.model.row_state])
            game = Game(self._part.model, self._part.features(game.features))
        self._features, self._oracle = game.features, Oracle(game, remember=False)

    @property
    def seconds(self) -> float:
        """The time so far, without the compiling of kernels."""
        return working_clock() - self._began

    @property
    def time_left(self) -> float:
        """The seconds to the time limit."""
        return max(self._limit - self.seconds, 0.0)

    @property
    def is_late(self) -> bool:
        """Whether the time limit has passed."""
        return not self.time_left

    def respond(self, weights: Floats, error: float) -> Response:
        """A policy that loses at most `error`, by the oracle's word. It is not yet evaluated."""
        self.calls += 1
        return self._oracle.best_response(weights, error, _UNEVALUATED)

    def most(self, response: Response, slack: float) -> float:
        """A proven bound on what any policy earns under the latest response's weights."""
        values = None if self._features.model.n_steps else response.values
        return bound_value(self._features, response.weights, values, slack)

    def expectations(self, response: Response, slack: float) -> tuple[Floats, Floats]:
        """The response's feature expectations, and a proven bound on the error of each."""
        chosen = np.zeros(self._features.model.n_rows)
        chosen[response.rows] = 1
        return bound_expectations(self._features, chosen, None, slack)[:2]

    def policy(self, response: Response) -> Policy:
        """The response on the game's own states. Those out of reach take their first action."""
        if (part := self._part) is None:
            return response.policy
        rows = part.whole.state_ptr[:-1].copy()
        rows[part.states] = part.rows[response.rows]
        return Policy.choosing(part.whole, rows)
