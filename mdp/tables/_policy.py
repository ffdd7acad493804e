"""A policy as a table with the user's labels."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mdp.basics import FilePath, atomic_write, check_polars_can_run, spreadsheet_text
from mdp.errors import InputError
from mdp.model import MDP, Policy, unrolled

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".parquet": None}


def policy_frame(
    model: MDP,
    policy: Policy,
    columns: Mapping[str, NDArray[np.generic]] | None = None,
    n_states: int | None = None,
) -> pl.DataFrame:
    """The state, action and probability of every action that the policy takes.

    Further `columns` have an entry for each of the model's rows. `n_states` keeps the first states.
    If the policy depends on the step, a column `step` comes first, and further columns may also
    have an entry for each row at each step.
    """
    check_polars_can_run()
    chances = policy.row_probabilities(model if policy.steps is None else unrolled(model))
    shown = ~model.terminal[model.row_state] & (model.row_state < (n_states or model.n_states))
    taken = np.flatnonzero((chances > 0).reshape(-1, model.n_rows) & shown)
    steps, rows = np.divmod(taken, model.n_rows)
    return pl.DataFrame(
        ({} if policy.steps is None else {"step": steps})
        | {
            "state": state_labels(model).gather(model.row_state[rows]),
            "action": action_labels(model).gather(model.row_action[rows]),
            "probability": chances[taken],
        }
        | {name: values[taken % len(values)] for name, values in (columns or {}).items()}
    )


def state_labels(model: MDP) -> pl.Series:
    """The states' names, or else their numbers."""
    return pl.Series(model.state_names or np.arange(model.n_states))


def action_labels(model: MDP) -> pl.Series:
    """The actions' names, or else their numbers."""
    return pl.Series(model.action_names or np.arange(model.n_actions))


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
