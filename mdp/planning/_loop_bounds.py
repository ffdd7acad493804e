"""An upper bound on the policies that end, where no horizon bounds the sum of the residuals.

If `r + P·V − V ≤ 0` on every row, no policy that ends earns more than V. `_excess` checks that,
and all else here is a search for values that pass.

A free loop leaves no room for rounding. So the check is written in differences of values, where a
row's probabilities count as summing to exactly 1, and V is made exactly level in such a loop. What
is left over on other rows is covered by a second, tiny vector U, which is planned for.
"""

from collections.abc import Iterator

import numpy as np

from mdp.basics import EPS, Bools, Floats, Ints
from mdp.dynamics import (
    ROUNDOFF,
    all_loops,
    connected,
    ending_chances,
    entry_rows,
    find_loops,
    leaving,
    most_gain,
)
from mdp.linalg import effort, kernel
from mdp.model import MDP, Features, loop_potentials

# Shares of a state's value, up to which a row's cost or a difference in value is taken for 0.
_FREE = (1e-13, 1e-10, 1e-7)
_LEAST_SIZE = 1e-9  # of the largest value: what a smaller one counts as
_CLOSE = 1e-10  # of the values: no other search would give a better bound
_ROOM = 1e-9  # of the largest excess: the least that U leaves to spare on a row


def highest_values(
    features: Features, weights: Floats, values: Floats, rows: Bools, slack: float
) -> Floats:
    """An upper bound on each state's value under the `rows`, which never lead to any others.

    It is infinite if none is found. The search ends once it is within `slack` of the guess.
    """
    model = features.model
    reward, potential, doubt = _shaped(features, weights)
    # Where nothing pays, nothing can be earned. That much needs no search.
    best = np.full(model.n_states, np.inf if potential.any() or reward[rows].max() > 0 else 0.0)
    if effort.is_spent:
        return best
    states = model.sum_by_state(rows.astype(np.float64)) > 0
    guess = (values - potential) * states
    sizes = np.abs(guess) + _LEAST_SIZE * np.abs(guess).max()
    scale = sizes[model.row_state]
    for groups in _groupings(model, reward, guess, rows, scale):
        level = np.full(model.n_states, -np.inf)
        np.maximum.at(level, groups, guess)
        level = level[groups]
        excess = _excess(model, reward, level)
        extra = np.zeros(model.n_states)
        if (most := excess[rows].max()) > 0:
            room = np.minimum(most, EPS * scale) + _ROOM * most
            open_rows = rows & ((excess > 0) | leaving(model, groups))
            extra = most_gain(model, open_rows, groups, excess + room, room.min() / 4)[0]
        if (_excess(model, excess, extra)[rows] <= 0).all():
            rounding = 2 * EPS * (np.abs(level) + extra + np.abs(potential)) + doubt
            best = np.minimum(best, level + extra + potential + rounding)
        if (
            effort.is_spent
            or (
                best - values
                <= np.maximum(slack, _CLOSE * np.median(sizes[states]) + _CLOSE * sizes)
            )[states].all()
        ):
            break
    return best


def _excess(model: MDP, reward: Floats, values: Floats) -> Floats:
    """An upper bound on each row's `r + P·V − V`."""
    terms = np.diff(model.transitions.indptr)
    if model.endings is not None:
        terms = terms + np.diff(model.endings.indptr)
    # Once for this sum, and once for how far the stored probabilities are from summing to 1.
    excess: Floats = (2.0 * terms + 24) * ROUNDOFF
    _add_residuals(
        model.first_row, *model.successors, ending_chances(model), reward, values, excess
    )
    return excess


@kernel
def _add_residuals(
    first_row: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    ending: Floats,
    reward: Floats,
    values: Floats,
    excess: Floats,
) -> None:
    """Turn each row's relative rounding error, in `excess`, into its residual rounded up."""
    for state in range(len(values)):
        own = values[state]
        for row in range(first_row[state], first_row[state + 1]):
            total, size = -ending[row] * own, abs(reward[row]) + abs(ending[row] * own)
            for j in range(ptr[row], ptr[row + 1]):
                term = value[j] * (values[column[j]] - own)
                total += term
                size += abs(term)
            excess[row] = reward[row] + total + excess[row] * size


def _shaped(features: Features, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """An upper bound on a reward that is nowhere positive in a loop, if the weights allow that.

    Also the potential that it lacks of the values for `w·φ`, and a bound on that one's rounding.
    """
    model, plain = features.model, np.array(weights)
    potentials = loop_potentials(features)
    shaped = [feature for feature in potentials if weights[feature] > 0]
    plain[shaped] = 0
    reward, size = features.reward(plain), features.reward(np.abs(plain), absolute=True)
    potential = np.zeros(model.n_states)
    for feature in shaped:
        own = features.reward(np.eye(1, features.k, feature)[0])
        part = _excess(model, own, potentials[feature])
        # Gains and losses that cancel make a free loop.
        part[all_loops(model)[0] & (part > 0)] = 0
        reward += weights[feature] * part
        size += weights[feature] * np.abs(part)
        potential += weights[feature] * potentials[feature]
    per_sum = (np.count_nonzero(weights) + 3) * ROUNDOFF
    return reward + per_sum * size, potential, per_sum * potential


def _groupings(
    model: MDP, reward: Floats, values: Floats, rows: Bools, scale: Floats
) -> Iterator[Ints]:
    """Groups of states in which to level the values. Any will do for the proof.

    First come the loops that are about free. Then whole plateaus join them, on which ties may let
    a policy linger for longer than can be counted.
    """
    moves, last = model.transitions, None
    for share in _FREE:
        free = rows & (reward <= 0) & (reward >= -share * scale)
        inside, groups = find_loops(model, free)
        if last is None or (inside != last[0]).any():
            yield groups
        entries = entry_rows(moves)
        drops = np.abs(values[moves.indices] - values[model.row_state][entries])
        steep = entries[drops > share * scale[entries]]
        flat = inside | (free & (np.bincount(steep, minlength=model.n_rows) == 0))
        if (flat != inside).any() and (last is None or (flat != last[1]).any()):
            yield connected(model, flat, strongly=False)
        last = inside, flat
