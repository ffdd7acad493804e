"""How a set of weights lies in an archive."""

import inspect
from collections.abc import Mapping

import numpy as np

from gamesolvers.storage import Archive, Draft
from gamesolvers.weights._cvar import CVaR
from gamesolvers.weights._polytope import Polytope
from gamesolvers.weights._sets import SIMPLEX, Simplex, WeightSet
from gamesolvers.weights._shapes import Ball, Box
from mdp import InputError

_KINDS: dict[str, type[WeightSet]] = {
    kind.__name__: kind for kind in (Simplex, Polytope, Box, Ball, CVaR)
}


def add_weights(draft: Draft, weights: WeightSet) -> None:
    """Add a built-in set. Its arrays go beside the header, which has its other arguments."""
    if _KINDS.get(kind := type(weights).__name__) is not type(weights):
        raise InputError(f"a game with your own set of weights ({kind}) cannot be saved")
    arguments = weights.stored()
    arrays = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    draft.arrays |= {f"weights.{name}": value for name, value in arrays.items()}
    draft.header["weights"] = {
        "kind": kind,
        "axes": {name: value.ndim for name, value in arrays.items()},
        "others": {name: value for name, value in arguments.items() if name not in arrays},
    }


def read_weights(archive: Archive) -> WeightSet:
    """The set, yet to be fitted. Games of format version 1 all have the simplex."""
    if "weights" not in archive.header:
        return SIMPLEX
    match archive.header["weights"]:
        case {"kind": str(kind), "axes": dict(axes), "others": dict(others)} if kind in _KINDS:
            if all(count in (1, 2) and type(count) is int for count in axes.values()):
                arrays = {
                    name: archive.array(f"weights.{name}", "f", *[None] * n)
                    for name, n in axes.items()
                }
                _check_arguments(kind, arrays, others)
                return _KINDS[kind](**arrays, **others)
    raise ValueError("it has no known set of weights")


def _check_arguments(kind: str, arrays: Mapping[str, object], others: Mapping[str, object]) -> None:
    """Only here does a `TypeError` show a fault of the file, and not one of ours."""
    try:
        inspect.signature(_KINDS[kind]).bind(**arrays, **others)
    except TypeError:
        raise ValueError("it has no known set of weights") from None
