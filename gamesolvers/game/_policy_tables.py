"""Policies as tables, and back."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamesolvers.game._fitted import FittedGame
from gamesolvers.game._game import Game
from gamesolvers.game._noise import without_noise
from gamesolvers.game._section6 import EstimatedGame
from gamesolvers.game._visitation import visitation
from mdp import InputError, Policy
from mdp.basics import FilePath, Floats, check_polars_can_run
from mdp.dynamics import reachable
from mdp.model import unrolled

if TYPE_CHECKING:
    import polars as pl

    from mdp.tables import TableSource

Columns: TypeAlias = Mapping[str, str | Iterable[str]] | None


def policy_table(game: Game, policy: Policy) -> "pl.DataFrame":
    """Write a policy as a table, with your own labels.

    Tiny probabilities that change no feature's total are left out.

    Args:
        game: The game that the policy belongs to.
        policy: The policy, such as `solution.policy`.

    Returns:
        A Polars data frame of `state`, `action`, `probability` and `reached`. The last is false
        where the policy never comes, so that its choice there means nothing. A policy that depends
        on the step has a column `step` first, which counts from 0. If the model was learnt from
        logs, `visits` counts each pair in them, and `basis` is "free", "follows expert" or "no
        evidence". The policy may then come where that model does not, so the mark is named
        `reached_in_learnt_model`.

    Raises:
        InputError: If the policy is a mixture, or does not fit the game's model.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.policy_table(game, mdp.Policy([[0.25, 0.75]]))["probability"].to_list()
        [0.25, 0.75]
    """
    check_polars_can_run()
    from mdp import tables  # loads Polars

    if not isinstance(policy, Policy):
        raise InputError("a table holds one policy, not a mixture: give solution.policy")
    model, policy = game.model, without_noise(game, policy)
    whole = model if policy.steps is None else unrolled(model)
    reached = reachable(whole, policy.row_probabilities(whole) > 0)
    columns: dict[str, NDArray[np.generic]] = {}
    mark, own_states = "reached", None
    if isinstance(game, FittedGame) and (seen := visitation(game)):
        columns = {"visits": seen.rows, "basis": seen.row_basis}
        mark, own_states = "reached_in_learnt_model", game.n_states
    columns[mark] = reached[whole.row_state]
    return tables.policy_frame(model, policy, columns, own_states)


def save_policy(game: Game, policy: Policy, path: FilePath) -> None:
    """Write the table of `policy_table` to a file, which is never left half written.

    Args:
        game: The game that the policy belongs to.
        policy: The policy, such as `solution.policy`.
        path: The file to write or replace. It ends in `.csv`, `.tsv` or `.parquet`.

    Raises:
        InputError: If the policy is a mixture or does not fit the model, the path has another
            ending, or the file cannot be written.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.save_policy(game, gs.solve(game).policy, "policy.csv")
    """
    from mdp import tables

    tables.write_table(policy_table(game, policy), path)


def read_policy(
    game: Game,
    table: "TableSource",
    *,
    columns: Columns = None,
    decimal: str | None = None,
) -> Policy:
    """Read a policy on a game's states from a table in the form of `policy_table`.

    Args:
        game: The game whose labels the table uses.
        table: A path, a data frame or a dictionary of columns.
        columns: Other headers for the roles, as in `game_from_tables`. By default a state may
            also be in the columns that the game's own tables had it in.
        decimal: The decimal mark, where that is in doubt.

    Returns:
        The policy.

    Raises:
        InputError: For a label that the game lacks, and for a state whose probabilities do not sum
            to 1. It names the row and column.

    Examples:
        >>> model = mdp.MDP.from_arrays([[[1], [1]]], layout="san", start=0, discount=0.5)
        >>> game = gs.Game(model, {"speed": [[1, 0]], "safety": [[0, 1]]})
        >>> gs.read_policy(game, {"state": [0], "action": [1]}).actions.tolist()
        [1]
    """
    return read_policy_and_visits(game, table, columns, decimal)[0]


def read_policy_and_visits(
    game: Game,
    table: "TableSource",
    columns: Columns,
    decimal: str | None,
) -> tuple[Policy, Floats | None]:
    """With the policy, the visits that it was fitted to, by row, if the table says."""
    check_polars_can_run()
    from mdp import tables

    model = game.evidence.placeholder if isinstance(game, EstimatedGame) else game.model
    reader = partial(tables.read, transitions=model, expert_policy=table, decimal=decimal)
    try:
        read = reader(columns=columns)
    except tables.MissingColumn:
        parts = (one.state_columns for one in (game.reading.tables if game.reading else ()))
        if columns is not None or not (headers := next(filter(None, parts), None)):
            raise
        read = reader(columns={"state": headers})
    assert read.expert_policy is not None
    return read.expert_policy, read.policy_visits
