"""Sorting 64-bit keys by their leading bits. NumPy's own sort is slow on some processors."""

import numpy as np

from ..jit import Array, Int64s, Int64Table, helper, kernel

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
