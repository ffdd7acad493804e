"""Section 6: how far a margin in the pessimistic estimated model carries over to the true one."""

import math
from dataclasses import KW_ONLY, dataclass, replace

from gamesolvers.theory._results import Budget, Guarantee
from gamesolvers.theory._setting import Setting, as_any_count, least, left_of
from mdp.basics import as_amount, as_chance


@dataclass(frozen=True)
class Section6(Setting):
    """Section 6: `true margin ≥ margin in the model − ε`, for every policy at once.

    The model estimates the transitions of the pairs that were seen often enough, and sends the
    others to a dead state whose features are at their lowest. The features themselves are known.

    Args:
        discount: The discount, which is below 1 unless there is `max_steps`.
        scale: A bound on the magnitude of every feature.
        max_steps: The limit on the steps, by default none.
        n_states: The number of states.
        n_actions: The number of actions.

    Raises:
        InputError: If a field is out of range.

    Examples:
        >>> gs.theory.Section6(n_states=10, n_actions=2, discount=0.5).given(0.1).claim
        'true margin ≥ margin in the model − ε'
    """

    _: KW_ONLY
    n_states: int
    n_actions: int

    def given(self, transition_error: float) -> Guarantee:
        """Find the guarantee for a known error in the transitions.

        Args:
            transition_error: The most that any estimated row is off by, in the L1 norm.

        Returns:
            The guarantee.

        Raises:
            InputError: If the error is negative.

        Examples:
            >>> gs.theory.Section6(n_states=10, n_actions=2, discount=0.5).given(0.1).epsilon
            0.2
        """
        as_amount(transition_error, "transition_error")
        loss = self.discount * self.h * self.reach * transition_error
        return Guarantee("true margin ≥ margin in the model − ε", {"transitions": loss})

    def guarantee(self, visits: int, *, delta: float = 0.05) -> Guarantee:
        """Find the guarantee when each estimated pair was seen often enough.

        Args:
            visits: The least number of times that an estimated pair was seen.
            delta: The chance that the guarantee is false.

        Returns:
            The guarantee.

        Raises:
            InputError: If `visits` is no whole number from 1 up, or `delta` is not between 0 and 1.

        Examples:
            >>> theorem = gs.theory.Section6(n_states=10, n_actions=2, discount=0.5)
            >>> round(theorem.guarantee(visits=10_000).epsilon, 2)
            0.1
        """
        as_any_count(visits, "visits")
        delta = as_chance(delta, "delta")
        # Hoeffding's bound for every pair and every set of outcomes; one outcome is the end.
        events = (self.n_states + 1) * math.log(2) + math.log(self.n_states * self.n_actions)
        error = math.sqrt(2 * (events - math.log(delta)) / visits)
        return replace(self.given(min(error, 2.0)), delta=delta)

    def budget(self, epsilon: float, delta: float = 0.05, *, printed: bool = False) -> Budget:
        """Find the fewest visits of a pair that buy an error.

        Args:
            epsilon: The error to reach.
            delta: The chance that the guarantee is false.
            printed: Whether to add the count from the paper's text, which gives only an order.

        Returns:
            The count, with its guarantee.

        Raises:
            InputError: If `epsilon` is not above 0, or `delta` is not between 0 and 1.

        Examples:
            >>> gs.theory.Section6(n_states=10, n_actions=2, discount=0.5).budget(0.1).visits
            10893
        """
        wanted = left_of(epsilon, {})
        visits = least(lambda count: self.guarantee(count, delta=delta).epsilon, wanted)
        relative = wanted / self.scale
        logarithm = math.log(self.n_states**3 * self.n_actions / relative)
        order = max(1, math.ceil((self.n_states / relative) ** 2 * logarithm))
        as_printed = Budget(None, visits=order) if printed else None
        return Budget(self.guarantee(visits, delta=delta), visits=visits, printed=as_printed)
