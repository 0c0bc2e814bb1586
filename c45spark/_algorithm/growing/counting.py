"""Counting rows into the histograms of a level's nodes, one node at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..jit import Array, BinTable, Floats, Int32s, Int64s, kernel
from ..routing import ARRIVAL, NO_KEYS, NO_PARTS, Arrivals, Rows, route, take_rows
from ..settings import COUNTS, MOMENTS, Settings
from ..tree import MEAN, SQUARES, WEIGHT, Tree, cut_to_reach
from .bins import Bins
from .histograms import (
    NO_ROWS,
    SQUARED_WEIGHT,
    Histogram,
    HistogramSums,
    PackedHistogram,
    shape_for,
)

_RUN = 256
_ROWS_A_NODE = 20_000  # With so many in a batch, counting outweighs the fixed work for a node.
_BYTES_A_ROW = 80  # Besides its cells: its target, weight and key, and its arrival twice.
_SHARE_FOR_SUMS = 0.25  # Of a task's memory. The rest is for a batch of rows.


class BinnedRows(NamedTuple):
    cells: BinTable  # (features, rows)
    targets: Array
    weights: Array
    keys: Array = NO_KEYS
    singles: Array = NO_PARTS

    @staticmethod
    def of(rows: Rows, bins: Bins) -> "BinnedRows":
        return BinnedRows(
            bins.encode(rows.values), rows.targets, rows.weights, rows.keys, rows.singles
        )

    @staticmethod
    def join(parts: list["BinnedRows"]) -> "BinnedRows":
        cells, *others = zip(*parts, strict=True)
        by_row = np.concatenate([own.T for own in cells])
        return BinnedRows(by_row.T, *map(np.concatenate, others))

    def take(self, chosen: Array) -> "BinnedRows":
        by_row = self.cells.T.take(chosen, axis=0)
        return BinnedRows(by_row.T, *(take_rows(array, chosen) for array in self[1:]))


class HistogramCounter:
    """Counts the rows that reach each of `sources` towards the node beside it in `targets`."""

    def __init__(
        self, tree: Tree, sources: Array, targets: Array, bins: Bins, settings: Settings
    ) -> None:
        self._tree, self._settings = bins.on_bins(cut_to_reach(tree, sources)), settings
        self._offsets, self._missing = bins.offsets, bins.missing
        self._shape = shape_for(bins, tree.stats.shape[1], settings)
        self._nodes, places = np.unique(targets, return_inverse=True)
        self._places = np.full(tree.used[0], -1, np.int32)
        self._places[sources] = places
        self._roots = np.unique(tree.working["root"][sources]).tolist()

    def count(
        self, blocks: Iterable[BinnedRows], memory: int
    ) -> Iterator[tuple[int, PackedHistogram]]:
        """Each node's histogram, in several parts only if they do not all fit in `memory` bytes."""
        room = int(_SHARE_FOR_SUMS * memory)
        sums = HistogramSums(self._shape, room)
        for rows in _in_batches(blocks, _ROWS_A_NODE * len(self._nodes), memory - room):
            for node, histogram in self.histograms(rows):
                sums.add(node, histogram.packed())
                if sums.size > room:
                    yield from sums.take_all()
        yield from sums.take_all()

    def histograms(self, rows: BinnedRows) -> Iterator[tuple[int, Histogram]]:
        """Of the nodes that the rows reach. A node comes again if they have many fragments."""
        kind = self._settings.stats_kind
        for arrivals, bounds in self._arrivals_by_node(rows):
            targets = rows.targets[arrivals["row"]]
            counts_rows = kind != COUNTS or not (arrivals["weight"] == 1).all()
            for place in np.flatnonzero(np.diff(bounds)).tolist():
                node, own = int(self._nodes[place]), slice(bounds[place], bounds[place + 1])
                if kind == MOMENTS:
                    targets[own] -= self._tree.stats[node, MEAN]
                row_counts = np.zeros(self._shape[0]) if counts_rows else NO_ROWS
                histogram = Histogram(np.zeros(self._shape), row_counts)
                _add(
                    histogram,
                    self._offsets,
                    rows.cells,
                    arrivals[own],
                    targets[own],
                    rows.singles,
                    kind,
                )
                yield node, histogram

    def _arrivals_by_node(self, rows: BinnedRows) -> Iterator[tuple[Array, Array]]:
        """Batches of arrivals that are sorted by node, with the bounds of each node's run."""
        tree, settings = self._tree, self._settings
        for root in self._roots:
            for arrivals in route(
                tree, rows.cells, rows.weights, settings, rows.keys, root, self._missing
            ):
                ordered = np.empty(len(arrivals), ARRIVAL)
                bounds = np.zeros(len(self._nodes) + 1, np.int64)
                _sort_by_place(arrivals, self._places, ordered, bounds)
                yield ordered[: bounds[-1]], bounds


def _in_batches(
    blocks: Iterable[BinnedRows], enough_rows: int, memory: int
) -> Iterator[BinnedRows]:
    waiting: list[BinnedRows] = []
    count = 0

    def joined() -> BinnedRows:
        rows = BinnedRows.join(waiting) if len(waiting) > 1 else waiting[0]
        waiting.clear()
        return rows

    for rows in blocks:
        row_bytes = len(rows.cells) * rows.cells.itemsize + _BYTES_A_ROW
        if waiting and count + len(rows.weights) > min(enough_rows, memory // row_bytes):
            yield joined()
            count = 0
        waiting.append(rows)
        count += len(rows.weights)
    if waiting:
        yield joined()


@kernel
def _sort_by_place(arrivals: Arrivals, places: Int32s, ordered: Arrivals, bounds: Int64s) -> None:
    """A counting sort by the place of each arrival's node. It leaves out those that have none."""
    for index in range(len(arrivals)):
        place = places[np.uint32(arrivals[index].node)]
        if place >= 0:
            bounds[np.uint32(place + 1)] += 1
    start = 0
    for place in range(1, len(bounds)):
        bounds[place], start = start, start + bounds[place]
    for index in range(len(arrivals)):
        place = places[np.uint32(arrivals[index].node)]
        if place >= 0:
            ordered[np.uint64(bounds[np.uint32(place + 1)])] = arrivals[index]
            bounds[np.uint32(place + 1)] += 1


@kernel
def _add(
    histogram: Histogram,
    offsets: Int64s,
    cells: BinTable,
    arrivals: Arrivals,
    targets: Floats,
    singles: Floats,
    kind: int,
) -> None:
    """Rows go in runs, which stay in the processor's cache from feature to feature."""
    for start in range(0, len(arrivals), _RUN):
        run, own_targets = arrivals[start : start + _RUN], targets[start : start + _RUN]
        for feature in range(len(offsets) - 1):
            column, offset = cells[feature], offsets[feature]
            sums, rows = histogram.sums[offset:], histogram.rows[offset:]
            for index in range(len(run)):
                weight, target = run[index].weight, own_targets[index]
                cell = column[np.uint32(run[index].row)]
                if len(rows):
                    rows[cell] += 1
                if kind == MOMENTS:
                    sums[cell, MEAN] += weight * target
                    sums[cell, SQUARES] += weight * target * target
                    sums[cell, WEIGHT] += weight
                    single = singles[np.uint32(run[index].row)] if len(singles) else 1.0
                    sums[cell, SQUARED_WEIGHT] += weight * single
                else:
                    sums[cell, np.uint32(target)] += weight
