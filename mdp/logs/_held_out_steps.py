"""A policy's margins on held-out episodes, under a limit on the steps.

The expert may then choose by the step, so its totals are the episodes' own sums. The policy is
measured in the model of the held-out moves, which are pooled over the steps, with a doubly robust
correction. Each episode's part in both gives the variance.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats
from mdp.dynamics import Chain
from mdp.logs._estimate import value_range
from mdp.logs._following import Learnt
from mdp.logs._held_out import Spread, smoothed
from mdp.logs._moves import Moves
from mdp.logs._unknown import Evidence
from mdp.model import Features, unrolled


class StepTrial(NamedTuple):
    """Both totals and their uncertainty. The rest count the steps of an episode."""

    expectations: Floats
    expert: Floats
    spread: Spread
    steps: float
    unchecked: float  # on pairs of the fit alone
    blind: float  # on pairs that were logged nowhere
    guessed: float  # of the expert, after a cut


def step_trial(
    given: Features, moves: Moves, episodes: Bools, fitted: Learnt | None, policy: Floats
) -> StepTrial:
    """Test a policy, given by its rows' probabilities at each step, on the chosen episodes."""
    fresh, logs = moves.tally(episodes), moves.logs.select(episodes)
    learnt = smoothed(given, fresh, fitted)
    model, chances, count = learnt.model, policy.reshape(-1, given.model.n_rows), len(logs)
    chain = Chain(unrolled(model))
    chain.use(policy)
    taken = chain.visits().reshape(len(chances), -1)[:, model.row_state] * chances

    # Where the last action leads matters only if it may be an end that has features.
    ends_count = given.by_state is not None and model.may_end
    onward = taken[: None if ends_count else -1].sum(axis=0) * ~model.terminal[model.row_state]
    earlier = 0 * fresh.visits if fitted is None else fitted.tally.visits
    unchecked, blind = (onward @ ((fresh.visits == 0) & was) for was in (earlier > 0, earlier == 0))
    per_move = np.divide(1, fresh.visits, out=np.zeros(model.n_rows), where=fresh.visits > 0)
    weights = onward * per_move

    estimator = Evidence(logs, given, 1).expert("complete")
    expert, sums = estimator.estimate(), estimator.episode_sums()[0].tocsc()
    guessed = expert.tail_share * model.horizon
    low, high = value_range(given.matrix()[(onward > 0) | (fresh.visits > 0)], model.may_end)
    kinds, (episode, row, outcome) = fresh.counts.tocoo(), moves.listed(episodes)
    totals, found = np.empty(given.k), np.empty((4, given.k))
    for i in range(given.k):
        values, outcomes = _worth(learnt, chain, chances, i)
        surprise = np.zeros(kinds.nnz)
        for now, ahead in zip(taken, outcomes, strict=True):
            surprise += now[kinds.row] * (ahead[kinds.col] - (learnt.chances @ ahead)[kinds.row])
        shifts = surprise * per_move[kinds.row]
        totals[i] = model.start @ values + kinds.data @ shifts

        by_move = sp.csr_array((shifts, kinds.coords), kinds.shape)[row, outcome]
        own = np.bincount(episode, by_move, count) + values[logs.step_states[logs.ptr[:-1]]] / count
        theirs = sums[:, [i]].toarray()[:, 0] / count
        variance = count * np.var([own - theirs, own, theirs], axis=1, ddof=1)
        # Each row's mean uses up a residual, and some extreme outcome may not have been seen yet.
        used = kinds.data * (onward[kinds.row] > 0)
        residuals = surprise / np.where(used > 0, onward[kinds.row], 1)
        pooled = used @ residuals**2 / max(used.sum(), 1)
        reach = np.ptp(outcomes[:, kinds.col], axis=1).max()
        variance[:2] += pooled * weights @ weights + (weights.max() * reach / 2) ** 2
        variance[::2] += np.ptp(theirs) ** 2 / 4
        at_stake = (high - low)[i] * (blind * model.horizon + guessed)
        found[:, i] = *np.sqrt(variance), np.sqrt(pooled) * unchecked + at_stake
    return StepTrial(totals, expert.total, Spread(*found), taken.sum(), unchecked, blind, guessed)


def _worth(learnt: Learnt, chain: Chain, chances: Floats, feature: int) -> tuple[Floats, Floats]:
    """What a feature is worth from each first state, and from each outcome of each step."""
    model, given, unit = learnt.model, learnt.given, np.eye(1, learnt.given.k, feature)[0]
    paid = np.add.reduceat(chances * learnt.features.reward(unit), model.state_ptr[:-1], axis=1)
    values = chain.values(paid.ravel()).reshape(paid.shape)
    at_end = np.zeros(model.n_states) if given.by_state is None else given.by_state @ unit
    going_on = np.vstack([values[1:], at_end * model.terminal])
    ending = np.tile(np.append(at_end, 0), (len(values), 1))
    return values[0], model.discount * np.hstack([going_on, ending])
