"""What follows from the transitions alone: the graph, one policy's chain, and the planner."""

from mdp.dynamics._chain import Chain
from mdp.dynamics._dynamics import flow_matrix, inflow, row_advantages
from mdp.dynamics._episodes import longest_episode
from mdp.dynamics._graph import avoiding, ending_rows, reachable
from mdp.dynamics._planner import Method, Planner
from mdp.dynamics._residuals import ROUNDOFF

__all__ = [
    "ROUNDOFF",
    "Chain",
    "Method",
    "Planner",
    "avoiding",
    "ending_rows",
    "flow_matrix",
    "inflow",
    "longest_episode",
    "reachable",
    "row_advantages",
]
