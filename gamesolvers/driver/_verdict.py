"""Turn a candidate into a stationary policy of the user's game, and its certificate."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gamesolvers.driver import budget
from gamesolvers.driver._ledger import Dual, Ledger
from gamesolvers.driver._reduction import Guess, Reduction
from gamesolvers.driver._solver import Candidate
from gamesolvers.driver._tolerance import Tolerance
from gamesolvers.game import SIMPLEX, UNIT_BALL, WeightSet
from gamesolvers.oracle import Blend
from gamesolvers.proof import Certificate, certify, possible_gain, upper_bound
from mdp import MixedPolicy, Policy
from mdp.basics import Floats
from mdp.dynamics import Planner

# While the gap is wide, the last digits of its upper end are of no use.
_DIGITS_OF_GAP = 1e-4


class Verdict(NamedTuple):
    """A certified policy. `upper` bounds the payoff against the solver's own adversary."""

    policy: Policy
    mixture: MixedPolicy | None
    weights: Floats
    certificate: Certificate
    upper: float
    gap: float
    distance_lower: float
    possible_gain: Floats | None
    tangent: Dual | None


class Judge:
    """Certifies one run's candidates. The ledger only supplies guesses, which are checked."""

    def __init__(
        self, reduction: Reduction, ledger: Ledger, adversary: WeightSet, scales: Tolerance
    ):
        self._reduction, self._ledger, self._adversary = reduction, ledger, adversary
        self._game, self._scales = reduction.whole, scales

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
        planner.run(ledger.game.features.reward(dual.weights), 0.0 if is_small else error)
        planned = Dual(dual.weights, planner.values.copy())
        ledger.note(planned, planner.best_value)
        return planned

    def verdict(self, candidate: Candidate, blend: Blend) -> Verdict:
        """Certify a candidate."""
        ledger, game = self._ledger, self._game
        guess = self._reduction.lift(self._guess(candidate, blend), blend.margins, ledger.tolerance)
        policy = Policy.from_rows(game.model, guess.policy)
        expectations, tolerance = blend.margins + game.expert_expectations, ledger.tolerance
        if game is not ledger.game:  # a feature may be settled there, and in question here
            tolerance = min(tolerance, self._scales.aim(expectations, guess.dual.weights))
        slack = budget.CERTIFICATE * tolerance
        # Whether it does as well as the expert is worth settling to rounding.
        is_level = game.has_expert and abs(SIMPLEX.payoff(blend.margins)) <= blend.error + slack
        finest = 0.0 if is_level else min(slack, self._slack_for(guess.tangent, expectations))
        certificate = certify(
            game, policy, *guess.dual, visits=guess.visits, slack=slack, evaluation_slack=finest
        )
        uppers = {SIMPLEX: certificate.upper, UNIT_BALL: UNIT_BALL.ceiling}
        bound = ledger.bound(self._adversary)
        if bound.upper < uppers[self._adversary] and bound is not ledger.bound(SIMPLEX):
            uppers[self._adversary] = upper_bound(game, self._adversary, *bound.dual, slack)
        upper, distance_lower = uppers[self._adversary], abs(uppers[UNIT_BALL])
        weights, tangent = guess.dual.weights, guess.tangent
        gap, gain = self._gap(upper, certificate), self._gain(certificate, tangent)
        return Verdict(
            policy, guess.mixture, weights, certificate, upper, gap, distance_lower, gain, tangent
        )

    def tolerance(self, verdict: Verdict, settling: bool) -> float:
        """The gap that counts as closed for this verdict."""
        proof = verdict.certificate
        aim = self._scales.aim(proof.feature_expectations, verdict.weights, proof.upper)
        if verdict.gap <= aim:
            return aim
        tolerances = self._scales.by_feature(
            proof.feature_expectations, verdict.weights, proof.usage, settling
        )
        return self._adversary.allowed_gap(verdict.upper, proof.margins - proof.error, tolerances)

    def expert_instead(self, verdict: Verdict, is_closed: bool) -> Verdict | None:
        """The expert's own policy, if the verdict's may be worse with no gain to show for it."""
        game, proof = self._game, verdict.certificate
        rounding = game.extent.rounding(game.expert_expectations)
        if not isinstance(game.expert, Policy | MixedPolicy) or (proof.margins >= -rounding).all():
            return None
        sizes = self._scales.units(proof.feature_expectations)
        if is_closed and (proof.margins > budget.NEGLIGIBLE * budget.FREE_GAIN * sizes).any():
            return None
        policy = (
            game.expert.stationary(game.model)
            if isinstance(game.expert, MixedPolicy)
            else game.expert
        )
        policy = Policy.from_rows(game.model, policy.row_probabilities(game.model))
        own = proof.for_policy(game, policy)
        gap, gain = self._gap(verdict.upper, own), self._gain(own, verdict.tangent)
        return verdict._replace(
            policy=policy, mixture=None, certificate=own, gap=gap, possible_gain=gain
        )

    def _guess(self, candidate: Candidate, blend: Blend) -> Guess:
        ledger, model, given = self._ledger, self._ledger.game.model, candidate.policy
        if candidate.unaided:
            visits = model.sum_by_state(blend.occupancy)
            rows = given.row_probabilities(model) if isinstance(given, Policy) else blend.occupancy
            return Guess(rows, visits, ledger.bound(SIMPLEX).dual, candidate.tangent, blend.mixture)
        ceilings = model.horizon * ledger.game.extent.high - ledger.game.expert_expectations
        lower = SIMPLEX.payoff(blend.margins)
        if ceilings.min() < min(ledger.upper, lower + ledger.tolerance):  # it is at a feature's top
            self.plan_for(Dual(np.eye(1, len(ceilings), int(ceilings.argmin()))[0]))
        gap = ledger.upper - lower
        dual = self.plan_for(ledger.bound(SIMPLEX).dual, gap)
        # Rough visits would give a stationary policy that only resembles the mixture.
        blend = blend.refined(ledger.tolerance)
        visits = model.sum_by_state(blend.occupancy)
        if isinstance(given, Policy):
            policy = given.row_probabilities(model)
        else:
            # A state that is never visited takes the best response to the final weights.
            policy = blend.occupancy.copy()
            policy[self._planner.rows[visits == 0]] = 1
        mixture = given if isinstance(given, MixedPolicy) else blend.mixture
        return Guess(policy, visits, dual, candidate.tangent, mixture)

    def _gap(self, upper: float, proof: Certificate) -> float:
        return upper - self._adversary.payoff(proof.margins, proof.error)

    def _gain(self, proof: Certificate, tangent: Dual | None) -> Floats | None:
        if tangent is None:
            return None
        allowed = self._allowed_gain(tangent, proof.feature_expectations)
        return possible_gain(self._game, proof, *tangent, budget.PLANNING * allowed)

    def _allowed_gain(self, tangent: Dual, expectations: Floats) -> float:
        """The free gain that may be left, under the tangent's weights."""
        return budget.FREE_GAIN * float((tangent.weights * self._scales.units(expectations)).min())

    def _slack_for(self, tangent: Dual | None, expectations: Floats) -> float:
        """The error of evaluation that the proof of efficiency would not notice."""
        if tangent is None:
            return np.inf
        magnified = float(np.sum(tangent.weights * self._game.features.relative_magnitudes)) or 1.0
        return budget.CERTIFICATE * self._allowed_gain(tangent, expectations) / magnified
