"""A model learnt from logs, in which the policy follows the expert where they are thin.

This is SPIBB (Laroche, Trichelair and Tachet des Combes, 2019). A pair that was logged too seldom
keeps its logged frequency, and only the rest of the state's probability may move among the *free*
pairs. That is again an MDP, with a row for each free pair.

Under a limit on the steps, the moves of all steps are pooled, but the expert is followed step by
step. The MDP of the choices then has a state for each state and step.
"""

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Sparse
from mdp.dynamics import all_loops
from mdp.logs._behaviour import behaviour_from_counts, plausible_rows
from mdp.logs._moves import Tally
from mdp.model import MDP, Features, earning_rows, standard

_STAND_INS = 4  # logged outcomes, drawn at random, that stand for those of an unlogged pair


class Learnt:
    """The frequencies in a tally: `features` on their model, and the expert's `behaviour` by row.

    `given` are the same features on the placeholder model.
    """

    def __init__(self, given: Features, tally: Tally) -> None:
        self.given, self.tally, base = given, tally, given.model
        S = base.n_states
        self.chances: Sparse = _chances(tally)
        going, endings, unplaced = (self.chances[:, i * S : (i + 1) * S] for i in range(3))
        if base.max_steps and base.terminal.any():  # the model counts such arrivals as endings
            arrivals = going @ sp.diags_array(1.0 * base.terminal)
            going, endings = going - arrivals, endings + arrivals
        own_state = sp.eye_array(S, format="csr")[base.row_state]
        self.model = MDP(
            going,
            base.row_state,
            base.row_action,
            endings=endings + own_state.multiply(unplaced.toarray()) if unplaced.nnz else endings,
            start=tally.starts / tally.starts.sum(),
            discount=base.discount,
            n_actions=base.n_actions,
            max_steps=base.max_steps,
            terminal=base.terminal,
            state_names=base.state_names,
            action_names=base.action_names,
        )
        if given.by_state is None:
            self.features = Features.from_rows(self.model, given.matrix(), given.names)
        elif unplaced.nnz:  # such an end must not collect the features of the state that marks it
            table = given.matrix() + base.discount * (endings @ given.by_state)
            self.features = Features.from_rows(self.model, table, given.names)
        else:
            self.features = Features(self.model, given.by_state, given.names)
        plausible = plausible_rows(given, tally.visits > 0)
        self.behaviour: Floats = behaviour_from_counts(base, tally.visits, plausible)

    def by_step(self, counts: Floats) -> Floats:
        """The frequencies in (H, R) counts, or the overall ones where a state has none."""
        firsts, states = self.model.state_ptr[:-1], self.model.row_state
        totals = np.add.reduceat(counts, firsts, axis=1)[:, states]
        overall = counts.sum(axis=0)
        pooled = behaviour_from_counts(self.model, overall, plausible_rows(self.given, overall > 0))
        return np.where(totals > 0, counts / np.maximum(totals, 1), pooled).ravel()


class Following:
    """The choices that are left when only the `free` rows of a learnt model may change.

    `features` are on the model of those choices, and `behaviour` is the expert's in it. Under a
    limit on the steps, give the expert's `behaviour` on the rows of every step.
    """

    def __init__(self, learnt: Learnt, free: Bools, behaviour: Floats | None = None) -> None:
        given = standard(learnt.features) if learnt.model.max_steps else learnt.features
        whole, states = given.model, given.model.row_state
        behaviour = learnt.behaviour if behaviour is None else behaviour
        free = np.tile(free, whole.n_steps or 1)
        kept = free.copy()
        kept[whole.state_ptr[:-1]] |= ~np.logical_or.reduceat(free, whole.state_ptr[:-1])
        rows = np.flatnonzero(kept)
        thin = sp.csr_array(
            (behaviour * ~free, np.arange(whole.n_rows), whole.state_ptr),
            (whole.n_states, whole.n_rows),
        )
        movable = whole.sum_by_state(behaviour * free)[states[rows]]
        chosen = sp.csr_array((movable, rows, np.arange(len(rows) + 1)), (len(rows), whole.n_rows))
        self._mixing: Sparse = thin[states[rows]] + chosen
        self.model = MDP(
            self._mixing @ whole.transitions,
            states[rows],
            whole.row_action[rows],
            endings=None if whole.endings is None else self._mixing @ whole.endings,
            start=whole.start,
            discount=whole.discount,
            n_actions=whole.n_actions,
            terminal=whole.terminal,
            state_names=whole.state_names,
            action_names=whole.action_names,
        )
        if given.by_state is None:
            self.features = Features.from_rows(
                self.model, self._mixing @ given.matrix(), given.names
            )
        else:
            self.features = Features(self.model, given.by_state, given.names)
        self.behaviour: Floats = np.divide(
            behaviour[rows], movable, out=np.ones(len(rows)), where=movable > 0
        )

    def lift(self, probabilities: Floats) -> Floats:
        """A policy's probabilities on the rows of the choices, as those of the learnt model."""
        return np.asarray(probabilities @ self._mixing)


def without_earning_loops(learnt: Learnt, free: Bools) -> Bools:
    """The free rows, less those by which a policy could earn without end at a discount of 1.

    Logs cannot tell such a loop from one whose way out has not yet been seen.
    """
    while learnt.model.loops and free.any():
        features = Following(learnt, free).features
        model, earning = features.model, earning_rows(features)
        if not earning.any():
            break
        # What earns may be the expert's part of a choice, and then the loop's other choices go.
        for suspects in (earning, _loops_through(model, earning)):
            rows = learnt.model.rows(model.row_state[suspects], model.row_action[suspects])
            if free[rows].any():
                break
        else:
            break
        free = free & (np.bincount(rows, minlength=len(free)) == 0)
    return free


def _loops_through(model: MDP, rows: Bools) -> Bools:
    inside, groups = all_loops(model)
    return inside & np.isin(groups, groups[model.row_state[rows]])[model.row_state]


def _chances(tally: Tally) -> Sparse:
    """Each row's frequencies. Unlogged rows sample the overall ones, which are dense."""
    counts, unlogged = tally.counts, np.flatnonzero(tally.visits == 0)
    overall = counts.sum(axis=0)
    rows = np.repeat(unlogged, _STAND_INS)
    drawn = np.random.default_rng(0).choice(len(overall), len(rows), p=overall / overall.sum())
    counts = counts + sp.csr_array((np.ones(len(rows)), (rows, drawn)), counts.shape)
    return (sp.diags_array(1 / counts.sum(axis=1)) @ counts).tocsr()
