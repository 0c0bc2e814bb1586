"""What the split rule reads and writes.

A feature at a node is a sorted list of *entries*. An entry packs a value's rank with the
index of a *case*, which is a row or one class of a histogram cell. In a histogram, a
category's rank is its code. Unknown values come last.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ..jit import Array, ArrayOf, Floats, FloatTable, Int64s, helper, inlined
from ..settings import Settings, reaches

RANK_SHIFT = 32
UNKNOWN_RANK = 2**31 - 1

# A case adds its amount to the sum of its label. For classes the amount is the weight.
# Regression has one label, and the amount is the weight times the standardised target.
# Its `error` is the squared error among the case's own rows, and `single` the weight of one of
# them, averaged by weight.
CASE = np.dtype(
    [("weight", "f8"), ("amount", "f8"), ("label", "i4"), ("error", "f4"), ("single", "f8")],
    align=True,
)
Cases = Annotated[Array, ArrayOf(CASE)]

# A feature's best test. `cut` is the last known entry on the low side of a threshold, and
# `missing` the branch that missing values have chosen there, or UNKNOWN.
CANDIDATE = np.dtype(
    [("gain", "f8"), ("split_info", "f8"), ("cut", "i8"), ("missing", "i4"), ("valid", "?")],
    align=True,
)

# The weights that a test divides: the node's, and that of the cases with a known value.
# With `whole_rows`, each case weighs 1 and the table of logs reaches their number.
# For a number, the known cases also have the `squares` of their targets, and their squared weights.
# The node's `mean` is in the unit of the amounts.
TOTALS = np.dtype(
    [
        ("weight", "f8"),
        ("known", "f8"),
        ("mean", "f8"),
        ("most_noise", "f8"),
        ("squares", "f8"),
        ("squared_weight", "f8"),
        ("whole_rows", "?"),
    ],
    align=True,
)

# A category at the node, and the group of categories that takes its place in a grouping.
GROUP = np.dtype(
    [
        ("category", "i4"),
        ("branch", "i4"),
        ("order", "i8"),
        ("weight", "f8"),
        ("squares", "f8"),
        ("squared_weight", "f8"),
        ("impurity", "f8"),
        ("key", "f8"),
        ("floor", "f8"),
        ("saving", "f8"),
    ]
)

NODE_SUMS, KNOWN_SUMS, LOW_SUMS, SPARE_SUMS = range(4)
_LOG_TABLE_SIZE = 1 << 20


class Workspace(NamedTuple):
    """The arrays in which the split rule works."""

    totals: Annotated[Array, ArrayOf(TOTALS)]
    sums: FloatTable  # (4, labels)
    candidates: Annotated[Array, ArrayOf(CANDIDATE)]
    order: Int64s  # In which a node tries the features.
    groups: Annotated[Array, ArrayOf(GROUP)]
    group_sums: FloatTable  # (categories, labels)
    logs: Floats  # x·lg x of whole numbers
    rotated: Int64s  # Room for a feature's entries with the unknown ones first.
    labels: Annotated[Array, ArrayOf(np.uint8)]  # Of two classes' whole rows, to stay in the cache.


def new_workspace(
    features: Array, labels: int, heaviest_node: float, most_entries: int, settings: Settings
) -> Workspace:
    categories = int(features["categories"].max(initial=1)) + 1  # Unknown may be one more.
    whole = np.arange(int(min(heaviest_node, _LOG_TABLE_SIZE)) + 1, dtype=np.float64)
    return Workspace(
        np.zeros(1, TOTALS),
        np.zeros((4, labels)),
        np.zeros(len(features), CANDIDATE),
        np.zeros(len(features), np.int64),
        np.zeros(categories, GROUP),
        np.zeros((categories, labels)),
        whole * np.log2(np.maximum(whole, 1)),
        np.empty(most_entries if settings.learned_missing else 0, np.int64),
        np.empty(most_entries if labels == 2 else 0, np.uint8),
    )


@helper
def rank_of(entry: int) -> int:
    return entry >> RANK_SHIFT


@helper
def case_of(entry: int) -> int:
    # Unsigned, so that indexing needs no check for negative positions.
    return np.uint32(entry)  # type: ignore[return-value]


@helper
def clear(sums: Array) -> None:
    for label in range(len(sums)):
        sums[label] = 0.0


@helper
def is_constant(entries: Array) -> bool:
    """True if the feature has one value at the node, so that no descendant can split on it."""
    return rank_of(entries[0]) == rank_of(entries[-1])


@helper
def count_known(entries: Array) -> int:
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) >> 1
        if rank_of(entries[middle]) == UNKNOWN_RANK:
            high = middle
        else:
            low = middle + 1
    return low


@inlined
def sum_two_classes(entries: Array, cases: Array) -> tuple[float, float]:
    """The entries' weight, and the second class's. Sums in registers do not wait for memory."""
    weight, second_class = 0.0, 0.0
    for index in range(len(entries)):
        case = cases[case_of(entries[index])]
        weight += case.weight
        second_class += case.weight * case.label
    return weight, second_class


@inlined
def count_cuts(entries: Array, first: int, end: int) -> int:
    count = 0
    for index in range(first, end):
        count += rank_of(entries[np.uint64(index)]) != rank_of(entries[np.uint64(index + 1)])
    return count


@helper
def admissible_range(entries: Array, cases: Array, least: float) -> tuple[int, int]:
    """The entries after which a cut leaves the least weight on both sides."""
    first, low = 0, cases[case_of(entries[0])].weight
    end, high = len(entries) - 1, cases[case_of(entries[-1])].weight
    while first < end and not reaches(low, least):
        first += 1
        low += cases[case_of(entries[first])].weight
    while first < end and not reaches(high, least):
        end -= 1
        high += cases[case_of(entries[end])].weight
    return first, end
