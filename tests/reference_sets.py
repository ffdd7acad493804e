"""Tiny sets of weights by their corners, in exact fractions. Only their stored numbers are read."""

import itertools
import math
from fractions import Fraction

import numpy as np

from tests.exact_algebra import exact, rounded, solve_linear, solve_matrix_game


def corners(weights, k):
    """Points whose hull is the set. A ball has none."""
    given, unit = weights.stored(), exact(np.eye(k))
    match type(weights).__name__:
        case "Simplex":
            return unit / exact(given.get("scales", 1))
        case "Box":
            ends = zip(given["lower"], given["upper"], strict=True)
            return exact(list(itertools.product(*ends)))
        case "CVaR":
            samples = exact(given["samples"])
            count = max(Fraction(given["share"]) * len(samples), 1)
            shares = [
                min(max(count - rank, 0), 1) / Fraction(count) for rank in range(len(samples))
            ]
            return exact(list(set(itertools.permutations(shares)))) @ samples
        case "Polytope":
            sides = np.vstack([exact(given["A"]) - exact(given["b"])[:, None], -unit])
            found = set()
            for tight in itertools.combinations(sides, k - 1):
                try:
                    point = solve_linear(np.array([*tight, unit.sum(axis=0)]), unit[-1])
                except IndexError:  # singular
                    continue
                if (sides @ point <= 0).all():
                    found.add(tuple(point))
            return exact(list(found))
    return None


def payoff(weights, margins):
    if (points := corners(weights, len(margins))) is not None:
        return float((points @ exact(margins)).min())
    ball = weights.stored()
    return ball["centre"] @ margins - ball["radius"] * math.hypot(*margins)


def contains(weights, point):
    """To within rounding."""
    if (points := corners(weights, len(point))) is None:
        ball = weights.stored()
        return math.dist(point, ball["centre"]) <= ball["radius"] + 1e-14 * np.abs(point).sum()
    away = points - exact(point)
    distance = -solve_matrix_game(np.hstack([away, -away]))[0]
    return distance <= 1e-13 * np.abs(rounded(points)).max()
