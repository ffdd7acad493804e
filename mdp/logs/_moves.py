"""The moves in logs, counted by row and outcome with no model to go by."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Sparse
from mdp.errors import InputError
from mdp.logs._demonstrations import Demonstrations
from mdp.logs._overlap import act_alike
from mdp.logs._step_log import NO_ACTION, BadStep
from mdp.logs._steps import check_ranges
from mdp.model import MDP

_DRIFT = 4  # standard deviations


class Tally(NamedTuple):
    """Some episodes' moves by row and outcome, their `visits` by row, and their first states.

    Outcome s is going on in state s, S + s is ending there, and 2·S is ending at an unknown place.
    """

    counts: Sparse
    visits: Floats
    starts: Floats


class Moves:
    """Moves sorted into kinds by row and outcome: the next state, or it plus `size` for an end."""

    def __init__(self, logs: Demonstrations, model: MDP) -> None:
        self.logs, self.placeholder = logs, model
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
        self.size = model.n_states + 1 + bool(unseen_end.any())
        outcomes = np.roll(states, -1).astype(np.int64)
        outcomes[last[seen_end] - 1] += self.size
        outcomes[last] = self.size - 1
        # Logs that flag such ends tell that the other last moves went on, though not where to.
        self._survivors = np.flatnonzero(~logs.terminated & acted[last] & unseen_end.any())
        self.survivor_rows = rows[last[self._survivors]]
        acted[last] = unseen_end
        self._moves = np.flatnonzero(acted)
        keys = rows[acted].astype(np.int64) * (2 * self.size) + outcomes[acted]
        kinds, self._kind = np.unique(keys, return_inverse=True)
        self._row, self._outcome = np.divmod(kinds, 2 * self.size)
        self.visits: Ints = np.bincount(rows[acted], minlength=model.n_rows)
        if not (self.visits.any() or len(self._survivors)):
            raise InputError("the logs hold no move from one state to the next")

    def counts(self, weights: Floats | None = None) -> tuple[Sparse, Floats, Floats]:
        """The counts by row and outcome, their sums by row, and the start distribution."""
        logs, n_rows = self.logs, self.placeholder.n_rows
        each = None if weights is None else np.repeat(weights, logs.lengths)[self._moves]
        seen = np.bincount(self._kind, each, len(self._row)).astype(np.float64)
        rows, outcomes = self._row, self._outcome
        if len(self._survivors):
            # They go where the row's other survivors went, or else to the sink.
            extra = np.bincount(
                self.survivor_rows, None if weights is None else weights[self._survivors], n_rows
            )
            going = outcomes < self.placeholder.n_states
            others = np.bincount(rows, seen * going, n_rows)
            seen *= 1 + going * (extra / np.where(others > 0, others, np.inf))[rows]
            stranded = np.flatnonzero((others == 0) & (extra > 0))
            rows, seen = np.append(rows, stranded), np.append(seen, extra[stranded])
            outcomes = np.append(outcomes, np.full(len(stranded), self.placeholder.n_states))
        counts = sp.csr_array((seen, (rows, outcomes)), (n_rows, 2 * self.size))
        start = np.bincount(logs.step_states[logs.ptr[:-1]], weights, self.size)
        return counts, counts.sum(axis=1), start / start.sum()

    def is_stationary(self) -> bool:
        """Whether early and late moves may come from one policy, unlike those of a mixed team."""
        times, model = self.logs.times[self._moves], self.placeholder
        is_early = times < min(model.horizon / 2, times.mean())
        early = np.bincount(self._row[self._kind], is_early, model.n_rows).astype(np.float64)
        return act_alike(model, early, self.visits - early, _DRIFT)

    def tally(self, episodes: Bools) -> Tally:
        """The chosen episodes on the user's own states. A move to an unknown place stays put."""
        model, S = self.placeholder, self.placeholder.n_states
        counts, visits, start = self.counts(episodes.astype(np.float64))
        counts.eliminate_zeros()
        entries = counts.tocoo()
        ends, place = np.divmod(entries.col, self.size)
        outcomes = np.where(place == S, model.row_state[entries.row], place + S * ends)
        outcomes[place > S] = 2 * S
        counts = sp.csr_array((entries.data, (entries.row, outcomes)), (model.n_rows, 2 * S + 1))
        return Tally(counts, np.round(visits, 6), start[:S] * np.count_nonzero(episodes))
