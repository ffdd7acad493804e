"""The one loop. Solvers propose; this owns the ledger, the clock, the trace and the verdict."""

import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

import mdp
from gamesolvers._blend import Blend, as_blend
from gamesolvers._game import Game
from gamesolvers._ledger import Dual, Ledger
from gamesolvers._oracle import Oracle, Responder
from gamesolvers._policy_store import Response
from gamesolvers._progress import ProgressBar
from gamesolvers._reduction import Reduction, reductions
from gamesolvers._registry import get_solver
from gamesolvers._solution import Interrupted, Progress, Solution, Status, Trace
from gamesolvers._solver import Candidate, Solver
from gamesolvers._tolerance import Tolerance
from gamesolvers._verdict import Judge, Verdict
from gamesolvers._weight_sets import ADVERSARIES, SIMPLEX, UNIT_BALL
from mdp import InputError, MixedPolicy, Policy
from mdp._arrays import as_distribution, as_number, as_positive
from mdp._kernel import working_clock

Callback = Callable[[Progress], object]

_FULL_TRACE = 1000  # entries; after that, one for each percent more rounds
_AIM_AGAIN = 1.1  # times the rounds, after which the default tolerance is worked out again
_CUT_SHORT = (Status.TIME_LIMIT, Status.STOPPED, Status.INTERRUPTED)


def solve(
    game: Game,
    solver: str | Solver = "auto",
    *,
    tol: float | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    oracle: Responder | None = None,
) -> Solution:
    """Run a solver, given by name or as an object, and certify its answer.

    `tol` is the absolute gap that counts as closed; by default each feature is resolved to a
    millionth of its size. Running out of `time_limit` seconds is no error: the best policy so far
    comes back with true bounds. The clock leaves out the compiling of kernels. `callback` sees
    every candidate, and stops the solve by returning True. `progress` shows a bar during long work,
    by default on a terminal. `oracle` answers the solver's calls in place of the exact one. Ctrl-C
    raises `Interrupted`, which carries the best solution so far.
    """
    if not isinstance(game, Game):
        raise InputError(f"the game must be a Game, not {type(game).__name__}")
    if getattr(oracle, "game", game) is not game:
        raise InputError("the oracle was built for another game")
    if not (callback is None or callable(callback)):
        raise InputError(f"the callback must be a function, not {callback!r}")
    limit = np.inf if time_limit is None else as_number(time_limit, "time_limit")
    if limit < 0:
        raise InputError(f"time_limit must be 0 or more, not {time_limit}")
    chosen, tol = get_solver(solver), None if tol is None else as_positive(tol, "tol")
    with ExitStack() as stack:
        show = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
        bar = stack.enter_context(ProgressBar()) if show else None
        record = _Record(chosen, [watcher for watcher in (bar, callback) if watcher])
        runs: list[_Run] = []
        try:
            for reduction in (
                reductions(game) if chosen.assisted and not oracle else [Reduction(game)]
            ):
                runs.append(_Run(reduction, oracle, tol, record))
                status = runs[-1].follow(limit)
                if status in _CUT_SHORT or runs[-1].outcome(status).is_closed:
                    break
            return record.solution(runs, status)
        except KeyboardInterrupt:
            runs = runs or [_Run(Reduction(game), oracle, tol, record)]
            raise Interrupted(record.solution(runs, Status.INTERRUPTED)) from None


class _Outcome(NamedTuple):
    candidate: Candidate
    verdict: Verdict
    tolerance: float
    method: str

    @property
    def is_closed(self) -> bool:
        return self.verdict.gap <= self.tolerance


class _Run:
    """The solver at play on one game: the user's, or a reduction of it."""

    def __init__(
        self, reduction: Reduction, oracle: Responder | None, tol: float | None, record: "_Record"
    ) -> None:
        self._game, self._solver, self._record = reduction.game, record.solver, record
        self.is_whole = reduction.is_exact
        self._adversary = adversary = ADVERSARIES[self._solver.objective]
        own = whole = Tolerance(self._game, adversary, tol)
        if reduction.whole is not self._game:
            whole = Tolerance(reduction.whole, adversary, tol)
        self.ledger = Ledger(self._game, oracle or Oracle(self._game), own)
        self._bound, self._judge = (
            self.ledger.bound(adversary),
            Judge(reduction, self.ledger, adversary, whole),
        )
        self.last: tuple[Candidate, Blend] | None = None
        self._best: tuple[Candidate, Blend] | None = None
        self._best_payoff, self._aimed_at = -np.inf, -np.inf
        self._judged: tuple[Candidate, Verdict] | None = None
        self._failed_gap = np.inf  # the estimated gap at which a certificate last fell short
        self._planned_weights = b""
        record.ledgers.append(self.ledger)

    def follow(self, time_limit: float) -> Status:
        """Take candidates until one is proven good enough, or something else ends the run."""
        solver, record = self._solver, self._record
        candidates = solver.candidates(self._game, self.ledger)
        if not isinstance(candidates, Iterable):
            raise InputError(f"the solver {solver.name!r} must yield its candidates")
        try:
            for candidate in candidates:
                closed = candidate is not None and self._take(candidate)
                stop = record.tell_watchers()
                if closed:
                    return Status.CONVERGED
                if stop:
                    return Status.STOPPED
                if record.seconds >= time_limit:
                    return Status.TIME_LIMIT
        finally:
            if isinstance(candidates, Generator):
                candidates.close()
        if self.last is None:
            raise InputError(f"the solver {solver.name!r} yielded no candidate")
        self._best = self.last
        has_rounds_left = record.rounds < (record.total_rounds or np.inf)
        return Status.STALLED if solver.exact and has_rounds_left else Status.ROUND_LIMIT

    def outcome(self, status: Status) -> _Outcome:
        """The certified answer."""
        if self._best is None:
            self._take(Candidate(self.ledger.best_response(self.ledger.weights), settled=False))
        assert self._best is not None
        verdict, candidate = self._verdict(*self._best), self._best[0]
        tolerance = self._judge.tolerance(verdict, settling=status is Status.STALLED)
        return _Outcome(candidate, verdict, tolerance, candidate.method or self._solver.name)

    def no_worse_than_expert(self, outcome: _Outcome, status: Status) -> _Outcome:
        """The outcome, or else the expert's own policy."""
        verdict = self._judge.expert_instead(outcome.verdict, outcome.is_closed)
        if verdict is None:
            return outcome
        tolerance = self._judge.tolerance(verdict, settling=status is Status.STALLED)
        own = _Outcome(outcome.candidate, verdict, tolerance, f"{outcome.method}, then the expert")
        return own if own.is_closed >= outcome.is_closed else outcome

    def _take(self, candidate: Candidate) -> bool:
        """Record a candidate, and say whether it is proven to close the gap."""
        if not isinstance(candidate, Candidate):
            raise InputError(
                f"a solver must yield Candidate or None, not {type(candidate).__name__}"
            )
        ledger, record, blend = self.ledger, self._record, self._blend_of(candidate.policy)
        payoffs = {s: s.payoff(blend.margins, blend.doubt) for s in ADVERSARIES.values()}
        payoff = payoffs[self._adversary]
        if candidate.weights is not None and candidate.values is not None:
            ledger.offer(candidate.weights, candidate.values)
        elif candidate.weights is not None:
            self._try_weights(candidate, blend, payoffs[SIMPLEX])
        record.add(candidate, payoffs[SIMPLEX], -payoffs[UNIT_BALL])
        gap = self._bound.upper - payoff
        if record.rounds >= _AIM_AGAIN * self._aimed_at or gap <= ledger.tolerance:
            self._aimed_at = record.rounds
            ledger.tolerance = ledger.scales.aim(
                blend.feature_expectations, ledger.weights, ledger.upper
            )

        self.last = candidate, blend
        # Among those that close the gap, a later candidate has had more of the Pareto stage.
        if self._best is None or payoff >= self._best_payoff or gap <= ledger.tolerance:
            self._best, self._best_payoff = self.last, payoff
        if not (candidate.settled and gap <= ledger.tolerance and max(gap, 0) < self._failed_gap):
            return False
        self._failed_gap = max(gap, 0) / 2
        return self.outcome(Status.CONVERGED).is_closed

    def _try_weights(
        self, candidate: Candidate, blend: Blend | None = None, lower: float = 0.0
    ) -> None:
        """Plan for a candidate's weights. Beside a `blend`, only if they might close its gap."""
        weights = as_distribution(candidate.weights, "the vector of weights", self._game.k)
        might_close = blend is None or weights @ blend.margins - lower <= self.ledger.tolerance
        if might_close and weights.tobytes() != self._planned_weights:
            self._planned_weights = weights.tobytes()
            self._judge.plan_for(Dual(weights), 0.0 if blend else np.inf)

    def _verdict(self, candidate: Candidate, blend: Blend) -> Verdict:
        if self._judged is None or self._judged[0] is not candidate:
            if candidate.weights is not None and candidate.values is None:
                self._try_weights(candidate)
            self._judged = candidate, self._judge.verdict(candidate, blend)
        return self._judged[1]

    def _blend_of(self, policy: object) -> Blend:
        game = self._game
        if isinstance(policy, Blend | Response):
            blend = as_blend(policy)
            if blend.game is not game:
                raise InputError("a candidate was built for another game")
            return blend
        if isinstance(policy, Policy):
            return Blend.evaluated(game, policy.row_probabilities(game.model))
        if isinstance(policy, MixedPolicy):
            return Blend.from_occupancy(game, mdp.row_occupancy(game.model, policy))
        raise InputError(
            "a candidate's policy must be a Blend, Response, Policy or MixedPolicy, "
            f"not {type(policy).__name__}"
        )


class _Record:
    """The clock, the counts and the trace of a whole solve."""

    def __init__(self, solver: Solver, watchers: list[Callback]) -> None:
        self.solver, self._watchers, self._began = solver, watchers, working_clock()
        self.ledgers: list[Ledger] = []
        self.rounds, self._lower, self._distance = 0, -np.inf, np.inf
        self.total_rounds: int | None = None
        self._trace: list[tuple[int, float, int, float, float, float]] = []

    @property
    def seconds(self) -> float:
        return working_clock() - self._began

    @property
    def calls(self) -> int:
        return sum(ledger.calls for ledger in self.ledgers)

    def add(self, candidate: Candidate, lower: float, distance: float) -> None:
        self.rounds = self.rounds + 1 if candidate.round is None else int(candidate.round)
        self.total_rounds = candidate.total_rounds
        self._lower, self._distance = max(self._lower, lower), min(self._distance, distance)
        if len(self._trace) < _FULL_TRACE or self.rounds >= 1.01 * self._trace[-1][0]:
            bounds = self._lower, self.ledgers[-1].upper, self._distance
            self._trace.append((self.rounds, self.seconds, self.calls, *bounds))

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
            upper=ledger.upper,
            distance=self._distance,
            tolerance=ledger.tolerance,
        )
        answers = [watcher(progress) for watcher in self._watchers]
        self._began += working_clock() - paused  # the watchers' time is not the solver's
        return any(answer is True or answer is np.True_ for answer in answers)

    def solution(self, runs: list[_Run], status: Status) -> Solution:
        """The best certified answer of the runs. Only a closed gap is called converged."""
        outcomes = {run: run.outcome(status) for run in runs}
        run = min(runs, key=lambda run: (not outcomes[run].is_closed, outcomes[run].verdict.gap))
        outcome = outcomes[run]
        if self.solver.assisted:
            outcome = run.no_worse_than_expert(outcome, status)
        candidate, verdict, tolerance, method = outcome
        if outcome.is_closed and (candidate.settled or status not in _CUT_SHORT):
            status = Status.CONVERGED
        proof, seconds = verdict.certificate, self.seconds
        distance = float(np.linalg.norm(proof.margins))
        # Bounds on a game that lacks some policies hold only as far as the certificate bears out.
        least = -np.inf if all(run.is_whole for run in runs) else proof.upper
        earlier = [(*e[:4], max(e[4], least), e[5]) for e in self._trace if e[0] < self.rounds]
        final = (self.rounds, seconds, self.calls, proof.lower, proof.upper, distance)
        return Solution(
            solver=self.solver.name,
            method=method,
            objective=self.solver.objective,
            status=status,
            claimed=bool(candidate.claimed),
            lower=proof.lower,
            upper=proof.upper,
            gap=verdict.gap,
            tolerance=tolerance,
            names=run.ledger.game.names,
            feature_expectations=proof.feature_expectations,
            margins=proof.margins,
            distance=distance,
            distance_lower=verdict.distance_lower,
            weights=verdict.weights,
            possible_gain=verdict.possible_gain,
            policy=verdict.policy,
            mixture=verdict.mixture,
            seconds=seconds,
            oracle_calls=self.calls,
            rounds=self.rounds,
            trace=Trace(*map(np.array, zip(*earlier, final, strict=True))),
            history=run.last[0].history if run.last else None,
        )
