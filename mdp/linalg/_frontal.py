"""Kernels of the multifrontal Cholesky factorisation `UᵀU` of `AᵀDA`.

A front is the upper triangle of a dense matrix over its p own columns, the later columns that they
touch, and the dense tail. Its first p rows become rows of U. The rest, its *update*, is added into
its parent. Everything lives in one array, with rows padded so that tiles may overhang.
"""

import numpy as np

from mdp.basics import Floats, Ints
from mdp.linalg._kernel import inline, kernel
from mdp.linalg._tiles import HEIGHT, WIDTH, subtract_row, subtract_tile

# The columns of the table that describes the fronts.
FIRST, OWN, SIZE, STRIDE, MEMBERS, ROWS_FROM, ROWS_TO, CHILD, SIBLING, FACTOR, UPDATE = range(11)
FIELDS = 11

_DEPTH, _BREADTH = 48, 512  # the block of U that is applied in one pass stays in the cache
_LEAST_PIVOT = 1e-15  # of the diagonal entry; below it only rounding is left


@kernel
def find_members(
    fronts: Ints,
    parent: Ints,
    ptr: Ints,
    column: Ints,
    tail: int,
    seen: Ints,
    members: Ints,
) -> int:
    """List each front's columns, unsorted. Returns their total, or -1 if `members` is too short."""
    size, used = len(seen), 0
    for front in range(len(fronts)):
        info = fronts[front]
        if used + size + tail > len(members):
            return -1
        info[MEMBERS], end = used, info[FIRST] + info[OWN]
        for j in range(info[FIRST], end):
            members[used] = j
            used += 1
        source, begin, stop = column, ptr[info[ROWS_FROM]] + 0, ptr[info[ROWS_TO]] + 0
        child = info[CHILD]
        while True:
            for j in range(begin, stop):
                if source[j] >= end and seen[source[j]] != front:
                    seen[source[j]] = front
                    members[used] = source[j]
                    used += 1
            if child < 0:
                break
            source, begin = members, fronts[child, MEMBERS]
            stop = begin + fronts[child, SIZE] - tail
            child = fronts[child, SIBLING]
        for j in range(size, size + tail):
            members[used] = j
            used += 1
        info[SIZE] = used - info[MEMBERS]
        if front + 1 < len(fronts):
            info[SIBLING] = fronts[parent[front], CHILD]
            fronts[parent[front], CHILD] = front
    return used


@kernel
def localise(
    fronts: Ints, members: Ints, ptr: Ints, column: Ints, place: Ints, in_parent: Ints
) -> None:
    """Turn the rows' columns, and each update's, into places in the front that takes them."""
    for front in range(len(fronts)):
        info = fronts[front]
        for j in range(info[SIZE]):
            place[members[info[MEMBERS] + j]] = j
        for j in range(ptr[info[ROWS_FROM]], ptr[info[ROWS_TO]]):
            column[j] = place[column[j]]
        child = info[CHILD]
        while child >= 0:
            begin = fronts[child, MEMBERS]
            for j in range(begin + fronts[child, OWN], begin + fronts[child, SIZE]):
                in_parent[j] = place[members[j]]
            child = fronts[child, SIBLING]


@kernel
def factorise(
    begin: int,
    end: int,
    fronts: Ints,
    in_parent: Ints,
    ptr: Ints,
    column: Ints,
    value: Floats,
    source_row: Ints,
    dense: Floats,
    dense_at: Ints,
    tail: int,
    weights: Floats,
    diagonal: Floats,
    border: Floats,
    inverse: Floats,
    store: Floats,
) -> None:
    """Assemble and eliminate a range of fronts whose other children are done."""
    one = np.uint64(1)
    for front in range(begin, end):
        info = fronts[front]
        first, own, size, stride = info[FIRST], info[OWN], info[SIZE], info[STRIDE]
        factor, update = info[FACTOR], info[UPDATE] - own * stride  # where row 0 would be
        for i in range(size):
            row = (factor if i < own else update) + i * stride
            for j in range(np.uint64(row + (i & -WIDTH)), np.uint64(row + stride)):
                store[j] = 0.0

        for r in range(info[ROWS_FROM], info[ROWS_TO]):
            weight, stop = weights[source_row[r]], np.uint64(ptr[r + 1])
            a = np.uint64(ptr[r])
            while a < stop:
                to = np.int64(column[a])
                base = np.uint64((factor if to < own else update) + to * stride)
                scaled, b = weight * value[a], a
                while b < stop:
                    store[base + column[b]] += scaled * value[b]
                    b += one
                subtract_row(
                    store, np.int64(base) + size - tail, -scaled, dense, dense_at[r], tail - 1
                )
                a += one

        child = info[CHILD]
        while child >= 0:
            below = fronts[child]
            places = np.uint64(below[MEMBERS])
            for c in range(below[OWN], below[SIZE]):
                to = np.int64(in_parent[places + np.uint64(c)])
                base = np.uint64((factor if to < own else update) + to * stride)
                source = np.uint64(below[UPDATE] + (c - below[OWN]) * below[STRIDE])
                b, stop = np.uint64(c), np.uint64(below[SIZE])
                while b < stop:
                    store[base + in_parent[places + b]] += store[source + b]
                    b += one
            child = below[SIBLING]

        for i in range(own):
            store[factor + i * stride + i] += diagonal[first + i]
            store[factor + i * stride + size - 1] += border[first + i]
            inverse[first + i] = store[factor + i * stride + i]

        for done in range(0, own, _DEPTH):
            count, rows = min(_DEPTH, own - done), factor + done * stride
            _eliminate(store, factor, stride, size, done, done + count, inverse[first:])
            _update(store, factor, rows, count, stride, size, done + _DEPTH, own)
            _update(store, update, rows, count, stride, size, own, size)


@inline
def _eliminate(
    store: Floats, factor: int, stride: int, size: int, begin: int, end: int, inverse: Floats
) -> None:
    """Turn a front's rows from `begin` to `end` into rows of U. `inverse` holds their diagonal."""
    rows = factor + begin * stride
    for top in range(begin, end, HEIGHT):
        left = top & -WIDTH
        for j in range(left, size, WIDTH):
            subtract_tile(
                store, factor + top * stride + j, rows + top, rows + j, stride, top - begin
            )
        for i in range(top, min(top + HEIGHT, end)):
            row = factor + i * stride
            for above in range(factor + top * stride, row, stride):
                subtract_row(store, row + left, store[above + i], store, above + left, size - left)
            # A pivot lost to rounding is replaced by one well above the noise.
            pivot, least = store[row + i], _LEAST_PIVOT * inverse[i]
            inverse[i] = scale = 1 / np.sqrt(pivot if pivot > least else 100 * (2 * least - pivot))
            for j in range(row + left, row + i + 1):
                store[np.uint64(j)] = 0.0
            for j in range(np.uint64(row + left), np.uint64(row + stride)):
                store[j] *= scale


@inline
def _update(
    store: Floats, target: int, rows: int, count: int, stride: int, size: int, begin: int, end: int
) -> None:
    """Apply `count` rows of U to the front's rows from `begin` to `end`."""
    for left in range(begin & -WIDTH, size, _BREADTH):
        right = min(left + _BREADTH, size)
        for top in range(begin, min(end, right), HEIGHT):
            for j in range(max(top & -WIDTH, left), right, WIDTH):
                subtract_tile(store, target + top * stride + j, rows + top, rows + j, stride, count)


@kernel
def substitute(
    fronts: Ints,
    members: Ints,
    inverse: Floats,
    store: Floats,
    backward: bool,
    local: Floats,
    x: Floats,
) -> None:
    """Solve with Uᵀ, or with U, in place. U's diagonal is held in `inverse`, as reciprocals."""
    for step in range(len(fronts)):
        info = fronts[len(fronts) - 1 - step if backward else step]
        first, own, size, stride = info[FIRST], info[OWN], info[SIZE], info[STRIDE]
        places = np.uint64(info[MEMBERS])
        for j in range(np.uint64(size)):
            local[j] = x[members[places + j]]
        if backward:
            for j in range(size, stride):
                local[j] = 0.0
            for i in range(own - 1, -1, -1):
                row, total = np.uint64(info[FACTOR] + i * stride), 0.0
                for j in range(np.uint64(i & -WIDTH), np.uint64(stride)):
                    total += store[row + j] * local[j]
                x[first + i] = local[i] = (local[i] - total) * inverse[first + i]
        else:
            for i in range(own):
                left, known = i & -WIDTH, local[i] * inverse[first + i]
                subtract_row(
                    local, left, known, store, info[FACTOR] + i * stride + left, size - left
                )
                local[i] = known
            for j in range(np.uint64(size)):
                x[members[places + j]] = local[j]
