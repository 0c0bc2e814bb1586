"""One node's histogram, and the packed form in which it is kept and sent.

A histogram has a cell for each bin or category of each feature. A cell's channels are the sums
of `node_stats.py`, around the node's centre.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..jit import Array, Floats, FloatTable
from ..settings import MOMENTS, Settings
from ..sparse import SparseArray
from ..tree import WEIGHT, Tree, children
from .bins import Bins

SQUARED_WEIGHT = WEIGHT + 1  # A number's last channel, for its noise.
NO_ROWS = np.empty(0)
Shape = tuple[int, int]  # Cells and channels.


def shape_for(bins: Bins, width: int, settings: Settings) -> Shape:
    """`width` is that of the tree's stats."""
    return int(bins.offsets[-1]), SQUARED_WEIGHT + 1 if settings.stats_kind == MOMENTS else width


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
        rows = SparseArray.of(self.rows) if len(self.rows) else None
        return PackedHistogram(SparseArray.of(self.sums), rows)


class PackedHistogram(NamedTuple):
    """Only the cells that some row touched, with narrow counts where the weights are whole."""

    sums: SparseArray
    rows: SparseArray | None

    @property
    def size(self) -> int:
        """In bytes."""
        return self.sums.size + (self.rows.size if self.rows else 0)


def sum_of(parts: Sequence[PackedHistogram], shape: Shape) -> Histogram:
    sums = np.zeros(shape)
    for part in parts:
        if not part.rows:
            part.sums.add_to(sums)
    if not any(part.rows for part in parts):
        return Histogram(sums)
    rows = sums.sum(axis=1) if sums.any() else np.zeros(len(sums))
    for part in parts:
        if part.rows:
            part.sums.add_to(sums)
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


_LEAST_SAVING = 0.25  # Of the parent's rows. Less does not pay for moving its histogram.


class Siblings(NamedTuple):
    """The children of a test. Histograms are wanted of the largest and of its `siblings`."""

    largest: int
    siblings: list[int]
    others: list[int]  # Their rows are counted together, in the place of the largest's.

    def histograms(self, parent: int, sums: HistogramSums) -> Iterator[tuple[int, Histogram]]:
        remainder = sums.take(parent).minus(sums.take(self.largest))
        for sibling in self.siblings:
            histogram = sums.take(sibling)
            remainder = remainder.minus(histogram)
            yield sibling, histogram
        yield self.largest, remainder


def families_to_subtract(tree: Tree, nodes: Array, parents: Iterable[int]) -> dict[int, Siblings]:
    """By parent. `nodes` need a histogram, and `parents` have one.

    The fragments of a shared row are rounded or drawn, so they do not add up to the row.
    """
    records, rows, wanted = tree.nodes.view(np.recarray), tree.working["rows"], set(nodes.tolist())
    families = {}
    for parent in parents:
        below = children(records[parent])
        own = [child for child in below if child in wanted]
        has_grandchildren = (records.feature[below.start : below.stop] >= 0).any()
        if not own or has_grandchildren or tree.working["shares_rows"][parent]:
            continue
        largest = max(own, key=rows.__getitem__)
        others = [child for child in below if child not in wanted]
        if rows[largest] - rows[others].sum() >= _LEAST_SAVING * rows[parent]:
            families[parent] = Siblings(largest, [each for each in own if each != largest], others)
    return families


def sources_and_targets(nodes: Array, families: dict[int, Siblings]) -> tuple[Array, Array]:
    """The nodes whose rows are counted, and towards which node each is."""
    targets = {node: node for node in nodes.tolist()}
    for family in families.values():
        del targets[family.largest]
        targets |= dict.fromkeys(family.others, family.largest)
    return np.array(list(targets), int), np.array(list(targets.values()), int)
