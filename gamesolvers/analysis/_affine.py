"""Find the features that no behaviour can tell apart."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from gamesolvers.analysis._probe import Probe
from mdp.basics import Floats

_SAME = 1e-7  # a difference between policies, in the features' units, that counts as none
_INVOLVED = 1e-4  # the least entry of a projection that links two features


def tied_features(probe: Probe, known: Floats, units: Floats) -> list[list[int]]:
    """Groups of features, of which some weighted sum is the same under every policy.

    `known` (n, k) holds some policies' feature expectations. Each direction in which they do not
    differ is tried both ways, until the oracle finds no policy that does.
    """
    origin, k = known[0], len(units)
    moves, flat = (known - origin) / units, np.empty((0, k))
    while not probe.is_late:
        _, sizes, directions = np.linalg.svd(np.vstack([moves, flat, np.zeros((k, k))]), False)
        if sizes[-1] > _SAME:
            break
        direction, found = directions[-1], []
        for weights in (direction / units, -direction / units):
            response = probe.respond(weights, 0.1 * _SAME)
            found.append(
                (probe.expectations(response, 0.1 * _SAME * units.min())[0] - origin) / units
            )
        if np.abs(np.array(found) @ direction).max() > 2 * _SAME:
            moves = np.vstack([moves, *found])
        else:
            flat = np.vstack([flat, direction])
    links = np.abs(flat.T @ flat) > _INVOLVED
    labels = connected_components(links, directed=False)[1]
    groups = (np.flatnonzero(labels == label).tolist() for label in np.unique(labels))
    return [group for group in groups if links[group].any()]
