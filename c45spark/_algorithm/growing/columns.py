"""Each feature's sorted entries, kept in order while rows move to their children.

All features share one (features, room) array. A node is the same range in each, and its
entries number its cases from 0. Of a constant column, only the first and last entry are kept.
"""

import numpy as np

from ..jit import Array, helper, kernel
from ..splitting.entries import RANK_SHIFT, UNKNOWN_RANK, case_of

# A case's copy in a child: the child's number within a batch, and the copy's number there.
COPY = np.dtype([("child", "u4"), ("case", "u4")])
RANK_BITS = -1 << RANK_SHIFT


def sort_columns(values: Array, features: Array, sizes: Array, room: int) -> Array:
    """Sort each root's run of `sizes` rows by each feature."""
    count = values.shape[1]
    columns = np.empty((len(features), count + room), np.int64)
    starts = np.cumsum(sizes) - sizes
    roots = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    for column, numbers, categories in zip(columns, values, features["categories"], strict=True):
        missing = np.isnan(numbers)
        known = np.flatnonzero(~missing)
        if categories:
            entries = np.sort(numbers[known].astype(np.int64) << RANK_SHIFT | known)
        else:
            entries = _ranked(numbers, known)
        positions = starts.copy()
        for part in (entries, np.flatnonzero(missing) | UNKNOWN_RANK << RANK_SHIFT):
            _to_roots(part, roots, starts, positions, column)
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
def _to_roots(entries: Array, roots: Array, starts: Array, positions: Array, column: Array) -> None:
    """Write each entry at the next position of its row's root."""
    for index in range(len(entries)):
        root = roots[case_of(entries[index])]
        column[np.uint64(positions[root])] = entries[index] - starts[root]
        positions[root] += 1


@helper
def divide_in_two(entries: Array, moves: Array, first: Array, second: Array) -> None:
    """`moves` is (cases, 2): each case's number in the two children, or -1.

    The loop has no branch, so it may write one entry past the end of either child. The first
    child may overlay `entries`.
    """
    one, other = 0, 0
    for index in range(len(entries)):
        entry = entries[index]
        rank, in_first, in_second = (
            entry & RANK_BITS,
            moves[case_of(entry), 0],
            moves[case_of(entry), 1],
        )
        first[np.uint64(one)], second[np.uint64(other)] = rank | in_first, rank | in_second
        one += in_first >= 0
        other += in_second >= 0


@helper
def divide(entries: Array, firsts: Array, copies: Array, positions: Array, column: Array) -> None:
    """Write each case's copies, `firsts[case]` up to `firsts[case + 1]`, to their children."""
    for index in range(len(entries)):
        entry = entries[index]
        for number in range(firsts[case_of(entry)], firsts[case_of(entry) + 1]):
            copy = copies[np.uint64(number)]
            column[np.uint64(positions[copy.child])] = entry & RANK_BITS | copy.case
            positions[copy.child] += 1
