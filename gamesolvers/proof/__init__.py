"""What is proven about a policy, from the model and the logs alone. It knows no solver."""

from gamesolvers.proof._certificate import Certificate, certify, possible_gain, upper_bound
from gamesolvers.proof._confidence import Confidence, confidence, has_logs

__all__ = [
    "Certificate",
    "Confidence",
    "certify",
    "confidence",
    "has_logs",
    "possible_gain",
    "upper_bound",
]
