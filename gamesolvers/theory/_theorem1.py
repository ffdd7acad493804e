"""Theorem 1: the projection algorithm comes within ε of the expert's value, from both sides."""

import math
from dataclasses import KW_ONLY, dataclass

from gamesolvers.theory._algorithms import projection_excess
from gamesolvers.theory._results import Budget
from gamesolvers.theory._sampling import SampledTheorem


@dataclass(frozen=True)
class Theorem1(SampledTheorem):
    """Theorem 1: the projection algorithm's policy ψ has `|V(ψ) − V(expert)| ≤ ε`.

    It assumes true weights with `|w|₂ ≤ 1`. Errors are in the features' units.

    Args:
        discount: The discount, which is below 1 unless there is `max_steps`.
        scale: A bound on the magnitude of every feature.
        max_steps: The limit on the steps, by default none.
        k: The number of features.
        representation_error: The most by which the weighted features miss the true reward, ε_R.
        tail: Whether the game would `"complete"` or `"drop"` the remainder of cut-off trajectories.
        nonnegative: Whether the features lie from 0 to `scale`, as in the paper. That halves the
            terms of the rounds and the trajectories.

    Raises:
        InputError: If a field is out of range.

    Examples:
        >>> round(gs.theory.Theorem1(k=4, discount=0.5).guarantee(rounds=399).epsilon, 3)
        0.8
    """

    _: KW_ONLY
    nonnegative: bool = False

    @property
    def _width(self) -> float:
        return self.scale * (1 if self.nonnegative else 2)

    def _claim(self) -> str:
        return "|V(ψ) − V(expert)| ≤ ε"

    def _from_rounds(self, rounds: int) -> float:
        return projection_excess(rounds, math.sqrt(self.k) * self._width * self.h)

    def _from_trajectories(self, trajectories: int, delta: float) -> float:
        return math.sqrt(self.k) * self._sampling_error(trajectories, delta, self._width)

    def _from_horizon(self, horizon: int) -> float:
        return math.sqrt(self.k) * self._truncation_error(horizon)

    def _fixed(self) -> dict[str, float]:
        return {"representation": 2 * self.h * self.representation_error}

    # The text gives the rounds and the representation error only up to a constant.

    def _printed_terms(
        self, rounds: int, trajectories: int | None, horizon: int | None, delta: float
    ) -> dict[str, float]:
        terms = {}
        if trajectories is not None:
            terms["trajectories"] = math.sqrt(self._printed_work(delta) / trajectories)
        if horizon is not None:
            terms["horizon"] = self._printed_truncation_error(horizon)
        return terms

    def _printed_budget(self, epsilon: float, delta: float, horizon: int) -> Budget:
        return Budget(None, trajectories=math.ceil(self._printed_work(delta) / epsilon**2))

    def _printed_work(self, delta: float) -> float:
        """The text's m·ε²."""
        return 2 * self.k * self.reach**2 * math.log(2 * self.k / delta)
