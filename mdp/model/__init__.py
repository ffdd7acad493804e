"""The model, its features and its policies, read from any input form."""

from mdp.model._axes import LAYOUTS, Axes, InLayout, InputOrder, Reward
from mdp.model._ending import (
    Ending,
    earning_rows,
    ending_features,
    loop_potentials,
    paying_rows,
    spent_states,
    sure_to_end,
    up_to_the_end,
)
from mdp.model._features import Features, as_features
from mdp.model._label_columns import labelled_shape
from mdp.model._layouts import check_size
from mdp.model._lazy_policies import ActionTable, LazyPolicies
from mdp.model._mixture import MixedPolicy, components, occupancy_by_step, row_occupancy, unrolled
from mdp.model._model import MDP, discounted_steps
from mdp.model._policy import Policy, normalised
from mdp.model._ranges import Ranges, feature_ranges
from mdp.model._restriction import Restriction
from mdp.model._rewards import FeatureValues, row_reward
from mdp.model._standard import on_rows, standard, standard_reward
from mdp.model._unrolled import Unrolled, UnrolledFeatures

__all__ = [
    "LAYOUTS",
    "MDP",
    "ActionTable",
    "Axes",
    "Ending",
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
    "Unrolled",
    "UnrolledFeatures",
    "as_features",
    "check_size",
    "components",
    "discounted_steps",
    "earning_rows",
    "ending_features",
    "feature_ranges",
    "labelled_shape",
    "loop_potentials",
    "normalised",
    "occupancy_by_step",
    "on_rows",
    "paying_rows",
    "row_occupancy",
    "row_reward",
    "spent_states",
    "standard",
    "standard_reward",
    "sure_to_end",
    "unrolled",
    "up_to_the_end",
]
