"""Read a policy from a table."""

import numpy as np
import scipy.sparse as sp

from mdp.basics import SUM_TOLERANCE
from mdp.errors import InputError
from mdp.model import MDP, Policy
from mdp.tables._numbering import LabelColumn, Numbering
from mdp.tables._quantities import probabilities
from mdp.tables._roles import Kind
from mdp.tables._table import Table

POLICY = Kind("expert_policy", "the expert's policy", ("state", "action"), ("probability",))


def read_policy(table: Table, model: MDP, states: Numbering, actions: Numbering) -> Policy:
    """A policy with one action, or with probabilities, for every state that is not terminal."""
    state = states.encode(LabelColumn(table, "state"))
    action = actions.encode(LabelColumn(table, "action"))
    column = table["probability" if "probability" in table else "state"]
    chance = probabilities(table, column) if "probability" in table else np.ones(table.n_rows)
    used = (chance > 0) & ~model.terminal[state]
    if (wrong := used & (model.rows(state, action) < 0)).any():
        i = int(wrong.argmax())
        raise table.error(
            i, table["action"], f"{model.describe(state[i], action[i])} is unavailable"
        )
    totals = np.bincount(state, chance, model.n_states)
    unsound = (np.abs(totals - 1) > SUM_TOLERANCE) & ~model.terminal
    if unsound[state].any():
        i = int(unsound[state].argmax())
        message = f"those of {model.describe(state[i])} sum to {totals[state[i]]:.9g}, not 1"
        if "probability" not in table:
            message = f"{model.describe(state[i])} has several rows, and no probabilities"
        raise table.error(i, column, message)
    if unsound.any():
        raise InputError(f"{table.name} has no row for {model.describe(int(unsound.argmax()))}")
    shape = model.n_states, model.n_actions
    return Policy(sp.coo_array((chance[used], (state[used], action[used])), shape))
