"""Figures and tables as text."""

from gamesolvers.text._display import Tabular
from gamesolvers.text._figures import DIGITS, at_least, at_most, discounted, shown_weights
from gamesolvers.text._named import (
    check_keywords,
    configured,
    read_named,
    read_settings,
    with_method,
)
from gamesolvers.text._tables import (
    MOST_FEATURES_SHOWN,
    Rows,
    as_html,
    feature_table,
    printable,
    quoted,
)

__all__ = [
    "DIGITS",
    "MOST_FEATURES_SHOWN",
    "Rows",
    "Tabular",
    "as_html",
    "at_least",
    "at_most",
    "check_keywords",
    "configured",
    "discounted",
    "feature_table",
    "printable",
    "quoted",
    "read_named",
    "read_settings",
    "shown_weights",
    "with_method",
]
