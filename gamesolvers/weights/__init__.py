"""The adversary: sets of weights, and floors under the features."""

from gamesolvers.weights._adversary import Adversary
from gamesolvers.weights._cvar import CVaR
from gamesolvers.weights._mixture_program import MixtureProgram
from gamesolvers.weights._polytope import Polytope
from gamesolvers.weights._preferences import Preferences
from gamesolvers.weights._sets import (
    SIMPLEX,
    ByFeature,
    Learner,
    Objective,
    Simplex,
    WeightSet,
    by_feature,
)
from gamesolvers.weights._shapes import UNIT_BALL, Ball, Box
from gamesolvers.weights._stored import add_weights, read_weights

__all__ = [
    "SIMPLEX",
    "UNIT_BALL",
    "Adversary",
    "Ball",
    "Box",
    "ByFeature",
    "CVaR",
    "Learner",
    "MixtureProgram",
    "Objective",
    "Polytope",
    "Preferences",
    "Simplex",
    "WeightSet",
    "add_weights",
    "by_feature",
    "read_weights",
]
