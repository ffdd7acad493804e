"""What solvers build their answers from: best responses, and mixtures of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gamesolvers._game import Game
from gamesolvers._library import Library, Policies
from mdp import InputError, MixedPolicy, Policy
from mdp._arrays import as_distribution, as_number, as_vector
from mdp._bounds import inflow
from mdp._chain import Chain
from mdp._policy import normalised
from mdp._types import EPS, Floats


@dataclass(frozen=True, eq=False)
class Response:
    """A deterministic policy that the oracle found for `weights`.

    No policy has `weights·μ` above `bound`. Each feature expectation is right to within `error`.
    Equal policies have equal keys. The arrays over states are built on demand, so a solver may
    keep any number of responses.
    """

    weights: Floats
    feature_expectations: Floats
    bound: float
    error: float
    key: int
    library: Library = field(repr=False)

    @property
    def margins(self) -> Floats:
        """`μ − μ_E`."""
        return self.feature_expectations - self.library.game.expert_expectations

    @property
    def value(self) -> float:
        """`weights·μ`."""
        return float(self.weights @ self.feature_expectations)

    @property
    def policy(self) -> Policy:
        """The policy itself."""
        return Policy.choosing(self.library.game.model, self.library.rows(self.key))

    @property
    def occupancy(self) -> Floats:
        """The occupancy of each of the model's rows."""
        return self.library.occupancy(self.key)

    @property
    def values(self) -> Floats:
        """Each state's value under `weights`."""
        library = self.library
        if library.latest_values is not None and library.latest_values[0] is self.weights:
            return library.latest_values[1]
        rows = library.rows(self.key)
        return library.chain(rows).values(library.game.features.reward(self.weights)[rows])


class Blend:
    """An immutable mixture of responses, or of anything else that has an occupancy."""

    def __init__(
        self,
        game: Game,
        feature_expectations: Floats,
        error: float,
        occupancy: Callable[[], Floats],
        shares: tuple[Library, Floats] | None,
    ) -> None:
        self.game = game
        self.feature_expectations = feature_expectations
        self.margins: Floats = feature_expectations - game.expert_expectations
        self.error = error
        self._occupancy = occupancy
        self._shares = shares  # by key, when every part is a response

    @staticmethod
    def of(parts: Sequence["Response | Blend"], shares: Any = None) -> "Blend":
        """Mix the parts in the given shares, which sum to 1, or else evenly."""
        if not len(parts) or not all(isinstance(part, Response | Blend) for part in parts):
            raise InputError("a blend needs at least one part, and each a Response or a Blend")
        if shares is None:
            shares = np.full(len(parts), 1 / len(parts))
        shares = as_distribution(shares, "a blend's shares", len(parts))
        return _mix([(parts[i], float(shares[i])) for i in np.flatnonzero(shares).tolist()])

    @staticmethod
    def from_occupancy(game: Game, occupancy: Any) -> "Blend":
        """The policy with about this occupancy of the rows. Its flow residual sets `error`."""
        model = game.model
        rows = np.maximum(as_vector(occupancy, "the occupancy", model.n_rows), 0)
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
        """`(1 − step)·self + step·other`. A chain of these keeps one occupancy, not one a step."""
        if not 0 <= as_number(step, "the step") <= 1:
            raise InputError(f"the step must be from 0 to 1, not {step}")
        blend = _mix([(self, 1 - step), (other, step)])
        occupancy = blend.occupancy
        blend._occupancy = lambda: occupancy
        return blend

    @cached_property
    def occupancy(self) -> Floats:
        """The occupancy of each of the model's rows."""
        return self._occupancy()

    @cached_property
    def lower(self) -> float:
        """The least that the worst margin can be."""
        return float(safe_margins(self.game, self).min())

    def sharpened(self, error: float) -> "Blend":
        """The same mixture of responses, each evaluated to within `error`."""
        if self._shares is None or self.error <= error:
            return self
        library, shares = self._shares
        occupancy = np.zeros(self.game.model.n_rows)
        for key in np.flatnonzero(shares).tolist():
            library.sharpen(key, error)
            occupancy += shares[key] * library.occupancy(key)
        expectations = self.game.features.expectations(occupancy)
        return Blend(self.game, expectations, error, lambda: occupancy, self._shares)

    @property
    def mixture(self) -> MixedPolicy | None:
        """The deterministic policies and their weights, if the blend is made of responses."""
        if self._shares is None:
            return None
        library, shares = self._shares
        keys = np.flatnonzero(shares)
        return MixedPolicy(Policies(library.log, keys), shares[keys] / shares.sum())


def safe_margins(game: Game, part: Response | Blend) -> Floats:
    """Margins less their error, and less about what the certificate will allow for rounding.

    A solver that levels these keeps a feature in large units just clear of the worst margin.
    """
    doubt = (32 * EPS * game.horizon) * np.abs(part.feature_expectations)
    return part.margins - doubt - part.error * game.features.relative_magnitudes


def as_blend(part: Response | Blend) -> Blend:
    """A response as a blend of one."""
    return part if isinstance(part, Blend) else _mix([(part, 1.0)])


def _mix(parts: list[tuple[Response | Blend, float]]) -> Blend:
    first = parts[0][0]
    game = first.game if isinstance(first, Blend) else first.library.game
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
                rows, visits = part.library.solved(part.key)
                np.add.at(total, rows, share * visits)
        assert total is not None
        return total

    return Blend(game, expectations, error, occupancy, _shares_by_key(parts))


def _shares_by_key(parts: list[tuple[Response | Blend, float]]) -> tuple[Library, Floats] | None:
    library, total = None, np.empty(0)
    for part, share in parts:
        source, own = (
            (part.library, None) if isinstance(part, Response) else part._shares or (None, None)
        )
        if source is None or library not in (None, source):
            return None
        if library is None:
            library, total = source, np.zeros(len(source.errors))
        if isinstance(part, Response):
            total[part.key] += share
        elif own is not None:
            total[: len(own)] += share * own
    return None if library is None else (library, total)
