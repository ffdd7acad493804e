"""Games from logs alone, when the transitions are unknown."""

from collections.abc import Iterator, Mapping
from typing import Any, Unpack, get_args

import numpy as np

from gamesolvers.game._game import Game
from gamesolvers.game._keywords import GameOptions, Method
from gamesolvers.game._learnt import LearntGame
from gamesolvers.game._relative_gain import RelativeGain
from gamesolvers.game._section6 import EstimatedGame
from gamesolvers.text import check_keywords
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
from mdp.logs import (
    Evidence,
    Trajectories,
    logs_if_trajectories,
    placeholder_model,
    with_stand_in_discount,
)
from mdp.model import Axes, FeatureValues, as_features, labelled_shape

_HELD_OUT = 0.25
_FEWEST_TO_SPLIT = 20  # episodes; fewer would leave too few to judge by


def game_from_logs(
    demos: Demonstrations | Trajectories,
    features: FeatureValues,
    *,
    discount: float,
    max_steps: int | None = None,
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
    **options: Unpack[GameOptions],
) -> LearntGame | EstimatedGame:
    """Build a game from logs alone, when the transitions are unknown.

    The model is learnt from the frequencies in the logs, and so is its start.

    Args:
        demos: Demonstrations with actions, a Minari dataset or a list of trajectories.
        features: An (S, k) or (S, A, k) array, or a data frame whose rows are labelled by `state`
            and any `action`.
        discount: The discount, from 0 to 1. At 1, the logs must show how episodes end, unless
            there is a limit on the steps.
        max_steps: The number of actions after which every episode ends, by default unlimited.
            A log of that many actions is a whole episode, and the policy depends on the step.
        method: With `"follow"`, the policy follows the expert on pairs that were logged fewer than
            `min_visits` times. `"section6"` is the paper's method: all episodes are fitted, and
            rarer pairs lead to an added dead state, where every feature stays at its lower bound.
        min_visits: The count from which a pair is trusted. By default cross-validation chooses it.
            Under `"section6"` the default is the highest count up to 10 that keeps nearly all of
            the expert's moves.
        held_out: The share of the episodes that is kept back for `confidence`. By default it is a
            quarter, or none of fewer than 20.
        seed: The seed with which the episodes are split.
        n_actions: The number of actions. By default the features or `available` give it, or else
            the logs.
        available: An (S, A) mask of the actions that may be taken, by default all.
        terminal: The states that end the episode, as a list or a mask, by default none.
        names: The features' names, by default those that `features` has.
        state_names: A name for each state. By default states are known by number.
        action_names: A name for each action. By default actions are known by number.
        **options: Further keywords of `Game`, such as `weights` and `standardize`.

    Returns:
        A `LearntGame`, or under `"section6"` an `EstimatedGame`.

    Raises:
        InputError: If the logs have no actions or no moves, the features do not fit them, an
            episode is longer than `max_steps`, or the discount is 1 and the logged behaviour need
            never end. `"section6"` takes no `held_out`, no `max_steps` and no discount of 1.

    Examples:
        >>> logs = mdp.Demonstrations([[0, 0, 0]] * 20, actions=[[0, 1, 0]] * 20)
        >>> game = gs.game_from_logs(logs, [[[0.0], [1.0]]], discount=0.5, min_visits=5)
        >>> gs.solve(game).policy.actions.tolist()
        [1]
    """
    check_keywords(options, game_from_logs, Game)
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
        max_steps=max_steps,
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
    stand_in = with_stand_in_discount(features, demos)
    plain = Game(stand_in.model, stand_in, **options)
    given = as_features(features.model, plain.features)
    # A move that ends an episode collects two states' features, which a default scale must cover.
    scale, seed = options.get("scale"), as_count(seed, "seed", 0)
    game: LearntGame | EstimatedGame
    if method == "follow":
        split = _split(demos.n_episodes, held_out, seed)
        game = LearntGame(demos, given, split, min_visits, tail=plain.tail, scale=scale, seed=seed)
    elif not given.model.is_standard:
        raise InputError(
            "section 6 stays in its dead state for ever, so the discount must be below 1 and there "
            "is no `max_steps`: use the default `method`"
        )
    elif held_out:
        raise InputError("section 6 fits its model to every episode: leave `held_out` out")
    else:
        game = EstimatedGame(Evidence(demos, given, min_visits), plain.tail, scale)
    game.under_rules_of(plain)._amend(standardized=plain.standardized, units=plain.units)
    return game if weights is None else game.with_rules(weights)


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
