"""The one loop. Solvers propose; this owns stopping, the clock, the trace and the verdict."""

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np

import mdp
from gamesolvers._blend import Blend, Response, as_blend
from gamesolvers._game import Game
from gamesolvers._oracle import Oracle
from gamesolvers._progress import ProgressBar
from gamesolvers._registry import get_solver
from gamesolvers._solution import Interrupted, Progress, Solution, Status, Trace
from gamesolvers._solver import Candidate, Solver
from gamesolvers._tolerance import default_tolerance
from gamesolvers._verdict import Verdict, judge
from mdp import InputError, MixedPolicy, Policy
from mdp._arrays import as_number, as_positive
from mdp._kernel import working_clock

Callback = Callable[[Progress], Any]

_FULL_TRACE = 1000  # entries; after that, one for each percent more rounds


def solve(
    game: Game,
    solver: str | Solver = "auto",
    *,
    tol: float | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    oracle: Oracle | None = None,
) -> Solution:
    """Run a solver, given by name or as an object, and certify its answer.

    `tol` is the absolute gap that counts as closed; by default about a millionth of the feature
    expectations in play. Running out of `time_limit` seconds is no error: the best policy so far
    comes back with true bounds. The clock leaves out the compiling of kernels.
    `callback` sees every candidate, and stops the solve by returning
    True. `progress` shows a bar during long work, by default on a terminal. Ctrl-C raises
    `Interrupted`, which carries the best solution so far.
    """
    if not isinstance(game, Game):
        raise InputError(f"the game must be a Game, not {type(game).__name__}")
    if oracle is not None and oracle.game is not game:
        raise InputError("the oracle was built for another game")
    if not (callback is None or callable(callback)):
        raise InputError(f"the callback must be a function, not {callback!r}")
    limit = np.inf if time_limit is None else as_number(time_limit, "time_limit")
    if limit < 0:
        raise InputError(f"time_limit must be 0 or more, not {time_limit}")
    run = _Run(game, get_solver(solver), oracle, None if tol is None else as_positive(tol, "tol"))
    with ExitStack() as stack:
        show = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
        bar = stack.enter_context(ProgressBar()) if show else None
        try:
            status = run.follow(limit, [watcher for watcher in (bar, callback) if watcher])
            return run.solution(status)
        except KeyboardInterrupt:
            raise Interrupted(run.solution(Status.INTERRUPTED)) from None


class _Run:
    def __init__(self, game: Game, solver: Solver, oracle: Oracle | None, tol: float | None):
        self.began = working_clock()
        self.game, self.solver = game, solver
        self.oracle = oracle or Oracle(game)
        self.earlier_calls = self.oracle.calls
        self.tolerance_is_default, self.tolerance_is_fixed = tol is None, tol is not None
        self.tolerance = tol or default_tolerance(game, game.expert_expectations, solver.objective)
        self.rounds = 0
        self.last: tuple[Candidate, Blend] | None = None
        self.best: tuple[Candidate, Blend] | None = None
        self.best_loss, self.lower, self.distance = np.inf, -np.inf, np.inf
        self.judged: tuple[Candidate, Verdict] | None = None
        self.failed_gap = np.inf  # the estimated gap at which a certificate last fell short
        self.trace: list[tuple[int, float, int, float, float, float]] = []

    def follow(self, time_limit: float, watchers: list[Callback]) -> Status:
        """Take candidates until one is proven good enough, or something else ends the run."""
        candidates = self.solver.candidates(self.game, self.oracle)
        if not isinstance(candidates, Iterable):
            raise InputError(f"the solver {self.solver.name!r} must yield its candidates")
        try:
            for candidate in candidates:
                closed = candidate is not None and self._take(candidate)
                stop = self._tell(watchers)
                if closed:
                    return Status.CONVERGED
                if stop:
                    return Status.STOPPED
                if self._seconds() >= time_limit:
                    return Status.TIME_LIMIT
        finally:
            if isinstance(candidates, Generator):
                candidates.close()
        if self.last is None:
            raise InputError(f"the solver {self.solver.name!r} yielded no candidate")
        self.best = self.last
        return (
            Status.STALLED if self.solver.exact and not self._spent_rounds() else Status.ROUND_LIMIT
        )

    def solution(self, status: Status) -> Solution:
        """Certify the answer. Only a closed gap is called converged."""
        if self.best is None:
            self._take(Candidate(self.oracle.best_response(self.oracle.weights), settled=False))
        assert self.best is not None and self.last is not None
        candidate, blend = self.best
        verdict = self._judge(candidate, blend)
        cut_short = status in (Status.TIME_LIMIT, Status.STOPPED, Status.INTERRUPTED)
        if verdict.gap <= self.tolerance and (candidate.settled or not cut_short):
            status = Status.CONVERGED
        proof, seconds, calls = verdict.certificate, self._seconds(), self._calls()
        earlier = [entry for entry in self.trace if entry[0] < self.rounds]
        final = (self.rounds, seconds, calls, proof.lower, proof.upper, verdict.distance)
        given = candidate.policy
        return Solution(
            solver=self.solver.name,
            method=candidate.method or self.solver.name,
            objective=self.solver.objective,
            status=status,
            claimed=bool(candidate.claimed),
            lower=proof.lower,
            upper=proof.upper,
            gap=verdict.gap,
            tolerance=self.tolerance,
            names=self.game.names,
            feature_expectations=proof.feature_expectations,
            margins=proof.margins,
            distance=verdict.distance,
            distance_lower=verdict.distance_lower,
            weights=verdict.weights,
            possible_gain=verdict.possible_gain,
            policy=verdict.policy,
            mixture=given if isinstance(given, MixedPolicy) else blend.mixture,
            seconds=seconds,
            oracle_calls=calls,
            rounds=self.rounds,
            trace=Trace(*map(np.array, zip(*earlier, final, strict=True))),
            history=self.last[0].history,
        )

    @property
    def tolerance(self) -> float:
        """The oracle holds a copy for solvers to read. The verdict goes by this one."""
        return self._tolerance

    @tolerance.setter
    def tolerance(self, value: float) -> None:
        self._tolerance = self.oracle.tolerance = value

    def _calls(self) -> int:
        return self.oracle.calls - self.earlier_calls

    def _seconds(self) -> float:
        return working_clock() - self.began

    def _spent_rounds(self) -> bool:
        total = self.last[0].total_rounds if self.last else None
        return total is not None and self.rounds >= total

    def _take(self, candidate: Candidate) -> bool:
        """Record a candidate, and say whether it is proven to close the gap."""
        if not isinstance(candidate, Candidate):
            raise InputError(
                f"a solver must yield Candidate or None, not {type(candidate).__name__}"
            )
        oracle, blend = self.oracle, self._blend_of(candidate.policy)
        if candidate.weights is not None and candidate.values is not None:
            oracle.offer(candidate.weights, candidate.values)
        self.rounds = self.rounds + 1 if candidate.round is None else int(candidate.round)
        lower = blend.lower
        distance = float(np.sqrt(blend.margins @ blend.margins)) + blend.error
        by_margin = self.solver.objective == "margin"
        loss = -lower if by_margin else distance
        gap = loss + (oracle.upper if by_margin else -oracle.distance_lower)
        self._follow_tolerance(blend, gap)

        self.last = candidate, blend
        # Among those that close the gap, a later candidate has had more of the Pareto stage.
        if self.best is None or loss <= self.best_loss or gap <= self.tolerance:
            self.best, self.best_loss = self.last, loss
        self.lower, self.distance = max(self.lower, lower), min(self.distance, distance)
        if len(self.trace) < _FULL_TRACE or self.rounds >= 1.01 * self.trace[-1][0]:
            entry = self.rounds, self._seconds(), self._calls()
            self.trace.append((*entry, self.lower, oracle.upper, self.distance))

        if not (candidate.settled and gap <= self.tolerance and max(gap, 0) < self.failed_gap):
            return False
        self.failed_gap = 0.5 * max(gap, 0)
        return self._judge(candidate, blend).gap <= self.tolerance

    def _blend_of(self, policy: object) -> Blend:
        if isinstance(policy, Blend | Response):
            blend = as_blend(policy)
            if blend.game is not self.game:
                raise InputError("a candidate was built for another game")
            return blend
        if isinstance(policy, Policy):
            return Blend.evaluated(self.game, policy.row_probabilities(self.game.model))
        if isinstance(policy, MixedPolicy):
            return Blend.from_occupancy(self.game, mdp.row_occupancy(self.game.model, policy))
        raise InputError(
            "a candidate's policy must be a Blend, Response, Policy or MixedPolicy, "
            f"not {type(policy).__name__}"
        )

    def _follow_tolerance(self, blend: Blend, gap: float) -> None:
        """The default follows the expectations in play, until a gap first closes."""
        is_due = self.rounds < 64 or self.rounds % 16 == 0 or gap <= self.tolerance
        if not self.tolerance_is_fixed and is_due:
            objective = self.solver.objective
            self.tolerance = default_tolerance(self.game, blend.feature_expectations, objective)
            self.tolerance_is_fixed = gap <= self.tolerance

    def _judge(self, candidate: Candidate, blend: Blend) -> Verdict:
        if self.judged is None or self.judged[0] is not candidate:
            oracle, objective = self.oracle, self.solver.objective
            verdict = judge(candidate, blend, oracle, objective)
            self.judged = candidate, verdict
            if self.tolerance_is_default:
                # Features of both signs can cancel in μ, and only the certificate knows |φ|.
                in_play = default_tolerance(self.game, verdict.certificate.usage, objective)
                self.tolerance = max(in_play, self.tolerance * self.tolerance_is_fixed)
        return self.judged[1]

    def _tell(self, watchers: list[Callback]) -> bool:
        if not watchers:
            return False
        oracle, paused = self.oracle, working_clock()
        progress = Progress(
            solver=self.solver.name,
            round=self.rounds,
            total_rounds=self.last[0].total_rounds if self.last else None,
            seconds=self._seconds(),
            oracle_calls=self._calls(),
            lower=self.lower,
            upper=oracle.upper,
            distance=self.distance,
            tolerance=self.tolerance,
        )
        answers = [watcher(progress) for watcher in watchers]
        self.began += working_clock() - paused  # the watchers' time is not the solver's
        return any(answer is True or answer is np.True_ for answer in answers)
