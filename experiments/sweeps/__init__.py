"""Sweeps over problems, solvers and seeds, on local processes or a Dask cluster."""

from experiments.sweeps._run import load, run

__all__ = ["load", "run"]
