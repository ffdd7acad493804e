"""What is proven about a policy, from the model and the logs alone. It knows no solver."""

from gamesolvers.proof._certificate import (
    Certificate,
    as_member,
    certify,
    floor_leeway,
    least_distance,
    possible_gain,
    proven_shortfall,
    proven_upper,
)
from gamesolvers.proof._confidence import Confidence, confidence, has_logs

__all__ = [
    "Certificate",
    "Confidence",
    "as_member",
    "certify",
    "confidence",
    "floor_leeway",
    "has_logs",
    "least_distance",
    "possible_gain",
    "proven_shortfall",
    "proven_upper",
]
