"""One run of a solver: take its candidates, and have the promising ones certified."""

from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np

import mdp
from gamesolvers.driver._ledger import DISTANCE, Dual, Ledger
from gamesolvers.driver._objective import OBJECTIVES
from gamesolvers.driver._record import Record
from gamesolvers.driver._reduction import Reduction
from gamesolvers.driver._solver import Candidate
from gamesolvers.driver._status import Status
from gamesolvers.driver._tolerance import Tolerance
from gamesolvers.driver._verdict import Judge, Verdict
from gamesolvers.oracle import Blend, OracleRecipe, Response, as_blend, build_oracle
from gamesolvers.proof import floor_leeway
from mdp import InputError, MixedPolicy, Policy
from mdp.basics import Floats
from mdp.linalg import Abandoned, effort

_AIM_AGAIN = 1.1  # times the rounds, after which the default tolerance is worked out again


class Outcome(NamedTuple):
    """A certified candidate, and the gap that counts as closed for it."""

    candidate: Candidate
    verdict: Verdict
    tolerance: float
    method: str

    @property
    def is_closed(self) -> bool:
        return self.verdict.gap <= self.tolerance


class Run:
    """The solver at play on one game: the user's, or a reduction of it."""

    def __init__(
        self, reduction: Reduction, oracle: OracleRecipe, tol: float | None, record: Record
    ) -> None:
        self._game, self._solver, self._record = reduction.game, record.solver, record
        record.is_whole = reduction.is_exact
        self._objective = objective = OBJECTIVES[self._solver.objective]
        weights = objective.weights(self._game)
        own = whole = Tolerance(self._game, weights, tol, reduction.whole.has_expert)
        if reduction.whole is not self._game:
            whole = Tolerance(reduction.whole, weights, tol)
        self.ledger = ledger = Ledger(self._game, build_oracle(oracle, self._game), own)
        self._bound = objective.bound(ledger)
        self._judge = Judge(reduction, ledger, objective, whole)
        self._lower: tuple[Blend, float] | None = None
        self.last: tuple[Candidate, Blend] | None = None
        self._best: tuple[Candidate, Blend] | None = None
        self._best_payoff, self._aimed_at = -np.inf, -np.inf
        self._judged: tuple[Candidate, Verdict] | None = None
        self._failed_gap = np.inf  # the estimated gap at which a certificate last fell short
        self._planned_weights = b""
        record.ledgers.append(self.ledger)

    def follow(self) -> Status:
        """Take candidates until one is proven good enough, or something else ends the run."""
        solver, record = self._solver, self._record
        candidates = solver.candidates(self._game, self.ledger)
        if not isinstance(candidates, Iterable):
            raise InputError(f"the solver {solver.name!r} must yield its candidates")
        try:
            for candidate in self._within_time(iter(candidates)):
                with record.solving():
                    closed = candidate is not None and self._take(candidate)
                if closed:
                    with record.certifying():
                        closed = self.outcome(Status.CONVERGED).is_closed
                stop = record.tell_watchers()
                if closed:
                    return Status.CONVERGED
                if stop:
                    return Status.STOPPED
                if record.is_out_of_time:
                    return Status.TIME_LIMIT
        except Abandoned:
            return Status.TIME_LIMIT
        finally:
            if isinstance(candidates, Generator):
                candidates.close()
        if self.last is None:
            raise InputError(f"the solver {solver.name!r} yielded no candidate")
        self._best = self.last
        if record.rounds >= (record.total_rounds or np.inf):
            return Status.ROUND_LIMIT
        return Status.STALLED if solver.exact and self.ledger.is_trusted else Status.FINISHED

    def _within_time(self, candidates: Iterator[Candidate | None]) -> Iterator[Candidate | None]:
        while True:
            with self._record.solving():
                try:
                    candidate = next(candidates)
                except StopIteration:
                    return
            yield candidate

    def outcome(self, status: Status) -> Outcome:
        """The certified answer."""
        if self._best is None:
            with effort.sparing():
                response = self.ledger.best_response(self.ledger.weights)
            self._take(Candidate(response, settled=False))
        assert self._best is not None
        verdict, candidate = self._verdict(*self._best), self._best[0]
        tolerance = self._judge.tolerance(verdict, settling=status is Status.STALLED)
        return Outcome(candidate, verdict, tolerance, candidate.method or self._solver.name)

    def no_worse_than_expert(self, outcome: Outcome, status: Status) -> Outcome:
        """The outcome, or else the expert's own policy."""
        verdict = self._judge.expert_instead(outcome.verdict, outcome.is_closed)
        if verdict is None:
            return outcome
        tolerance = self._judge.tolerance(verdict, settling=status is Status.STALLED)
        own = Outcome(outcome.candidate, verdict, tolerance, f"{outcome.method}, then the expert")
        return own if own.is_closed >= outcome.is_closed else outcome

    def _take(self, candidate: Candidate) -> bool:
        """Record a candidate, and say whether its own figures close the gap."""
        if not isinstance(candidate, Candidate):
            raise InputError(
                f"a solver must yield Candidate or None, not {type(candidate).__name__}"
            )
        ledger, record, blend = self.ledger, self._record, self._blend_of(candidate.policy)
        lower, nearness = self._likely_payoff(blend), DISTANCE.payoff(blend.margins, blend.doubt)
        payoff = self._objective.choose(lower, nearness)
        if candidate.weights is not None and candidate.values is not None:
            ledger.offer(candidate.weights, candidate.values)
        elif candidate.weights is not None:
            self._try_weights(candidate, blend, lower)
        record.add(candidate, lower, -nearness)
        gap = self._bound.upper - payoff
        self._aim_again(blend, gap)

        self.last = candidate, blend
        # Among those that close the gap, a later candidate has had more of the Pareto stage.
        if self._best is None or payoff >= self._best_payoff or gap <= ledger.tolerance:
            self._best, self._best_payoff = self.last, payoff
        if not (candidate.settled and gap <= ledger.tolerance and max(gap, 0) < self._failed_gap):
            return False
        self._failed_gap = max(gap, 0) / 2
        return True

    def _likely_payoff(self, blend: Blend) -> float:
        if self._lower is None or self._lower[0] is not blend:  # a payoff can take an LP
            leeway: Floats | float = 0.0
            if self._game.has_floors:
                leeway = 2 * blend.doubt + floor_leeway(self._game, blend.feature_expectations)
            self._lower = blend, self.ledger.adversary.payoff(blend.margins, blend.doubt, leeway)
        return self._lower[1]

    def _aim_again(self, blend: Blend, gap: float) -> None:
        """Fit the tolerance to the features' sizes: now and then, and before a gap is closed."""
        ledger, rounds = self.ledger, self._record.rounds
        if rounds >= _AIM_AGAIN * self._aimed_at or gap <= ledger.tolerance:
            self._aimed_at, totals = rounds, blend.feature_expectations
            ledger.tolerance = ledger.scales.aim(totals, ledger.bound.member, ledger.upper)

    def _try_weights(
        self, candidate: Candidate, blend: Blend | None = None, lower: float = 0.0
    ) -> None:
        """Plan for a candidate's weights. Beside a `blend`, only if they might close its gap."""
        assert candidate.weights is not None
        weights = self.ledger.adversary.weights.as_member(candidate.weights, self._game.k)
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
            return blend if self.ledger.is_trusted else blend.checked()
        if isinstance(policy, Policy):
            return Blend.evaluated(game, policy.row_probabilities(game.model))
        if isinstance(policy, MixedPolicy):
            return Blend.from_occupancy(game, mdp.row_occupancy(game.model, policy))
        raise InputError(
            "a candidate's policy must be a Blend, Response, Policy or MixedPolicy, "
            f"not {type(policy).__name__}"
        )
