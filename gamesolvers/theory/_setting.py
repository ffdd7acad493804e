"""What the theorems assume about a problem, the checks on their arguments, and their inversion."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

from gamesolvers.game import Game, check_simplex
from mdp import InputError, suggestion
from mdp.basics import as_amount, as_count, as_number, as_positive
from mdp.model import discounted_steps


@dataclass(frozen=True)
class Setting:
    """A discount below 1 or `max_steps`, and features within ±`scale`. Errors share their units."""

    _: KW_ONLY
    discount: float
    scale: float = 1.0
    max_steps: int | None = None

    def __post_init__(self) -> None:
        if self.max_steps is not None:
            as_count(self.max_steps, "max_steps")
        discount = as_number(self.discount, "the discount")
        if not (0 <= discount < 1 or (discount == 1 and self.max_steps)):
            raise InputError(
                f"the theorems need a discount from 0 to below 1, not {self.discount}, or else "
                "`max_steps`; mwal_bound also covers a discount of 1 if every policy ends"
            )
        as_positive(self.scale, "scale")
        for field in fields(self):
            if field.type in (int, float):
                check = as_any_count if field.type is int else as_amount
                check(getattr(self, field.name), field.name)

    @classmethod
    def of(cls, game: Game, **options: object) -> Self:
        """State the theorem for a game, whose sizes, discount and scale fill in the fields.

        Args:
            game: A game on the simplex, with no floors.
            **options: The other fields, or any to replace.

        Returns:
            The theorem.

        Raises:
            InputError: If the game has floors, another set of weights, or a discount of 1 without
                `max_steps`, or an option is unknown.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.theory.Corollary1.of(game, planning_error=0.01).k
            2
        """
        check_simplex(game)
        model, names = game.model, [field.name for field in fields(cls)]
        if unknown := sorted(options.keys() - set(names)):
            raise InputError(
                f"{cls.__name__} has no option {unknown[0]!r}: {suggestion(unknown[0], names)}"
            )
        facts: dict[str, Any] = {
            "k": game.k,
            "discount": model.discount,
            "max_steps": model.max_steps,
            "scale": game.scale,
            "tail": game.tail,
            "n_states": model.n_states,
            "n_actions": model.n_actions,
        }
        facts |= options
        return cls(**{name: facts[name] for name in names if name in facts})

    @property
    def h(self) -> float:
        """1 / (1 − γ), or under `max_steps` the sum of γ^t over those."""
        return discounted_steps(self.discount, self.max_steps)

    @property
    def reach(self) -> float:
        """The largest size of a feature expectation."""
        return self.scale * self.h


def as_any_count(value: object, what: str) -> int:
    """A whole number from 1 up. The theorems ask for more than any machine could count."""
    return as_count(value, what, beyond=2**1000)


def left_of(epsilon: float, fixed: dict[str, float]) -> float:
    """The part of ε that the errors which no budget reduces leave over."""
    spent = sum(fixed.values())
    left = as_positive(epsilon, "epsilon") - spent
    if left <= 0:
        parts = ", ".join(f"{name} {amount:.6g}" for name, amount in fixed.items() if amount)
        raise InputError(
            f"epsilon must be above {spent:.6g}, which no budget reduces ({parts}), not {epsilon}"
        )
    return left


def least(term: Callable[[int], float], wanted: float) -> int:
    """The smallest count at which a decreasing term is at most `wanted`."""
    low, high = 0, 1
    while term(high) > wanted:
        low, high = high, 2 * high
        if high > 2**200:
            raise InputError(f"epsilon is too small: it would take a count above {low:.0e}")
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if term(middle) > wanted else (low, middle)
    return high
