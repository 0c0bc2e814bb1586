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
        elif len(known) == count:
            entries = np.argsort(numbers)
            _add_ranks(entries, numbers)
        else:
            entries = known[np.argsort(numbers[known])]
            _add_ranks(entries, numbers)
        unknown = np.flatnonzero(missing) | UNKNOWN_RANK << RANK_SHIFT
        if len(sizes) == 1:
            np.concatenate([entries, unknown], out=column[:count])
        else:
            distribute(np.concatenate([entries, unknown]), cases, starts.copy(), column)
    return columns


@kernel
def _add_ranks(rows: Array, numbers: Array) -> None:
    rank, previous = 0, np.nan
    for index in range(len(rows)):
        number = numbers[rows[index]]
        rank += number != previous
        previous = number
        rows[index] |= rank << RANK_SHIFT


@kernel
def distribute(entries: Array, cases: Array, places: Array, target: Array) -> None:
    """Write each entry at the next place of its case's branch."""
    for index in range(len(entries)):
        branch = np.uint32(cases[case_of(entries[index])].branch)
        target[np.uint64(places[branch])] = entries[index]
        places[branch] += 1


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
