"""The horizon of an undiscounted model: its longest expected episode."""

import numpy as np

from mdp._arrays import freeze_matrix
from mdp._errors import InputError
from mdp._kernel import kernel
from mdp._model import MDP
from mdp._planner import Planner
from mdp._types import Bools, Ints

_LONGEST = 1e12


def longest_episode(model: MDP) -> float:
    """A proven bound on the expected number of steps, from any state under any policy."""
    leads_out = model.terminal[model.row_state]
    if model.endings is not None:
        leads_out |= np.diff(model.endings.indptr) > 0
    trapping = np.bincount(model.row_state[~leads_out], minlength=model.n_states)
    ptr, arrivals, _ = freeze_matrix(model.transitions.T.tocsr())
    _release(ptr, arrivals, model.row_state, leads_out, trapping)
    if trapping.any():
        raise InputError(
            f"a discount of 1 needs every policy to end, but from "
            f"{model.describe(int(np.flatnonzero(trapping)[0]))} a policy can go on for ever: "
            "use a discount below 1, or mark the absorbing states as terminal"
        )
    # With a reward of 1 a step and every residual at most ρ < 1, V / (1 − ρ) bounds the steps.
    planner = Planner(model, horizon=1.0)
    try:
        planner.run(np.ones(model.n_rows), 1e-9, "policy", most_iterations=10_000)
    except RuntimeError:  # singular to working precision
        planner.high = np.inf
    excess = planner.high + planner.rounding
    if not (excess < 0.5 and planner.values.max() < _LONGEST):
        raise InputError(
            f"episodes can last over {_LONGEST:g} steps on average, too long for a discount of 1"
        )
    return float(planner.values.max() / (1 - excess))


@kernel
def _release(ptr: Ints, arrivals: Ints, row_state: Ints, leads_out: Bools, trapping: Ints) -> None:
    """Count down each state's rows that can avoid the end. A state with none left must end."""
    stack = np.empty(len(trapping), np.int64)
    height = 0
    for state in range(len(trapping)):
        if trapping[state] == 0:
            stack[height] = state
            height += 1
    while height:
        height -= 1
        state = stack[height]
        for j in range(ptr[state], ptr[state + 1]):
            row = arrivals[j]
            if not leads_out[row]:
                leads_out[row] = True
                trapping[row_state[row]] -= 1
                if trapping[row_state[row]] == 0:
                    stack[height] = row_state[row]
                    height += 1
