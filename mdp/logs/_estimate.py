"""Estimate an expert's feature expectations from episodes that may be cut off.

The *seen* part is the paper's average of discounted sums. The *tail* is what the behaviour in the
logs would go on to collect under the model, from wherever each episode was cut off.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Sparse
from mdp.dynamics import Chain, ending_rows, inflow, leading_to, name_states
from mdp.errors import InputError
from mdp.logs._behaviour import HiddenActions, behaviour_from_counts, plausible_rows
from mdp.logs._step_log import StepLog
from mdp.logs._steps import ARRIVED, CUT, LEFT, OUTLASTED, match
from mdp.model import (
    MDP,
    Ending,
    Features,
    ending_features,
    normalised,
    paying_rows,
    spent_states,
    standard,
)

Tail = Literal["complete", "drop"]

_NEVER = 1e-100  # the floor under an action's chance, so that any outcome can be conditioned on
_TRACE = 1e-50  # a smaller share of the mass comes from that floor


@dataclass(frozen=True, eq=False)
class Estimate:
    """Feature expectations in two parts: `seen` in the logs, and the completed `tail`.

    `tail_share` is the part of the discounted steps that lies in the tail.
    """

    seen: Floats
    tail: Floats
    tail_share: float

    @property
    def total(self) -> Floats:
        """The estimate of the feature expectations."""
        return self.seen + self.tail


class Estimator:
    """Matches logs to a model once, and then estimates under any weighting of the episodes."""

    def __init__(self, logs: StepLog, features: Features, tail: Tail = "complete") -> None:
        if tail not in ("complete", "drop"):
            raise InputError(f'tail must be "complete" or "drop", not {tail!r}')
        self.logs, self.features, self.model, self._tail = logs, features, features.model, tail
        self.steps = steps = match(logs, self.model)
        self._last = logs.ptr[:-1] + steps.lengths - 1

        # A step adds one line of `table`: that of its state if possible, or else of its row.
        by_state = features.by_state
        if by_state is None and logs.step_actions is None:
            by_state = _same_for_all_actions(features)
        self.on_states = by_state is not None
        self.table: Sparse = by_state if self.on_states else features.matrix()
        self._counted = steps.lengths.copy()
        if features.by_state is None:
            # A row's features include those of its endings, and need the action to be known.
            arrived = (steps.fates == ARRIVED) & (steps.rows[self._last] < 0)
            self._counted -= arrived if self.on_states else steps.rows[self._last] < 0
        self._visits = self._discounted_visits(self._counted)
        self._is_over = np.isin(steps.fates, (ARRIVED, OUTLASTED))
        self._is_cut = (steps.fates == CUT) & (steps.lengths < (self.model.max_steps or np.inf))

    def estimate(self, weights: Floats | None = None) -> Estimate:
        """The estimate when each episode counts `weights` times; once, by default."""
        weights = np.ones(self.logs.n_episodes) if weights is None else weights
        shares = weights / weights.sum()
        visits = shares @ self._visits
        going_on, cut = ~self._is_over, self._is_cut
        if self._tail == "drop":
            going_on &= ~cut
        if not going_on.any():
            return Estimate(visits @ self.table, np.zeros(self.features.k), 0.0)

        behaviour = self.behaviour(weights)
        # Where an episode is known to have ended, its unlogged last move is no guesswork.
        visits += self._remainder(behaviour, shares, going_on & ~cut)
        rest = self._remainder(behaviour, shares, going_on & cut)
        share = float(rest.sum() / ((visits.sum() + rest.sum()) or 1))
        return Estimate(visits @ self.table, rest @ self.table, share)

    def behaviour(self, weights: Floats | None = None) -> Floats:
        """The probability of each row, given its state, that best explains the logs."""
        logs, model = self.logs, self.model
        each = None if weights is None or (weights == 1).all() else np.repeat(weights, logs.lengths)
        if logs.step_actions is None:
            moves, hidden = self._hidden_actions
            counts = hidden.counts(None if each is None else each[moves])
        else:
            counts = np.bincount(self.steps.rows + 1, each, model.n_rows + 1)[1:].astype(np.float64)
            counts[model.state_ptr[:-1][model.terminal]] = 0
        return behaviour_from_counts(model, counts, self.plausible)

    def unlogged_entries(self) -> float:
        """How often, discounted, an episode's tail comes to states where its choice is a guess."""
        model, logged = self.model, self.logged_rows
        chooses = (np.diff(model.state_ptr) > 1) & ~model.terminal & ~self.steps.stops
        unlogged = chooses & ~np.logical_or.reduceat(logged, model.state_ptr[:-1])
        cut = self._is_cut & ~self._is_over
        if not (cut.any() and (unlogged.any() or model.max_steps)):
            return 0.0
        behaviour, shares = self.behaviour(), np.full(len(cut), 1 / len(cut))
        if model.max_steps:  # a choice at one step says little of that at another
            return float(self._step_by_step(behaviour, shares, cut)[-1] @ chooses[model.row_state])
        lines = self._remainder(behaviour, shares, cut)
        rows = lines[model.row_state] * behaviour if self.on_states else lines
        # Each stay among them is entered once and left once, if only by the discount.
        leaving = 1 - model.discount * (model.transitions @ unlogged.astype(np.float64))
        return float((rows * leaving) @ unlogged[model.row_state])

    @cached_property
    def logged_rows(self) -> Bools:
        """The rows that were taken, or with no actions those of the states that were seen."""
        model = self.model
        if self.logs.step_actions is None:
            seen = np.bincount(self.logs.step_states, minlength=model.n_states)
            return np.asarray(seen[model.row_state] > 0)
        return np.bincount(self.steps.rows + 1, minlength=model.n_rows + 1)[1:] > 0

    @cached_property
    def plausible(self) -> Bools:
        """The rows that the expert may be supposed to take where the logs are silent."""
        return plausible_rows(self.features, self.logged_rows)

    def behaviour_on(self, model: MDP, behaviour: Floats | None = None) -> Floats:
        """The behaviour on a standard form of the model. With loops, it is made to end."""
        behaviour = self.behaviour() if behaviour is None else behaviour
        if isinstance(model, Ending) and model is not self.model:
            return normalised(model, behaviour[model.source_rows])[0]
        if model.n_steps:
            shares, steps = np.ones(self.logs.n_episodes), range(model.n_steps)
            return np.concatenate([self._behaviour_at(t, behaviour, shares)[0] for t in steps])
        return behaviour

    def episode_sums(self, most_steps: int | None = None) -> tuple[Sparse, Floats, Floats]:
        """Each episode's discounted feature sums, and the discount on what they leave out.

        That discount is in the first vector if the episode went on, and in the second if it ended
        with a move that was not logged.
        """
        counted, visits = self._counted, self._visits
        if most_steps is not None and most_steps < counted.max():
            counted = np.minimum(counted, most_steps)
            visits = self._discounted_visits(counted)
        discounts = self.model.discount**counted
        is_unfinished = counted < (self.model.max_steps or np.inf)
        cut = ((self.steps.fates == CUT) & is_unfinished) | (counted < self._counted)
        return visits @ self.table, discounts * cut, discounts * (~cut & ~self._is_over)

    def best_ending(self) -> Floats:
        """The most that each feature can collect from a move that ends an episode."""
        model, stops = self.model, self.steps.stops.copy()
        # An absorbing state pays for ever, and a terminal one once.
        stays = np.where(stops & ~model.terminal, 1.0 if model.loops else model.horizon, 1.0)
        if model.endings is not None and self.features.by_state is not None:
            stops[model.endings.indices] = True
        factors = stops * stays if self.on_states else (stops * stays)[model.row_state]
        return value_range(sp.diags_array(factors) @ self.table, True)[1]

    def _discounted_visits(self, counted: Ints) -> Sparse:
        """An (episodes, lines) matrix with γ^t for each of the first `counted` steps."""
        logs = self.logs
        lines, times = logs.step_states if self.on_states else self.steps.rows, logs.times
        if (counted != logs.lengths).any():
            kept = times < np.repeat(counted.astype(np.int32), logs.lengths)
            lines, times = lines[kept], times[kept]
        powers = self.model.discount ** np.arange(counted.max())
        ptr = np.concatenate([[0], np.cumsum(counted)]).astype(np.int32)
        return sp.csr_array((powers[times], lines, ptr), (logs.n_episodes, self.table.shape[0]))

    def _remainder(self, behaviour: Floats, shares: Floats, chosen: Bools) -> Floats:
        """The discounted visits to each line that the chosen episodes leave out."""
        model = self.model
        if not chosen.any():
            return np.zeros(self.table.shape[0])
        if model.max_steps is None:
            source, guessed, ending = self._last_moves(behaviour, shares, chosen)
            states, behaviour = self._visits_from(source, behaviour)
            rows = states[model.row_state] * behaviour
        else:
            rows, guessed, ending, _ = self._step_by_step(behaviour, shares, chosen)
            states = model.sum_by_state(rows)
        if not self.on_states:
            return np.asarray(rows + guessed)
        if model.endings is not None and self.features.by_state is not None:
            states += model.discount * ((rows + ending) @ model.endings)
        return np.asarray(states)

    def _step_by_step(self, pooled: Floats, shares: Floats, chosen: Bools) -> Floats:
        """Under `max_steps`, four vectors on the rows for the steps that the episodes have left.

        They are the visits, the last two of `_last_moves`, and what of all that rests on `pooled`.
        """
        model, lengths = self.model, self.steps.lengths
        here, totals = np.zeros(model.n_states), np.zeros((4, model.n_rows))
        for step in range(lengths[chosen].min() - 1, model.max_steps or 0):
            behaviour, is_logged = self._behaviour_at(step, pooled, shares)
            rows = here[model.row_state] * behaviour
            totals[0] += rows
            here = inflow(model, rows)
            if (joining := chosen & (lengths == step + 1)).any():
                source, guessed, ending = self._last_moves(behaviour, shares, joining)
                totals[1:3] += guessed, ending
                here, rows = here + source, rows + guessed
            totals[3] += rows * ~is_logged
        return totals

    def _behaviour_at(self, step: int, pooled: Floats, shares: Floats) -> tuple[Floats, Bools]:
        """The frequencies at one step or else the `pooled` ones, and the rows with the former."""
        model, lasting = self.model, self.steps.lengths > step
        rows = self.steps.rows[self.logs.ptr[:-1][lasting] + step]
        counts = np.bincount(rows + 1, shares[lasting], model.n_rows + 1)[1:].astype(np.float64)
        totals = model.sum_by_state(counts)[model.row_state]
        return np.divide(counts, totals, out=pooled.copy(), where=totals > 0), totals > 0

    def _last_moves(
        self, behaviour: Floats, shares: Floats, chosen: Bools
    ) -> tuple[Floats, Floats, Floats]:
        """Where the episodes go next, their unlogged last rows, and the rows that may end them."""
        model, steps = self.model, self.steps
        mass = shares * model.discount ** (steps.lengths - 1)
        stopping, stops = steps.stopping, steps.stops
        leaving, staying = chosen & (steps.fates == LEFT), chosen & self._survived
        source, guessed, ending = np.zeros(model.n_states), *np.zeros((2, model.n_rows))
        # The last action and the last move are conditioned on what is known of their outcome.
        for group, chance, reachable, may_end in (
            (chosen & ~leaving & ~staying, np.ones(1), np.ones(1), True),
            (leaving, stopping, stops, True),
            (staying, np.maximum(1 - stopping, 0), ~stops, False),
        ):
            if group.any():
                known, spread = self._last_rows(np.maximum(behaviour, _NEVER) * chance, mass, group)
                moving = (known + spread) / np.where(chance > 0, chance, 1)
                source += (moving @ model.transitions) * reachable
                guessed += spread
                ending += may_end * moving
        return model.discount * source, guessed, ending

    def _visits_from(self, source: Floats, behaviour: Floats) -> tuple[Floats, Floats]:
        """The behaviour's visits, and the behaviour itself, which with loops is made to end."""
        if self.model.loops:
            source = source * (source > _TRACE * source.sum()) * ~self._at_rest(behaviour > 0)
            if not source.any():  # the model may then have no end at all
                return source, behaviour
        model = self._standard_model
        chain, own = Chain(model), self.behaviour_on(model, behaviour)
        if isinstance(model, Ending) and model is not self.model:
            if (trapped := np.flatnonzero(model.lost & (source > 0))).size:
                raise InputError(
                    "with a discount of 1 the expert must end, but the logs lead to "
                    f"{name_states(model, trapped)}, from where no policy is sure to"
                )
            behaviour = np.bincount(model.source_rows, own, self.model.n_rows).astype(np.float64)
        chain.use(own)
        scale = source.sum()  # solved at a total of 1, since a far tail can underflow
        visits = scale * chain.visits(source=source / scale) if scale > 1e-300 else 0 * source
        return visits, behaviour

    def _at_rest(self, taken: Bools) -> Bools:
        """The states with no end to steer towards, from which the `taken` rows collect nothing."""
        earning = leading_to(self.model, taken & paying_rows(self.features), taken)
        return ~earning & self._endless

    @cached_property
    def _endless(self) -> Bools:
        model, any_row = self.model, np.ones(self.model.n_rows, bool)
        spent = spent_states(model, paying_rows(self.features))  # ends that need no marking
        unmarked = leading_to(model, spent[model.row_state], any_row) & ~spent
        return ~(unmarked | leading_to(model, ending_rows(model), any_row))

    @cached_property
    def _standard_model(self) -> MDP:
        if self.model.loops:  # a loop that earns is no obstacle to measuring a policy
            return ending_features(self.features, everywhere=False, bounded=False).model
        return standard(self.features).model

    def _last_rows(self, choice: Floats, mass: Floats, chosen: Bools) -> tuple[Floats, Floats]:
        """The mass on the rows of last steps: as logged, and spread in proportion to `choice`."""
        model, last, mass = self.model, self._last[chosen], mass[chosen]
        rows, states = self.steps.rows[last], self.logs.step_states[last]
        known = np.bincount(rows[rows >= 0], mass[rows >= 0], model.n_rows)
        waiting = np.bincount(states[rows < 0], mass[rows < 0], model.n_states)
        totals = np.bincount(model.row_state, choice)
        spread = (waiting / np.where(totals > 0, totals, 1))[model.row_state] * choice
        return known.astype(np.float64), spread

    @cached_property
    def _survived(self) -> Bools:
        """The cut-off episodes whose last move is known not to have ended them.

        Logs that flag an end without its state would have flagged these too.
        """
        model, steps = self.model, self.steps
        if not (steps.fates == LEFT).any():
            return np.zeros(len(steps.fates), bool)
        may_go_on = steps.stopping < 1 - 1e-12
        if self.logs.step_actions is None:
            by_state = np.logical_or.reduceat(may_go_on, model.state_ptr[:-1])
            return np.asarray(self._is_cut & by_state[self.logs.step_states[self._last]])
        rows = steps.rows[self._last]
        return np.asarray(self._is_cut & (rows >= 0) & may_go_on[rows])

    @cached_property
    def _hidden_actions(self) -> tuple[Ints, HiddenActions]:
        """The steps that a move follows, and those moves."""
        logs, steps, S = self.logs, self.steps, self.model.n_states
        targets = np.roll(logs.step_states, -1).astype(np.int64)
        by_ending = (steps.fates == ARRIVED) & (steps.rows[self._last] < 0)
        targets[self._last[by_ending] - 1] += S
        targets[self._last] = 2 * S + self._survived
        count = steps.lengths - ~((steps.fates == LEFT) | self._survived)
        moves = np.flatnonzero(logs.times < np.repeat(count, logs.lengths))
        sources = logs.step_states[moves]
        return moves, HiddenActions(
            self.model, sources, targets[moves], steps.stopping, self.plausible
        )


def value_range(table: Sparse, may_end: bool) -> tuple[Floats, Floats]:
    """The least and the most that a step can add to each feature. After the end, it adds 0."""
    low, high = table.min(axis=0).toarray().ravel(), table.max(axis=0).toarray().ravel()
    return (np.minimum(low, 0), np.maximum(high, 0)) if may_end else (low, high)


def _same_for_all_actions(features: Features) -> Sparse:
    model, table = features.model, features.matrix()
    by_state = table[model.state_ptr[:-1]]
    differences = abs(table - by_state[model.row_state]).tocoo()
    # Features of transitions are averages, which agree only to rounding.
    real = np.flatnonzero(differences.data > 1e-12 * features.magnitudes[differences.col])
    if real.size:
        raise InputError(
            f"the logs have no actions, but feature {features.names[differences.col[real[0]]]!r} "
            f"depends on the action in {model.describe(model.row_state[differences.row[real[0]]])}"
        )
    return by_state
