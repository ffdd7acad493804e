"""Solvers that close the gap, and their machinery."""

from gamesolvers.solvers.exact._auto import Auto
from gamesolvers.solvers.exact._column_generation import ColumnGeneration
from gamesolvers.solvers.exact._interior_point import InteriorPoint
from gamesolvers.solvers.exact._lp import LP
from gamesolvers.solvers.exact._newton import Newton
from gamesolvers.solvers.exact._occupancy_lp import OccupancyLP, save_lp

__all__ = ["LP", "Auto", "ColumnGeneration", "InteriorPoint", "Newton", "OccupancyLP", "save_lp"]
