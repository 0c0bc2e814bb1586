"""Each feature's sorted entries, kept in order while rows move to their children.

All features share one (features, room) array, and a node is the same range in each.
"""

import numpy as np

from ..jit import Array, helper, kernel
from ..splitting.entries import RANK_SHIFT, UNKNOWN_RANK, case_of

STAY, LEAVE = 1, 2  # the bits of a row's side; a row with an unknown value has both


def sort_columns(values: Array, features: Array, cases: Array, sizes: Array, room: int) -> Array:
    """Sort each root's rows by each feature. A case's branch must name its root."""
    count = values.shape[1]
    columns = np.empty((len(features), count + room), np.int64)
    starts = np.cumsum(sizes) - sizes
    for column, numbers, categories in zip(columns, values, features["categories"], strict=True):
        missing = np.isnan(numbers)
        known = np.flatnonzero(~missing)
        if categories:
            entries = np.sort(numbers[known].astype(np.int64) << RANK_SHIFT | known)
        else:
            entries = _ranked(numbers, known)
        unknown = np.flatnonzero(missing) | UNKNOWN_RANK << RANK_SHIFT
        if len(sizes) == 1:
            np.concatenate([entries, unknown], out=column[:count])
        else:
            distribute(np.concatenate([entries, unknown]), cases, starts.copy(), column)
    return columns


def _ranked(numbers: Array, rows: Array) -> Array:
    """The rows' entries, in the order of their numbers.

    Sorting integers is three times as fast as an argsort. So each row takes the place of
    its number's last bits, and a stable sort then mends the few that this puts out of order.
    """
    row_bits = (1 << len(numbers).bit_length()) - 1
    known = numbers if len(rows) == len(numbers) else numbers[rows]
    keys = (known + 0.0).view(np.int64)  # a copy, in which -0.0 is 0.0
    keys ^= keys >> 63 & np.iinfo(np.int64).max  # now negative numbers sort as integers too
    keys &= ~row_bits
    keys |= rows
    keys.sort()
    keys &= row_bits
    ordered = numbers.take(keys)
    if (ordered[1:] < ordered[:-1]).any():
        mended = np.argsort(ordered, kind="stable")
        keys, ordered = keys[mended], ordered[mended]
    keys[1:] |= np.cumsum(ordered[1:] != ordered[:-1]) << RANK_SHIFT
    return keys


@kernel
def distribute(entries: Array, cases: Array, positions: Array, target: Array) -> None:
    """Write each entry at the next position of its case's branch."""
    for index in range(len(entries)):
        branch = np.uint32(cases[case_of(entries[index])].branch)
        target[np.uint64(positions[branch])] = entries[index]
        positions[branch] += 1


@helper
def sift(entries: Array, sides: Array, leaving: Array) -> None:
    """Fill `leaving` with the entries that LEAVE, and move those that STAY to the end."""
    stay, leave, index = len(entries) - 1, len(leaving) - 1, len(entries) - 1
    while index >= 0:
        entry = entries[np.uint64(index)]
        side = sides[case_of(entry)]
        entries[np.uint64(stay)] = entry
        if leave >= 0:
            leaving[np.uint64(leave)] = entry
        stay -= side & STAY
        leave -= side >> 1
        index -= 1


@helper
def merge(first: Array, second: Array, target: Array) -> None:
    """Works inwards from both ends, because the processor overlaps the two chains of steps."""
    one, other, last_one, last_other = 0, 0, len(first) - 1, len(second) - 1
    while one <= last_one and other <= last_other:
        for _ in range(min(last_one - one, last_other - other) + 1):
            head, other_head = first[np.uint64(one)], second[np.uint64(other)]
            tail, other_tail = first[np.uint64(last_one)], second[np.uint64(last_other)]
            target[np.uint64(one + other)] = min(head, other_head)
            target[np.uint64(last_one + last_other + 1)] = max(tail, other_tail)
            one += head <= other_head
            other += head > other_head
            last_one -= tail > other_tail
            last_other -= tail <= other_tail
    copy(first[one : last_one + 1], target[one + other :])
    copy(second[other : last_other + 1], target[one + other :])


@helper
def copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]
