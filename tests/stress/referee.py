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
        self.horizon, self.loops, self.initial = game.horizon, model.loops, self.first
        self.safe = np.ones(model.n_rows, bool)
        if model.max_steps:
            self._unroll(model.max_steps)
        if self.loops:
            self._find_ends(model)

    @property
    def noise(self):
        """That of each margin so far."""
        sizes = self.horizon * np.abs(self.features).max(axis=0) + np.abs(self.expert)
        return 32 * ROUNDOFF * self.horizon * sizes

    def _unroll(self, steps):
        (R, S), step = self.moves.shape, np.arange(steps)[:, None]
        self.states, self.first = (self.states + S * step).ravel(), (self.first + R * step).ravel()
        self.actions, self.terminal = np.tile(self.actions, steps), np.tile(self.terminal, steps)
        self.moves = np.kron(np.eye(steps, k=1, dtype=LONG), self.moves)
        self.features, self.safe = np.tile(self.features, (steps, 1)), np.tile(self.safe, steps)
        self.start, self.initial = np.pad(self.start, (0, (steps - 1) * S)), self.first

    def _find_ends(self, model):
        """Make rows sum to 1 and idle states ends. Find the safe rows, and a policy that ends."""
        leaks = self.terminal[self.states].astype(LONG)
        if model.endings is not None:
            leaks += model.endings.toarray().astype(LONG).sum(axis=1)
        self.moves /= (self.moves.sum(axis=1) + leaks)[:, None]
        idle = self._towards(self.features.any(axis=1), self.safe)[self.states] < 0
        self.moves[idle], self.leaks, self.horizon = 0, (leaks > 0) | idle, 1.0
        while True:
            rows = self._towards(self.leaks & self.safe, self.safe)
            safe = self.safe & (rows >= 0)[self.states] & ~self.moves[:, rows < 0].any(axis=1)
            if (safe == self.safe).all():
                break
            self.safe = safe
        self.initial = np.where(rows < 0, self.first, rows)

    def _towards(self, targets, allowed):
        """For each state a row on the way to one of the rows `targets`, or -1."""
        chosen, found = np.full(len(self.first), -1), targets
        while (new := np.flatnonzero(found & (chosen < 0)[self.states])).size:
            chosen[self.states[new]] = new
            chances = self.moves[:, chosen >= 0].sum(axis=1) * (allowed & (chosen < 0)[self.states])
            found = (chances > 0) & (chances >= chances.max() / 4)
        return chosen

    def _values(self, shares):
        """Each state's feature values under row probabilities, or None unless the policy ends."""
        moves, features = (
            np.add.reduceat(shares[:, None] * x, self.first) for x in (self.moves, self.features)
        )
        if self.loops:
            taken = shares > 0
            stuck = self._towards(taken & self.leaks, taken) < 0
            endless = self._towards(stuck[self.states], taken) >= 0
            if self.start[endless].any():
                return None
            moves[endless], features[endless] = 0, 0
            steps = _values(moves, np.ones(len(moves), LONG))
            self.horizon = max(self.horizon, float(np.abs(steps).max()))
        return _values(moves, features)

    def margins(self, table):
        """Those of a policy given as an (S, A) or (H, S, A) table, or None unless it ends."""
        table = np.resize(table, (len(self.first), table.shape[-1]))
        shares = np.where(self.terminal[self.states], 1, table[self.states, self.actions])
        values = self._values(
            shares / np.add.reduceat(shares.astype(LONG), self.first)[self.states]
        )
        return None if values is None else self.start @ values - self.expert

    def best_margins(self, weights):
        """Those of a best response, by policy iteration."""
        rows, reward, seen = self.initial, self.features @ weights, set()
        while rows.tobytes() not in seen and len(seen) < 300:
            seen.add(rows.tobytes())
            taken = np.bincount(rows, minlength=len(reward))
            if (
                self.loops
                and (self._towards(self.leaks & (taken > 0), taken > 0) < 0)[
                    self.states[self.safe]
                ].any()
            ):
                break  # rounding has closed a free loop
            by_feature = self._values(taken)
            worth = reward + self.moves @ (by_feature @ weights)
            worth[~self.safe] = -1e300
            best = np.lexsort((-worth, self.states))[self.first].astype(rows.dtype)
            rows = np.where(
                worth[best] - worth[rows]
                > 16 * ROUNDOFF * abs(worth[rows]) + self.loops * (abs(weights) @ self.noise),
                best,
                rows,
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
        if margins is None:
            yield "false bound", "the policy does not end"
            return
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
