"""The game when the transitions are unknown (section 6 of the paper)."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np

import mdp
from gamesolvers.game._game import Game, Selection
from gamesolvers.storage import Archive, Draft, add_features, add_logs, read_features, read_logs
from mdp import Demonstrations, Features, InLayout, InputError, MixedPolicy, Policy
from mdp.basics import Matrix, Names, States, as_count, as_floats, as_names, is_sparse
from mdp.logs import (
    WELL_OBSERVED,
    Evidence,
    Tail,
    Trajectories,
    logs_if_trajectories,
    placeholder_model,
)
from mdp.model import Axes, FeatureValues


class GameOptions(TypedDict, total=False):
    """The options of `Game` that a game from logs takes too."""

    unknown_sign: Selection
    scale: float | None
    standardize: bool
    tail: Tail


class Support(NamedTuple):
    """How a policy's discounted steps divide, as shares that sum to 1.

    `well_observed` is on modelled pairs that were logged at least ten times, and `thin` on the
    other modelled pairs. `unobserved` is on the rest and after them, where the worst is assumed.
    """

    well_observed: float
    thin: float
    unobserved: float


class EstimatedGame(Game, mark="min_visits"):
    """A game on the pessimistic model that logs induce.

    The first `n_states` of the model's states are the user's; the dead state follows them.
    `evidence` holds the logs and their counts, and `estimate` the parts of the expert's features.
    """

    def __init__(
        self, evidence: Evidence, tail: Tail = "complete", scale: float | None = None
    ) -> None:
        self.evidence, self.n_states = evidence, evidence.placeholder.n_states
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

    def _add_to(self, draft: Draft) -> None:
        """The model follows from the logs, so only they and the features are kept."""
        draft.header["min_visits"] = self.evidence.min_visits
        add_features(draft, self.evidence.features)
        add_logs(draft, self.evidence.logs)

    @classmethod
    def _read_from(cls, archive: Archive, tail: Tail, scale: float) -> Game:
        if (logs := read_logs(archive)) is None:
            raise ValueError("it has no logs")
        evidence = Evidence(logs, read_features(archive), archive.value("min_visits", int))
        return cls(evidence, tail, scale)


def game_from_logs(
    demos: Demonstrations | Trajectories,
    features: FeatureValues,
    *,
    discount: float,
    min_visits: int | None = None,
    n_actions: int | None = None,
    available: Matrix | None = None,
    terminal: States | None = None,
    names: Names | None = None,
    state_names: Names | None = None,
    action_names: Names | None = None,
    **options: Unpack[GameOptions],
) -> EstimatedGame:
    """A game from demonstrations with actions, and features (S, k) or (S, A, k), with no model.

    `demos` may also be a Minari dataset or a list of trajectories.

    Pairs logged at least `min_visits` times get the frequencies of their outcomes. The others lead
    to a dead state, where every feature stays at its lower bound. By default `min_visits` is the
    highest count up to 10 that keeps nearly all of the expert's moves. The start distribution is
    that of the logs. `options` are those of `Game`.
    """
    logs = logs_if_trajectories(demos)
    if not isinstance(logs, Demonstrations) or logs.step_actions is None:
        raise InputError(
            "with no model, the logs must be mdp.Demonstrations with actions, or trajectories"
        )
    S, *widths = _leading_shape(features)
    if n_actions is None:
        widths += [] if available is None else as_floats(available, "available").shape[1:]
        n_actions = widths[0] if widths else int(logs.step_actions.max(initial=0)) + 1
    A = as_count(n_actions, "n_actions")
    axes = Axes(S, A, as_names(state_names, "state", S), as_names(action_names, "action", A))
    model = placeholder_model(
        S,
        A,
        discount,
        None if available is None else axes.mask(available, "available"),
        terminal=terminal,
        state_names=axes.state_names,
        action_names=axes.action_names,
    )
    return estimated_game(logs, Features(model, features, names), min_visits, **options)


def estimated_game(
    demos: Demonstrations, features: Features, min_visits: int | None, **options: Any
) -> EstimatedGame:
    """The game for features on a placeholder model."""
    # Features are doubled first, so that the dead state is the worst for both signs.
    plain = Game(features.model, features, **options)
    # A move that ends an episode collects two states' features, which a default scale must cover.
    scale = options.get("scale")
    game = EstimatedGame(Evidence(demos, plain.features, min_visits), plain.tail, scale)
    return game._standardized_by(plain.units if plain.standardized else None)


def _leading_shape(features: Any) -> tuple[int, ...]:
    """(S,) or (S, A)."""
    if isinstance(features, InLayout):
        return _leading_shape(features.values)[:: -1 if features.layout.startswith("a") else 1]
    if isinstance(features, Mapping) and not is_sparse(features):
        shape = max(map(_shape, features.values()), key=len, default=())
    else:
        shape = _shape(features)[:-1]
    if len(shape) not in (1, 2):
        raise InputError("with no model, features must be (S, k) on states or (S, A, k) on pairs")
    return shape


def _shape(values: Any) -> tuple[int, ...]:
    if isinstance(values, InLayout):
        return _shape(values.values)[:: -1 if values.layout.startswith("a") else 1]
    array = values if is_sparse(values) else as_floats(values, "features", gaps=True)
    return tuple(array.shape)
