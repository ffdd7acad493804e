"""Turn a candidate into a stationary policy and its certificate."""

from typing import NamedTuple

import numpy as np

from gamesolvers._blend import Blend
from gamesolvers._certificate import Certificate, certify, least_distance, possible_gain
from gamesolvers._oracle import Dual, Oracle
from gamesolvers._pareto import gain_tolerance
from gamesolvers._solver import Candidate, Objective
from mdp import Policy
from mdp._arrays import as_distribution
from mdp._types import EPS, Floats

_SHARE_OF_TOLERANCE = 0.1  # that each side of the certificate may use up


class Verdict(NamedTuple):
    """A certified candidate. `gap` is that of the objective."""

    policy: Policy
    weights: Floats
    certificate: Certificate
    distance: float
    distance_lower: float
    gap: float
    possible_gain: Floats | None


def judge(candidate: Candidate, blend: Blend, oracle: Oracle, objective: Objective) -> Verdict:
    """Certify a candidate. The oracle only supplies guesses, which the certificate checks."""
    game, model = oracle.game, oracle.game.model
    slack = _SHARE_OF_TOLERANCE * oracle.tolerance
    # While the gap is wide, the last digits of its upper end are of no use.
    looseness = max(slack, 1e-4 * min(oracle.upper - blend.lower, 1e4 * oracle.tolerance))
    if candidate.weights is not None and candidate.values is None:
        weights = as_distribution(candidate.weights, "the vector of weights", game.k)
        oracle.planned(Dual(weights), looseness)
    weights, values = oracle.planned(oracle.dual, looseness)

    # Rough visits would give a stationary policy that only resembles the mixture.
    blend = blend.sharpened(oracle.tolerance)
    visits = model.sum_by_state(blend.occupancy)
    if isinstance(candidate.policy, Policy):
        policy = Policy.from_rows(model, candidate.policy.row_probabilities(model))
    else:
        # A state that is never visited takes the best response to the final weights.
        occupancy = blend.occupancy.copy()
        occupancy[oracle.planner.rows[visits == 0]] = 1
        policy = Policy.from_rows(model, occupancy)
    certificate = certify(game, policy, weights, values, visits=visits, slack=slack)

    distance, distance_lower = float(np.linalg.norm(certificate.margins)), 0.0
    if objective == "distance" and oracle.separator is not None:
        distance_lower = least_distance(game, *oracle.separator, slack)
    gap = certificate.upper - certificate.lower
    if objective == "distance":
        error = float(np.linalg.norm(certificate.error)) + game.k * EPS * distance
        gap = distance + error - distance_lower
    tangent = candidate.tangent
    gain = (
        None
        if tangent is None
        else possible_gain(game, certificate, *tangent, 0.5 * gain_tolerance(oracle, blend))
    )
    return Verdict(policy, weights, certificate, distance, distance_lower, gap, gain)
