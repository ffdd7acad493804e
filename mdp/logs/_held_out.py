"""A policy's margins over the expert, on episodes that it was not fitted to.

The policy and the expert are both measured in a second model, of the held-out moves. Each of its
rows also gets a few moves' worth of its state's outcomes, or a pair seen once could trap a policy
in a loop. A doubly robust correction takes that out of the estimate again. Where the policy follows
the expert, its thin pairs count as one action, so they need not each be seen again.

The variance comes from the moves' residuals, weighted by how much each matters to the margin.
What the held-out moves cannot check is taken to gain nothing, and is charged for.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats
from mdp.dynamics import Chain, LoopChain
from mdp.errors import InputError
from mdp.logs._estimate import value_range
from mdp.logs._following import Learnt
from mdp.logs._moves import Tally
from mdp.model import Features, up_to_the_end

_SMOOTHING = 4  # moves


class Trial(NamedTuple):
    """One policy in the held-out model. The first three are by row, and the next two by state."""

    given: Floats  # its probabilities
    effective: Floats  # the same, with the held-out expert standing in where it must
    chosen: Floats  # the part of those that is its own choice, and was checked
    followed: Floats  # the chance that it follows the expert on thin pairs
    visits: Floats
    expectations: Floats
    unchecked: float  # the steps at which it departs from the expert by pairs of the fit alone
    blind: float  # its steps, or the expert's if more, on pairs that were logged nowhere


class Spread(NamedTuple):
    """By feature, three standard errors, and the `charge` for what could not be checked."""

    margin: Floats
    policy: Floats
    expert: Floats
    charge: Floats


class Endless(InputError):
    """With a discount of 1, the held-out moves show no sure end to a policy's episodes."""


def smoothed(given: Features, fresh: Tally, fitted: Learnt | None) -> Learnt:
    """The model of the held-out moves. A row that they lack has the `fitted` moves."""
    base, seen = given.model, fresh.visits > 0
    in_state = sp.eye_array(base.n_states, format="csr")[base.row_state]
    usual = in_state.T @ (fresh.counts if fitted is None else fresh.counts + fitted.tally.counts)
    shares = _SMOOTHING * seen / np.maximum(usual.sum(axis=1), 1)[base.row_state]
    counts = fresh.counts + (sp.diags_array(shares) @ in_state) @ usual
    if fitted is not None:
        counts = counts + sp.diags_array(1.0 * ~seen) @ fitted.tally.counts
    return Learnt(given, Tally(counts, counts.sum(axis=1), fresh.starts))


class HeldOut:
    """The `fresh` episodes as a test of policies. `fitted` are those that these have seen.

    Unless both have the `same_expert`, following one is not following the other. Visits are solved
    to `error` of the horizon. `Endless` is raised if the expert or a policy may never end.
    """

    def __init__(
        self,
        given: Features,
        fresh: Tally,
        fitted: Learnt | None,
        *,
        same_expert: bool = True,
        error: float = 0.0,
    ) -> None:
        self._tol = error and error * given.model.horizon
        self._fresh, self._given, base = fresh, given, given.model
        self._earlier = np.zeros(base.n_rows) if fitted is None else fitted.tally.visits
        self._habit, seen = np.zeros(base.n_rows), fresh.visits > 0
        if fitted is not None:
            self._habit = fitted.behaviour * (self._earlier > 0) * same_expert
        self._learnt = smoothed(given, fresh, fitted)
        self._model = self._learnt.model
        frequencies = sp.diags_array(seen / np.where(seen, fresh.visits, 1)) @ fresh.counts
        self._correction = frequencies - sp.diags_array(1.0 * seen) @ self._learnt.chances
        self._behaviour = self._ending(self._within_states(fresh.visits, self._learnt.behaviour))
        self._new_chain = LoopChain if self._model.loops else Chain
        self._chain = self._new_chain(self._model)
        self._expert_visits, self.expert = self._run(self._behaviour)

    def trial(self, policy: Floats, thin: Bools) -> Trial:
        """Run a policy, given by its rows' probabilities, that may follow the expert on `thin`."""
        model, fresh, states = self._model, self._fresh.visits, self._model.row_state
        habit = self._habit * thin
        ratios = np.divide(policy, habit, out=np.full(len(habit), np.inf), where=habit > 0)
        multiple = np.minimum.reduceat(ratios, model.state_ptr[:-1])
        following = habit * np.where(multiple < np.inf, multiple, 0)[states]
        followed, own = model.sum_by_state(following), np.maximum(policy - following, 0)
        lacking = own * ((fresh == 0) & ~model.terminal[states])
        effective = self._ending(
            own
            - lacking
            + followed[states]
            * self._within_states(fresh * thin, self._within_states(habit, habit))
            + model.sum_by_state(lacking)[states] * self._behaviour
        )
        visits, expectations = self._run(effective)
        unchecked = visits[states] @ (np.maximum(lacking - self._habit, 0) * (self._earlier > 0))
        nowhere = (self._earlier == 0) & (fresh == 0) & ~model.terminal[states]
        blind = max(
            visits[states] @ (lacking * nowhere),
            self._expert_visits[states] @ (self._behaviour * nowhere),
        )
        return Trial(
            policy, effective, own - lacking, followed, visits, expectations, unchecked, blind
        )

    def spread(self, trial: Trial, thin: Bools) -> Spread:
        """The uncertainty of a trial."""
        model, fresh, states = self._model, self._fresh, self._model.row_state
        moves = fresh.counts.tocoo()
        row, state, count = moves.row, states[moves.row], moves.data
        by_state, in_group = (model.sum_by_state(fresh.visits * part) for part in (1, thin))
        # How much one held-out move counts: as the policy's choice, as followed, as the expert's.
        as_chosen = trial.visits[states] * trial.chosen / np.maximum(fresh.visits, 1)
        following = trial.visits * trial.followed
        as_followed = (following / np.maximum(in_group, 1))[states] * thin
        as_expert = (self._expert_visits / np.maximum(by_state, 1))[states]
        weights = np.stack(
            [as_chosen + as_followed - as_expert, as_chosen + as_followed, as_expert]
        )
        weights *= fresh.visits > 0
        # The policy follows the frequencies of the fit, which differ from the expert's by chance.
        copying = following**2 / np.maximum(
            model.sum_by_state(self._earlier * thin) * np.maximum(in_group, 1), 1
        )
        freedom = max(count.sum() - np.count_nonzero(by_state), 1)
        episodes, chains = fresh.starts.sum(), [self._new_chain(model) for _ in range(2)]
        used = (trial.given > 0) | (self._behaviour > 0)
        low, high = value_range(self._given.matrix()[used], model.may_end)
        is_short = model.discount == 1 or self._expert_visits.sum() < model.horizon / 2

        found = np.empty((4, self._given.k))
        for chain, probabilities in zip(chains, (trial.effective, self._behaviour), strict=True):
            chain.use(probabilities)
        for i in range(self._given.k):
            values, outcomes, worth, step = self._worth(chains[0], trial.effective, i)
            theirs, their_outcomes, _, _ = self._worth(chains[1], self._behaviour, i)
            got = step[row] + outcomes[moves.col]
            group = model.sum_by_state(fresh.visits * thin * worth) / np.maximum(in_group, 1e-9)
            own = as_chosen[row] * (got - worth[row]) + as_followed[row] * (got - group[state])
            surprise = step[row] + their_outcomes[moves.col] - theirs[state]
            usual = model.sum_by_state(self._behaviour * worth)[state]
            pooled = max(count @ surprise**2, count @ (got - usual) ** 2) / freedom
            other = as_expert[row] * surprise
            variance = np.stack([own - other, own, other]) ** 2 @ count
            # Each mean uses up a residual, and some extreme outcome may not have been seen yet.
            variance += pooled * weights**2 @ (fresh.visits / (fresh.visits + _SMOOTHING))
            variance += (np.abs(weights).max(axis=1) * np.ptp(outcomes[moves.col]) / 2) ** 2
            scatter = np.bincount(state, count * thin[row] * (got - group[state]) ** 2, len(group))
            variance[:2] += copying @ (scatter + pooled)
            at_start = np.stack([values - theirs, values, theirs])
            at_start -= (at_start @ model.start)[:, None]
            variance += at_start**2 @ model.start / max(episodes - 1, 1)
            found[:3, i] = np.sqrt(variance)
            found[3, i] = np.sqrt(pooled) * trial.unchecked
            # A blind step may cost all that is to come. Where episodes are short, values show that.
            at_stake = np.ptp(np.append(outcomes, their_outcomes)) + high[i] - low[i]
            found[3, i] += trial.blind * (at_stake if is_short else (high - low)[i] * model.horizon)
        return Spread(*found)

    def _ending(self, probabilities: Floats) -> Floats:
        """With loops, the probabilities up to the end, and none where that is never reached."""
        if not self._model.loops:
            return probabilities
        try:
            return up_to_the_end(self._learnt.features, probabilities)
        except InputError as error:
            raise Endless(str(error)) from None

    def _run(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """A policy's visits, and its expectations corrected to the held-out frequencies."""
        model, by_state, S = self._model, self._given.by_state, self._model.n_states
        self._chain.use(probabilities)
        visits = self._chain.visits(tol=self._tol)
        flow = model.discount * ((visits[model.row_state] * probabilities) @ self._correction)
        more, less = (
            self._chain.visits(None, self._tol, np.maximum(f, 0)) for f in (flow[:S], -flow[:S])
        )
        corrected = visits + more - less
        totals = self._learnt.features.expectations(corrected[model.row_state] * probabilities)
        return visits, totals if by_state is None else totals + flow[S:-1] @ by_state

    def _worth(
        self, chain: Chain, probabilities: Floats, feature: int
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """What a feature is worth from each state, outcome and row, and on the row alone."""
        model, given, unit = self._model, self._given, np.eye(1, self._given.k, feature)[0]
        values = chain.values(
            model.sum_by_state(probabilities * self._learnt.features.reward(unit))
        )
        at_end = np.zeros(model.n_states) if given.by_state is None else given.by_state @ unit
        outcomes, step = model.discount * np.concatenate([values, at_end, [0]]), given.reward(unit)
        return values, outcomes, step + self._learnt.chances @ outcomes, step

    def _within_states(self, weights: Floats, otherwise: Floats) -> Floats:
        """The weights as shares of their state's, or `otherwise` in a state that has none."""
        totals = self._model.sum_by_state(weights)[self._model.row_state]
        return np.asarray(np.divide(weights, totals, out=otherwise.copy(), where=totals > 0))
