"""Questions about solutions: comparing, verifying, scoring and explaining them."""

from gamesolvers.analysis._choices import action_label, choice
from gamesolvers.analysis._compare import Comparison, compare
from gamesolvers.analysis._consistent import ConsistentWeights, consistent_weights
from gamesolvers.analysis._episodes import ending_alerts
from gamesolvers.analysis._explain import Explanation, explain
from gamesolvers.analysis._front import Front, pareto_front
from gamesolvers.analysis._labels import numbered
from gamesolvers.analysis._measure import score
from gamesolvers.analysis._replay import wrong_update
from gamesolvers.analysis._score import Score
from gamesolvers.analysis._section import Bar, Section, label
from gamesolvers.analysis._verify import Verification, verify
from gamesolvers.analysis._weights_section import weights_sections

__all__ = [
    "Bar",
    "Comparison",
    "ConsistentWeights",
    "Explanation",
    "Front",
    "Score",
    "Section",
    "Verification",
    "action_label",
    "choice",
    "compare",
    "consistent_weights",
    "ending_alerts",
    "explain",
    "label",
    "numbered",
    "pareto_front",
    "score",
    "verify",
    "weights_sections",
    "wrong_update",
]
