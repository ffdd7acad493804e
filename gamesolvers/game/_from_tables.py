"""Games from tables."""

import inspect
from typing import Any

from gamesolvers.game._from_logs import estimated_game
from gamesolvers.game._game import Game
from mdp import InputError
from mdp.basics import check_polars_can_run

_LEARNING = ("method", "min_visits", "held_out", "seed")


def game_from_tables(**options: Any) -> Game:
    """A game from tables, each a data frame or the path of a file.

    `options` are the keywords of `mdp.tables.read`, which give the tables (`transitions`,
    `features`, `start`, `demos`, `expert_policy`) and how to read them, and those of `Game`. With
    no `transitions`, the model is learnt from `demos` as in `game_from_logs`, with its `method`,
    `min_visits`, `held_out` and `seed`. The game's `reading` says what was read.

    Raises `InputError`, with the table, row and column, for what is wrong or could be misread.
    """
    check_polars_can_run()
    from mdp import tables  # loads Polars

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
    vars(game)["reading"] = read.reading  # the game is frozen by now
    return game
