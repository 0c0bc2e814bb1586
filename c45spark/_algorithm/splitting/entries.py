"""What the split rule reads and writes.

A feature at a node is a sorted list of *entries*. An entry packs a value's rank with the
index of a *case*, which is a row or one class of a histogram cell. A category's rank is
its code. Unknown values come last.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, helper
from ..settings import BINARY, SUBSET

RANK_SHIFT = 32
UNKNOWN_RANK = 2**31 - 1

# A case adds its amount to the sum of its label. For classes the amount is the weight.
# Regression has one label, and the amount is the weight times the standardised target.
CASE = np.dtype([("weight", "f8"), ("amount", "f8"), ("label", "i4"), ("branch", "i4")])

# A feature's best test. `cut` is the last entry on the low side of a threshold.
CANDIDATE = np.dtype(
    [("gain", "f8"), ("split_info", "f8"), ("cut", "i8"), ("valid", "?")], align=True
)

# The weights that a test divides: the node's, and that of the cases with a known value.
# With `whole_rows`, each case weighs 1 and the table of logs reaches their number.
TOTALS = np.dtype([("weight", "f8"), ("known", "f8"), ("whole_rows", "?")], align=True)

# A category at the node, and the group of categories that takes its place in a grouping.
GROUP = np.dtype(
    [
        ("category", "i4"),
        ("branch", "i4"),
        ("order", "i8"),
        ("weight", "f8"),
        ("impurity", "f8"),
        ("key", "f8"),
        ("floor", "f8"),
        ("saving", "f8"),
    ]
)

NODE_SUMS, KNOWN_SUMS, LOW_SUMS, SPARE_SUMS = range(4)
_LOG_TABLE_SIZE = 1 << 20


class Workspace(NamedTuple):
    """Scratch arrays of the split rule."""

    totals: Array
    sums: Array  # (4, labels)
    candidates: Array
    groups: Array
    group_sums: Array  # (categories, labels)
    logs: Array  # x·lg x of whole numbers
    # True or None. Numba does not compile a branch that an argument of None rules out.
    subset: bool | None
    binary: bool | None


def new_workspace(
    features: Array, labels: int, heaviest_node: float, split_style: int
) -> Workspace:
    categories = int(features["categories"].max(initial=1))
    whole = np.arange(int(min(heaviest_node, _LOG_TABLE_SIZE)) + 1, dtype=np.float64)
    return Workspace(
        np.zeros(1, TOTALS),
        np.zeros((4, labels)),
        np.zeros(len(features), CANDIDATE),
        np.zeros(categories, GROUP),
        np.zeros((categories, labels)),
        whole * np.log2(np.maximum(whole, 1)),
        split_style == SUBSET or None,
        split_style == BINARY or None,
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
