"""QuantEcon and mdpsolver, on one reward."""

import warnings
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

import mdp
from experiments.bench._case import TOLERANCE, Answer, Case, Run
from mdp.basics import Floats, Ints, Sparse

NO_LIMIT = 10**9  # QuantEcon stops after 250 iterations unless told otherwise


def _closed(model: mdp.MDP, reward: Floats) -> tuple[Floats, Sparse, Ints, Ints]:
    """Rewards, transitions, states and actions by row. Episodes end in one absorbing state."""
    moves, states, actions = model.transitions, model.row_state, model.row_action
    if model.may_end:
        ending = 1 - moves.sum(axis=1)
        ending[ending < 1e-12] = 0
        blocks: Any = [[moves, sp.csr_array(ending[:, None])], [None, np.ones((1, 1))]]
        moves = sp.block_array(blocks)
        reward, states, actions = np.r_[reward, 0], np.r_[states, model.n_states], np.r_[actions, 0]
    return reward, sp.csr_matrix(moves, copy=True), states.astype(int), actions.astype(int)


def discrete_dp(model: mdp.MDP, reward: Floats, *, dense: bool = False) -> Any:
    """QuantEcon's model, for a reward on the rows."""
    from quantecon.markov import DiscreteDP

    reward, moves, states, actions = _closed(model, reward)
    return DiscreteDP(reward, moves.toarray() if dense else moves, model.discount, states, actions)


def _answer(model: mdp.MDP, values: Any) -> Answer:
    values = np.asarray(values)[: model.n_states]
    return Answer(float(model.start @ values), values=values)


def quantecon(case: Case, *, dense: bool = False, **options: Any) -> Run:
    model, reward = case.planning()
    problem = discrete_dp(model, reward[model.available], dense=dense)
    return lambda: _answer(model, problem.solve(epsilon=TOLERANCE, max_iter=NO_LIMIT, **options).v)


def backward_induction(case: Case) -> Run:
    from quantecon.markov import backward_induction

    model, reward = case.planning()
    with warnings.catch_warnings(action="ignore"):  # that a discount of 1 needs a finite horizon
        problem = discrete_dp(model, reward[model.available])
    return lambda: _answer(model, backward_induction(problem, model.max_steps)[0][0])


def mdpsolver(case: Case, **options: Any) -> Run:
    import mdpsolver

    model, reward = case.planning()
    reward, moves, states, _ = _closed(model, reward[model.available])
    first_rows = np.searchsorted(states, np.arange(moves.shape[1] + 1))

    def nested(items: list[Any], starts: Ints) -> list[Any]:
        return [items[begin:end] for begin, end in pairwise(starts.tolist())]

    solver = mdpsolver.model()
    solver.mdp(
        discount=model.discount,
        rewards=nested(reward.tolist(), first_rows),
        tranMatProbs=nested(nested(moves.data.tolist(), moves.indptr), first_rows),
        tranMatColumns=nested(nested(moves.indices.tolist(), moves.indptr), first_rows),
    )

    def run() -> Answer:
        solver.solve(tolerance=TOLERANCE, **options)
        return _answer(model, solver.getValueVector())

    return run
