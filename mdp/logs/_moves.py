"""The moves in logs, counted by row and outcome with no model to go by."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Sparse
from mdp.errors import InputError
from mdp.logs._demonstrations import Demonstrations
from mdp.logs._overlap import act_alike
from mdp.logs._step_log import NO_ACTION, BadStep
from mdp.logs._steps import check_ranges, too_long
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
        is_early = _cut_at_the_limit(logs, acted, model.max_steps)
        unseen_end = logs.terminated & acted[last] & is_early
        seen_end = logs.terminated & live[last] & ~acted[last]
        going_on = ~logs.terminated & acted[last] & is_early
        # A mark at the limit may only say that time ran out, unless others end in that state.
        seen_end &= is_early | np.isin(states[last], states[last[seen_end & is_early]])
        if (wrong := seen_end & (logs.lengths == 1)).any():
            raise BadStep(logs, int(last[wrong.argmax()]), "it ends before any action is taken")
        # The sink follows the user's states, and then a state for ends whose place is unknown.
        self.size = model.n_states + 1 + bool(unseen_end.any())
        outcomes = np.roll(states, -1).astype(np.int64)
        outcomes[last[seen_end] - 1] += self.size
        outcomes[last] = self.size - 1
        # Logs that flag such ends tell that the other last moves went on, though not where to.
        self._survivors = np.flatnonzero(going_on & unseen_end.any())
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
        outcomes = self._as_tallied(entries.row, entries.col)
        counts = sp.csr_array((entries.data, (entries.row, outcomes)), (model.n_rows, 2 * S + 1))
        return Tally(counts, np.round(visits, 6), start[:S] * np.count_nonzero(episodes))

    def listed(self, episodes: Bools) -> tuple[Ints, Ints, Ints]:
        """Each move of the chosen episodes: its episode among them, its row and its outcome."""
        episode = np.repeat(np.arange(len(episodes)), self.logs.lengths)[self._moves]
        kind, episode = self._kind[episodes[episode]], episode[episodes[episode]]
        outcomes = self._as_tallied(self._row, self._outcome)
        return np.cumsum(episodes)[episode] - 1, self._row[kind], outcomes[kind]

    def choices_by_step(self, episodes: Bools) -> Floats:
        """How often the chosen episodes take each row at each of the `max_steps`, as (H, R)."""
        logs, model = self.logs, self.placeholder
        assert logs.step_actions is not None and model.max_steps
        acted = (logs.step_actions != NO_ACTION) & (logs.times < model.max_steps)
        acted &= np.repeat(episodes, logs.lengths)
        rows = model.rows(logs.step_states[acted], logs.step_actions[acted])
        places = logs.times[acted].astype(np.int64) * model.n_rows + rows
        counts = np.bincount(places, minlength=model.max_steps * model.n_rows)
        return counts.reshape(model.max_steps, -1).astype(np.float64)

    def _as_tallied(self, rows: Ints, outcomes: Ints) -> Ints:
        model, S = self.placeholder, self.placeholder.n_states
        ends, place = np.divmod(outcomes, self.size)
        tallied = np.where(place == S, model.row_state[rows], place + S * ends)
        return np.where(place > S, 2 * S, tallied)


def _cut_at_the_limit(logs: Demonstrations, acted: Bools, limit: int | None) -> Bools:
    """Clear `acted` at the limit, and refuse what goes on. Returns the episodes that stop short."""
    if limit is None:
        return np.ones(logs.n_episodes, bool)
    last = logs.ptr[1:] - 1
    if (late := acted & (logs.times >= limit)).any():
        late[last[logs.lengths == limit + 1]] = False  # the state that the last action led to
        if late.any():
            raise BadStep(logs, int(late.argmax()), too_long(limit))
    acted[logs.times >= limit] = False
    return np.asarray(logs.lengths - 1 + acted[last] < limit)
