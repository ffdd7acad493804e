"""The clock, the counts and the trace of a whole solve."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from gamesolvers.driver._ledger import Ledger
from gamesolvers.driver._solver import Candidate, Solver
from mdp import MDP
from mdp.basics import Floats, Ints
from mdp.linalg import effort, working_clock

_FULL_TRACE = 1000  # entries
_THINNING = 1.01  # after that, one for each percent more rounds

# A solve may outlast its limit by a second or a fifth. By these shares of that, the solver's last
# step and the certificate's own solves have ended, and the rest is for its fixed passes.
_OVERRUN, _OVERRUN_SHARE = 1.0, 0.2
_LAST_STEP, _WRAP_UP = 0.1, 0.5
_SECONDS_PER_ENTRY = 1.5e-8  # of those passes, for each transition and row
_SECONDS_WITH_LOOPS = 1e-6  # of the whole certificate, for each


class Progress(NamedTuple):
    """The state of a solve after a step, as a callback gets it.

    The bounds are the best so far, and are not yet certified.

    Attributes:
        solver: The solver's name.
        round: The number of rounds played.
        total_rounds: The number of rounds planned, or None if the solver does not say.
        seconds: The time spent, without that of callbacks.
        oracle_calls: The number of best responses asked for.
        lower: The highest payoff of any candidate.
        upper: The least upper bound on the game's value.
        distance: The least distance from any candidate to the expert.
        tolerance: The gap that would count as closed.
        samples: The number of transitions drawn from the model.

    Examples:
        >>> from experiments.problems import load_problem
        >>> game = load_problem("driving:bad")
        >>> solution = gs.solve(game, "mwal", callback=lambda progress: progress.round >= 3)
        >>> print(solution.status)
        stopped
    """

    solver: str
    round: int
    total_rounds: int | None
    seconds: float
    oracle_calls: int
    lower: float
    upper: float
    distance: float
    tolerance: float
    samples: int = 0


class Trace(NamedTuple):
    """The bounds over the rounds and the time of a solve, as arrays of equal length.

    Long runs are thinned. The last entry is the certified answer.

    Attributes:
        round: The number of rounds played at each entry.
        seconds: The time spent until then.
        oracle_calls: The number of best responses asked for until then.
        lower: The highest payoff of any candidate until then.
        upper: The least upper bound on the game's value until then.
        distance: The least distance to the expert until then.
        samples: The number of transitions drawn from the model until then.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> solution = gs.solve(game)
        >>> print(solution.trace.lower[-1] == solution.lower)
        True
    """

    round: Ints
    seconds: Floats
    oracle_calls: Ints
    lower: Floats
    upper: Floats
    distance: Floats
    samples: Ints


Callback = Callable[[Progress], object]


class Record:
    """`watchers` are told of each step, and their time is not counted."""

    def __init__(
        self, solver: Solver, watchers: list[Callback], time_limit: float, model: MDP
    ) -> None:
        overrun = max(_OVERRUN, _OVERRUN_SHARE * time_limit)
        per_entry = _SECONDS_WITH_LOOPS if model.loops else _SECONDS_PER_ENTRY
        passes = per_entry * (model.n_transitions + model.n_rows)
        # On a large model the certificate needs more than the overrun, so the solver stops sooner.
        sooner = min(max(passes - _WRAP_UP * overrun, 0.0), time_limit / 2)
        self._limit, self._stop_at, self._overrun = time_limit, time_limit - sooner, overrun
        self.solver, self._watchers, self._began = solver, watchers, working_clock()
        self.ledgers: list[Ledger] = []
        self.rounds, self._lower, self._distance = 0, -np.inf, np.inf
        self.is_whole = True  # whether the game in play has all of the user's policies
        self.total_rounds: int | None = None
        self.trace: list[tuple[int, float, int, float, float, float, int]] = []

    @property
    def seconds(self) -> float:
        return working_clock() - self._began

    @property
    def is_out_of_time(self) -> bool:
        return self.seconds >= self._stop_at

    def interrupt(self) -> None:
        """Leave only the time that it takes to certify."""
        self._limit = self._stop_at = self.seconds
        self._overrun = _OVERRUN

    def solving(self) -> AbstractContextManager[None]:
        """Cut plans and evaluations short once a step of the solver has outlasted the limit."""
        return effort.limited(seconds=self._stop_at + _LAST_STEP * self._overrun - self.seconds)

    def certifying(self) -> AbstractContextManager[None]:
        """The same for the certificate, whose bounds are then wider and still true."""
        left = max(self._limit + _LAST_STEP * self._overrun - self.seconds, 0.0)
        return effort.limited(seconds=left + (_WRAP_UP - _LAST_STEP) * self._overrun)

    @property
    def calls(self) -> int:
        return sum(ledger.calls for ledger in self.ledgers)

    @property
    def samples(self) -> int:
        return sum(ledger.samples for ledger in self.ledgers)

    @property
    def upper(self) -> float:
        return self.ledgers[-1].upper if self.is_whole else np.inf

    def add(self, candidate: Candidate, lower: float, distance: float) -> None:
        self.rounds = self.rounds + 1 if candidate.round is None else int(candidate.round)
        self.total_rounds = candidate.total_rounds
        self._lower, self._distance = max(self._lower, lower), min(self._distance, distance)
        if len(self.trace) < _FULL_TRACE or self.rounds >= _THINNING * self.trace[-1][0]:
            bounds = self._lower, self.upper, self._distance
            self.trace.append((self.rounds, self.seconds, self.calls, *bounds, self.samples))

    def tell_watchers(self) -> bool:
        """Whether any of them asks to stop."""
        if not self._watchers:
            return False
        ledger, paused = self.ledgers[-1], working_clock()
        progress = Progress(
            solver=self.solver.name,
            round=self.rounds,
            total_rounds=self.total_rounds,
            seconds=self.seconds,
            oracle_calls=self.calls,
            lower=self._lower,
            upper=self.upper,
            distance=self._distance,
            tolerance=ledger.tolerance,
            samples=self.samples,
        )
        answers = [watcher(progress) for watcher in self._watchers]
        self._began += working_clock() - paused  # the watchers' time is not the solver's
        return any(answer is True or answer is np.True_ for answer in answers)
