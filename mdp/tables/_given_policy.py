"""Read a policy from a table."""

import numpy as np
import polars as pl
import scipy.sparse as sp

from mdp.basics import SUM_TOLERANCE, Floats, Ints
from mdp.errors import InputError
from mdp.model import MDP, Policy, unrolled
from mdp.tables._numbering import LabelColumn, Numbering
from mdp.tables._quantities import numbers, probabilities
from mdp.tables._roles import Kind
from mdp.tables._table import Table

POLICY = Kind("expert_policy", "the policy", ("state", "action"), ("probability", "step"))


def read_policy(
    table: Table, model: MDP, states: Numbering, actions: Numbering
) -> tuple[Policy, Floats | None]:
    """A policy with one action, or with probabilities, for every state that is not terminal.

    With it come the `visits` of a saved table by row of the model, with NaN where there are none.
    With a column `step`, it must have them at each of the model's `max_steps`, counted from 0.
    """
    state = states.encode(LabelColumn(table, "state"))
    if "step" in table and model.max_steps is not None:
        state, model = state + model.n_states * _steps(table, model.max_steps), unrolled(model)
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
    visits = None
    if counts := [other for other in table.others if other.name == "visits"]:
        visits = np.full(model.n_rows, np.nan)
        logged = counts[0].cast(pl.String).cast(pl.Float64, strict=False).to_numpy()
        visits[model.rows(state[used], action[used])] = logged[used]
    table_of_chances = sp.coo_array((chance[used], (state[used], action[used])), shape)
    return Policy(table_of_chances, steps=model.n_steps), visits


def _steps(table: Table, max_steps: int) -> Ints:
    steps = numbers(table, table["step"])
    if (wrong := ~((steps >= 0) & (steps < max_steps) & (steps % 1 == 0))).any():
        message = f"a step must be a whole number from 0 to {max_steps - 1}"
        raise table.error(int(wrong.argmax()), table["step"], message)
    return steps.astype(np.int64)
