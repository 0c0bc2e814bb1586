"""Rules as flat arrays, and which rows they match. An unknown value fails any test."""

from typing import Annotated, NamedTuple

import numpy as np

from ..jit import Array, ArrayOf, FloatTable, Int32s, Int64s, Record, helper, kernel
from ..routing import Rows
from ..tree import runs_from

AT_MOST, ABOVE, AMONG, NOT_AMONG = range(4)

# The last two operators take the sorted codes from first_code up to end_code.
TEST = np.dtype(
    [(name, "i4") for name in ("feature", "operator", "first_code", "end_code")]
    + [("threshold", "f8")]
)


class Rules(NamedTuple):
    tests: Annotated[Array, ArrayOf(TEST)]
    starts: Int64s  # where each rule's tests begin, and where the last one's end
    labels: Int32s
    codes: Int64s

    def take(self, chosen: Array) -> "Rules":
        sizes = np.diff(self.starts)[chosen]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        positions = runs_from(self.starts[chosen], sizes)
        return Rules(self.tests[positions], starts, self.labels[chosen], self.codes)


def first_match(rules: Rules, values: Array) -> Array:
    """The first rule that each row matches. The last rule is the default."""
    default = len(rules.labels) - 1
    fired = np.full(values.shape[1], default, np.int32)
    for rule in reversed(range(default)):
        fired[matching_rows(rules, rule, values)] = rule
    return fired


def count_decided(rules: Rules, rows: Rows, counts: Array) -> None:
    """Add each row to the (rules, classes) counts of the first rule that it matches."""
    np.add.at(counts, (first_match(rules, rows.values), rows.targets.astype(np.intp)), rows.weights)


def matching_rows(rules: Rules, rule: int, values: Array) -> Array:
    rows = np.empty(values.shape[1], np.int32)
    return rows[: _matching_rows(rules, rule, values, rows)].copy()


@helper
def passes(test: Record, codes: Array, value: float) -> bool:
    if test.operator == AT_MOST:
        return bool(value <= test.threshold)
    if test.operator == ABOVE:
        return bool(value > test.threshold)
    low, high = test.first_code, test.end_code - 1
    while low < high:
        middle = (low + high) // 2
        if codes[middle] < value:
            low = middle + 1
        else:
            high = middle
    return bool(value >= 0 and (codes[low] == value) == (test.operator == AMONG))


@kernel
def _matching_rows(rules: Rules, rule: int, values: FloatTable, rows: Int32s) -> int:
    """Narrow the rows down test by test, which needs no branch for each row."""
    count = len(rows)
    for row in range(count):
        rows[row] = row
    for index in range(rules.starts[rule], rules.starts[rule + 1]):
        test, kept = rules.tests[index], 0
        column = values[test.feature]
        for position in range(count):
            rows[kept] = rows[position]
            kept += passes(test, rules.codes, column[np.uint32(rows[position])])
        count = kept
    return count
