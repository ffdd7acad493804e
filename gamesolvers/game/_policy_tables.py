"""Policies as tables."""

from typing import TYPE_CHECKING

from gamesolvers.game._from_logs import EstimatedGame
from gamesolvers.game._game import Game
from mdp import Policy
from mdp.basics import FilePath

if TYPE_CHECKING:
    import polars as pl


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
