"""Games from tables."""

import inspect
from typing import Any, Unpack

from gamesolvers.game._from_logs import estimated_game
from gamesolvers.game._game import Game
from gamesolvers.game._keywords import LearningOptions, TableOptions
from gamesolvers.text import check_keywords
from mdp import InputError
from mdp.basics import check_polars_can_run

_LEARNING = tuple(LearningOptions.__annotations__)


def game_from_tables(**keywords: Unpack[TableOptions]) -> Game:
    """Build a game from tables, each a path, a data frame or a dictionary of columns.

    It takes these keywords:

    - `transitions` is a table of `state`, `action`, `next_state` and `probability`, whose further
      numeric columns are features. It may also be an `mdp.MDP`. Without it, the model is learnt
      from `demos` as in `game_from_logs`, with its `method`, `min_visits`, `held_out` and `seed`.
    - `features` is a table of `state`, any `action` and a column for each feature, or a list of
      such tables.
    - `demos` is a table of `episode` and `state`, with any `step`, `action`, `terminated` and
      `next_state`, or a list of such tables. `strict=False` accepts steps to which the model gives
      no chance.
    - `expert_policy` is a table of `state`, `action` and any `probability`, in place of `demos`.
    - `start` is a table of `state` and `probability`, and `start_state` is one label. With neither,
      the start is that of the `demos`.
    - `discount` is required unless `transitions` is a model. `max_steps` limits the steps of an
      episode, and `terminal` lists the labels of the states that end an episode.
    - `columns` maps a role, `"feature"` or `"ignore"` to one or more headers. It also maps `"cost"`
      to columns of which less is better, which are negated, and `"gain"` to those that only sound
      like costs. `bins` maps headers in the `demos` to edges, as in `mdp.Bins`. `decimal` is the
      decimal mark, where that is in doubt.

    Args:
        **keywords: Those above, and any of `Game`, such as `weights` and `standardize`.

    Returns:
        The game. Its `reading` says what was read.

    Raises:
        InputError: For what is wrong or could be misread. It names the table, row and column.

    Examples:
        >>> moves = {"state": ["on", "on"], "action": ["run", "rest"], "next_state": ["on", "on"]}
        >>> moves |= {"probability": [1, 1], "output": [1.5, 0], "savings": [-0.5, 0]}
        >>> game = gs.game_from_tables(transitions=moves, start_state="on", discount=0.9)
        >>> game.names, game.model.action_names
        (('output', 'savings'), ('rest', 'run'))
    """
    check_polars_can_run()
    from mdp import tables  # loads Polars

    options: dict[str, Any] = dict(keywords)
    check_keywords(options, game_from_tables, tables.read, Game, *_LEARNING)
    for_tables = inspect.signature(tables.read).parameters
    given = {name: options.pop(name) for name in for_tables if name in options}
    if given.get("demos") is not None and given.get("expert_policy") is not None:
        raise InputError("give the expert as demonstrations or as a policy, not both")
    learning = {name: v for name in _LEARNING if (v := options.pop(name, None)) is not None}
    if given.get("transitions") is not None and learning:
        raise InputError(f"`{next(iter(learning))}` applies only when there are no transitions")
    read = tables.read(**given)
    if read.features is None:
        raise InputError(
            "there are no features: give a table of them, or numeric columns in the transitions"
        )
    game: Game
    with read.naming_rows():
        if read.demos is not None and not read.has_model:
            game = estimated_game(read.demos, read.features, **learning, **options)
        else:
            expert = read.expert_policy if read.demos is None else read.demos
            game = Game(read.model, read.features, expert, **options)
    for name, refusal in read.possible_costs.items():
        if not _may_count_against(game, name):
            raise InputError(refusal)
    vars(game)["reading"] = read.reading  # the game is frozen by now
    return game


def _may_count_against(game: Game, name: str) -> bool:
    """Whether this feature's own weight may be negative, so that its sign is no guess."""
    if f"-{name}" in game.names:
        return True
    if game.weights.is_monotone:
        return False
    return bool(game.weights.ranges(game.k)[0, game.names.index(name)] < 0)
