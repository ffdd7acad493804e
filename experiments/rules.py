"""A set of weights and floors, as the command line and sweeps write them."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

import gamesolvers as gs
from mdp import InputError
from mdp.basics import as_flag, as_number, check_polars_can_run

_SETS = ("prefer", "weight_samples", "relative_gain")
_SHARE = 0.05


@dataclass(frozen=True)
class Rules:
    """What to put on a game that is already built."""

    prefer: str | list[str] | None = None
    weight_samples: str | None = None
    worst_share: float | None = None
    relative_gain: bool = False
    at_least: Mapping[str, float] | None = None

    def check(self, unknown_sign: object, spelt: Callable[[str], str] = str) -> None:
        """Refuse what is wrong for any game. `spelt` gives a field the name that the user wrote."""
        as_flag(self.relative_gain, spelt("relative_gain"))
        sets = [spelt(name) for name in _SETS if getattr(self, name)]
        if len(sets) > 1:
            raise InputError(f"{sets[0]} and {sets[1]} each give the set of weights: choose one")
        if sets and unknown_sign:
            raise InputError(f"{spelt('unknown_sign')} does not go with {sets[0]}")
        if self.weight_samples == "" or not isinstance(self.weight_samples, str | None):
            raise InputError(f"{spelt('weight_samples')} must name one file")
        if self.worst_share is not None:
            if not self.weight_samples:
                raise InputError(f"{spelt('worst_share')} goes with {spelt('weight_samples')}")
            if not 0 < as_number(self.worst_share, spelt("worst_share")) <= 1:
                raise InputError(
                    f"{spelt('worst_share')} must be above 0 and at most 1, not {self.worst_share}"
                )
        if not isinstance(self.at_least, Mapping | None):
            raise InputError("at_least is a table of floors, as in at_least = { safety = -0.5 }")
        for name, floor in (self.at_least or {}).items():
            if not as_number(floor, f"the floor of {name!r}") < np.inf:
                raise InputError(f"the floor of {name!r} is {floor}")
        gs.Preferences(self.prefer or ())

    def applied_to(
        self, game: gs.Game, decimal: str | None = None, note: Callable[[str], object] = str
    ) -> gs.Game:
        """The game with this set in place of its own, and these floors beside its others."""
        weights: gs.WeightSet | None = None
        if self.prefer:
            weights = gs.Preferences(self.prefer)
        elif self.relative_gain:
            weights = gs.RelativeGain()
        elif self.weight_samples:
            check_polars_can_run()
            from mdp.tables import read_samples  # loads Polars

            samples, read = read_samples(self.weight_samples, game.names, decimal)
            ignored = f" Ignored: {', '.join(map(repr, read.ignored))}." * bool(read.ignored)
            note(f"{self.weight_samples}: {len(samples):,} samples of weights.{ignored}")
            weights = gs.CVaR(samples, self.worst_share or _SHARE)
        if weights is not None and not game.weights.is_simplex:
            note(f"The game's own set of weights, {game.weights!r}, is replaced.")
        floors = game.at_least | dict(self.at_least) if self.at_least else None
        return game if weights is None and floors is None else game.with_rules(weights, floors)


RULE_KEYS = tuple(field.name for field in fields(Rules))


def split_rules(
    options: Mapping[str, Any], kept: Container[str] = ()
) -> tuple[Rules, dict[str, Any]]:
    """The rules among some options, and the others. Those named in `kept` are never rules."""
    own = {key: value for key, value in options.items() if key in RULE_KEYS and key not in kept}
    return Rules(**own), {key: value for key, value in options.items() if key not in own}
