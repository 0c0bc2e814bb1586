"""One node's histogram, and the packed form in which it is kept and sent.

A histogram has a cell for each bin or category of each feature. A cell's channels are the weights
of the classes. For regression they are the weighted sums of d and d², where d is the target minus
the node's centre, and then the weight.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..jit import Array, Floats, FloatTable
from ..settings import SQUARED_ERROR, Settings
from .bins import Bins

WEIGHT = 2  # A regression's last channel.
NO_ROWS = np.empty(0)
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

    places: Array  # Their indexes or, where that is shorter, a bit for each number of the array.
    values: Array

    @staticmethod
    def of(numbers: Array) -> "_Touched":
        is_touched = numbers != 0
        indexes = is_touched.nonzero()[0]
        is_sparse = 32 * len(indexes) < len(numbers)
        places = indexes.astype(np.uint32) if is_sparse else np.packbits(is_touched)
        return _Touched(places, _narrowed(numbers.take(indexes)))

    @property
    def indexes(self) -> Array:
        if self.places.dtype == np.uint8:
            return np.unpackbits(self.places).view(bool).nonzero()[0]
        return self.places.astype(np.intp)


class PackedHistogram(NamedTuple):
    sums: _Touched
    rows: _Touched | None

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(array.nbytes for touched in self if touched for array in touched)


def sum_of(parts: Sequence[PackedHistogram], shape: Shape) -> Histogram:
    cells, channels = shape
    has_rows = any(part.rows for part in parts)
    sums, rows = np.zeros(cells * channels), np.zeros(cells) if has_rows else NO_ROWS
    for part in parts:
        indexes, values = part.sums.indexes, part.sums.values.astype(float)
        np.add.at(sums, indexes, values)
        if part.rows:
            np.add.at(rows, part.rows.indexes, part.rows.values.astype(float))
        elif has_rows:
            np.add.at(rows, indexes // channels, values)
    return Histogram(sums.reshape(shape), rows)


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


def _narrowed(values: Array) -> Array:
    greatest = values.max(initial=0)
    if not (values.min(initial=0) >= 0 and greatest < 2**32):
        return values
    whole = values.astype(np.min_scalar_type(int(greatest)))
    return whole if (whole == values).all() else values
