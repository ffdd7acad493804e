"""What a game's logs say about each state and action."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gamesolvers.game._fitted import FittedGame
from gamesolvers.game._game import Game
from gamesolvers.game._learnt import LearntGame
from gamesolvers.game._section6 import EstimatedGame
from mdp import Demonstrations
from mdp.basics import Ints
from mdp.model import Ending


class Basis(StrEnum):
    """What a policy's choice rests on."""

    FREE = "free"
    FOLLOWS = "follows expert"
    NO_EVIDENCE = "no evidence"


class Visitation(NamedTuple):
    """The logged visits to the rows and states of a game's model, and the `Basis` of each."""

    rows: Ints
    states: Ints
    row_basis: NDArray[np.str_]
    state_basis: NDArray[np.str_]


def logs_of(game: Game) -> Demonstrations | None:
    """All the logs behind a game, if it has any."""
    if isinstance(game, FittedGame):
        return game.logs
    return game.expert if isinstance(game.expert, Demonstrations) else None


def visitation(game: Game) -> Visitation | None:
    """The visits behind a game, or None if it has no logs.

    Held-out episodes do not count. A given model leaves every pair free.
    """
    model = game.model
    if isinstance(game, LearntGame):
        rows = np.round(game.learnt.tally.visits).astype(np.int64)
        states = np.add.reduceat(rows, model.state_ptr[:-1])
        has_choice = np.add.reduceat(game.free, model.state_ptr[:-1], dtype=np.int64) > 1
        by_row, by_state = (
            np.where(free, Basis.FREE, np.where(visits > 0, Basis.FOLLOWS, Basis.NO_EVIDENCE))
            for free, visits in (
                (game.free & has_choice[model.row_state], rows),
                (has_choice, states),
            )
        )
        return Visitation(rows, states, by_row, by_state)
    if isinstance(game, EstimatedGame):
        added = 0, model.n_rows - len(game.evidence.visits)
        rows, free = np.pad(game.evidence.visits, added), np.pad(game.evidence.known, added)
        states = model.sum_by_state(rows.astype(np.float64)).astype(np.int64)
    elif isinstance(logs := game.expert, Demonstrations):
        rows, free = np.zeros(model.n_rows, np.int64), np.ones(model.n_rows, bool)
        seen = logs.step_states
        if model.n_steps:  # its states count the step
            seen = seen + logs.times.astype(np.int64) * model.source.n_states
        states = np.bincount(seen[seen < model.n_states], minlength=model.n_states)
        if logs.step_actions is not None:
            acted = (logs.step_actions >= 0) & (seen < model.n_states)
            taken = model.rows(seen[acted], logs.step_actions[acted])
            rows = np.bincount(taken[taken >= 0], minlength=model.n_rows)
    else:
        return None
    any_free = np.logical_or.reduceat(free, model.state_ptr[:-1])
    bases = (np.where(mask, Basis.FREE, Basis.NO_EVIDENCE) for mask in (free, any_free))
    return Visitation(rows, states, *bases)


def standard_visitation(game: Game) -> Visitation | None:
    """The same on `game.standard`. A learnt model pools the visits of all steps."""
    model = game.standard.model
    if not isinstance(game, LearntGame) or model is game.model:
        return visitation(game.standard)
    seen = visitation(game)
    assert seen is not None
    rows: Ints = np.arange(model.n_rows) % game.model.n_rows
    rows = model.source_rows if isinstance(model, Ending) else rows
    states = np.arange(model.n_states) % game.model.n_states
    return Visitation(
        seen.rows[rows], seen.states[states], seen.row_basis[rows], seen.state_basis[states]
    )
