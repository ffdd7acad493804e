"""Benchmark models of probabilistic model checking, from their stored state spaces.

They are those of the QComp 2023 multi-objective track (tquatmann/qcomp23-multi) and, for wlan3, of
the Quantitative Verification Benchmark Set (ahartmanns/qcomp), under CC-BY 4.0.
"""

from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra

import gamesolvers as gs
import mdp


def prism_game(path: Path, features: int, discount: float = 0.99) -> gs.Game:
    """The model's first `features` rewards, each in units of what a uniform expert earns of it."""
    with np.load(path) as stored:
        first_rows, rewards = stored["row_groups"], stored["rewards"] * stored["signs"]
        size, start, names = len(first_rows) - 1, int(stored["initial"]), stored["names"].tolist()
        moves = sp.csr_array(
            (stored["data"], stored["indices"], stored["indptr"]), shape=(len(rewards), size)
        ).tocoo()
        states = np.repeat(np.arange(size), np.diff(first_rows))
        if "goal" in (labels := stored["label_names"].tolist()):
            rewards[stored["labels"][states, labels.index("goal")]] = 0
    actions = np.arange(len(states)) - first_rows[states]
    # The episode is over where nothing more can be earned.
    arrivals = moves.col.astype(np.int32), states[moves.row].astype(np.int32)
    backwards = sp.csr_array((moves.data, arrivals), shape=(size, size))
    paying = np.unique(states[rewards.any(axis=1)])
    ended = np.isinf(dijkstra(backwards, indices=paying, min_only=True))
    model = mdp.MDP(
        moves,
        states,
        actions,
        start=start,
        discount=discount,
        n_actions=int(actions.max()) + 1,
        terminal=ended,
    )
    table = rewards[first_rows[model.row_state] + model.row_action, :features]
    uniform = mdp.Policy.from_rows(model, np.ones(model.n_rows))
    earned = mdp.feature_expectations(model, uniform, mdp.Features.from_rows(model, table))
    units = np.where(np.abs(earned) > 1e-9, np.abs(earned), 1.0)
    scaled = mdp.Features.from_rows(model, table / units, names[:features])
    return gs.Game(model, scaled, earned / units)
