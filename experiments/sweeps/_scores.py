"""What is worked out from a solution once the clock has stopped."""

import math
import numbers
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import gamesolvers as gs
from experiments.sweeps._job import Choice
from experiments.sweeps._recipes import load_metric
from mdp import InputError


def metric_values(metric: Choice, game: gs.Game, solution: gs.Solution) -> dict[str, float]:
    """A metric gives a number or a mapping of numbers. None and NaN mean that it does not apply."""
    found = load_metric(metric.name)(game, solution)
    named = {metric.label: found}
    if isinstance(found, Mapping):
        named = {f"{metric.label}.{key}": value for key, value in found.items()}
    values = {}
    for name, value in named.items():
        if not isinstance(value, numbers.Real | np.bool_ | None):
            raise InputError(f"it gave a {type(value).__name__}, not a number")
        if value is not None and not math.isnan(value):
            values[name] = float(value)
    return values


def as_bytes(solution: gs.Solution) -> bytes:
    """The solution's file, which must travel since a cluster need share no disk."""
    with tempfile.TemporaryDirectory() as folder:
        solution.save(path := Path(folder, "solution.npz"))
        return path.read_bytes()
