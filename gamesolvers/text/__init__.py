"""Figures and tables as text."""

from gamesolvers.text._display import Tabular, printable
from gamesolvers.text._figures import DIGITS, at_least, at_most
from gamesolvers.text._named import configured, read_named, read_settings

__all__ = [
    "DIGITS",
    "Tabular",
    "at_least",
    "at_most",
    "configured",
    "printable",
    "read_named",
    "read_settings",
]
