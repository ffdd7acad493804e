"""Put a set of weights and floors on a generated game, and judge the solution of that."""

import numpy as np

import gamesolvers as gs
from tests.stress.referee import LONG, Referee

_KINDS = ("floors", "preferences", "box", "ball", "cvar", "relative gain")


def with_rules(rng, game, traits):
    """The same model, features and expert under another adversary."""
    k, kind = game.k, _KINDS[rng.integers(len(_KINDS))]
    kind = "floors" if game.names[-1] == "zero" else kind  # unknown_sign needs the simplex
    traits.add(f"weights: {kind}")
    points = rng.integers(0, 4, (5, k)) / 2 if rng.random() < 0.4 else rng.random((40, k))
    # What a loop costs may have no negative weight.
    points = points - 0.5 * (rng.random() < 0.3 and not game.model.loops)
    weights = gs.RelativeGain() if kind == "relative gain" else gs.Simplex()
    if kind == "preferences" and k > 1:  # each weight is at least a multiple of the next
        ratios = np.diag(rng.choice([0.01, 0.5, 1, 1, 3], k - 1), 1)
        weights = gs.Polytope((ratios - np.eye(k))[:-1], np.zeros(k - 1))
    elif kind == "box":
        weights = gs.Box(*np.sort(points[:2], axis=0))
    elif kind == "ball":
        radius = rng.choice([1e-3, 0.3, 1, 3])
        weights = gs.Ball(points[0] + 1.5 * radius * game.model.loops, radius)
    elif kind == "cvar":
        weights = gs.CVaR(points, rng.choice([0.01, 0.13, 0.5, 1]))
    floors = None
    if kind == "floors" or rng.random() < 0.25:
        traits.add("floors")
        oracle = gs.Oracle(game)
        ends = [oracle.best_response(rng.normal(size=k)).feature_expectations for _ in range(2)]
        share = rng.choice([0, 0.5, rng.random(), 1.2])
        floors = np.where(rng.random(k) < 0.5, ends[0] + share * (ends[1] - ends[0]), -np.inf)
    expert = game.expert or (game.expert_expectations if game.has_expert else None)
    return gs.Game(game.model, game.features, expert, weights=weights, at_least=floors)


def payoff(weights, margins):
    """The least of `w·margins` over the set."""
    given = {name: value for name, value in weights.stored().items() if name != "labels"}
    match type(weights).__name__:
        case "Box":
            return np.minimum(given["lower"] * margins, given["upper"] * margins).sum()
        case "Ball":
            return given["centre"] @ margins - given["radius"] * np.sqrt(margins @ margins)
        case "CVaR":
            paid = np.sort(given["samples"] @ margins)
            count = max(LONG(given["share"]) * len(paid), 1)
            return np.clip(count - np.arange(len(paid)), 0, 1) @ paid / count
        case "Polytope":  # a corner has its first statements tight, and no weight after them
            corner = np.cumprod(np.r_[1, 1 / np.diag(given["A"], 1).astype(LONG)])
            return (np.cumsum(corner * margins) / np.cumsum(corner)).min()
    return (margins / given.get("scales", 1)).min()


def floor_leeway(game, referee):
    """What docs/weights.md allows below a floor, once the referee has evaluated the policy."""
    width = referee.features.max(axis=0, initial=0) - referee.features.min(axis=0, initial=0)
    return 3e-14 * max(game.standard.horizon, referee.horizon) ** 2 * width


def faults(game, solution):
    """What is false in a solution, as (kind, detail) pairs."""
    referee, weights = Referee(game), solution.weights.astype(LONG)
    prices = np.zeros(game.k, LONG) if solution.prices is None else solution.prices.astype(LONG)
    floors = game.floors - referee.expert
    charge = prices[prices > 0] @ floors[prices > 0]
    if solution.status == "infeasible":
        missed = charge - prices @ (referee.best_margins(prices) - referee.noise)
        if not 0 < solution.shortfall <= missed / prices.sum():
            yield "false bound", f"the shortfall is {solution.shortfall!r}, not {missed}"
        return
    margins = referee.margins(solution.policy.probabilities)
    noise = sum(abs(payoff(game.weights, sign * referee.noise)) for sign in (1, -1)) * game.k
    paid = payoff(game.weights, margins)
    if not solution.lower <= min(paid + noise, solution.upper):
        yield "false bound", f"lower is {solution.lower!r}, the policy's payoff {paid}"
    if not solution.trace.upper.min() >= solution.lower - solution.tolerance:
        yield "false bound", f"the trace has the upper bound {solution.trace.upper.min()!r}"
    allowed = floor_leeway(game, referee) + referee.noise
    if solution.lower > -np.inf and (margins + allowed < floors).any():
        yield "false bound", f"a floor is missed by {(floors - margins).max()}"
    best = referee.best_margins(weights + prices)
    best = (weights + prices) @ best - np.abs(weights + prices) @ referee.noise - charge
    is_member = weights @ margins >= paid - noise - 1e-13 * np.abs(weights) @ np.abs(margins)
    if not (solution.upper >= best - 1e-15 * abs(best) and is_member):
        yield "false bound", f"upper is {solution.upper!r}, a response pays {best}"
    if solution.converged and not best - paid - noise <= solution.tolerance:
        yield "false converged", f"the gap is {best - paid}, the tolerance {solution.tolerance!r}"
