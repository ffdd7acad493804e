"""Proven bounds under a limit on the steps. One pass gives each, so they need no guess."""

import numpy as np

from mdp.basics import Floats, Ints
from mdp.dynamics import ROUNDOFF, StepChain, spans
from mdp.linalg import kernel
from mdp.model import Unrolled, UnrolledFeatures

_BLOCK = 1 << 21  # transitions and rows that are weighed at once


def highest_values(unrolled: UnrolledFeatures, weights: Floats) -> Floats:
    """An upper bound on each state's value at step 0."""
    model, features = unrolled.model, unrolled.source
    step, per_reward = model.source, (np.count_nonzero(weights) + 3) * ROUNDOFF
    reward = features.reward(weights) + per_reward * features.reward(np.abs(weights), absolute=True)
    values = np.zeros((2, step.n_states))
    for first, last in spans(model):
        _induce_upward(first, last, step.first_row, *step.successors, step.discount, reward, values)
    return values[model.n_steps % 2]  # type: ignore[no-any-return]


def total_occupancy(model: Unrolled, probabilities: Floats) -> Floats:
    """A policy's occupancy of one step's rows, summed over the steps."""
    chain, step = StepChain(model), model.source
    chain.use(probabilities)
    visits, shares = (x.reshape(model.n_steps, -1) for x in (chain.visits(), probabilities))
    total = np.zeros(step.n_rows)
    for first, last in spans(model, _BLOCK):
        total += np.einsum("tr,tr->r", visits[first:last, step.row_state], shares[first:last])
    return total


@kernel
def _induce_upward(
    first: int,
    last: int,
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    discount: float,
    reward: Floats,
    values: Floats,
) -> None:
    """Backward induction that adds to every sum the most that rounding can have taken from it."""
    for done in range(first, last):
        ahead, now = values[done % 2], values[1 - done % 2]
        for state in range(len(now)):
            best = -np.inf
            for row in range(first_row[state], first_row[state + 1]):
                total = size = 0.0
                for j in range(ptr[row], ptr[row + 1]):
                    term = value[j] * ahead[column[j]]
                    total += term
                    size += abs(term)
                size = abs(reward[row]) + discount * size
                rounding = (np.float64(ptr[row + 1] - ptr[row]) + 5) * ROUNDOFF * size
                best = max(best, reward[row] + discount * total + rounding)
            now[state] = best
