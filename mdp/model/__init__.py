"""The model, its features and its policies, read from any input form."""

from mdp.model._axes import LAYOUTS, Axes, InLayout, InputOrder, Reward
from mdp.model._features import Features, as_features
from mdp.model._layouts import check_size
from mdp.model._lazy_policies import ActionTable, LazyPolicies
from mdp.model._model import MDP
from mdp.model._policy import MixedPolicy, Policy, components, normalised, row_occupancy
from mdp.model._ranges import Ranges, feature_ranges
from mdp.model._restriction import Restriction
from mdp.model._rewards import FeatureValues, row_reward

__all__ = [
    "LAYOUTS",
    "MDP",
    "ActionTable",
    "Axes",
    "FeatureValues",
    "Features",
    "InLayout",
    "InputOrder",
    "LazyPolicies",
    "MixedPolicy",
    "Policy",
    "Ranges",
    "Restriction",
    "Reward",
    "as_features",
    "check_size",
    "components",
    "feature_ranges",
    "normalised",
    "row_occupancy",
    "row_reward",
]
