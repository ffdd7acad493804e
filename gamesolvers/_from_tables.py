"""Games from tables, and policies back to tables."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from gamesolvers._from_logs import EstimatedGame, estimated_game
from gamesolvers._game import Game
from mdp import InputError, Policy
from mdp._files import FilePath
from mdp.logs import Tail

if TYPE_CHECKING:
    import polars as pl


def game_from_tables(
    *,
    transitions: Any = None,
    features: Any = None,
    start: Any = None,
    demos: Any = None,
    expert_policy: Any = None,
    discount: float | None = None,
    start_state: Any = None,
    terminal: Any = (),
    columns: Mapping[str, str | Iterable[str]] | None = None,
    decimal: str | None = None,
    strict: bool = True,
    min_visits: int | None = None,
    tail: Tail = "complete",
    **options: Any,
) -> Game:
    """A game from tables, each a data frame or the path of a CSV, TSV or Parquet file.

    The tables and their options are those of `mdp.tables.read`. With no `transitions`, the model
    is learnt from `demos` as in `game_from_logs`. `options` are those of `Game`.
    """
    from mdp import tables  # loads Polars

    if demos is not None and expert_policy is not None:
        raise InputError("give the expert as demonstrations or as a policy, not both")
    if transitions is not None and min_visits is not None:
        raise InputError("the least number of visits applies only when there are no transitions")
    read = tables.read(
        transitions=transitions,
        features=features,
        start=start,
        demos=demos,
        expert_policy=expert_policy,
        discount=discount,
        start_state=start_state,
        terminal=terminal,
        columns=columns,
        decimal=decimal,
        strict=strict,
    )
    if read.features is None:
        raise InputError(
            "there are no features: give a table of them, or numeric columns in the transitions"
        )
    with read.naming_rows():
        if read.demos is not None and not read.has_model:
            return estimated_game(read.demos, read.features, min_visits, tail=tail, **options)
        expert = read.expert_policy if read.demos is None else read.demos
        return Game(read.model, read.features, expert, tail=tail, **options)


def policy_table(game: Game, policy: Policy) -> "pl.DataFrame":
    """The policy's `state`, `action` and `probability`, with the user's labels.

    If the model was learnt from logs, `visits` says how often each pair's outcome was seen.
    """
    from mdp import tables

    visits = game.evidence.visits if isinstance(game, EstimatedGame) else None
    return tables.policy_frame(game.model, policy, visits)


def save_policy(game: Game, policy: Policy, path: FilePath) -> None:
    """Write `policy_table` atomically, as `.csv`, `.tsv` or `.parquet`."""
    from mdp import tables

    tables.write_table(policy_table(game, policy), path)
