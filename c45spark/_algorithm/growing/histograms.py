"""One node's histogram, and the packed form in which it is kept and sent.

A histogram has a cell for each bin or category of each feature. A cell's channels are the weights
of the classes. For regression they are the weighted sums of d and d², where d is the target minus
the node's centre, and then the weight.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from ..jit import Array, ArrayOf, Floats, FloatTable, kernel
from ..settings import SQUARED_ERROR, Settings
from .bins import Bins

WEIGHT = 2  # A regression's last channel.
NO_ROWS = np.empty(0)
_LONGEST_STEP, _NOT_NARROW = 255, 2**32
_Bytes = Annotated[Array, ArrayOf(np.uint8)]
Shape = tuple[int, int]  # Cells and channels.


def shape_for(bins: Bins, width: int, settings: Settings) -> Shape:
    """`width` is that of the tree's stats."""
    return int(bins.offsets[-1]), WEIGHT + 1 if settings.criterion == SQUARED_ERROR else width


class Histogram(NamedTuple):
    sums: FloatTable  # (cells, channels)
    rows: Floats = NO_ROWS  # (cells). Empty if each row weighs 1, since the sums then count them.

    @property
    def row_counts(self) -> Array:
        return self.rows if len(self.rows) else np.asarray(self.sums.sum(axis=1))

    def cells(self, start: int, end: int) -> "Histogram":
        return Histogram(self.sums[start:end], self.rows[start:end])

    def total(self) -> "Histogram":
        """A single cell that holds all of these."""
        rows = self.rows.sum(keepdims=True) if len(self.rows) else NO_ROWS
        return Histogram(self.sums.sum(axis=0, keepdims=True), rows)

    def minus(self, other: "Histogram") -> "Histogram":
        if len(self.rows) or len(other.rows):
            return Histogram(self.sums - other.sums, self.row_counts - other.row_counts)
        return Histogram(self.sums - other.sums)

    def packed(self) -> "PackedHistogram":
        rows = _Touched.of(self.rows) if len(self.rows) else None
        return PackedHistogram(_Touched.of(self.sums.ravel()), rows)


class _Touched(NamedTuple):
    """The numbers of an array that are not 0, in the smallest type that holds them exactly."""

    steps: Array  # From one index to the next. A few zeros stay in, so that a step fits a byte.
    values: Array

    @staticmethod
    def of(numbers: Array) -> "_Touched":
        steps, values = np.empty(len(numbers), np.uint8), np.empty(len(numbers))
        count, greatest = _gather(numbers, steps, values)
        kind = np.min_scalar_type(greatest) if greatest < _NOT_NARROW else np.float64
        return _Touched(steps[:count].copy(), values[:count].astype(kind))

    def add_to(self, numbers: Array) -> None:
        _scatter(self.steps, self.values.astype(float, copy=False), numbers)


class PackedHistogram(NamedTuple):
    sums: _Touched
    rows: _Touched | None

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(array.nbytes for touched in self if touched for array in touched)


def sum_of(parts: Sequence[PackedHistogram], shape: Shape) -> Histogram:
    sums = np.zeros(shape)
    for part in parts:
        if not part.rows:
            part.sums.add_to(sums.ravel())
    if not any(part.rows for part in parts):
        return Histogram(sums)
    rows = sums.sum(axis=1) if sums.any() else np.zeros(len(sums))
    for part in parts:
        if part.rows:
            part.sums.add_to(sums.ravel())
            part.rows.add_to(rows)
    return Histogram(sums, rows)


class HistogramSums:
    """The parts of some nodes' histograms. They are added up whenever they fill `memory` bytes."""

    def __init__(self, shape: Shape, memory: int) -> None:
        self._shape, self._memory = shape, memory
        self._parts = defaultdict[int, list[PackedHistogram]](list)
        self._merged_size = self.size = 0

    def add(self, node: int, part: PackedHistogram) -> None:
        self._parts[node].append(part)
        self.size += part.size
        # Where the sums alone fill the memory, adding up after each part would take quadratic time.
        if self.size > max(self._memory, 2 * self._merged_size):
            for merged_node, merged in self.take_all():
                self._parts[merged_node].append(merged)
                self.size += merged.size
            self._merged_size = self.size

    def take(self, node: int) -> Histogram:
        parts = self._parts.pop(node, [])
        self.size -= sum(part.size for part in parts)
        return sum_of(parts, self._shape)

    def take_all(self) -> list[tuple[int, PackedHistogram]]:
        taken = []
        while self._parts:
            node, parts = self._parts.popitem()
            taken.append((node, sum_of(parts, self._shape).packed() if parts[1:] else parts[0]))
        self._merged_size = self.size = 0
        return taken


@kernel
def _gather(numbers: Floats, steps: _Bytes, values: Floats) -> tuple[int, int]:
    """Returns how many numbers were kept, and the greatest if all are small whole ones."""
    count, step = 0, 0
    for number in numbers:
        # A number that is not kept is written over, which is quicker than a branch.
        steps[np.uint64(count)], values[np.uint64(count)] = step, number
        is_kept = (number != 0) | (step == _LONGEST_STEP)
        count += is_kept
        step = 1 + (step & (is_kept - 1))  # The mask starts it afresh, again with no branch.
    greatest, is_narrow = 0, True
    for value in values[:count]:
        whole = np.uint32(min(max(value, 0.0), _NOT_NARROW - 1.0))
        greatest, is_narrow = max(greatest, int(whole)), is_narrow & (whole == value)
    return count, greatest if is_narrow else _NOT_NARROW


@kernel
def _scatter(steps: _Bytes, values: Floats, numbers: Floats) -> None:
    index = np.uint64(0)
    for place in range(len(steps)):
        index += steps[place]
        numbers[index] += values[place]
