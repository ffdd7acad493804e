"""Policies as tables, and back."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gamesolvers.game._game import Game
from gamesolvers.game._noise import without_noise
from gamesolvers.game._section6 import EstimatedGame
from gamesolvers.game._visitation import visitation, wording
from mdp import InputError, Policy
from mdp.basics import FilePath, Floats, check_polars_can_run
from mdp.dynamics import reachable
from mdp.model import unrolled

if TYPE_CHECKING:
    import polars as pl

    from mdp.tables import TableSource


def policy_table(game: Game, policy: Policy) -> "pl.DataFrame":
    """The policy's `state`, `action` and `probability`, with the user's labels.

    A policy that depends on the step has a column `step` first, which counts from 0.

    Tiny probabilities that change no feature's total are left out. `reached` is false where the
    policy never comes, so that its choice there means nothing. If the model was learnt from logs,
    `visits` counts each pair in them, and `basis` is "free", "follows expert" or "no evidence".
    The policy may then come where that model does not, so the mark is `reached_in_learnt_model`.

    Raises `InputError` if the policy is a mixture, or is not one on the game's model.
    """
    check_polars_can_run()
    from mdp import tables  # loads Polars

    if not isinstance(policy, Policy):
        raise InputError("a table holds one policy, not a mixture: give solution.policy")
    model, policy = game.model, without_noise(game, policy)
    whole = model if policy.steps is None else unrolled(model)
    reached = reachable(whole, policy.row_probabilities(whole) > 0)
    columns: dict[str, NDArray[np.generic]] = {}
    if wording(game).caveat and (seen := visitation(game)):
        columns = {"visits": seen.rows, "basis": seen.row_basis}
    mark = "reached_in_learnt_model" if wording(game).caveat else "reached"
    columns[mark] = reached[whole.row_state]
    own_states = game.n_states if isinstance(game, EstimatedGame) else None
    return tables.policy_frame(model, policy, columns, own_states)


def save_policy(game: Game, policy: Policy, path: FilePath) -> None:
    """Write `policy_table` atomically, as `.csv`, `.tsv` or `.parquet`."""
    from mdp import tables

    tables.write_table(policy_table(game, policy), path)


def read_policy(
    game: Game,
    table: "TableSource",
    *,
    columns: Mapping[str, str | Iterable[str]] | None = None,
    decimal: str | None = None,
) -> Policy:
    """A policy on the game's states, from a path or a data frame in the form of `policy_table`.

    `columns` and `decimal` are those of `game_from_tables`. Raises `InputError`, with the row and
    column, for a label that the game lacks, and for a state whose probabilities do not sum to 1.
    """
    return read_policy_and_visits(game, table, columns, decimal)[0]


def read_policy_and_visits(
    game: Game,
    table: "TableSource",
    columns: Mapping[str, str | Iterable[str]] | None,
    decimal: str | None,
) -> tuple[Policy, Floats | None]:
    """With the policy, the visits that it was fitted to, by row, if the table says."""
    check_polars_can_run()
    from mdp import tables

    model = game.evidence.placeholder if isinstance(game, EstimatedGame) else game.model
    read = tables.read(transitions=model, expert_policy=table, columns=columns, decimal=decimal)
    assert read.expert_policy is not None
    return read.expert_policy, read.policy_visits
