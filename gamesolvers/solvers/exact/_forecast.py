"""What each exact method is likely to cost on a game, in the work that `effort` counts."""

import numpy as np

from gamesolvers.oracle import Response
from gamesolvers.solvers.exact._interior_point import (
    MOST_COST,
    brief_work,
    normal_equations,
    step_work,
)
from gamesolvers.solvers.exact._newton import fits_newton
from gamesolvers.solvers.exact._normal_equations import NormalEquations
from gamesolvers.solvers.exact._restricted_game import RestrictedGame
from mdp import MDP
from mdp.basics import Floats
from mdp.dynamics import is_acyclic
from mdp.linalg import effort

_NEWTON_FEATURES = 5  # with fewer, column generation needs hardly more calls
_NEWTON_STATES, _NEWTON_STATES_EACH = 300, 6  # visited; with fewer, the payoff is far from smooth
_PATH_STEPS = 30  # that the interior point method usually takes
_FROM_FEW_STATES = 3.5  # times as many from a narrow start, since its path then has many bends
_NARROW = 0.01  # of the states
_CALL_OVERHEAD, _GREEDY_SWEEPS, _POLICY_SWEEPS = 6e5, 4, 70  # what a usual call is made of
_WARM = 0.5  # of the first call's work, which a later one takes
_CUT_SHORT = 3  # times the work allowed, which a first call that used it all is taken to need
_RECENT = 0.3  # the weight of the latest call in the estimate of the next
_TRIAL = 0.1  # of the other method's work, in which dense features may prove to be of low rank
_DENSE = 0.2  # the share of non-zeros
_LOOK_AGAIN = 3  # times the cost that an analysis ruled out
_LOOK_AHEAD, _ENOUGH_SEEN = 12, 500  # steps and states, in which to see how fast a model mixes
_MULTIPLYING = 0.8  # new states for each one seen; on a lattice this tends to 0


class Forecast:
    """Follows column generation, and compares what is left of it with the interior point method."""

    def __init__(self, restricted: RestrictedGame) -> None:
        self._restricted, game = restricted, restricted.game
        model, first = game.model, restricted.first_work
        first *= _CUT_SHORT if first >= brief_work(game) / 2 else 1
        # The first weights may have been trivial, so sizes give the least that a call is taken for.
        entries = model.n_transitions + model.n_rows
        sweep = (entries / model.n_rows + 1) * model.n_states
        usual = _CALL_OVERHEAD + _GREEDY_SWEEPS * entries + _POLICY_SWEEPS * sweep
        self._per_call = max(usual + game.features.n_entries, _WARM * first)
        self._calls = _usual_calls(game.k)
        is_narrow = _perplexity(model.start) < _NARROW * model.n_states
        self._steps = _PATH_STEPS * (_FROM_FEW_STATES if is_narrow else 1)
        is_dense = game.features.n_entries > _DENSE * game.k * model.n_states
        self._trial = _TRIAL * (is_dense and game.k > 2 * _NEWTON_FEATURES)
        self._began: tuple[int, int] | None = None  # the calls and the work at the first look
        self._last: tuple[int, int] | None = None
        self._equations: NormalEquations | None = None
        self._ruled_out = 0.0

    def cheaper_equations(self, is_stuck: bool = False) -> NormalEquations | None:
        """The interior point method's equations, if it now looks the cheaper way to the end."""
        game, (calls, work) = self._restricted.game, self._learn()
        left = self._per_call * max(self._calls - calls, calls / 2)
        if self._trial:
            left = min(left, work / self._trial)
        base = step_work(game, 0.0)
        most = (left / self._steps - base) / (step_work(game, 1.0) - base)
        most = MOST_COST if is_stuck else min(most, MOST_COST)
        if self._equations is None and most > self._ruled_out:
            self._ruled_out = min(_LOOK_AGAIN * most, MOST_COST)
            self._equations = normal_equations(self._restricted, self._ruled_out)
            self._last = self._restricted.oracle.calls, effort.work  # the analysis was no call
        return self._equations if self._equations and self._equations.cost <= most else None

    def _learn(self) -> tuple[int, float]:
        """Take in the latest calls. Returns their number and their work so far."""
        now = self._restricted.oracle.calls, effort.work
        self._began, self._last = self._began or now, self._last or now
        if (calls := now[0] - self._last[0]) > 0:
            self._per_call += _RECENT * ((now[1] - self._last[1]) / calls - self._per_call)
            self._last = now
        return now[0] - self._began[0], now[1] - self._began[1]


def suits_newton(response: Response) -> bool:
    """Whether many states are visited, and a switch of action in one barely affects the others."""
    game = response.game
    enough = max(_NEWTON_STATES, _NEWTON_STATES_EACH * game.k)
    return (
        game.k >= _NEWTON_FEATURES
        and game.model.n_states >= enough
        and fits_newton(game)
        and (is_acyclic(game.model) or _mixes_fast(game.model))
        # By their roots, since a few busy hubs do not take away the many states behind them.
        and _perplexity(np.sqrt(response.visits.clip(0))) >= enough
    )


def _usual_calls(k: int) -> float:
    """The calls that column generation takes, as fitted: quadratic in k at first, then linear."""
    return 3 + k * min(1 + 0.7 * k, 7)


def _perplexity(amounts: Floats) -> float:
    """Over how many equal parts they would be as spread out."""
    shares = amounts[amounts > 0] / (amounts.sum() or 1.0)
    return float(np.exp(-np.einsum("i,i", shares, np.log(shares))))


def _mixes_fast(model: MDP) -> bool:
    """Whether the states within reach of one keep multiplying, as in a random graph."""
    ptr, successors, first = model.transitions.indptr, model.transitions.indices, model.state_ptr
    reached = frontier = {int(model.start.argmax())}
    for _ in range(_LOOK_AHEAD):
        parts = [successors[ptr[first[state]] : ptr[first[state + 1]]] for state in frontier]
        frontier = set(np.concatenate(parts).tolist()) - reached
        if len(reached) + len(frontier) > min(model.n_states / 3, _ENOUGH_SEEN) or not frontier:
            return len(frontier) > _MULTIPLYING * len(reached)
        reached = reached | frontier
    return False
