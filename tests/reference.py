"""A slow, dense reference for tiny games. It shares no code with the packages.

It enumerates the deterministic policies and works in exact fractions, so its answers are those of
the given floats, rounded once at the end. Keep to a few hundred policies.
"""

import itertools
import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from tests.exact_algebra import exact, rounded, solve_linear, solve_matrix_game
from tests.reference_sets import corners


def closure(moves):
    """Which states can reach which, in any number of these moves."""
    paths = moves | np.eye(len(moves), dtype=bool)
    for _ in range(len(moves).bit_length()):
        paths = paths @ paths
    return paths


def nearest_to_origin(points):
    """The point of the convex hull with the least norm, by Wolfe's method."""
    corral, shares = [0], exact([1])
    while True:
        nearest = shares @ points[corral]
        best = int(np.argmin(points @ nearest))
        if points[best] @ nearest >= nearest @ nearest:
            return nearest
        corral, shares = [*corral, best], np.append(shares, Fraction(0))
        while True:
            ones = np.ones(len(corral), int)
            affine = solve_linear(points[corral] @ points[corral].T + 1, ones)
            affine = affine / affine.sum()
            if (affine > 0).all():
                shares = affine
                break
            step = min(s / (s - a) for s, a in zip(shares, affine, strict=True) if a <= 0)
            shares = shares + step * (affine - shares)
            corral = [point for point, share in zip(corral, shares, strict=True) if share > 0]
            shares = shares[shares > 0]


class Reference:
    """A game from dense arrays.

    `P` is (S, A, S), and what a row lacks of 1 is the chance that the episode ends. `features` is
    (S, k) or (S, A, k). `expert` is μ_E. Policies are (S, A) tables or an action for each state.

    With no discount only the policies that end count, and a state that can earn nothing is an end.
    """

    def __init__(self, P, features, start, discount, expert=None, available=None, terminal=()):
        self.P, self.start, self.discount = exact(P), exact(start), Fraction(discount)
        self.S, self.A, _ = self.P.shape
        features = exact(features)
        self.k = features.shape[-1]
        on_states = features.ndim == 2
        self.features = np.repeat(features[:, None], self.A, axis=1) if on_states else features
        self.expert = exact(np.zeros(self.k) if expert is None else expert)
        self.corners, self.floors = np.eye(self.k, dtype=int), np.full(self.k, -np.inf)
        self.available = np.ones((self.S, self.A), bool)
        if available is not None:
            self.available[:] = available
        for state in terminal:
            self.P[state] = Fraction(0)
            self.features[state] *= int(on_states)
            self.available[state] = np.arange(self.A) == self.available[state].argmax()
        totals = self.P.sum(axis=2)
        if self.discount == 1 and (whole := abs(rounded(totals) - 1) < 1e-14).any():
            self.P[whole] /= totals[whole][:, None]
            moves = ((self.P != 0) & self.available[:, :, None]).any(axis=1)
            pays = ((self.features != 0).any(axis=2) & self.available).any(axis=1)
            self.P[~closure(moves)[:, pays].any(axis=1)] = Fraction(0)

    @classmethod
    def of(cls, game):
        """Read the stored arrays of a `gamesolvers.Game`."""
        model = game.model
        S, A = model.n_states, model.n_actions
        P, features = np.zeros((S, A, S)), np.zeros((S, A, game.k))
        P[model.available] = model.transitions.toarray()
        features[model.available] = game.features.matrix().toarray()
        start, available = model.start, model.available
        if H := model.max_steps:  # state t·S + s is state s at step t
            P = np.stack([np.kron(np.eye(H, k=1), P[:, action]) for action in range(A)], axis=1)
            features, available = np.tile(features, (H, 1, 1)), np.tile(available, (H, 1))
            start = np.pad(start, (0, (H - 1) * S))
        reference = cls(P, features, start, model.discount, game.expert_expectations, available)
        reference.corners, reference.floors = corners(game.weights, game.k), game.floors
        return reference

    def _table(self, policy):
        policy = np.asarray(policy)
        policy = np.resize(policy, (self.S, self.A) if policy.ndim > 1 else self.S)  # every step
        table = exact(np.eye(self.A)[policy] if policy.ndim == 1 else policy)
        # With one action, as in a terminal state, there is no choice to read.
        forced = self.available.sum(axis=1) == 1
        table[forced] = exact(self.available[forced].astype(int))
        assert not table[~self.available].any(), "the policy takes an unavailable action"
        return table

    def _flow(self, table):
        moves = self.discount * (table[:, :, None] * self.P).sum(axis=1)
        moves[self._endless(table)] = Fraction(0)
        return np.eye(self.S, dtype=int) - moves

    def _endless(self, table):
        """The states from which the policy may go on for ever."""
        if self.discount < 1:
            return np.zeros(self.S, bool)
        taken = table != 0
        paths = closure((taken[:, :, None] & (self.P != 0)).any(axis=1))
        leaks = (taken & (self.P.sum(axis=2) < 1)).any(axis=1)
        return paths[:, ~paths[:, leaks].any(axis=1)].any(axis=1)

    def ends(self, policy):
        """Whether the policy is sure to end from the start."""
        return not self.start[self._endless(self._table(policy))].any()

    def _occupancy(self, policy):
        assert self.ends(policy), "the policy does not end"
        table = self._table(policy)
        return solve_linear(self._flow(table).T, self.start)[:, None] * table

    def _expectations(self, policy):
        return (self._occupancy(policy)[:, :, None] * self.features).sum(axis=(0, 1))

    def occupancy(self, policy):
        return rounded(self._occupancy(policy))

    def feature_expectations(self, policy):
        return rounded(self._expectations(policy))

    def margin(self, policy):
        return float((self._expectations(policy) - self.expert).min())

    def values(self, policy, weights):
        """Each state's value for the reward `weights · features`."""
        table = self._table(policy)
        reward = (table * (self.features @ exact(weights))).sum(axis=1)
        values = rounded(solve_linear(self._flow(table), reward))
        return np.where(self._endless(table), -np.inf, values)

    def optimal_values(self, weights):
        return np.max([self.values(policy, weights) for policy in self.policies], axis=0)

    @cached_property
    def policies(self):
        """Every deterministic policy that ends."""
        choices = itertools.product(*map(np.flatnonzero, self.available))
        return np.array([policy for policy in choices if self.discount < 1 or self.ends(policy)])

    @cached_property
    def _points(self):
        distinct = dict.fromkeys(tuple(self._expectations(policy)) for policy in self.policies)
        return np.array(list(distinct), dtype=object)

    @property
    def vertices(self):
        """The distinct μ of the deterministic policies, whose hull is what can be achieved."""
        return rounded(self._points)

    def best_value(self, weights):
        """The largest `weights · μ`."""
        return float((self._points @ exact(weights)).max())

    @cached_property
    def _solution(self):
        floored = self.floors > -np.inf
        kept = self._points[:, floored] - exact(self.floors[floored])
        return solve_matrix_game((self._points - self.expert) @ self.corners.T, kept)

    @property
    def value(self):
        """The game's value against the given expert."""
        return float(self._solution[0])

    @property
    def weights(self):
        """One optimal choice of the adversary."""
        return rounded(self._solution[1])

    @cached_property
    def distance(self):
        """The Euclidean distance from μ_E to what can be achieved."""
        nearest = nearest_to_origin(self._points - self.expert)
        return math.sqrt(nearest @ nearest)

    def is_dominated(self, expectations, *, by, losing=0.0):
        """Whether a policy adds more than `by` to a feature and takes at most `losing` from any.

        `expectations` in floats can lie just outside the hull: let `losing` cover that rounding.
        """
        gains = self._points - exact(expectations) + Fraction(losing)
        for feature in range(self.k):
            needed = (np.arange(self.k) == feature) * exact(by + losing)
            if solve_matrix_game(gains - needed)[0] >= 0:
                return True
        return False
