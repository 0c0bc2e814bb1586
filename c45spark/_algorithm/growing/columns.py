"""Each feature's sorted entries, kept in order while rows move to their children.

All features share one (features, room) array, and a node is the same range in each.
"""

import numpy as np

from ..jit import Array, helper, kernel
from ..splitting.entries import RANK_SHIFT, UNKNOWN_RANK, case_of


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
    keys = (numbers.copy() if len(rows) == len(numbers) else numbers[rows]).view(np.int64)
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
def distribute(entries: Array, cases: Array, places: Array, target: Array) -> None:
    """Write each entry at the next place of its case's branch."""
    for index in range(len(entries)):
        branch = np.uint32(cases[case_of(entries[index])].branch)
        target[np.uint64(places[branch])] = entries[index]
        places[branch] += 1


@helper
def distribute_in_two(entries: Array, cases: Array, starts: Array, target: Array) -> None:
    """`distribute` for two branches and the unknown rows, with the places in registers."""
    low, high, unknown = starts[0], starts[1], starts[2]
    for index in range(len(entries)):
        branch = cases[case_of(entries[index])].branch
        is_high, is_unknown = branch & 1, branch >> 1
        place = low + (high - low & -is_high) + (unknown - low & -is_unknown)
        target[np.uint64(place)] = entries[index]
        low += 1 - is_high - is_unknown
        high += is_high
        unknown += is_unknown


@helper
def merge(first: Array, second: Array, target: Array) -> None:
    one = other = 0
    while one < len(first) and other < len(second):
        take_first = first[one] <= second[other]
        target[one + other] = min(first[one], second[other])
        one += take_first
        other += not take_first
    copy(first[one:], target[one + other :])
    copy(second[other:], target[len(first) + other :])


@helper
def copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]
