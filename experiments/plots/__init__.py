"""Plots on matplotlib axes. Each draws on `ax`, or on a new figure, and returns the axes.

`runs` are the rows of a sweep, a `Comparison`, or any solutions.
"""

from experiments.plots._figures import family, numeric_options, plot_metric
from experiments.plots._front import plot_front, save_front
from experiments.plots._grids import plot_occupancy, plot_policy
from experiments.plots._measures import Cost, is_measured
from experiments.plots._solvers import (
    plot_claims,
    plot_gap,
    plot_margins,
    plot_profile,
    plot_progress,
)
from experiments.plots._verification import check_picture, plot_verification, save_verification
from experiments.plots.style import save_figure

__all__ = [
    "Cost",
    "check_picture",
    "family",
    "is_measured",
    "numeric_options",
    "plot_claims",
    "plot_front",
    "plot_gap",
    "plot_margins",
    "plot_metric",
    "plot_occupancy",
    "plot_policy",
    "plot_profile",
    "plot_progress",
    "plot_verification",
    "save_figure",
    "save_front",
    "save_verification",
]
