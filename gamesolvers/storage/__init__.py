"""The format of saved files."""

from gamesolvers.storage._archive import Archive, Draft, opened
from gamesolvers.storage._parts import (
    add_features,
    add_logs,
    add_mixture,
    add_policy,
    read_features,
    read_logs,
    read_mixture,
    read_policy,
)

__all__ = [
    "Archive",
    "Draft",
    "add_features",
    "add_logs",
    "add_mixture",
    "add_policy",
    "opened",
    "read_features",
    "read_logs",
    "read_mixture",
    "read_policy",
]
