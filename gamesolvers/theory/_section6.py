"""Section 6: how far a margin in the pessimistic estimated model carries over to the true one."""

import math
from dataclasses import KW_ONLY, dataclass, replace

from gamesolvers.theory._results import Budget, Guarantee
from gamesolvers.theory._setting import Setting, as_any_count, least, left_of
from mdp.basics import as_amount, as_chance


@dataclass(frozen=True)
class Section6(Setting):
    """`true margin ≥ margin in the model − ε`, for every policy at once.

    The model estimates the transitions of the pairs that were seen often enough, and sends the
    others to a dead state whose features are at their lowest. The features themselves are known.
    """

    _: KW_ONLY
    n_states: int
    n_actions: int

    def given(self, transition_error: float) -> Guarantee:
        """The guarantee when no estimated row is off by more than this, in the L1 norm."""
        as_amount(transition_error, "transition_error")
        loss = self.discount * self.h * self.reach * transition_error
        return Guarantee("true margin ≥ margin in the model − ε", {"transitions": loss})

    def guarantee(self, visits: int, *, delta: float = 0.05) -> Guarantee:
        """The guarantee when each estimated pair was seen at least `visits` times."""
        as_any_count(visits, "visits")
        delta = as_chance(delta, "delta")
        # Hoeffding's bound for every pair and every set of outcomes; one outcome is the end.
        events = (self.n_states + 1) * math.log(2) + math.log(self.n_states * self.n_actions)
        error = math.sqrt(2 * (events - math.log(delta)) / visits)
        return replace(self.given(min(error, 2.0)), delta=delta)

    def budget(self, epsilon: float, delta: float = 0.05, *, printed: bool = False) -> Budget:
        """The fewest visits of a pair that buy `epsilon`. The text gives only an order."""
        wanted = left_of(epsilon, {})
        visits = least(lambda count: self.guarantee(count, delta=delta).epsilon, wanted)
        relative = wanted / self.scale
        logarithm = math.log(self.n_states**3 * self.n_actions / relative)
        order = max(1, math.ceil((self.n_states / relative) ** 2 * logarithm))
        as_printed = Budget(None, visits=order) if printed else None
        return Budget(self.guarantee(visits, delta=delta), visits=visits, printed=as_printed)
