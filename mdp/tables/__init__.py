"""Models, features, logs and policies as tables, in files or data frames."""

from mdp.tables._binning import Edges
from mdp.tables._frames import TableSource
from mdp.tables._policy import (
    action_labels,
    check_table_path,
    policy_frame,
    state_labels,
    write_table,
)
from mdp.tables._read import Label, Tables, read
from mdp.tables._reading import Reading
from mdp.tables._roles import MissingColumn
from mdp.tables._samples import read_samples

__all__ = [
    "Edges",
    "Label",
    "MissingColumn",
    "Reading",
    "TableSource",
    "Tables",
    "action_labels",
    "check_table_path",
    "policy_frame",
    "read",
    "read_samples",
    "state_labels",
    "write_table",
]
