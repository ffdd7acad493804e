"""What follows from the transitions alone: the graph, one policy's chain, and the planner."""

from mdp.dynamics._block import BlockValues
from mdp.dynamics._chain import Chain
from mdp.dynamics._components import is_acyclic
from mdp.dynamics._dynamics import (
    Backend,
    arrival_roundings,
    arrivals,
    flow_matrix,
    inflow,
    residual_range,
    row_advantages,
)
from mdp.dynamics._episodes import check_length, longest_episode, way_out
from mdp.dynamics._graph import avoiding, ending_rows, leading_to, reachable
from mdp.dynamics._loop_planner import LoopChain, LoopPlanner
from mdp.dynamics._loops import (
    all_loops,
    connected,
    ending_chances,
    entry_rows,
    find_loops,
    leaving,
    likeliest_way_out,
    name_states,
    stuck,
    surely_ending,
)
from mdp.dynamics._planner import Method, Planner
from mdp.dynamics._residuals import ROUNDOFF
from mdp.dynamics._steps import StepChain, StepPlanner, flow_depth, spans
from mdp.dynamics._stopping import most_gain

__all__ = [
    "ROUNDOFF",
    "Backend",
    "BlockValues",
    "Chain",
    "LoopChain",
    "LoopPlanner",
    "Method",
    "Planner",
    "StepChain",
    "StepPlanner",
    "all_loops",
    "arrival_roundings",
    "arrivals",
    "avoiding",
    "check_length",
    "connected",
    "ending_chances",
    "ending_rows",
    "entry_rows",
    "find_loops",
    "flow_depth",
    "flow_matrix",
    "inflow",
    "is_acyclic",
    "leading_to",
    "leaving",
    "likeliest_way_out",
    "longest_episode",
    "most_gain",
    "name_states",
    "reachable",
    "residual_range",
    "row_advantages",
    "spans",
    "stuck",
    "surely_ending",
    "way_out",
]
