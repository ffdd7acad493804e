"""Models learnt from logs, for when the transitions are unknown (section 6 of the paper).

A pair that was seen often enough gets the frequencies of its outcomes. Every other pair leads to a
*sink*, which is added after the user's states. For the apprentice the sink is the paper's dead
state, where each feature stays at its lower bound. That would flatter the apprentice if it were
applied to the expert, so for the expert's tail the sink is an average logged step.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Frozen, Ints, Names, Sparse, States, as_count
from mdp.logs._demonstrations import Demonstrations
from mdp.logs._estimate import Estimator, Tail, value_range
from mdp.logs._moves import Moves
from mdp.model import MDP, Features, as_features, check_size

WELL_OBSERVED = 10  # visits
_PATIENCE = 10  # mean episodes, over which a discount that stands in for 1 looks ahead
_MOST_LEFT_OUT = 0.01  # the chance that the expert takes a pair outside the model within a horizon


def placeholder_model(
    n_states: int,
    n_actions: int,
    discount: float,
    available: Bools | None = None,
    *,
    max_steps: int | None = None,
    terminal: States | None = None,
    state_names: Names | None = None,
    action_names: Names | None = None,
) -> MDP:
    """States and available actions to hang features on. Its moves and start mean nothing."""
    check_size(n_states, n_actions)
    state, action = np.nonzero(
        np.ones((n_states, n_actions), bool) if available is None else available
    )
    stays = sp.csr_array(
        (np.ones(len(state)), state, np.arange(len(state) + 1)), (len(state), n_states)
    )
    return MDP(
        stays,
        state,
        action,
        start=np.full(n_states, 1 / n_states),  # so that no state counts as out of reach
        discount=discount,
        n_actions=n_actions,
        max_steps=max_steps,
        terminal=terminal,
        state_names=state_names,
        action_names=action_names,
    )


def with_stand_in_discount(given: Features, logs: Demonstrations) -> Features:
    """Features on a placeholder, on one in which a discount stands in for the limit or the end."""
    if (model := given.model).is_standard:
        return given
    steps = model.max_steps or _PATIENCE * float(logs.lengths.mean())
    discount = min(model.discount, 1 - 1 / (steps + 1))
    return as_features(model.with_discount(discount).with_max_steps(None), given)


class Evidence(Frozen):
    """The moves in the logs, counted on the rows of the placeholder model that `features` are on.

    `visits` counts the outcomes seen for each row, and `known` marks the rows with `min_visits`.
    """

    def __init__(self, logs: Demonstrations, features: Features, min_visits: int | None) -> None:
        self.logs, self.features, self.placeholder = logs, features, features.model
        self._moves = Moves(logs, self.placeholder)
        self.visits: Ints = self._moves.visits
        least = self._threshold() if min_visits is None else min_visits
        self.min_visits = as_count(least, "min_visits")
        self.known: Bools = self.visits >= self.min_visits
        self._table: Sparse = features.matrix() if features.by_state is None else features.by_state
        self.may_end = bool(logs.terminated.any()) or self.placeholder.may_end
        self.floor, self.ceiling = value_range(self._table, self.may_end)
        self._freeze()

    def _threshold(self) -> int:
        """The highest count, up to WELL_OBSERVED, that keeps the expert's own moves in the model.

        A higher one would take away rare but vital actions, such as a repair, and leave nothing
        as good as the expert to choose.
        """
        rare = self.visits[self.visits < WELL_OBSERVED]
        lost = np.cumsum(np.bincount(rare, rare, WELL_OBSERVED))  # at a threshold of 1, 2, ...
        return int(np.sum(lost * self.placeholder.horizon <= _MOST_LEFT_OUT * self.visits.sum()))

    def induced(self) -> Features:
        """The features on the pessimistic model."""
        counts, _, start = self._moves.counts()
        sink = sp.csr_array(([1.0], ([0], [self.placeholder.n_states])), (1, 2 * self._moves.size))
        return self._model(counts, self.known, start, sink, self.floor)

    def expert(self, tail: Tail) -> Estimator:
        """An estimator of the expert's features, whose tail follows every logged move."""
        counts, totals, start = self._moves.counts()
        shares = totals / totals.sum()
        lines = (
            shares
            if self.features.by_state is None
            else np.bincount(self.placeholder.row_state, shares)
        )
        sink = sp.csr_array(counts.sum(axis=0)[None] / totals.sum())
        features = self._model(counts, totals > 0, start, sink, lines @ self._table)
        return Estimator(self.logs, features, tail)

    def row_errors(self, delta: float) -> tuple[Floats, float]:
        """Bounds on the L1 error of each known row and of the start, all true but for `delta`.

        They are Weissman's inequality, over every row and every count that it might have had.
        """
        model = self.placeholder
        lost = np.bincount(self._moves.survivor_rows, minlength=model.n_rows)
        n = np.maximum(self.visits + lost, 1.0)
        outcomes = 2 * model.n_states + 1 if self.may_end else model.n_states
        surprise = outcomes * np.log(2) + np.log(2 * model.n_rows * n * (n + 1) / delta)
        rows = np.minimum(np.sqrt(2 * surprise / n) + 2 * lost / n, 2) * self.known
        surprise = model.n_states * np.log(2) + np.log(2 / delta)
        return rows, min(float(np.sqrt(2 * surprise / self.logs.n_episodes)), 2)

    def _model(
        self, counts: Sparse, kept: Bools, start: Floats, sink: Sparse, sink_features: Floats
    ) -> Features:
        base, size = self.placeholder, self._moves.size
        S, added = base.n_states, size - base.n_states
        others = np.flatnonzero(~kept)
        to_sink = sp.csr_array(
            (np.ones(len(others)), (others, np.full(len(others), S))), counts.shape
        )
        frequencies = sp.diags_array(1 / np.where(kept, counts.sum(axis=1), np.inf)) @ counts
        moves = sp.vstack([frequencies + to_sink, *[sink] * added], format="csr")
        model = MDP(
            moves[:, :size],
            np.append(base.row_state, np.arange(S, size)),
            np.append(base.row_action, [0] * added),
            endings=moves[:, size:],
            start=start,
            discount=base.discount,
            n_actions=base.n_actions,
            max_steps=base.max_steps,
            terminal=np.append(base.terminal, [False, True][:added]),
            state_names=_with_added(base.state_names, added),
            action_names=base.action_names,
        )
        lines = sp.csr_array(np.stack([sink_features, 0 * sink_features][:added]))
        table = sp.vstack([self._table, lines], format="csr")
        if self.features.by_state is None:
            return Features.from_rows(model, table, self.features.names)
        return Features(model, table, self.features.names)


def _with_added(names: Sequence[str] | None, added: int) -> list[str] | None:
    if names is None:
        return None
    result, taken = list(names), set(names)
    for name in ("(unknown)", "(end)")[:added]:
        while name in taken:
            name += "'"
        result.append(name)
    return result
