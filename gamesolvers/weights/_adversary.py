"""The adversary of one solve: a set of weights, prices on any floors, and perhaps a tilt.

For prices λ ≥ 0 on floors `g ≥ f`, no policy that meets the floors is paid more than
`max ((w + λ)·g) − λ·f`. So the adversary plays `w + λ`, and is charged `λ·f`.
"""

from dataclasses import dataclass, replace

import numpy as np

from gamesolvers.programs import LinearProgram, MaxMin, MaxMinBlock, Solved
from gamesolvers.weights._sets import WeightSet
from mdp.basics import EPS, Floats
from mdp.linalg import Stall

_CUT_PATIENCE = 30  # rounds of cuts that bring the payoff no nearer
_MOST_ROUNDING = 1e-6  # of the weights; with more, their bound says too little of the set's


@dataclass(frozen=True, eq=False)
class Adversary:
    """`floors` are on the margins, with −inf for none. `tilt·margins` is added to the payoff."""

    weights: WeightSet
    floors: Floats | None = None
    tilt: Floats | None = None

    def payoff(self, margins: Floats, doubt: Floats, leeway: Floats | float = 0.0) -> float:
        """The likely payoff, or −inf if a margin may be more than `leeway` below its floor."""
        if self.floors is not None and (margins - doubt + leeway < self.floors).any():
            return -np.inf
        payoff = self.weights.likely_payoff(margins, doubt)
        return payoff if self.tilt is None else payoff + float(self.tilt @ (margins - doubt))

    def member(self, weights: Floats, prices: Floats | None) -> Floats:
        """The part of the adversary's weights that is to lie in the set."""
        if prices is not None:
            weights = weights - prices
        return weights if self.tilt is None else weights - self.tilt

    def gauge(self, weights: Floats, prices: Floats | None, is_claimed: bool) -> float:
        """The set's `gauge` of that part, which is left with the rounding of any large prices."""
        member = self.member(weights, prices)
        size = self.weights.gauge(member, is_claimed)
        if size or prices is None or not is_claimed:
            return size
        rounding = min(4 * EPS * prices.sum(), _MOST_ROUNDING * np.abs(member).sum())
        return float(np.abs(self.weights.nearest(member) - member).max() <= rounding)

    def charge(self, prices: Floats | None) -> float:
        """`λ·f`."""
        if prices is None or self.floors is None:
            return 0.0
        return float(prices[prices > 0] @ self.floors[prices > 0])

    def centre(self, k: int) -> Floats:
        """Weights to start from."""
        return self.weights.centre(k) + (0.0 if self.tilt is None else self.tilt)

    def raised(self, amounts: Floats) -> "Adversary":
        """The same with higher floors."""
        return self if self.floors is None else replace(self, floors=self.floors + amounts)

    def form(self, k: int, whole: bool = False) -> MaxMin:
        """The payoff as a linear program: for a small one that takes cuts, or as a `whole`."""
        return self._completed(self.weights.whole_form(k) if whole else self.weights.form(k))

    def interior_form(self, k: int) -> MaxMin | None:
        """The same for the interior point method, if it can take the set."""
        form = self.weights.interior_form(k)
        return form and self._completed(form)

    def _completed(self, form: MaxMin) -> MaxMin:
        tilt = form.tilt if self.tilt is None else form.tilt + self.tilt
        return form._replace(tilt=tilt, floors=self.floors)

    def block(
        self,
        offset: Floats,
        units: Floats,
        held: float | None = None,
        aim: Floats | None = None,
        unit: float | None = None,
    ) -> MaxMinBlock:
        """The block for a small program. See `MaxMinBlock`."""
        unit = unit or self.weights.unit(units)
        return MaxMinBlock(self.form(len(offset)), offset, units, unit, held, aim)

    def solve(self, program: LinearProgram, block: MaxMinBlock, accuracy: float) -> Solved:
        """Solve a program with such a block, adding cuts until its payoff is within `accuracy`."""
        stall, last = Stall(), np.nan
        while (solved := program.solve()) is not None and block.takes_cuts:
            margins = block.margins(solved[0])
            true = self.weights.payoff(margins) + (
                0.0 if self.tilt is None else float(self.tilt @ margins)
            )
            excess = block.payoff(solved[0]) - true
            is_stuck = excess == last or stall.after(excess) > _CUT_PATIENCE + 3 * len(margins)
            if excess <= accuracy or is_stuck:
                break
            last = excess
            block.add_cuts(program, *self.weights.cuts(margins))
        return solved
