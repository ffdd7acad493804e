"""Number the distinct values of a long array, in time that grows as the array does."""

import numpy as np

from mdp._arrays import frozen
from mdp._kernel import kernel
from mdp._types import Ints

WORTH_A_KERNEL = 100_000  # entries


def number_distinct(keys: Ints) -> tuple[Ints, Ints]:
    """For 64-bit keys: where each distinct one first appears, and each key's number among them."""
    if len(keys) < WORTH_A_KERNEL:
        return np.unique(keys, return_index=True, return_inverse=True)[1:]
    return _hash(frozen(np.ascontiguousarray(keys).view(np.uint64)))


@kernel
def _hash(keys: Ints) -> tuple[Ints, Ints]:
    codes, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    count, bits, i = 0, 10, 0
    while i < len(keys):
        bits += 2
        size = 1 << bits
        slots, mask = np.zeros((size, 2), np.uint64), np.uint64(size - 1)  # a key, and its code + 1
        known = count
        # First the known keys move into the larger table; then new ones fill it by half.
        for turn in range(known + len(keys) - i):
            row = firsts[turn] if turn < known else i
            slot = (keys[row] * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)
            while slots[slot, 1] and slots[slot, 0] != keys[row]:
                slot = (slot + np.uint64(1)) & mask
            if turn < known:
                slots[slot, 0], slots[slot, 1] = keys[row], turn + 1
                continue
            if not slots[slot, 1]:
                firsts[count] = i
                count += 1
                slots[slot, 0], slots[slot, 1] = keys[row], count
            codes[i] = slots[slot, 1] - np.uint64(1)
            i += 1
            if 2 * count > size:
                break
    return firsts[:count].copy(), codes
