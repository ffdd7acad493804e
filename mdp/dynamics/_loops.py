"""The graph of an undiscounted model in which a policy can go on for ever.

A *loop* is a set of rows that a policy can take over and over without ending: an end component.
"""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from mdp.basics import Bools, Floats, Ints, Sparse, frozen
from mdp.dynamics._dynamics import Dynamics
from mdp.dynamics._graph import avoiding, ending_rows, leading_to
from mdp.linalg import kernel

_NAMED = 3  # states in a message


def name_states(model: Dynamics, states: Iterable[int]) -> str:
    """The first few of some states, as a message lists them."""
    listed = list(states)
    more = f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else ""
    return ", ".join(map(model.describe, listed[:_NAMED])) + more


def ending_chances(model: Dynamics) -> Floats:
    """Each row's chance of ending the episode."""
    if "ending" not in model.analyses:
        moves = 0.0 if model.endings is None else model.endings.sum(axis=1)
        model.analyses["ending"] = frozen(model.terminal[model.row_state] + moves)
    return model.analyses["ending"]  # type: ignore[no-any-return]


def entry_rows(matrix: Sparse) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def leaving(model: Dynamics, groups: Ints) -> Bools:
    """The rows that may lead to a state of another group."""
    crosses = np.zeros(model.n_rows, bool)
    _mark_crossing(model.first_row, *model.successors[:2], groups.astype(np.int32), crosses)
    return crosses


@kernel
def _mark_crossing(first_row: Ints, ptr: Ints, column: Ints, groups: Ints, crosses: Bools) -> None:
    for state in range(len(groups)):
        for row in range(first_row[state], first_row[state + 1]):
            for j in range(ptr[row], ptr[row + 1]):
                if groups[column[j]] != groups[state]:
                    crosses[row] = True
                    break


def connected(model: Dynamics, rows: Bools, *, strongly: bool) -> Ints:
    """A number for each state, shared by those that the marked rows connect."""
    from scipy.sparse.csgraph import connected_components

    moves = model.transitions[np.flatnonzero(rows)]
    ptr = np.append(0, np.cumsum(rows))[model.state_ptr]
    graph = sp.csr_array((moves.data, moves.indices, moves.indptr[ptr]), (model.n_states,) * 2)
    graph.sum_duplicates()
    return connected_components(graph, connection="strong" if strongly else "weak")[1]


def find_loops(model: Dynamics, allowed: Bools) -> tuple[Bools, Ints]:
    """The `allowed` rows that lie in a loop of such rows, and the states grouped by loop."""
    groups: Ints = np.arange(model.n_states)
    inside = allowed & ~ending_rows(model)
    # A row that stays put connects nothing, and without it whole chains of states fall at once.
    staying = inside & ~leaving(model, groups)
    inside &= ~staying
    while (inside := avoiding(model, ~inside)).any():
        groups = connected(model, inside, strongly=True)
        if not (crossing := inside & leaving(model, groups)).any():
            return inside | staying, groups
        inside &= ~crossing
    return staying, np.arange(model.n_states)


def all_loops(model: Dynamics) -> tuple[Bools, Ints]:
    """The same among all rows."""
    if "loops" not in model.analyses:
        model.analyses["loops"] = find_loops(model, np.ones(model.n_rows, bool))
    return model.analyses["loops"]  # type: ignore[no-any-return]


def surely_ending(model: Dynamics, ends: Bools, allowed: Bools | None = None) -> Bools:
    """The rows of the policies that come to one of the rows `ends` with probability 1.

    Any `allowed` rows must never lead to a state that has none.
    """
    safe = np.ones(model.n_rows, bool) if allowed is None else allowed
    while True:
        hopeful = leading_to(model, ends & safe, safe)[model.row_state]
        if not (safe & ~hopeful).any():
            return safe
        staying = ~ends & ~leaving(model, np.arange(model.n_states))  # these help nobody to end
        left = avoiding(model, ~(safe & hopeful) | staying)
        alive = np.bincount(model.row_state[left], minlength=model.n_states) > 0
        safe = left | (staying & alive[model.row_state])


def stuck(model: Dynamics, taken: Bools) -> Bools:
    """The states from which the rows that are `taken` never end the episode."""
    return ~leading_to(model, taken & ending_rows(model), taken)


def likeliest_way_out(model: Dynamics, allowed: Bools) -> Ints:
    """Each state's first row on a path to the end, where a move of chance p counts 1/p steps.

    It is -1 where the `allowed` rows have no such path.
    """
    from scipy.sparse.csgraph import dijkstra

    S, R, moves = model.n_states, model.n_rows, model.transitions
    ending = ending_chances(model)
    taken, last = np.flatnonzero(allowed), np.flatnonzero(ending)
    # Backwards: from the end or a state to the rows that lead there, and from a row to its state.
    tails = np.concatenate([moves.indices, np.full(len(last), S + R), S + taken])
    heads = np.concatenate([S + entry_rows(moves), S + last, model.row_state[taken]])
    chances = np.concatenate([moves.data, ending[last], np.ones(len(taken))])
    places = tails.astype(np.int32), heads.astype(np.int32)
    graph: Sparse = sp.csr_array((1 / np.maximum(chances, 1e-200), places), (S + R + 1,) * 2)
    before = dijkstra(graph, True, [S + R], True)[1][0, :S]
    return np.where(before < 0, -1, before - S)
