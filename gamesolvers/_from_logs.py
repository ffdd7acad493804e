"""The game when the transitions are unknown (section 6 of the paper)."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

import mdp
from gamesolvers._game import Game
from mdp import Demonstrations, Features, InputError, MixedPolicy, Policy
from mdp._arrays import as_count, as_floats
from mdp.logs import Tail
from mdp.logs._unknown import WELL_OBSERVED, Evidence, outline


class Support(NamedTuple):
    """How a policy's discounted steps divide, as shares that sum to 1.

    `well_observed` is on modelled pairs that were logged at least ten times, and `thin` on the
    other modelled pairs. `unobserved` is on the rest and after them, where the worst is assumed.
    """

    well_observed: float
    thin: float
    unobserved: float


class EstimatedGame(Game):
    """A game on the pessimistic model that logs induce.

    The first `n_states` of the model's states are the user's; the dead state follows them.
    `evidence` holds the logs and their counts, and `estimate` the parts of the expert's features.
    """

    def __init__(
        self, evidence: Evidence, tail: Tail = "complete", scale: float | None = None
    ) -> None:
        self.evidence, self.n_states = evidence, evidence.outline.n_states
        self.estimate = evidence.expert(tail).estimate()
        features = evidence.induced()
        super().__init__(features.model, features, self.estimate.total, scale=scale, tail=tail)

    def support(self, policy: Policy | MixedPolicy) -> Support:
        """How much of the policy's occupancy rests on well-observed pairs."""
        model, known = self.model, self.evidence.known
        acting = mdp.row_occupancy(model, policy) * ~model.terminal[model.row_state]
        kinds = np.full(model.n_rows, 2)
        kinds[: len(known)][known] = self.evidence.visits[known] < WELL_OBSERVED
        return Support(*(np.bincount(kinds, acting, 3) / (acting.sum() or 1)).tolist())


def game_from_logs(
    demos: Demonstrations,
    features: Any,
    *,
    discount: float,
    min_visits: int | None = None,
    n_actions: int | None = None,
    available: Any = None,
    terminal: Any = None,
    names: Iterable[Any] | None = None,
    state_names: Iterable[Any] | None = None,
    action_names: Iterable[Any] | None = None,
    **options: Any,
) -> EstimatedGame:
    """A game from demonstrations with actions, and features (S, k) or (S, A, k), with no model.

    Pairs logged at least `min_visits` times get the frequencies of their outcomes. The others lead
    to a dead state, where every feature stays at its lower bound. By default `min_visits` is the
    highest count up to 10 that keeps nearly all of the expert's moves. The start distribution is
    that of the logs. `options` are those of `Game`.
    """
    if not isinstance(demos, Demonstrations) or demos.step_actions is None:
        raise InputError("with no model, the logs must be mdp.Demonstrations with actions")
    shape = _leading_shape(features)
    mask = None if available is None else as_floats(available, "available")
    if n_actions is None:
        widths = (*shape[1:], *(() if mask is None else mask.shape[1:]))
        n_actions = widths[0] if widths else int(demos.step_actions.max(initial=0)) + 1
    if mask is not None and mask.shape != (shape[0], n_actions):
        raise InputError(f"available must have shape {(shape[0], n_actions)}, not {mask.shape}")
    model = outline(
        shape[0],
        as_count(n_actions, "n_actions"),
        discount,
        None if mask is None else mask != 0,
        terminal=terminal,
        state_names=state_names,
        action_names=action_names,
    )
    return estimated_game(demos, Features(model, features, names), min_visits, **options)


def estimated_game(
    demos: Demonstrations, features: Features, min_visits: int | None, **options: Any
) -> EstimatedGame:
    """The game for features on an outline."""
    # Features are doubled first, so that the dead state is the worst for both signs.
    plain = Game(features.model, features, **options)
    game = EstimatedGame(Evidence(demos, plain.features, min_visits), plain.tail, plain.scale)
    return game._standardized_by(plain.units if plain.standardized else None)


def _leading_shape(features: Any) -> tuple[int, ...]:
    """(S,) or (S, A)."""
    if isinstance(features, Mapping):
        shapes = [as_floats(column, "each feature").shape for column in features.values()]
        shape = max(shapes, key=len, default=())
    else:
        given: Any = features if sp.issparse(features) else as_floats(features, "features")
        shape = given.shape[:-1]
    if len(shape) not in (1, 2):
        raise InputError("with no model, features must be (S, k) on states or (S, A, k) on pairs")
    return tuple(shape)
