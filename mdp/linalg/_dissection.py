"""Nested dissection: an order of the columns of A in which `AᵀA` has a sparse Cholesky factor.

Columns are neighbours if they share a row. The columns at one distance from a landmark separate
the nearer from the farther, so a few breadth-first searches supply every cut. Each separator, and
each small remainder, becomes a *front*: a dense block that is eliminated at once.
"""

from typing import NamedTuple

import numpy as np

from mdp.basics import Bools, Ints, Sparse, freeze_matrix
from mdp.linalg._kernel import kernel

_LANDMARKS = 5
_LEAF = 20  # columns


class Tree(NamedTuple):
    """Fronts, children before parents. The last is the root, which has no columns yet."""

    front_of: Ints  # per column
    parent: Ints  # per front


def dissect(matrix: Sparse, deferred: Bools) -> Tree:
    """Arrange the columns in fronts, so that those of any row lie on one path to the root.

    `deferred` columns, and those in very many rows, would be short cuts that spoil the separators.
    They are placed last, each in the lowest front that is above all of its neighbours.
    """
    row_ptr, columns, _ = freeze_matrix(matrix)
    column_ptr, rows, _ = freeze_matrix(matrix.T.tocsr())
    graph = row_ptr, columns, column_ptr, rows
    degree = np.diff(column_ptr)
    deferred = deferred | (degree > 10 * degree.mean() + 20)
    regular = np.flatnonzero(~deferred).astype(np.int32)

    distances = np.zeros((_LANDMARKS, len(degree)), np.int32)
    queue, landmark = np.empty(len(degree), np.int32), int(np.argmin(deferred))
    for index, distance in enumerate(distances):
        distance[:] = deferred
        _search(*graph, landmark, np.zeros(matrix.shape[0], bool), queue, distance)
        # In turn, the farthest from this landmark and the farthest from all of them.
        landmark = int(distances[index if index % 2 == 0 else 0 : index + 1].min(axis=0).argmax())

    front_of, parent = np.empty(len(degree), np.int32), np.empty(2 * len(degree) + 2, np.int32)
    work = np.empty((len(parent), 3), np.int32), np.zeros(3 * len(degree) + 4, np.int32)
    count = _cut(distances, regular, queue, *work, front_of, parent)
    # `_cut` numbers parents first.
    front_of, parent = count - 1 - front_of, count - 1 - parent[:count][::-1]
    _place(*graph, deferred, parent, front_of)
    return Tree(front_of, parent)


@kernel
def _search(
    row_ptr: Ints,
    columns: Ints,
    column_ptr: Ints,
    rows: Ints,
    landmark: int,
    crossed: Bools,
    queue: Ints,
    distance: Ints,
) -> None:
    """Fill in the zeros of `distance`, from 2 up. Further components follow after a gap."""
    head = tail = 0
    for attempt in range(-1, len(distance)):
        seed = landmark if attempt < 0 else attempt
        if distance[seed]:
            continue
        distance[seed] = distance[queue[tail - 1]] + 2 if tail else 2
        queue[tail] = seed
        tail += 1
        while head < tail:
            column = queue[head]
            head += 1
            for i in range(column_ptr[column], column_ptr[column + 1]):
                row = rows[i]
                if not crossed[row]:
                    crossed[row] = True
                    for j in range(row_ptr[row], row_ptr[row + 1]):
                        if distance[columns[j]] == 0:
                            distance[columns[j]] = distance[column] + 1
                            queue[tail] = columns[j]
                            tail += 1


@kernel
def _cut(
    distances: Ints,
    nodes: Ints,
    spare: Ints,
    stack: Ints,
    counts: Ints,
    front_of: Ints,
    parent: Ints,
) -> int:
    """Split `nodes` again and again at the thinnest balanced level. Returns the fronts made."""
    parent[0], fronts, height = -1, 1, 1
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, len(nodes), 0
    while height:
        height -= 1
        begin, end, above = stack[height, 0], stack[height, 1], stack[height, 2]
        parent[fronts], size = above, end - begin
        best, axis, cut = np.inf, 0, 0
        for landmark in range(len(distances) if size > _LEAF else 0):
            low, high, before = len(counts), 0, 0
            for i in range(begin, end):
                level = distances[landmark, nodes[i]]
                counts[level] += 1
                low, high = min(low, level), max(high, level)
            for level in range(low, high + 1):
                on, after = counts[level], size - before - counts[level]
                score = (on + 0.5) / (1.0 * before * after)
                if score < best:
                    best, axis, cut = score, landmark, level
                before += on
                counts[level] = 0
        near, far = begin, end
        for i in range(begin, end):
            side = distances[axis, nodes[i]] - cut if best < np.inf else 0
            if side < 0:
                nodes[near] = nodes[i]
                near += 1
            elif side > 0:
                far -= 1
                spare[far] = nodes[i]
            else:
                front_of[nodes[i]] = fronts
        for i in range(far, end):
            nodes[i] = spare[i]
        if best < np.inf:
            stack[height, 0], stack[height, 1], stack[height, 2] = begin, near, fronts
            stack[height + 1, 0], stack[height + 1, 1], stack[height + 1, 2] = far, end, fronts
            height += 2
        fronts += 1
    return fronts


@kernel
def _place(
    row_ptr: Ints,
    columns: Ints,
    column_ptr: Ints,
    rows: Ints,
    deferred: Bools,
    parent: Ints,
    front_of: Ints,
) -> None:
    top = len(parent) - 2  # the root's only child
    for column in range(len(deferred)):
        if not deferred[column]:
            continue
        low, high = top, 0
        for i in range(column_ptr[column], column_ptr[column + 1]):
            deepest = top
            for j in range(row_ptr[rows[i]], row_ptr[rows[i] + 1]):
                if not deferred[columns[j]]:
                    deepest = min(deepest, front_of[columns[j]])
            low, high = min(low, deepest), max(high, deepest)
        while low < high:
            low = parent[low]
        front_of[column] = low
