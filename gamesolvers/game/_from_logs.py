"""Games from logs alone, when the transitions are unknown."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

import numpy as np

from gamesolvers.game._game import Game
from gamesolvers.game._learnt import LearntGame
from gamesolvers.game._relative_gain import RelativeGain
from gamesolvers.game._section6 import EstimatedGame
from mdp import Demonstrations, Features, InLayout, InputError
from mdp.basics import (
    Bools,
    Matrix,
    Names,
    States,
    as_choice,
    as_count,
    as_floats,
    as_names,
    as_number,
    is_sparse,
)
from mdp.logs import Evidence, Trajectories, logs_if_trajectories, placeholder_model
from mdp.model import Axes, FeatureValues, labelled_shape

Method = Literal["follow", "section6"]

_HELD_OUT = 0.25
_FEWEST_TO_SPLIT = 20  # episodes; fewer would leave too few to judge by


def game_from_logs(
    demos: Demonstrations | Trajectories,
    features: FeatureValues,
    *,
    discount: float,
    method: Method = "follow",
    min_visits: int | None = None,
    held_out: float | None = None,
    seed: int = 0,
    n_actions: int | None = None,
    available: Matrix | None = None,
    terminal: States | None = None,
    names: Names | None = None,
    state_names: Names | None = None,
    action_names: Names | None = None,
    **options: Any,
) -> LearntGame | EstimatedGame:
    """A game from demonstrations with actions, and features (S, k) or (S, A, k), with no model.

    `demos` may also be a Minari dataset or a list of trajectories, and `features` a data frame
    whose rows are labelled by `state` and any `action`.

    By default the policy follows the expert on pairs logged fewer than `min_visits` times, a
    threshold that cross-validation chooses. A share `held_out` of the episodes, drawn with `seed`,
    is kept back for `confidence`: a quarter, or none of fewer than 20.

    `method="section6"` is the paper's: all episodes are fitted, and rarer pairs lead to an added
    dead state, where every feature stays at its lower bound. Its `min_visits` is by default the
    highest count up to 10 that keeps nearly all of the expert's moves.

    The start distribution is that of the logs. `options` are those of `Game`. Raises `InputError`
    for logs with no actions or no moves, and for a discount of 1.
    """
    logs = logs_if_trajectories(demos)
    if not isinstance(logs, Demonstrations) or logs.step_actions is None:
        raise InputError(
            "with no model, the logs must be mdp.Demonstrations with actions, or trajectories; "
            "for a table of logs, use game_from_tables"
        )
    state_names, action_names = (
        list(given) if isinstance(given, Iterator) else given
        for given in (state_names, action_names)
    )
    S, *widths = labelled_shape(features, state_names, action_names) or _leading_shape(features)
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
    return estimated_game(
        logs,
        Features(model, features, names),
        method=method,
        min_visits=min_visits,
        held_out=held_out,
        seed=seed,
        **options,
    )


def estimated_game(
    demos: Demonstrations,
    features: Features,
    *,
    method: Method | None = None,
    min_visits: int | None = None,
    held_out: float | None = None,
    seed: int = 0,
    **options: Any,
) -> LearntGame | EstimatedGame:
    """The game for features on a placeholder model."""
    method = "follow" if method is None else method
    as_choice(method, "method", get_args(Method))
    # Features are doubled first, so that the dead state is the worst for both signs.
    weights = options.get("weights")
    if isinstance(weights, RelativeGain):
        del options["weights"]  # it is fitted to the model and the expert, which come later
    plain = Game(features.model, features, **options)
    # A move that ends an episode collects two states' features, which a default scale must cover.
    scale, seed = options.get("scale"), as_count(seed, "seed", 0)
    game: LearntGame | EstimatedGame
    if method == "follow":
        split = _split(demos.n_episodes, held_out, seed)
        game = LearntGame(
            demos, plain.features, split, min_visits, tail=plain.tail, scale=scale, seed=seed
        )
    elif held_out:
        raise InputError("section 6 fits its model to every episode: leave `held_out` out")
    else:
        game = EstimatedGame(Evidence(demos, plain.features, min_visits), plain.tail, scale)
    game.under_rules_of(plain)
    if weights is not None:
        game = game.with_rules(weights)
    return game._standardized_by(plain.units if plain.standardized else None)


def _split(episodes: int, held_out: float | None, seed: int) -> Bools:
    """The episodes to hold out, drawn at random."""
    default = _HELD_OUT * (episodes >= _FEWEST_TO_SPLIT)
    share = default if held_out is None else as_number(held_out, "held_out")
    if not 0 <= share < 1:
        raise InputError(f"`held_out` must be a share from 0 to below 1, not {held_out!r}")
    return np.random.default_rng(seed).permutation(episodes) < int(share * episodes)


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
