"""Weights in, a response out: the protocol, the exact oracle, and mixtures of responses."""

from gamesolvers.oracle._batch import Answers, Batch, best_response
from gamesolvers.oracle._blend import Blend, as_blend, doubt
from gamesolvers.oracle._choice import ORACLES, OracleChoice, get_oracle
from gamesolvers.oracle._noisy import Noisy
from gamesolvers.oracle._oracle import Oracle, Responder, cache_of
from gamesolvers.oracle._policy_store import Response
from gamesolvers.oracle._q_learning import QLearning
from gamesolvers.oracle._recipe import Exact, OracleRecipe, build_oracle
from gamesolvers.oracle._response_cache import ResponseCache

__all__ = [
    "ORACLES",
    "Answers",
    "Batch",
    "Blend",
    "Exact",
    "Noisy",
    "Oracle",
    "OracleChoice",
    "OracleRecipe",
    "QLearning",
    "Responder",
    "Response",
    "ResponseCache",
    "as_blend",
    "best_response",
    "build_oracle",
    "cache_of",
    "doubt",
    "get_oracle",
]
