"""The trade-off front: the feature expectations that no policy improves on in every feature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from gamesolvers.analysis._front_replies import Ask, FlooredReplies, free_reply
from gamesolvers.analysis._front_search import FrontSearch
from gamesolvers.analysis._probe import Probe
from gamesolvers.game import Game, caveat_of, check_game, legend
from gamesolvers.text import Tabular, at_most
from mdp import InputError, Policy, suggestion
from mdp.basics import EPS, Floats, as_floats, as_positive, as_vector, frozen

MOST_FRONT_FEATURES = 4
_MOST_ROWS = 40  # of the printed table


@dataclass(frozen=True, eq=False, repr=False)
class Front(Tabular):
    """The corners of a trade-off front, as `pareto_front` returns them.

    The n corners are in rising order of the first feature, and all figures are in the features' own
    units. It prints as a table, and has `to_dict`, `to_markdown` and `to_latex`.

    Attributes:
        names: The features' names.
        points: The (n, k) feature expectations of the corners' policies.
        weights: An (n, k) array, whose row i is the reward for which policy i was found. It is best
            for that reward if the front converged, and after a time-out it may not be.
        floors: The game's floors by name. Only the policies that meet them count.
        errors: A proven bound for each feature: for every policy that counts, some mixture of the
            corners falls short of it by at most these.
        error: The largest of those bounds.
        tolerances: The errors that were asked for.
        converged: Whether every error is within its tolerance.
        timed_out: Whether the time ran out.
        expert: The expert's feature expectations, or None.
        units: What to multiply a standardized game's figures by, to compare them with these.
        seconds: The time spent.
        oracle_calls: The number of plans made.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> front = gs.pareto_front(game)
        >>> len(front), front.converged
        (2, True)
    """

    names: tuple[str, ...]
    points: Floats
    weights: Floats
    floors: dict[str, float]
    errors: Floats
    tolerances: Floats
    expert: Floats | None
    units: Floats
    timed_out: bool
    seconds: float
    oracle_calls: int
    _remarks: list[str]
    _policy: Callable[[int], Policy]

    @property
    def error(self) -> float:
        """The most by which any policy beats the front in all features at once."""
        return float(self.errors.max())

    @property
    def converged(self) -> bool:
        """Whether every error is within its tolerance."""
        return bool((self.errors <= self.tolerances).all())

    def __len__(self) -> int:
        return len(self.points)

    def policy(self, index: int) -> Policy:
        """Build the policy of one corner.

        Args:
            index: The corner's position in `points`.

        Returns:
            Its policy, which is deterministic unless a floor holds the corner in place.

        Raises:
            InputError: If there is no such corner.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.pareto_front(game).policy(-1).actions.tolist()  # the most speed
            [0]
        """
        if not isinstance(index, Integral) or not -len(self) <= index < len(self):
            raise InputError(f"the front's points are 0 to {len(self) - 1}, not {index!r}")
        return self._policy(index)

    def table(self) -> list[list[str]]:
        """The points, or an even selection if there are many, and the expert."""
        shown = np.unique(np.linspace(0, len(self) - 1, _MOST_ROWS).round().astype(int))
        rows = {str(index): self.points[index] for index in shown}
        if self.expert is not None:
            rows["expert"] = self.expert
        return [["point", *self.names]] + [
            [label, *(f"{x + 0.0:.7g}" for x in row)] for label, row in rows.items()
        ]

    def notes(self) -> list[str]:
        """What is proven of the front, and why if that is less than was asked for."""
        pairs = zip(self.names, self.errors, strict=True)
        bound = ", ".join(f"{at_most(error, 2)} in {name!r}" for name, error in pairs)
        if np.ptp(self.errors) <= 1e-6 * self.error:
            bound = f"{at_most(self.error, 2)} in each feature"
        shown = f", of which {_MOST_ROWS} are shown" * (len(self) > _MOST_ROWS)
        rule = " that meets the floors" * bool(self.floors)
        notes = [
            f"The front has {len(self):,} corner{'s' * (len(self) > 1)}{shown}. For every policy"
            f"{rule}, some mixture of the corners falls short of it by at most {bound}."
        ]
        if self.floors:
            floors = ", ".join(f"{floor:.7g} in {name!r}" for name, floor in self.floors.items())
            notes.append(f"Every corner has at least {floors}, to within rounding.")
        if not self.converged:
            cause = "The time ran out" if self.timed_out else "Rounding stopped the search"
            notes.append(f"{cause} before the tolerance was reached.")
        if (self.units != 1).any():
            notes.append("The front is in the features' own units, not the standardized ones.")
        return notes + self._remarks

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain values, ready for JSON.

        Returns:
            A dictionary whose vectors are lists in the order of `names`.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]}, [0.5, 1.0])
            >>> len(gs.pareto_front(game).to_dict()["points"])
            2
        """
        plain = ("error", "converged", "timed_out", "seconds", "oracle_calls")
        arrays = ("points", "weights", "errors", "tolerances")
        return (
            {"names": list(self.names), "floors": dict(self.floors)}
            | {name: getattr(self, name).tolist() for name in arrays}
            | {"expert": None if self.expert is None else self.expert.tolist()}
            | {name: getattr(self, name) for name in plain}
        )


def pareto_front(
    game: Game,
    tol: ArrayLike | None = None,
    *,
    features: Sequence[str] | None = None,
    time_limit: float | None = None,
) -> Front:
    """Find the corners of the trade-offs between two to four features. More of each is better.

    The front is that of the policies that meet the game's floors, which may be on any of its
    features. The expert and the set of weights play no part. The front and `tol` are in the
    features' own units, also if the game is standardized.

    Args:
        game: The game.
        tol: The absolute error to reach, as one number or one for each feature. By default it is
            a share of each feature's range on the front: 1e-4 for two features, 1e-3 for three and
            1e-2 for four.
        features: The names of the features, by default all.
        time_limit: The seconds after which the corners so far come back with a true bound, by
            default unlimited. One plan for each feature is always made first, and with floors a
            policy that meets them is always found.

    Returns:
        The corners, their policies and a proven error.

    Raises:
        InputError: For any other number of features, an unknown one, a bad tolerance, or floors
            that cannot be met.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.pareto_front(game).points.round(3).tolist()
        [[0.0, 2.0], [2.0, 0.0]]
    """
    columns = _columns(game, features)
    part, units = _in_own_units(game, columns), game.units[columns]
    probe, ask = _replies(game, part, columns, time_limit)
    search = FrontSearch(part, probe, ask, None if tol is None else _tolerances(part, tol))
    search.close_gaps()
    search.break_ties()
    timed_out = probe.is_late
    corners, gap = search.finish()
    corners.sort(key=lambda corner: corner.point.tolist())
    return Front(
        names=part.names,
        points=frozen(np.array([corner.point for corner in corners])),
        weights=frozen(np.array([corner.reply.weights for corner in corners])),
        floors=game.at_least,
        errors=frozen(gap * search.tolerances * (1 + 4 * EPS)),
        tolerances=frozen(search.asked),
        expert=frozen(game.expert_expectations[columns] * units) if game.has_expert else None,
        units=frozen(units),
        timed_out=timed_out,
        seconds=probe.seconds,
        oracle_calls=probe.calls,
        _remarks=[*filter(None, [caveat_of(game)]), *legend(game, part.names)],
        _policy=lambda index: game.lift(corners[index].reply.policy()),
    )


def _in_own_units(game: Game, columns: list[int]) -> Game:
    """The game that solvers play, with only these features."""
    played = game.played
    if columns == list(range(game.k)) and not (game.standardized or game.has_floors):
        return played
    names, units = [game.names[i] for i in columns], sp.diags_array(game.units).tocsc()
    return Game(played.model, played.features.transformed(units[:, columns], names))


def _replies(
    game: Game, part: Game, columns: list[int], time_limit: float | None
) -> tuple[Probe, Ask]:
    if not game.has_floors:
        probe = Probe(part, time_limit)
        return probe, partial(free_reply, probe)
    others = [i for i in np.flatnonzero(game.floors > -np.inf).tolist() if i not in columns]
    floored = _in_own_units(game, columns + others).with_rules(at_least=game.at_least)
    probe = Probe(floored, time_limit)
    return probe, FlooredReplies(floored, probe, part.k)


def _columns(game: Game, features: Sequence[str] | None) -> list[int]:
    check_game(game)
    names = game.names if features is None else features
    names = [names] if isinstance(names, str) else list(names)
    if not 2 <= len(names) <= MOST_FRONT_FEATURES:
        advice = ": choose them with `features`" * (game.k > MOST_FRONT_FEATURES)
        raise InputError(
            f"a front takes 2 to {MOST_FRONT_FEATURES} features, not {len(names):,}{advice}"
        )
    for name in names:
        if name not in game.names:
            raise InputError(f"{name!r} is no feature: {suggestion(name, game.names)}")
        if names.count(name) > 1:
            raise InputError(f"the feature {name!r} is chosen twice")
    return [game.names.index(name) for name in names]


def _tolerances(game: Game, tol: ArrayLike) -> Floats:
    given = as_floats(tol, "tol")
    each = as_vector(given, "tol", game.k) if given.ndim else np.full(game.k, given)
    return np.array([as_positive(x, "tol") for x in each.tolist()])
