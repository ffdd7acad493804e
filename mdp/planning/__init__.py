"""Plans, evaluations and proven bounds for a model and a reward."""

from mdp.planning._bounds import bound_expectations, bound_value, summation_error
from mdp.planning._evaluation import Evaluation, evaluate, feature_expectations, occupancy
from mdp.planning._loop_bounds import highest_values
from mdp.planning._plan import Plan, plan
from mdp.planning._q_values import q_values, reward_table

__all__ = [
    "Evaluation",
    "Plan",
    "bound_expectations",
    "bound_value",
    "evaluate",
    "feature_expectations",
    "highest_values",
    "occupancy",
    "plan",
    "q_values",
    "reward_table",
    "summation_error",
]
