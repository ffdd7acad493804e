"""Theorem 2 and Corollary 1: what MWAL's policy earns under the true reward."""

import math
from dataclasses import KW_ONLY, dataclass

from gamesolvers.theory._algorithms import mwal_regret
from gamesolvers.theory._results import Budget, Guarantee
from gamesolvers.theory._sampling import SampledTheorem
from gamesolvers.theory._setting import Setting, as_any_count, least, left_of


@dataclass(frozen=True)
class _InexactSteps(Setting):
    """The errors that no budget reduces: ε_P, ε_F and ε_R."""

    _: KW_ONLY
    k: int
    planning_error: float = 0.0
    evaluation_error: float = 0.0
    representation_error: float = 0.0

    def _errors(self, evaluations: int, representations: int) -> dict[str, float]:
        return {
            "planning": self.planning_error,
            "evaluation": evaluations * self.evaluation_error,
            "representation": representations * self.h * self.representation_error,
        }

    # In the text each count meets an ε′, and ε = (3 − γ)·ε′ + ε_F + ε_P + 2·ε_H + 2·h·ε_R.

    def _printed_errors(self) -> dict[str, float]:
        return self._errors(evaluations=1, representations=2)

    def _printed_rounds_work(self) -> float:
        """The text's T times the square of (3 − γ)·ε′."""
        return 9 * math.log(self.k) * ((3 - self.discount) * self.reach) ** 2


@dataclass(frozen=True)
class Theorem2(_InexactSteps, SampledTheorem):
    """Theorem 2: MWAL's policy ψ has `V(ψ) ≥ V(expert) + v* − ε`, where v* is the game's value.

    It assumes true weights in the simplex. Errors are in the features' units.

    Args:
        discount: The discount, which is below 1 unless there is `max_steps`.
        scale: A bound on the magnitude of every feature.
        max_steps: The limit on the steps, by default none.
        k: The number of features.
        representation_error: The most by which the weighted features miss the true reward, ε_R.
        tail: Whether the game would `"complete"` or `"drop"` the remainder of cut-off trajectories.
        planning_error: The most that each round's policy loses, ε_P.
        evaluation_error: The most that each feature expectation is off by, ε_F.

    Raises:
        InputError: If a field is out of range.

    Examples:
        >>> round(gs.theory.Theorem2(k=2, discount=0.5).guarantee(rounds=10_000).epsilon, 3)
        0.059
    """

    def _claim(self) -> str:
        return "V(ψ) ≥ V(expert) + v* − ε"

    def _from_rounds(self, rounds: int) -> float:
        return mwal_regret(self.k, rounds, self.reach, 4 * self.reach)

    def _from_trajectories(self, trajectories: int, delta: float) -> float:
        return 2 * self._sampling_error(trajectories, delta, 2 * self.scale)

    def _from_horizon(self, horizon: int) -> float:
        return 2 * self._truncation_error(horizon)

    def _fixed(self) -> dict[str, float]:
        return self._errors(evaluations=2, representations=2)

    def _printed_terms(
        self, rounds: int, trajectories: int | None, horizon: int | None, delta: float
    ) -> dict[str, float]:
        sampling = self._printed_sampling_work(delta) / trajectories if trajectories else 0.0
        larger = math.sqrt(max(self._printed_rounds_work() / rounds, sampling))
        cut = {} if horizon is None else {"horizon": 2 * self._printed_truncation_error(horizon)}
        return {"rounds or trajectories": larger} | cut | self._printed_errors()

    def _printed_budget(self, epsilon: float, delta: float, horizon: int) -> Budget:
        # The text leaves ε_H to the reader, so it gets the one that our horizon leaves.
        cut = self._from_horizon(horizon)
        left = left_of(epsilon, self._printed_errors() | {"horizon": cut})
        return Budget(
            None,
            rounds=max(1, math.ceil(self._printed_rounds_work() / left**2)),
            trajectories=math.ceil(self._printed_sampling_work(delta) / left**2),
            horizon=least(self._printed_truncation_error, (cut or left / 50) / 2),
        )

    def _printed_sampling_work(self, delta: float) -> float:
        """The text's m times the square of (3 − γ)·ε′."""
        return math.log(2 * self.k / delta) * ((3 - self.discount) * self.reach) ** 2 / 2


@dataclass(frozen=True)
class Corollary1(_InexactSteps):
    """Corollary 1: with no expert, MWAL's policy ψ has `V(ψ) ≥ v* − ε`.

    It assumes true weights in the simplex, and v* is the game's value. Errors are in the features'
    units.

    Args:
        discount: The discount, which is below 1 unless there is `max_steps`.
        scale: A bound on the magnitude of every feature.
        max_steps: The limit on the steps, by default none.
        k: The number of features.
        planning_error: The most that each round's policy loses, ε_P.
        evaluation_error: The most that each feature expectation is off by, ε_F.
        representation_error: The most by which the weighted features miss the true reward, ε_R.

    Raises:
        InputError: If a field is out of range.

    Examples:
        >>> theorem = gs.theory.Corollary1(k=2, discount=0.5, evaluation_error=0.01)
        >>> theorem.guarantee(100).terms["evaluation"]
        0.02
    """

    def guarantee(self, rounds: int, *, printed: bool = False) -> Guarantee:
        """Find what so many rounds buy, term by term.

        Args:
            rounds: The number of rounds.
            printed: Whether to add the figures from the constants of the paper's text.

        Returns:
            The guarantee.

        Raises:
            InputError: If `rounds` is no whole number from 1 up.

        Examples:
            >>> round(gs.theory.Corollary1(k=2, discount=0.5).guarantee(10_000).epsilon, 3)
            0.05
        """
        as_any_count(rounds, "rounds")
        claim, from_text = "V(ψ) ≥ v* − ε", math.sqrt(self._printed_rounds_work() / rounds)
        as_printed = Guarantee(claim, {"rounds": from_text} | self._printed_errors(), proven=False)
        terms = {"rounds": self._from_rounds(rounds)} | self._fixed()
        return Guarantee(claim, terms, printed=as_printed if printed else None)

    def budget(self, epsilon: float, *, printed: bool = False) -> Budget:
        """Find the fewest rounds that buy an error.

        Args:
            epsilon: The error to reach.
            printed: Whether to add the count from the paper's text.

        Returns:
            The count, with its guarantee.

        Raises:
            InputError: If `epsilon` is not above the errors that no count reduces.

        Examples:
            >>> gs.theory.Corollary1(k=2, discount=0.5).budget(0.1).rounds
            2556
        """
        rounds = least(self._from_rounds, left_of(epsilon, self._fixed()) * (1 - 1e-12))
        as_printed = None
        if printed:
            # The text counts ε_R twice, so it may have no count where we have one.
            left = epsilon - sum(self._printed_errors().values())
            count = max(1, math.ceil(self._printed_rounds_work() / left**2)) if left > 0 else None
            as_printed = Budget(None, count)
        return Budget(self.guarantee(rounds), rounds, printed=as_printed)

    def _from_rounds(self, rounds: int) -> float:
        return mwal_regret(self.k, rounds, self.reach, 2 * self.reach)

    def _fixed(self) -> dict[str, float]:
        return self._errors(evaluations=2, representations=1)
