"""Plots on matplotlib axes. Each draws on `ax`, or on a new figure, and returns the axes.

`runs` are the rows of a sweep, a `Comparison`, or any solutions.
"""

from experiments.plots._grids import plot_occupancy, plot_policy
from experiments.plots._solvers import plot_claims, plot_gap, plot_margins, plot_profile
from experiments.plots._verification import check_picture, plot_verification, save_verification

__all__ = [
    "check_picture",
    "plot_claims",
    "plot_gap",
    "plot_margins",
    "plot_occupancy",
    "plot_policy",
    "plot_profile",
    "plot_verification",
    "save_verification",
]
