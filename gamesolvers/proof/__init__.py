"""What is proven about a policy, from the model and the logs alone. It knows no solver."""

from gamesolvers.proof._certificate import (
    Certificate,
    certify,
    floor_leeway,
    least_distance,
    meets_floors,
    possible_gain,
    proven_shortfall,
    proven_upper,
)
from gamesolvers.proof._confidence import confidence, has_logs, judge
from gamesolvers.proof._statement import Confidence, Totals

__all__ = [
    "Certificate",
    "Confidence",
    "Totals",
    "certify",
    "confidence",
    "floor_leeway",
    "has_logs",
    "judge",
    "least_distance",
    "meets_floors",
    "possible_gain",
    "proven_shortfall",
    "proven_upper",
]
