"""Each feature's sorted entries, kept in order while rows move to their children.

All features share one (features, room) array. A node is the same range in each, and its
entries number its cases from 0. Of a constant column, only the first and last entry are kept.
"""

import numpy as np

from ..jit import Array, Floats, Int64s, Int64Table, UInt32s, as_int, helper, kernel
from ..splitting.entries import RANK_SHIFT, UNKNOWN_RANK, case_of

# A case's copy in a child: the child's number within a batch, and the copy's number there.
COPY = np.dtype([("child", "u4"), ("case", "u4")])
RANK_BITS = -1 << RANK_SHIFT
_MAGNITUDE = 2**63 - 1


def sort_columns(values: Array, sizes: Array, codes: Array, room: int) -> Array:
    """Sort each root's run of `sizes` rows by each feature. `codes` are those of FEATURE."""
    count = values.shape[1]
    columns = np.empty((len(values), count + room), np.int64)
    starts = np.cumsum(sizes) - sizes
    roots = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
    keys = np.empty(count, np.int64)
    # The kernels keep a row's number in these bits of a key.
    row_bits = 2 ** count.bit_length() - 1
    for column, numbers, limit in zip(columns, values, codes.tolist(), strict=True):
        if 0 < limit * len(sizes) <= count:
            _sort_by_counting(numbers, sizes, np.empty(limit + 1, np.int64), column)
            continue
        known = _to_keys(numbers, numbers.view(np.int64), row_bits, keys)
        sort_keys(keys[:known], column)
        if not _to_entries(keys, known, numbers, row_bits, roots, starts, starts.copy(), column):
            keys[:known] = keys[np.argsort(numbers[keys[:known] & row_bits], kind="stable")]
            _to_entries(keys, known, numbers, row_bits, roots, starts, starts.copy(), column)
    return columns


@kernel
def _sort_by_counting(numbers: Floats, sizes: Int64s, positions: Int64s, column: Int64s) -> None:
    """`positions` has room for each code, and last for unknown."""
    start, unknown = 0, len(positions) - 1
    for size in sizes:
        own = numbers[start : start + size]
        for code in range(len(positions)):
            positions[code] = 0
        for number in own:
            positions[np.uint32(number if number == number else unknown)] += 1
        for code in range(len(positions)):
            positions[code], start = start, start + positions[code]
        for case in range(size):
            slot = np.uint32(own[case] if own[case] == own[case] else unknown)
            rank = UNKNOWN_RANK if slot == unknown else np.int64(slot)
            column[np.uint64(positions[slot])] = rank << RANK_SHIFT | case
            positions[slot] += 1


@kernel
def _to_keys(numbers: Floats, bits: Int64s, row_bits: int, keys: Int64s) -> int:
    """Fill in integers that sort nearly as the known numbers do, and then the unknown rows.

    Sorting integers is three times as fast as an argsort. So each row takes the place of its
    number's last bits, and a stable sort later mends the few that this puts out of order.
    Returns how many numbers are known.
    """
    known, unknown = 0, len(keys) - 1
    for row in range(len(keys)):
        sign = bits[row] >> 63
        word = (bits[row] & _MAGNITUDE ^ sign) - sign  # Negative numbers now sort too.
        keys[np.uint64(known)] = keys[np.uint64(unknown)] = word & ~row_bits | row
        is_known = numbers[row] == numbers[row]
        known += 1 if is_known else 0
        unknown -= 0 if is_known else 1
    return known


@kernel
def _to_entries(
    keys: Int64s,
    known: int,
    numbers: Floats,
    row_bits: int,
    roots: UInt32s,
    starts: Int64s,
    positions: Int64s,
    column: Int64s,
) -> bool:
    """Write each row's entry in its root's range. False if the keys were out of order."""
    rank, in_order = 0, True
    for index in range(len(keys)):
        row = np.uint64(keys[index] & row_bits)
        if index >= known:
            rank = UNKNOWN_RANK
        elif index and (keys[index] ^ keys[index - 1]) & ~row_bits:
            rank += 1
        elif index:  # Only where the keys tie is it worth fetching the numbers.
            number, last = numbers[row], numbers[np.uint64(keys[index - 1] & row_bits)]
            rank += number != last
            in_order &= not number < last
        root = roots[row]
        column[np.uint64(positions[root])] = (
            rank << RANK_SHIFT | (keys[index] & row_bits) - starts[root]
        )
        positions[root] += 1
    return in_order


@helper
def divide_in_two(entries: Array, moves: Array, first: Array, second: Array) -> None:
    """`moves` is (cases, 2): each case's number in the two children, or -1.

    The loop has no branch, so it may write one entry past the end of either child. The first
    child may overlay `entries`.
    """
    one, other = 0, 0
    for index in range(len(entries)):
        entry = entries[index]
        rank = entry & RANK_BITS
        in_first, in_second = moves[case_of(entry), 0], moves[case_of(entry), 1]
        first[np.uint64(one)], second[np.uint64(other)] = rank | in_first, rank | in_second
        one += in_first >= 0
        other += in_second >= 0


@helper
def divide_whole_in_two(entries: Array, moves: Array, first: Array, second: Array) -> None:
    """As `divide_in_two`, where no case goes to both children. It reads half as much.

    `moves` has each case's number in the first child, or the complement of that in the second.
    """
    one, other = 0, 0
    for index in range(len(entries)):
        entry = entries[index]
        rank, move = entry & RANK_BITS, as_int(moves[case_of(entry)])
        first[np.uint64(one)], second[np.uint64(other)] = rank | move, rank | ~move
        one += move >= 0
        other = index + 1 - one


@helper
def divide(entries: Array, firsts: Array, copies: Array, positions: Array, column: Array) -> None:
    """Write each case's copies, `firsts[case]` up to `firsts[case + 1]`, to their children."""
    for index in range(len(entries)):
        entry = entries[index]
        for number in range(firsts[case_of(entry)], firsts[case_of(entry) + 1]):
            copy = copies[np.uint64(number)]
            column[np.uint64(positions[copy.child])] = entry & RANK_BITS | copy.case
            positions[copy.child] += 1


_DIGITS, _DIGIT_BITS = 3, 11
_LAST_DIGIT = np.uint64(2**_DIGIT_BITS - 1)
_MOVES_A_KEY = 8  # Past so many, insertion gives up.


def sort_keys(keys: Array, spare: Array) -> None:
    """In place. `spare` is at least as long."""
    if len(keys) < 2:
        return
    least = int(keys.min())
    ignored_bits = max(0, (int(keys.max()) - least).bit_length() - _DIGITS * _DIGIT_BITS)
    counts = np.zeros((_DIGITS, 2**_DIGIT_BITS), np.int64)
    if not _sort_by_digits(keys, spare[: len(keys)], least, ignored_bits, counts):
        keys[:] = np.sort(spare[: len(keys)])


@kernel
def _sort_by_digits(
    keys: Int64s, spare: Int64s, least: int, ignored_bits: int, counts: Int64Table
) -> bool:
    """A radix sort, and then insertion for the ignored bits.

    Returns False if too many keys differ only in those. `spare` then holds the keys.
    """
    for key in keys:
        for place in range(_DIGITS):
            counts[place, _digit(key, least, ignored_bits + place * _DIGIT_BITS)] += 1
    _distribute(keys, spare, least, ignored_bits, counts[0])
    _distribute(spare, keys, least, ignored_bits + _DIGIT_BITS, counts[1])
    _distribute(keys, spare, least, ignored_bits + 2 * _DIGIT_BITS, counts[2])
    return _insert_each(spare, keys)


@helper
def _digit(key: int, least: int, shift: int) -> np.uint64:
    return (np.uint64(key) - np.uint64(least)) >> np.uint64(shift) & _LAST_DIGIT


@helper
def _distribute(source: Array, target: Array, least: int, shift: int, counts: Array) -> None:
    start = 0
    for digit in range(len(counts)):
        counts[digit], start = start, start + counts[digit]
    for key in source:
        own = _digit(key, least, shift)
        target[np.uint64(counts[own])] = key
        counts[own] += 1


@helper
def _insert_each(source: Array, target: Array) -> bool:
    moves_left = _MOVES_A_KEY * len(source)
    for index in range(len(source)):
        key, position = source[index], index
        while position and target[np.uint64(position - 1)] > key:
            target[np.uint64(position)] = target[np.uint64(position - 1)]
            position -= 1
        target[np.uint64(position)] = key
        moves_left -= index - position
        if moves_left < 0:
            return False
    return True
