"""Turn a candidate into a stationary policy of the user's game, and its certificate."""

from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gamesolvers.driver import budget
from gamesolvers.driver._ledger import Dual, Ledger
from gamesolvers.driver._objective import Margin
from gamesolvers.driver._reduction import Guess, Reduction
from gamesolvers.driver._solver import Candidate
from gamesolvers.driver._tolerance import Tolerance
from gamesolvers.oracle import Blend
from gamesolvers.proof import Certificate, certify, possible_gain, proven_shortfall
from mdp import MixedPolicy, Policy
from mdp.basics import Floats
from mdp.dynamics import Planner
from mdp.linalg import effort

# While the gap is wide, the last digits of its upper end are of no use.
_DIGITS_OF_GAP = 1e-4
_DEAR_PLAN = 100_000  # transitions, from which digits beyond the tolerance are not worth a plan


class Verdict(NamedTuple):
    """A certified policy. `upper` and `gap` are those of the solver's own objective."""

    policy: Policy
    mixture: MixedPolicy | None
    certificate: Certificate
    upper: float
    gap: float
    distance_lower: float
    possible_gain: Floats | None
    tangent: Dual | None
    prices: Floats | None
    shortfall: float | None = None


class Judge:
    """Certifies one run's candidates. The ledger only supplies guesses, which are checked."""

    def __init__(self, reduction: Reduction, ledger: Ledger, objective: Margin, scales: Tolerance):
        self._reduction, self._ledger, self._objective = reduction, ledger, objective
        self._game, self._scales, self._weights = reduction.whole, scales, ledger.adversary.weights

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._ledger.game.model)

    def plan_for(self, dual: Dual, gap: float = 0.0) -> Dual:
        """The dual with values that are optimal enough. The ledger gains its bound."""
        ledger, planner = self._ledger, self._planner
        error = max(
            budget.CERTIFICATE * ledger.tolerance, min(_DIGITS_OF_GAP * gap, ledger.tolerance)
        )
        if dual.values is not None:
            planner.values[:] = dual.values
        planner.chain.use_rows(planner.rows, 0)  # Ctrl-C may have left it behind
        is_small = budget.works_to_rounding(ledger.game.model)
        planner.run(ledger.game.features.planned_reward(dual.weights), 0.0 if is_small else error)
        planned = dual._replace(values=planner.values.copy() if planner.starts_warm else None)
        ledger.note(planned, planner.best_value, ledger.bound)
        return planned

    def verdict(self, candidate: Candidate, blend: Blend) -> Verdict:
        """Certify a candidate."""
        ledger, game = self._ledger, self._game
        guess = self._reduction.lift(self._guess(candidate, blend), blend.margins, ledger.tolerance)
        policy = Policy.from_rows(game.model, guess.policy)
        guess = guess._replace(policy=np.empty(0))  # it can be large, and is no longer needed
        expectations, tolerance = blend.margins + game.expert_expectations, ledger.tolerance
        member = ledger.adversary.member(guess.dual.weights, guess.dual.prices)
        if guess.dual.prices is not None:  # taking large ones away leaves their rounding
            member = self._weights.nearest(member)
        if game is not ledger.game:  # a feature may be settled there, and in question here
            tolerance = min(tolerance, self._scales.aim(expectations, member))
        slack, payoff = budget.CERTIFICATE * tolerance, self._weights.payoff(blend.margins)
        # Whether it does as well as the expert is worth settling to rounding.
        is_level = game.has_expert and abs(payoff) <= blend.error + slack
        finest = 0.0 if is_level else min(slack, self._slack_for(guess.tangent, expectations))
        size = self._weights.gauge(member, True) or 1.0
        dual = guess.dual.divided(size)
        if game is ledger.game and self._is_well_within(ledger.upper - payoff):
            slack += budget.PLANNING * tolerance  # the ledger counted that
        proof = certify(
            game, policy, member / size, dual.values, dual.prices,
            within=self._weights, visits=guess.visits, slack=slack, evaluation_slack=finest,
        )  # fmt: skip
        upper = self._objective.upper(game, ledger, proof, slack)
        distance_lower = self._objective.choose(0.0, -upper)
        prices = np.zeros(game.k) if game.has_floors and dual.prices is None else dual.prices
        gap, gain = upper - self._objective.lower(proof), self._gain(proof, guess.tangent)
        verdict = Verdict(
            policy, guess.mixture, proof, upper, gap, distance_lower, gain, guess.tangent, prices
        )
        refutation = candidate.refutation
        return verdict if refutation is None else self._refuted(verdict, refutation)

    def _refuted(self, verdict: Verdict, refutation: Dual) -> Verdict:
        """The verdict that no policy meets the floors, if these prices prove it."""
        values = refutation.values if self._game is self._ledger.game else None
        if not (shortfall := proven_shortfall(self._game, refutation.weights, values)) > 0:
            return verdict
        proof = replace(verdict.certificate, lower=-np.inf, upper=-np.inf)
        prices = np.where(self._game.floors > -np.inf, refutation.weights.clip(0), 0)
        prices /= prices.sum()
        return verdict._replace(
            certificate=proof, upper=-np.inf, gap=0.0, prices=prices, shortfall=float(shortfall)
        )

    def tolerance(self, verdict: Verdict, settling: bool) -> float:
        """The gap that counts as closed for this verdict."""
        proof = replace(verdict.certificate, weights=self._objective.binding(verdict.certificate))
        aim = self._scales.aim(proof.feature_expectations, proof.weights, proof.upper)
        return (
            aim if verdict.gap <= aim else self._scales.allowed_gap(proof, verdict.upper, settling)
        )

    def expert_instead(self, verdict: Verdict, is_closed: bool) -> Verdict | None:
        """The expert's own policy, if the verdict's may be worse with no gain to show for it."""
        game, proof = self._game, verdict.certificate
        rounding = game.extent.rounding(game.expert_expectations)
        if not isinstance(game.expert, Policy | MixedPolicy) or verdict.shortfall is not None:
            return None
        is_as_good = proof.lower > -np.inf and self._weights.payoff(proof.margins + rounding) >= 0
        is_as_good &= proof.lower >= 0 or not effort.is_spent  # else the margins may be far off
        if is_as_good or (game.expert_expectations + rounding < game.floors).any():
            return None
        sizes = self._scales.units(proof.feature_expectations)
        if is_closed and (proof.margins > budget.NEGLIGIBLE * budget.FREE_GAIN * sizes).any():
            return None
        policy, visits = game.expert, game.expert_visits()
        with nullcontext() if visits is not None else effort.unlimited():  # it is the last resort
            if isinstance(policy, MixedPolicy):
                policy = policy.stationary(game.model)
            policy = Policy.from_rows(game.model, policy.row_probabilities(game.model))
            own = proof.for_policy(game, policy, visits)
        upper = self._objective.choose(own.upper, verdict.upper)
        gap, gain = upper - self._objective.lower(own), self._gain(own, verdict.tangent)
        return verdict._replace(
            policy=policy, mixture=None, certificate=own, upper=upper, gap=gap, possible_gain=gain
        )

    def _guess(self, candidate: Candidate, blend: Blend) -> Guess:
        ledger, model, given = self._ledger, self._ledger.game.model, candidate.policy
        if candidate.unaided:
            visits = model.sum_by_state(blend.occupancy)
            rows = given.row_probabilities(model) if isinstance(given, Policy) else blend.occupancy
            return Guess(rows, visits, ledger.bound.dual, candidate.tangent, blend.mixture)
        ceilings = model.horizon * ledger.game.extent.high - ledger.game.expert_expectations
        lower = self._weights.payoff(blend.margins)
        is_at_top = self._weights.payoff(ceilings) < min(ledger.upper, lower + ledger.tolerance)
        is_dear = model.n_transitions > _DEAR_PLAN and self._is_well_within(ledger.upper - lower)
        # The features that count can be no higher, which makes for an exact bound.
        if self._weights.is_monotone and is_at_top and not is_dear:
            self.plan_for(Dual(self._weights.worst_weights(ceilings)))
        gap, dual = ledger.upper - lower, ledger.bound.dual
        is_enough = dual.values is not None and self._is_well_within(gap)
        with effort.sparing():  # the policy's side matters more
            dual = dual if is_enough else self.plan_for(dual, gap)
        # Rough visits would give a stationary policy that only resembles the mixture.
        with effort.sparing():
            blend = blend.refined(ledger.tolerance)
        visits = model.sum_by_state(policy := blend.occupancy.copy())
        if isinstance(given, Policy):
            policy = given.row_probabilities(model)
        elif not visits.all():
            # A state that is never visited takes the best response to the final weights.
            if is_enough:
                self._planner.values[:] = dual.values
                self._planner.be_greedy(ledger.game.features.reward(dual.weights))
            policy[self._planner.rows[visits == 0]] = 1
        mixture = given if isinstance(given, MixedPolicy) else blend.mixture
        return Guess(policy, visits, dual, candidate.tangent, mixture)

    def _is_well_within(self, gap: float) -> bool:
        """Whether a gap leaves so much room that a better upper bound is not worth a plan."""
        model = self._ledger.game.model
        is_plain = not (model.loops or model.n_steps or budget.works_to_rounding(model))
        return is_plain and gap <= budget.SOLVERS_SHARE * self._ledger.tolerance

    def _gain(self, proof: Certificate, tangent: Dual | None) -> Floats | None:
        if tangent is None:
            return None
        allowed = self._allowed_gain(tangent, proof.feature_expectations)
        return possible_gain(self._game, proof, *tangent[:2], budget.PLANNING * allowed)

    def _allowed_gain(self, tangent: Dual, expectations: Floats) -> float:
        """The free gain that may be left, under the tangent's weights."""
        return budget.FREE_GAIN * float((tangent.weights * self._scales.units(expectations)).min())

    def _slack_for(self, tangent: Dual | None, expectations: Floats) -> float:
        """The error of evaluation that the proof of efficiency would not notice."""
        if tangent is None:
            return np.inf
        magnified = float(np.sum(tangent.weights * self._game.features.relative_magnitudes)) or 1.0
        return budget.CERTIFICATE * self._allowed_gain(tangent, expectations) / magnified
