"""Judge a solution by dense algebra in extended precision. It shares no code with the packages.

Exact fractions cannot reach 300 states. Every figure here belongs to a real policy, so a fault that
it finds is a fault, however poorly its own search converges.
"""

import numpy as np
from scipy.optimize import nnls

LONG = np.longdouble
ROUNDOFF = float(np.finfo(LONG).eps)


class Referee:
    def __init__(self, game):
        model = game.model
        self.states, self.first = model.row_state, model.state_ptr[:-1]
        self.actions, self.terminal = model.row_action, model.terminal
        self.moves = model.transitions.toarray().astype(LONG) * LONG(model.discount)
        self.features = game.features.matrix().toarray().astype(LONG)
        self.start, self.expert = model.start.astype(LONG), game.expert_expectations.astype(LONG)
        sizes = game.horizon * np.abs(self.features).max(axis=0) + np.abs(self.expert)
        self.noise = 32 * ROUNDOFF * game.horizon * sizes  # of each margin

    def margins(self, table):
        """Those of a policy given as an (S, A) table."""
        shares = np.where(self.terminal[self.states], 1, table[self.states, self.actions])
        shares = (shares / np.add.reduceat(shares.astype(LONG), self.first)[self.states])[:, None]
        moves, features = (
            np.add.reduceat(shares * x, self.first) for x in (self.moves, self.features)
        )
        return self.start @ _values(moves, features) - self.expert

    def best_margins(self, weights):
        """Those of a best response, by policy iteration."""
        rows, reward, seen = self.first, self.features @ weights, set()
        while rows.tobytes() not in seen and len(seen) < 300:
            seen.add(rows.tobytes())
            by_feature = _values(self.moves[rows], self.features[rows])
            worth = reward + self.moves @ (by_feature @ weights)
            best = np.lexsort((-worth, self.states))[self.first].astype(rows.dtype)
            rows = np.where(
                worth[best] - worth[rows] > 16 * ROUNDOFF * abs(worth[rows]), best, rows
            )
        return self.start @ by_feature - self.expert

    def short_distance(self, margins):
        """The distance of a policy at least as near as the given one, by fully corrective steps."""
        points, nearest = [margins], margins
        for _ in range(5 * len(margins) + 20):
            points.append(self.best_margins(-nearest))
            hull = np.array(points)
            scaled = (hull / (np.abs(hull).max() or 1)).astype(float)
            system = np.vstack([scaled.T, np.ones(len(hull))])
            shares = nnls(system, np.eye(len(system))[-1], maxiter=10_000)[0].astype(LONG)
            point = shares @ hull / shares.sum()
            if point @ point >= (1 - 1e-12) * (nearest @ nearest):
                break
            nearest = point
        return np.sqrt(nearest @ nearest)

    def faults(self, solution):
        """What is false in a solution, as (kind, detail) pairs."""
        margins = self.margins(solution.policy.probabilities)
        weights = solution.weights / solution.weights.astype(LONG).sum()
        most, least = (margins + self.noise).min(), (margins - self.noise).min()
        # `upper` must hold for the weights that are said to prove it.
        payoff = weights @ (self.best_margins(weights) - self.noise)
        if not solution.lower <= most:
            yield "false bound", f"lower is {solution.lower!r}, the policy's margin {most}"
        if not (solution.upper >= max(payoff, least) and weights.min() >= 0):
            yield "false bound", f"upper is {solution.upper!r}, a response pays {payoff}"
        gap = payoff - most
        if solution.objective == "distance":
            noise, gap = np.sqrt(self.noise @ self.noise), np.sqrt(margins @ margins)
            if solution.distance_lower > 0 or (solution.converged and gap > solution.tolerance):
                shortest = self.short_distance(margins) + noise
                gap -= shortest + noise
                if not solution.distance_lower <= shortest:
                    yield (
                        "false bound",
                        f"distance_lower is {solution.distance_lower!r} > {shortest}",
                    )
        if solution.converged and not gap <= solution.tolerance:
            yield "false converged", f"the gap is {gap}, the tolerance {solution.tolerance!r}"


def _values(moves, features):
    """Solve in doubles, and refine on residuals in extended precision."""
    inverse = np.linalg.inv(np.eye(len(moves)) - moves.astype(float))
    values = (inverse @ features.astype(float)).astype(LONG)
    for _ in range(2):
        values += inverse @ (features + moves @ values - values).astype(float)
    return values
