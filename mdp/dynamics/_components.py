"""Strongly connected components, in an order in which each can be solved on its own.

A counter, a clock or a budget in the state splits the graph into many components, and so does a
policy that leaves little to chance. Small ones are solved exactly, in one pass. A large one is a
*core*, which is solved as a model of its own once all that it leads to is known.
"""

from typing import NamedTuple

import numpy as np

from mdp.basics import Floats, Ints, Rows, frozen
from mdp.dynamics._dynamics import Dynamics
from mdp.linalg import ONE, effort, kernel

LARGEST = 48  # states in a small component; past this, sweeps cost less than elimination
_FEWEST_STATES = 2_000  # in a smaller model, the saving does not repay compiling the kernels
_GIANT = 0.6  # of the states; with so many in one component, little is left to gain
_LONG_SEARCH = 50_000  # states; a search that has met so many in one component gives up sooner
_MOST_CORES = 32  # about; each costs calls from Python, so neighbours are merged


class Components(NamedTuple):
    """Component c is `order[starts[c]:starts[c + 1]]`, and leads only to itself and earlier ones.

    `place` is the inverse of `order`.
    """

    order: Ints
    place: Ints
    starts: Ints


class Stage(NamedTuple):
    """Consecutive components: all small, or else together a core."""

    parts: Components
    is_core: bool

    @property
    def states(self) -> Ints:
        return self.parts.order[self.parts.starts[0] : self.parts.starts[-1]]

    def inside(self, source: Rows, rows: Ints) -> Rows:
        """These rows of the stage's states, with only the moves that stay in it, renumbered."""
        room = int((source.ptr[rows + 1] - source.ptr[rows]).sum())
        kept = Rows(np.empty(len(rows) + 1, np.uint32), np.empty(room, np.uint32), np.empty(room))
        used = _keep_inside(self.parts, *source, rows, *kept)
        return Rows(frozen(kept.ptr), frozen(kept.column[:used]), frozen(kept.value[:used]))


def model_stages(model: Dynamics) -> list[Stage]:
    """Stages that hold for every policy, or none if they are not worth having."""
    if "stages" not in model.analyses:
        first_row = model.first_row
        model.analyses["stages"] = _stages(model.successors, first_row[:-1], first_row[1:])
    return model.analyses["stages"]  # type: ignore[no-any-return]


def is_acyclic(model: Dynamics) -> bool:
    """Whether it is known that no state can be come back to, once it is left."""
    stages = model_stages(model)
    return len(stages) == 1 and len(stages[0].parts.starts) > model.n_states


def policy_stages(source: Rows, rows: Ints) -> list[Stage]:
    """The same for one row of `source` in each state."""
    effort.add(3 * len(source.value) * len(rows) / len(source.ptr) + 8 * len(rows))
    return _stages(source, frozen(rows.view()), frozen(rows + np.uint32(1)))


def _stages(source: Rows, first_row: Ints, end_row: Ints) -> list[Stage]:
    if (size := len(first_row)) < _FEWEST_STATES:
        return []
    order, place = np.empty(size, np.uint32), np.empty(size, np.uint32)
    starts, work = np.zeros(size + 1, np.uint32), np.zeros((4, size), np.uint32)
    graph = first_row, end_row, source.ptr, source.column
    if not (
        count := _search(
            *graph, int(min(_GIANT * size, max(size / 8, _LONG_SEARCH))), work, order, place, starts
        )
    ):
        return []
    starts = starts[: count + 1]
    enough = max(_FEWEST_STATES, size // _MOST_CORES)
    edges = [0]  # of the stages, every second of which is a core
    for large in np.flatnonzero(np.diff(starts) > LARGEST).tolist():
        if len(edges) > 1 and starts[large] - starts[edges[-2]] < enough:
            edges[-1] = large + 1
        else:
            edges += [large, large + 1]
    stages = [
        Stage(Components(order, place, starts[first : last + 1]), index % 2 == 1)
        for index, (first, last) in enumerate(zip(edges, [*edges[1:], count], strict=True))
        if first < last
    ]
    for stage in stages:
        if stage.is_core:  # the given order is the better one for sweeps and bands
            stage.states.sort()
            place[stage.states] = np.arange(*stage.parts.starts[[0, -1]])
    return stages


@kernel
def _search(
    first_row: Ints,
    end_row: Ints,
    ptr: Ints,
    column: Ints,
    giant: int,
    work: Ints,
    order: Ints,
    place: Ints,
    starts: Ints,
) -> int:
    """Tarjan's search. Returns the number of components, or 0 as soon as one is a `giant`."""
    size = len(order)
    # `low` is 0 before a visit, then the least height on the stack that is reached, then `done`.
    low, stack, path, cursor = work[0], work[1], work[2], work[3]
    done, height, placed, count = size + 1, 0, 0, 0
    for root in range(size - 1, -1, -1):  # later states tend to be successors
        depth, entering = 0, -1 if low[root] else root
        while depth or entering >= 0:
            if entering >= 0:
                stack[height] = path[depth] = entering
                cursor[depth] = ptr[first_row[entering]]
                height, depth = height + 1, depth + 1
                low[entering], entering = height, -1
            state = path[depth - 1]
            for j in range(cursor[depth - 1], ptr[end_row[state]]):
                if not low[column[j]]:
                    cursor[depth - 1], entering = j, int(np.int64(column[j]))
                    break
                low[state] = min(low[state], low[column[j]])
            if height - np.int64(low[state]) >= giant:
                return 0
            if entering >= 0:
                continue
            depth, base = depth - 1, np.int64(low[state]) - 1
            if stack[base] == state:
                while height > base:
                    height -= 1
                    member = stack[height]
                    order[placed], place[member], low[member] = member, placed, done
                    placed += 1
                count += 1
                starts[count] = placed
    return count


@kernel
def _keep_inside(
    parts: Components,
    ptr: Ints,
    column: Ints,
    value: Floats,
    rows: Ints,
    new_ptr: Ints,
    new_column: Ints,
    new_value: Floats,
) -> int:
    place, begin, used = parts.place, parts.starts[0], 0
    new_ptr[0] = 0
    for i in range(len(rows)):
        for j in range(ptr[rows[i]], ptr[rows[i] + ONE]):
            if place[column[j]] >= begin:
                new_column[used], new_value[used] = place[column[j]] - begin, value[j]
                used += 1
        new_ptr[i + 1] = used
    return used


@kernel
def cross_exits(
    parts: Components,
    ptr: Ints,
    column: Ints,
    value: Floats,
    rows: Ints,
    discount: float,
    forward: bool,
    own: Floats,
    x: Floats,
) -> None:
    """Along the moves that leave a stage, pull values x into `own`, or push its visits out."""
    place, begin = parts.place, parts.starts[0]
    for i in range(len(rows)):
        for j in range(ptr[rows[i]], ptr[rows[i] + ONE]):
            if place[column[j]] < begin and forward:
                x[column[j]] += discount * value[j] * own[i]
            elif place[column[j]] < begin:
                own[i] += discount * value[j] * x[column[j]]
