"""Figures and tables as text."""

from gamesolvers.text._display import Tabular, printable
from gamesolvers.text._figures import DIGITS, at_least, at_most

__all__ = ["DIGITS", "Tabular", "at_least", "at_most", "printable"]
