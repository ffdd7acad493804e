"""The best policy for some weights, among all policies or among those that meet floors."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from gamesolvers.analysis._probe import Probe
from gamesolvers.driver import Solution, solve
from gamesolvers.game import Game
from gamesolvers.proof import meets_floors
from gamesolvers.solvers.exact import Auto
from gamesolvers.text import at_least
from gamesolvers.weights import Box
from mdp import InputError, Policy
from mdp.basics import Floats
from mdp.planning import bound_expectations


class Reply(NamedTuple):
    """A policy for some `weights`, under which the planner says that none earns above `bound`.

    The proofs are made on demand, to within a slack. `most` proves such a bound, and must be asked
    before the next reply. `expectations` are the policy's, with the error of each.
    """

    weights: Floats
    bound: float
    most: Callable[[float], float]
    expectations: Callable[[float], tuple[Floats, Floats]]
    policy: Callable[[], Policy]


Ask = Callable[[Floats, float], Reply]  # from weights, and the most that the reply may lose


def free_reply(probe: Probe, weights: Floats, error: float) -> Reply:
    """The best of all policies."""
    response = probe.respond(weights, error)
    most, expectations = partial(probe.most, response), partial(probe.expectations, response)
    policy = partial(probe.policy, response)
    return Reply(response.weights, response.bound, most, expectations, policy)


class FlooredReplies:
    """Replies that meet the floors of `game`, which has no expert, in its first k features."""

    def __init__(self, game: Game, probe: Probe, k: int) -> None:
        # A game whose names show an `unknown_sign` takes no box, so these go by number.
        numbered = game.features.transformed(sp.eye_array(game.k), list(map(str, range(game.k))))
        self._game = Game(game.model, numbered, at_least=game.floors)
        self._names, self._probe, self._k = game.names, probe, k
        self._last: Reply | None = None

    def __call__(self, weights: Floats, error: float) -> Reply:
        """The best of all policies if that meets the floors, since a plan costs far less."""
        game, padded = self._game, np.pad(weights, (0, self._game.k - self._k))
        free = free_reply(self._probe, padded, error)._replace(weights=weights)
        point, doubt = free.expectations(0.0)
        if meets_floors(game, point - doubt, point).all():
            self._last = free._replace(expectations=self._settled(point, doubt))
            return self._last
        if self._last is None or not self._probe.is_late:
            solution = self._solve(padded, error)
            if solution.lower > -np.inf:
                policy, upper = solution.policy, solution.upper
                rows = policy.row_probabilities(game.model)
                totals = self._settled(*bound_expectations(game.features, rows, None, 0.0)[:2])
                # A solve that was cut short may have the weaker of the two bounds.
                self._last = Reply(
                    weights,
                    upper,
                    lambda slack: min(upper, free.most(slack)),
                    totals,
                    lambda: policy,
                )
                return self._last
            if self._last is None:
                raise InputError(_no_front(solution, self._names))
        # The bound on all policies holds too, and any policy that meets the floors will do.
        return free._replace(expectations=self._last.expectations, policy=self._last.policy)

    def _solve(self, weights: Floats, error: float) -> Solution:
        """Past the time limit, this goes on only to find the first policy that meets the floors."""
        game, probe = self._game.with_rules(Box(weights, weights)), self._probe
        run = partial(solve, game, Auto(pareto=False), tol=error or None, progress=False)
        solution = run(time_limit=probe.time_left)
        if self._last is None and solution.lower == -np.inf and solution.status == "time_limit":
            probe.calls += solution.oracle_calls
            solution = run(callback=lambda progress: progress.lower > -np.inf)
            if solution.lower == -np.inf and solution.status == "stopped":  # it only seemed to
                probe.calls += solution.oracle_calls
                solution = run()
        probe.calls += solution.oracle_calls
        return solution

    def _settled(self, point: Floats, doubt: Floats) -> Callable[[float], tuple[Floats, Floats]]:
        return lambda _: (point[: self._k], doubt[: self._k])


def _no_front(solution: Solution, names: tuple[str, ...]) -> str:
    if solution.shortfall is None or solution.prices is None:
        return "rounding hides whether any policy meets the floors: lower them a little"
    which = " or ".join(repr(names[i]) for i in np.flatnonzero(solution.prices))
    return (
        f"the floors cannot be met, so there is no front: every policy misses the floor on {which} "
        f"by {at_least(solution.shortfall, 3)} or more"
    )
