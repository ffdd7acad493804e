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
from mdp.errors import InputError
from mdp.logs._demonstrations import Demonstrations
from mdp.logs._estimate import Estimator, Tail, value_range
from mdp.logs._step_log import NO_ACTION, BadStep
from mdp.logs._steps import check_ranges
from mdp.model import MDP, Features, check_size

WELL_OBSERVED = 10  # visits
_MOST_LEFT_OUT = 0.01  # the chance that the expert takes a pair outside the model within a horizon


def placeholder_model(
    n_states: int,
    n_actions: int,
    discount: float,
    available: Bools | None = None,
    *,
    terminal: States | None = None,
    state_names: Names | None = None,
    action_names: Names | None = None,
) -> MDP:
    """States and available actions to hang features on. Its moves and start mean nothing."""
    if discount == 1:
        raise InputError(
            "with no model the discount must be below 1: nothing bounds how long an episode "
            "lasts after an action that was never logged"
        )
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
        start=0,
        discount=discount,
        n_actions=n_actions,
        terminal=terminal,
        state_names=state_names,
        action_names=action_names,
    )


class Evidence(Frozen):
    """The moves in the logs, counted on the rows of the placeholder model that `features` are on.

    `visits` counts the outcomes seen for each row, and `known` marks the rows with `min_visits`.
    """

    def __init__(self, logs: Demonstrations, features: Features, min_visits: int | None) -> None:
        self.logs, self.features, self.placeholder = logs, features, features.model
        self._read_moves()
        self.visits: Ints = np.bincount(self._row[self._kind], minlength=self.placeholder.n_rows)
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

    def _read_moves(self) -> None:
        """Sort the moves into kinds by row and outcome: the next state, or it plus `_size`."""
        logs, model = self.logs, self.placeholder
        states, actions, last = logs.step_states, logs.step_actions, logs.ptr[1:] - 1
        if actions is None:
            raise InputError("with no model, the logs must have actions")
        check_ranges(logs, model)
        live = ~model.terminal[states]
        acted = live & (actions != NO_ACTION)
        rows = model.rows(states, np.maximum(actions, 0))
        if (wrong := acted & (rows < 0)).any():
            i = int(wrong.argmax())
            raise BadStep(logs, i, f"{model.describe(states[i], actions[i])} is unavailable")
        unseen_end = logs.terminated & acted[last]
        seen_end = logs.terminated & live[last] & ~acted[last]
        if (wrong := seen_end & (logs.lengths == 1)).any():
            raise BadStep(logs, int(last[wrong.argmax()]), "it ends before any action is taken")
        # The sink follows the user's states, and then a state for ends whose place is unknown.
        self._size = model.n_states + 1 + bool(unseen_end.any())
        outcomes = np.roll(states, -1).astype(np.int64)
        outcomes[last[seen_end] - 1] += self._size
        outcomes[last] = self._size - 1
        # Logs that flag such ends tell that the other last moves went on, though not where to.
        self._survivors = np.flatnonzero(~logs.terminated & acted[last] & unseen_end.any())
        self._survivor_rows = rows[last[self._survivors]]
        acted[last] = unseen_end
        self._moves = np.flatnonzero(acted)
        keys = rows[acted].astype(np.int64) * (2 * self._size) + outcomes[acted]
        kinds, self._kind = np.unique(keys, return_inverse=True)
        self._row, self._outcome = np.divmod(kinds, 2 * self._size)

    def induced(self, weights: Floats | None = None) -> Features:
        """The features on the pessimistic model, if episodes have these positive `weights`."""
        counts, _, start = self._counts(weights)
        sink = sp.csr_array(([1.0], ([0], [self.placeholder.n_states])), (1, 2 * self._size))
        return self._model(counts, self.known, start, sink, self.floor)

    def expert(self, tail: Tail, weights: Floats | None = None) -> Estimator:
        """An estimator of the expert's features, whose tail follows every logged move."""
        counts, totals, start = self._counts(weights)
        if not totals.any():
            raise InputError("the logs hold no move from one state to the next")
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
        lost = np.bincount(self._survivor_rows, minlength=model.n_rows)
        n = np.maximum(self.visits + lost, 1.0)
        outcomes = 2 * model.n_states + 1 if self.may_end else model.n_states
        surprise = outcomes * np.log(2) + np.log(2 * model.n_rows * n * (n + 1) / delta)
        rows = np.minimum(np.sqrt(2 * surprise / n) + 2 * lost / n, 2) * self.known
        surprise = model.n_states * np.log(2) + np.log(2 / delta)
        return rows, min(float(np.sqrt(2 * surprise / self.logs.n_episodes)), 2)

    def _counts(self, weights: Floats | None) -> tuple[Sparse, Floats, Floats]:
        """The counts by row and outcome, their sums by row, and the start distribution."""
        logs, n_rows = self.logs, self.placeholder.n_rows
        each = None if weights is None else np.repeat(weights, logs.lengths)[self._moves]
        seen = np.bincount(self._kind, each, len(self._row)).astype(np.float64)
        rows, outcomes = self._row, self._outcome
        if len(self._survivors):
            # They go where the row's other survivors went, or else to the sink.
            extra = np.bincount(
                self._survivor_rows, None if weights is None else weights[self._survivors], n_rows
            )
            going = outcomes < self.placeholder.n_states
            others = np.bincount(rows, seen * going, n_rows)
            seen *= 1 + going * (extra / np.where(others > 0, others, np.inf))[rows]
            stranded = np.flatnonzero((others == 0) & (extra > 0))
            rows, seen = np.append(rows, stranded), np.append(seen, extra[stranded])
            outcomes = np.append(outcomes, np.full(len(stranded), self.placeholder.n_states))
        counts = sp.csr_array((seen, (rows, outcomes)), (n_rows, 2 * self._size))
        start = np.bincount(logs.step_states[logs.ptr[:-1]], weights, self._size)
        return counts, counts.sum(axis=1), start / start.sum()

    def _model(
        self, counts: Sparse, kept: Bools, start: Floats, sink: Sparse, sink_features: Floats
    ) -> Features:
        base, size = self.placeholder, self._size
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
