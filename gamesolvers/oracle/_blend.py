"""What solvers build their answers from: mixtures of responses."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gamesolvers.game import Game
from gamesolvers.oracle._policy_store import PolicyStore, Response
from mdp import InputError, MixedPolicy
from mdp.basics import Floats, as_distribution, as_floats, as_number, as_vector
from mdp.dynamics import Chain, inflow
from mdp.linalg import effort
from mdp.model import normalised

_MOST_KEPT = 20_000_000  # rows; a larger occupancy is put together afresh each time


class Blend:
    """An immutable mixture of responses, or of anything else that has an occupancy.

    Solvers build their answers from blends, with `of`, `toward` and `from_occupancy`. The driver
    turns a blend into the stationary policy with the same occupancy.

    Attributes:
        game: The game that it belongs to.
        feature_expectations: The mixture's expected discounted sum of each feature.
        margins: Those sums, less the expert's.
        error: The most that each feature expectation is off by.
        occupancy: The expected discounted visits to each of the model's rows.
        mixture: The policies and their weights, or None unless it is made of responses.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> oracle = gs.Oracle(game)
        >>> blend = gs.Blend.of([oracle.best_response([1, 0]), oracle.best_response([0, 1])])
        >>> blend.margins.round(3)
        array([1., 1.])
    """

    def __init__(
        self,
        game: Game,
        feature_expectations: Floats,
        error: float,
        occupancy: Callable[[], Floats],
        shares: tuple[PolicyStore, Floats] | None,
    ) -> None:
        self.game = game
        self.feature_expectations = feature_expectations
        self.margins: Floats = feature_expectations - game.expert_expectations
        self.error = error
        self._occupancy = occupancy
        self._shares = shares  # by key, when every part is a response

    @staticmethod
    def of(parts: Sequence["Response | Blend"], shares: ArrayLike | None = None) -> "Blend":
        """Mix responses and blends.

        Args:
            parts: The responses and blends to mix.
            shares: The share of each part. They sum to 1, and by default they are equal.

        Returns:
            The mixture.

        Raises:
            InputError: If there is no part, a part is neither a `Response` nor a `Blend`, or the
                shares are no distribution over the parts.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> parts = [gs.Oracle(game).best_response(w) for w in ([1, 0], [0, 1])]
            >>> gs.Blend.of(parts, [0.25, 0.75]).margins.round(3)
            array([0.5, 1.5])
        """
        if not len(parts) or not all(isinstance(part, Response | Blend) for part in parts):
            raise InputError("a blend needs at least one part, and each a Response or a Blend")
        if shares is None:
            shares = np.full(len(parts), 1 / len(parts))
        given = as_distribution(shares, "a blend's shares", len(parts))
        return _mix([(parts[i], float(given[i])) for i in np.flatnonzero(given).tolist()])

    @staticmethod
    def from_occupancy(game: Game, occupancy: ArrayLike) -> "Blend":
        """Make the blend that has about a given occupancy.

        Args:
            game: The game that is being played.
            occupancy: The expected discounted visits, for each of the model's rows or as an (S, A)
                table. Negative entries count as 0. The flow need not balance exactly.

        Returns:
            A blend whose `error` allows for what the flow lacks of balance.

        Raises:
            InputError: If the occupancy does not fit the model.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> gs.Blend.from_occupancy(game, [[0.5, 1.5]]).margins
            array([0.5, 1.5])
        """
        model = game.model
        if (table := as_floats(occupancy, "the occupancy")).shape == (
            model.n_states,
            model.n_actions,
        ):
            occupancy = table[model.row_state, model.row_action]
        rows = np.maximum(as_vector(occupancy, "the occupancy", model.n_rows), 0)
        if model.loops:  # no horizon bounds what the residual adds up to
            return Blend.evaluated(game, rows)
        expectations = game.features.expectations(rows)
        residual = model.start + inflow(model, rows) - model.sum_by_state(rows)
        error = game.horizon * game.features.largest * np.abs(residual).sum()
        return Blend(game, expectations, float(error), lambda: rows, None)

    @staticmethod
    def evaluated(game: Game, weights: Floats, error: float = 0.0) -> "Blend":
        """The policy that takes rows in these proportions, with its flow solved afresh.

        The weights are also the first guess, so an approximate occupancy is cheap to put right.
        """
        model, largest = game.model, game.features.largest
        probabilities, guess = normalised(model, as_vector(weights, "the weights", model.n_rows))
        chain = Chain(model)
        chain.use(probabilities)
        visits, visit_error = chain.visits_and_error(guess, error / (largest or 1.0))
        rows = visits[model.row_state] * probabilities
        return Blend(
            game, game.features.expectations(rows), visit_error * largest, lambda: rows, None
        )

    def toward(self, other: "Response | Blend", step: float) -> "Blend":
        """Move part of the way to another response or blend.

        A chain of these moves keeps one occupancy in memory, and not one for each move.

        Args:
            other: The response or blend to move toward.
            step: Its share of the result, from 0 to 1.

        Returns:
            The blend `(1 − step)·self + step·other`.

        Raises:
            InputError: If the step is not from 0 to 1.

        Examples:
            >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
            >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
            >>> oracle = gs.Oracle(game)
            >>> fast = gs.Blend.of([oracle.best_response([1, 0])])
            >>> fast.toward(oracle.best_response([0, 1]), 0.25).margins.round(3)
            array([1.5, 0.5])
        """
        if not 0 <= as_number(step, "the step") <= 1:
            raise InputError(f"the step must be from 0 to 1, not {step}")
        blend = _mix([(self, 1 - step), (other, step)])
        occupancy = blend.occupancy
        blend._occupancy = lambda: occupancy
        return blend

    @property
    def occupancy(self) -> Floats:
        """The occupancy of each of the model's rows."""
        occupancy = self._occupancy()
        if len(occupancy) <= _MOST_KEPT:
            self._occupancy = lambda: occupancy
        return occupancy

    @cached_property
    def doubt(self) -> Floats:
        """How far off each margin may be."""
        return doubt(self.game, self)

    def refined(self, error: float) -> "Blend":
        """The same mixture of responses, each evaluated to within `error`."""
        if self._shares is None or self.error <= error:
            return self
        store, shares = self._shares
        occupancy = np.zeros(self.game.model.n_rows)
        for key in np.flatnonzero(shares).tolist():
            store.refine(key, error)
            occupancy += shares[key] * store.occupancy(key)
        expectations = self.game.features.expectations(occupancy)
        if effort.is_spent:
            error = max(error, float(shares @ np.where(shares, store.errors[: len(shares)], 0)))
        return Blend(self.game, expectations, error, lambda: occupancy, self._shares)

    def checked(self) -> "Blend":
        """The same mixture, with figures from its occupancy and not from what its parts claim."""
        blend = Blend.from_occupancy(self.game, self.occupancy)
        blend._shares = self._shares
        return blend

    @property
    def mixture(self) -> MixedPolicy | None:
        """The policies and their weights, if the blend is made of responses."""
        if self._shares is None:
            return None
        store, shares = self._shares
        keys = np.flatnonzero(shares)
        return MixedPolicy(store.policies(keys), shares[keys] / shares.sum())


def doubt(game: Game, part: Response | Blend) -> Floats:
    """The error of each margin, and about what the certificate will allow for rounding in it.

    A solver that levels the margins less their doubt keeps a feature in large units just clear of
    the worst margin.
    """
    rounding = game.extent.rounding(part.feature_expectations)
    return rounding + part.error * game.features.relative_magnitudes


def as_blend(part: Response | Blend) -> Blend:
    """A response as a blend of one."""
    return part if isinstance(part, Blend) else _mix([(part, 1.0)])


def _mix(parts: list[tuple[Response | Blend, float]]) -> Blend:
    game = parts[0][0].game
    expectations, error = np.zeros(game.k), 0.0
    for part, share in parts:
        expectations += share * part.feature_expectations
        error += share * part.error

    def occupancy() -> Floats:
        total = None
        for part, share in parts:
            if isinstance(part, Blend):
                scaled = share * part.occupancy
                total = scaled if total is None else np.add(total, scaled, out=scaled)
            else:
                total = np.zeros(game.model.n_rows) if total is None else total
                rows, visits = part.store.taken(part.key)
                np.add.at(total, rows, share * visits)
        assert total is not None
        return total

    return Blend(game, expectations, error, occupancy, _shares_by_key(parts))


def _shares_by_key(
    parts: list[tuple[Response | Blend, float]],
) -> tuple[PolicyStore, Floats] | None:
    store, total = None, np.empty(0)
    for part, share in parts:
        source, own = (
            (part.store, None) if isinstance(part, Response) else part._shares or (None, None)
        )
        if source is None or store not in (None, source):
            return None
        if store is None:
            store, total = source, np.zeros(len(source.errors))
        if isinstance(part, Response):
            total[part.key] += share
        elif own is not None:
            total[: len(own)] += share * own
    return None if store is None else (store, total)
