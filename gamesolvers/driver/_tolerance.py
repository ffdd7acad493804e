"""The default tolerance: each feature is resolved to a millionth of its own size.

A feature's *size* is how far its expectation lies from the nearest of three marks: nothing at all,
its least value at every step, and its greatest. So a constant added to the feature leaves the size
alone, and something that happens once in a billion steps has a size to match. The expert's
distance counts if it is the larger.
"""

import numpy as np

from gamesolvers.game import Game
from gamesolvers.proof import Certificate
from gamesolvers.weights import WeightSet
from mdp.basics import EPS, Floats

_RELATIVE = 1e-6
_ABOVE_ROUNDING = 4  # so that the certificate's allowance for rounding fits in its budget

# These are shares of a feature's span: the horizon times the spread of its values, penalties aside.
_FINEST = 64 * EPS  # of the least span: the finest that is ever aimed at
_SETTLED_FOR = 1e-10  # of the least span, once an exact solver can do no more
_COARSEST = 1e-3  # that rounding can excuse; beyond it, nothing is called converged

# Where sizes serve as units, each feature counts as met at least this often:
_LEAST_OF_ALL = 1e-2  # beside all features together
_LEAST_PER_STEP = 1e-7


class Tolerance:
    """What counts as closed in one game: `tol` if the user gave it, and else the default.

    Unless `has_expert`, the game's expert is only a shift that a reduction has made.
    """

    def __init__(
        self, game: Game, adversary: WeightSet, tol: float | None = None, has_expert: bool = True
    ) -> None:
        game = game.standard
        self._game, self._adversary, self._tol = game, adversary, tol
        self._extent = found = game.extent
        self._marks = game.horizon * np.array([found.low, found.high, 0 * found.low])
        self.spans = game.horizon * found.spread
        self._varies = self.spans > 0
        self._least_span = float(self.spans[self._varies].min()) if self._varies.any() else 0.0
        expert = game.expert_expectations
        self._of_membership = adversary.rounding * (np.abs(self._marks).max(axis=0) + abs(expert))
        # An expert that no policy comes near says nothing about the policies' scale.
        slack = found.rounding(expert)
        is_possible = (self._marks[0] - slack <= expert) & (expert <= self._marks[1] + slack)
        is_possible &= has_expert and game.has_expert
        self._expert_from_marks = np.abs(expert - self._marks) * is_possible

    def sizes(self, expectations: Floats) -> Floats:
        """Each feature's size, given a policy's expectations."""
        distances = np.maximum(np.abs(expectations - self._marks), self._expert_from_marks)
        return distances.min(axis=0)  # type: ignore[no-any-return]

    def units(self, expectations: Floats) -> Floats:
        """The sizes, kept well above 0."""
        sizes, spans, varies = self.sizes(expectations), self.spans, self._varies
        met = min(float((sizes[varies] / spans[varies]).sum()), 1.0)
        sizes = np.maximum(sizes, max(_LEAST_OF_ALL * met, _LEAST_PER_STEP) * spans) * varies
        return np.where(varies, sizes, sizes.max() or self._game.scale)

    def by_feature(
        self,
        expectations: Floats,
        weights: Floats,
        usage: Floats | None = None,
        settling: bool = False,
    ) -> Floats:
        """How far below the upper bound each margin may lie.

        `weights` are those of that bound, less any prices. `usage` is the expectation of |φ|.
        """
        if self._tol is not None:
            return np.full(self._game.k, self._tol)
        own = self._extent.rounding(expectations if usage is None else usage)
        own += _FINEST / _ABOVE_ROUNDING * np.abs(self._game.expert_expectations)
        own += self._of_membership
        rounding = _ABOVE_ROUNDING * np.maximum(own, self._adversary.spread(weights, own))
        rounding += _FINEST * self._least_span
        # Rounding in the weighted features blurs the bound for all, but never excuses a real loss.
        blurred = _COARSEST * np.maximum(self.spans, self._adversary.spread(weights, self.spans))
        rounding = np.where(self._varies, np.minimum(rounding, blurred), rounding)
        wanted = np.maximum(_RELATIVE * self.sizes(expectations), rounding)
        if settling:
            wanted = np.maximum(wanted, _SETTLED_FOR * self._least_span)
        # Where nothing varies, a feature that is always 0 has no scale but that of the others.
        has_scale = (wanted > 0) & (self._marks.any(axis=0) | self._varies.any())
        return np.where(has_scale, wanted, wanted.max() or _FINEST)

    def aim(self, expectations: Floats, weights: Floats, upper: float = np.inf) -> float:
        """The one gap that solvers work to. `upper` is the best bound on the game so far."""
        if self._tol is not None:
            return self._tol
        tolerances = self.by_feature(expectations, weights)
        # A feature is not in question if every policy's margin in it is the same, or is too high.
        least_margins = self._marks[0] - self._game.expert_expectations
        matters = self._varies & (
            self._adversary.in_question(least_margins - tolerances.max(), upper)
        )
        return self._adversary.resolution(
            tolerances, matters if matters.any() else ~matters, weights
        )

    def allowed_gap(self, proof: Certificate, upper: float, settling: bool) -> float:
        """The gap below `upper` that counts as closed for a certified policy."""
        if self._tol is not None:
            return self._tol
        tolerances = self.by_feature(
            proof.feature_expectations, proof.weights, proof.usage, settling
        )
        least = proof.margins - proof.error
        return self._adversary.allowed_gap(upper, least, tolerances, proof.weights)
