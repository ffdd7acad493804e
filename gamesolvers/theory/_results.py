"""What the theorems return."""

import math
from dataclasses import dataclass

from gamesolvers.text import Tabular

_ABOUT_PRINTED = "'as printed' uses the constants of the paper's text, which are not proven."


@dataclass(frozen=True, repr=False)
class Guarantee(Tabular):
    """What a theorem promises, term by term. It prints as a table.

    Attributes:
        claim: The statement, which holds with probability 1 − `delta`.
        epsilon: The ε in that statement, which is the sum of `terms`.
        terms: The parts of the error, by their cause.
        delta: The chance that the claim is false.
        printed: The same with the constants of the paper's text, if they were asked for.
        proven: Whether the claim is proven. That of `printed` is not.

    Examples:
        >>> found = gs.theory.Corollary1(k=2, discount=0.5).guarantee(10_000)
        >>> found.claim, round(found.epsilon, 3)
        ('V(ψ) ≥ v* − ε', 0.05)
    """

    claim: str
    terms: dict[str, float]
    delta: float = 0.0
    printed: "Guarantee | None" = None
    proven: bool = True

    @property
    def epsilon(self) -> float:
        """The whole error."""
        return math.fsum(self.terms.values())

    def table(self) -> list[list[str]]:
        """A row for each term, and their sum."""
        columns = [g.terms | {"ε": g.epsilon} for g in (self, self.printed) if g is not None]
        return _side_by_side(columns, ".6g", self.proven)

    def notes(self) -> list[str]:
        """The claim."""
        chance = f", with probability at least 1 − {self.delta:g}" if self.delta else ""
        caution = [_ABOUT_PRINTED] if self.printed or not self.proven else []
        return [f"{self.claim}{chance}.", *caution]


@dataclass(frozen=True, repr=False)
class Budget(Tabular):
    """Counts that suffice for a guarantee. It prints as a table.

    A count that the theorem does not use is None.

    Attributes:
        guarantee: What the counts buy.
        rounds: The number of rounds.
        trajectories: The number of the expert's trajectories.
        horizon: The length of a trajectory, as `mdp.sample` takes it.
        visits: The count from which a pair's transitions are trusted.
        printed: The paper's counts, if they were asked for. They come with no guarantee.

    Examples:
        >>> budget = gs.theory.Corollary1(k=2, discount=0.5).budget(0.1)
        >>> budget.guarantee.epsilon <= 0.1, budget.trajectories
        (True, None)
    """

    guarantee: Guarantee | None
    rounds: int | None = None
    trajectories: int | None = None
    horizon: int | None = None
    visits: int | None = None
    printed: "Budget | None" = None

    def table(self) -> list[list[str]]:
        """A row for each count."""
        columns = [b._counts() for b in (self, self.printed) if b is not None]
        return _side_by_side(columns, ",", self.guarantee is not None)

    def notes(self) -> list[str]:
        """What the counts buy."""
        bought = self.guarantee
        lines = [f"With ε = {bought.epsilon:.6g}: {bought.notes()[0]}"] if bought else []
        return [*lines, *([_ABOUT_PRINTED] if self.printed or not bought else [])]

    def _counts(self) -> dict[str, float]:
        names = "rounds", "trajectories", "horizon", "visits"
        return {name: count for name in names if (count := getattr(self, name)) is not None}


def _side_by_side(columns: list[dict[str, float]], style: str, proven: bool) -> list[list[str]]:
    labels = sorted(dict.fromkeys(label for c in columns for label in c), key="ε".__eq__)
    rows = [[row, *(format(c[row], style) if row in c else "" for c in columns)] for row in labels]
    return [["", *("provable" if proven else "as printed", "as printed")[: len(columns)]], *rows]
