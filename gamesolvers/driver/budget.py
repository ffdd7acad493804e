"""The error budget: how the tolerance is shared among everything that may add to the gap.

    a solver's own gap, its oracle calls' errors included     SOLVER_GAP      0.6
    the worst margin that the Pareto stage may give up        PARETO_LOSS     0.2
    lifting the weights from a reduced game                   LIFT            0.05
    the certificate's two sides                               CERTIFICATE     0.075 each

These add up to 1. They only decide how hard each part tries. The verdict is the certificate's.
A gap within SOLVERS_SHARE is certified from the oracle's own values, with no further plan. The
upper side then has PLANNING more, since the solver's gap has counted that error of those values.
The default tolerance follows the features' sizes, so the driver works it out again as they emerge.
"""

from mdp import MDP

SOLVER_GAP = 0.6
PARETO_LOSS = 0.2
LIFT = 0.05
CERTIFICATE = 0.075
SOLVERS_SHARE = SOLVER_GAP + PARETO_LOSS

# Within SOLVER_GAP: the errors of one oracle call, and what is left to a method that has them both.
EVALUATION = 0.1
PLANNING = 0.2
METHOD_GAP = SOLVER_GAP - PLANNING
CUTS = 0.05  # by which a small program may overrate the payoff of a set that takes cuts
NEGLIGIBLE = 0.01  # too little to count

PROBE = 0.1  # either error of a call in the search for consistent weights, which is no solve

# The gain at no loss that an exact solver may leave unclaimed, as a share of each feature's size.
# It is shared out as the tolerance is: the stage stops at SOLVER_GAP of it.
FREE_GAIN = 1e-4

_OPEN_GAP = 0.5  # of a gap that is still open, which stands in for the tolerance
_SMALL = 100  # states; up to here, working to rounding costs next to nothing more
_CHEAP = 10_000  # transitions; up to here, a loose call saves less than its errors cost


def works_to_rounding(model: MDP) -> bool:
    """Whether the model is so small that nothing is gained by allowing errors."""
    return model.n_states <= _SMALL


def evaluation_error(model: MDP, tolerance: float, gap: float = 0.0) -> float:
    """The error allowed in a response's expectations, for a solver that is `gap` from its goal."""
    if works_to_rounding(model):
        return 0.0
    is_cheap = model.n_transitions < _CHEAP
    return EVALUATION * max(tolerance, 0.0 if is_cheap else _OPEN_GAP * gap)


def planning_error(model: MDP, tolerance: float, gap: float = 0.0) -> float:
    """The same for its value under weights that sum to 1."""
    return PLANNING / EVALUATION * evaluation_error(model, tolerance, gap)
