"""Counting rows into histograms, shaped (nodes, cells, channels).

Channels are the number of rows, their weight, and then the weight of each class. For
regression the last two are the weighted sums of d and d², where d is the target minus the
node's centre.
"""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from ..jit import Array, ArrayOf, BinTable, Floats, Int64s, kernel
from ..routing import NO_KEYS, Arrivals, Rows, route, take_rows
from ..settings import SQUARED_ERROR, Settings
from ..tree import MEAN, Tree
from .bins import Bins

ROWS, WEIGHT, FIRST_SUM = range(3)
_RUN = 8192


class BinnedRows(NamedTuple):
    cells: Array  # (features, rows)
    targets: Array
    weights: Array
    keys: Array = NO_KEYS

    @staticmethod
    def of(rows: Rows, bins: Bins) -> "BinnedRows":
        return BinnedRows(bins.encode(rows.values), rows.targets, rows.weights, rows.keys)

    @staticmethod
    def join(parts: list["BinnedRows"]) -> "BinnedRows":
        return BinnedRows(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def take(self, chosen: Array) -> "BinnedRows":
        return BinnedRows(*(take_rows(array, chosen) for array in self))


class HistogramCounter:
    """Adds up the histograms of some open nodes of a tree."""

    def __init__(self, tree: Tree, nodes: Array, bins: Bins, settings: Settings) -> None:
        self._tree, self._bins, self._settings = bins.on_bins(tree), bins, settings
        self._roots = np.unique(tree.working["root"][nodes]).tolist() if settings.bagged else [0]
        self._slots = np.full(tree.used[0], -1, np.int32)
        self._slots[nodes] = np.arange(len(nodes))
        self._centres = tree.stats[nodes, MEAN]
        self._sums = np.zeros((len(nodes), bins.offsets[-1], FIRST_SUM + tree.stats.shape[1]))

    @property
    def histograms(self) -> Array:
        if self._settings.criterion != SQUARED_ERROR:
            self._sums[..., WEIGHT] = self._sums[..., FIRST_SUM:].sum(axis=-1)
        return self._sums

    def arrivals(self, rows: BinnedRows) -> Iterator[Array]:
        """The rows that reach the nodes, with each node's position in place of its index."""
        for root in self._roots:
            for arrivals in route(
                self._tree,
                rows.cells,
                rows.weights,
                self._settings,
                rows.keys,
                root,
                self._bins.missing,
            ):
                arrivals["node"] = self._slots[arrivals["node"]]
                yield arrivals.compress(arrivals["node"] >= 0)

    def add(self, rows: BinnedRows) -> None:
        regression = self._settings.criterion == SQUARED_ERROR
        for arrivals in self.arrivals(rows):
            targets = rows.targets[arrivals["row"]]
            if regression:
                targets = targets - self._centres[arrivals["node"]]
            _add(self._sums, self._bins.offsets, rows.cells, arrivals, targets, regression)


@kernel
def _add(
    histograms: Annotated[Array, ArrayOf(np.float64, 3)],
    offsets: Int64s,
    cells: BinTable,
    arrivals: Arrivals,
    targets: Floats,
    regression: bool,
) -> None:
    """Rows go in runs, whose arrivals stay in the processor's cache from feature to feature."""
    for start in range(0, len(arrivals), _RUN):
        run, own_targets = arrivals[start : start + _RUN], targets[start : start + _RUN]
        for feature in range(len(cells)):
            column, offset = cells[feature], np.uint64(offsets[feature])
            for index in range(len(run)):
                arrival, target = run[index], own_targets[index]
                cell = histograms[np.uint32(arrival.node), offset + column[np.uint32(arrival.row)]]
                cell[ROWS] += 1
                if regression:
                    cell[WEIGHT] += arrival.weight
                    cell[FIRST_SUM] += arrival.weight * target
                    cell[FIRST_SUM + 1] += arrival.weight * target * target
                else:
                    cell[np.uint32(FIRST_SUM + target)] += arrival.weight
