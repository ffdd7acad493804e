"""A policy as a table with the user's labels."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp

from mdp.basics import (
    SUM_TOLERANCE,
    FilePath,
    Ints,
    atomic_write,
    check_polars_can_run,
    spreadsheet_text,
)
from mdp.errors import InputError
from mdp.model import MDP, Policy
from mdp.tables._numbering import LabelColumn, Numbering
from mdp.tables._quantities import probabilities
from mdp.tables._roles import Kind
from mdp.tables._table import Table

POLICY = Kind("expert_policy", "the expert's policy", ("state", "action", "probability"))
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".parquet": None}


def read_policy(table: Table, model: MDP, states: Numbering, actions: Numbering) -> Policy:
    """A policy with probabilities for every state that is not terminal."""
    state = states.encode(LabelColumn(table, "state"))
    action = actions.encode(LabelColumn(table, "action"))
    chance = probabilities(table, table["probability"])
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
        raise table.error(i, table["probability"], message)
    if unsound.any():
        raise InputError(f"{table.name} has no row for {model.describe(int(unsound.argmax()))}")
    shape = model.n_states, model.n_actions
    return Policy(sp.coo_array((chance[used], (state[used], action[used])), shape))


def policy_frame(model: MDP, policy: Policy, visits: Ints | None = None) -> pl.DataFrame:
    """The state, action and probability of every action that the policy takes.

    `visits`, for the first of the model's rows, adds a column and leaves out the rows after them.
    """
    check_polars_can_run()
    if not isinstance(policy, Policy):
        raise InputError("a table holds a stationary policy: give solution.policy")
    chances = policy.row_probabilities(model) * ~model.terminal[model.row_state]
    rows = np.flatnonzero(chances if visits is None else chances[: len(visits)])
    states = pl.Series(model.state_names or np.arange(model.n_states))
    actions = pl.Series(model.action_names or np.arange(model.n_actions))
    frame = pl.DataFrame(
        {
            "state": states.gather(model.row_state[rows]),
            "action": actions.gather(model.row_action[rows]),
            "probability": chances[rows],
        }
    )
    return frame if visits is None else frame.with_columns(visits=visits[rows])


def check_table_path(path: FilePath) -> None:
    """Refuse a path whose ending names no format of `write_table`."""
    if Path(path).suffix.lower() not in _SEPARATORS:
        raise InputError(f"{path} must end in one of {', '.join(_SEPARATORS)}")


def write_table(frame: pl.DataFrame, path: FilePath) -> None:
    """Write CSV, TSV or Parquet atomically. In text, labels cannot become formulas."""
    check_polars_can_run()
    check_table_path(path)
    separator = _SEPARATORS[Path(path).suffix.lower()]
    # Through memory, since some versions of Polars say nothing when the disk is full.
    contents = io.BytesIO()
    if separator is None:
        frame.write_parquet(contents)
    else:
        pl.DataFrame(list(map(_guarded, frame))).write_csv(contents, separator=separator)
    with atomic_write(path) as file:
        file.write(contents.getbuffer())


def _guarded(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    doubtful = column.filter(column.str.contains(r"^\W")).unique()
    guarded = pl.Series([spreadsheet_text(label) for label in doubtful], dtype=pl.String)
    return column.replace(doubtful, guarded)
