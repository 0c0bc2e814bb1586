"""Counting a given tree on new rows, so that growth can go on from it.

A test's shares follow from the rows that it knows, and decide what reaches the tests below. So a
test *holds* its unknown rows until its shares are settled, and the rows are counted again for as
long as any are held. With no gaps that takes one count.
"""

from collections.abc import Iterable

import numpy as np

from ..assembly import parents
from ..fragments import set_shares
from ..jit import Array
from ..routing import Rows, route
from ..settings import SQUARED_ERROR, Settings
from ..tree import (
    MEAN,
    SQUARES,
    UNKNOWN,
    UNLISTED,
    Tree,
    children,
    hashed,
    heaviest_class,
    open_if_splittable,
    with_room,
)

_ROWS, _WEIGHT, _FIRST_STAT = range(3)  # The columns of a node's counts.


class Recount:
    """The tree must be compact, and have one root."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self._tree, self._settings = with_room(tree, 0), settings
        self._regression = settings.criterion == SQUARED_ERROR
        self._centre = float(tree.stats[0, MEAN])
        self._parents, depths = parents(tree), tree.nodes["depth"]
        self._levels = [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]
        self._is_unsettled = (tree.nodes["feature"] >= 0) & (tree.nodes["missing"] == UNKNOWN)
        paths = self._tree.working["path"]
        for level in self._levels:
            above = self._parents[level]
            branches = (level - tree.nodes["first_child"][above]).astype(np.uint64)
            paths[level] = hashed(paths[above] + np.uint64(1) + branches)

    def count(self, blocks: Iterable[Rows]) -> Array:
        """The counts of the rows that end at each node, or are held there."""
        tree = with_room(self._tree, 0)
        tree.nodes["missing"][self._is_unsettled] = UNLISTED
        counts = np.zeros((len(tree.nodes), _FIRST_STAT + tree.stats.shape[1]))
        for rows in blocks:
            for arrivals in route(tree, rows.values, rows.weights, self._settings, rows.keys):
                self._add(counts, arrivals, rows.targets[arrivals["row"]])
        return counts

    def settle(self, counts: Array) -> bool:
        """Take in the counts of all rows. Returns False if they must be counted again."""
        holds_rows = self._is_unsettled & (counts[:, _ROWS] > 0)
        is_complete = np.ones(len(counts), bool)  # No row is held above the node.
        for level in self._levels:
            above = self._parents[level]
            is_complete[level] = is_complete[above] & ~holds_rows[above]
        totals = counts.copy()
        for level in reversed(self._levels):
            np.add.at(totals, self._parents[level], totals[level])
        for test in np.flatnonzero(self._is_unsettled & is_complete).tolist():
            self._set_shares(test, totals[:, _WEIGHT])
        self._is_unsettled &= ~is_complete
        if holds_rows.any():
            return False
        self._set_counts(totals)
        return True

    def opened(self, leaves: Array) -> Tree:
        """The counted tree, in which those of the leaves that may be split are open."""
        tree = with_room(self._tree, 0)
        for leaf in leaves:
            open_if_splittable(tree.nodes.view(np.recarray)[leaf], tree.stats[leaf], self._settings)
        return tree

    def _add(self, counts: Array, arrivals: Array, targets: Array) -> None:
        nodes, weights = arrivals["node"], arrivals["weight"]
        np.add.at(counts[:, _ROWS], nodes, 1.0)
        np.add.at(counts[:, _WEIGHT], nodes, weights)
        if self._regression:
            offsets = targets - self._centre
            np.add.at(counts[:, _FIRST_STAT + MEAN], nodes, weights * offsets)
            np.add.at(counts[:, _FIRST_STAT + SQUARES], nodes, weights * offsets**2)
        else:
            np.add.at(counts, (nodes, _FIRST_STAT + targets.astype(np.intp)), weights)

    def _set_shares(self, test: int, weights: Array) -> None:
        """A test that knows no row keeps the shares that it had."""
        nodes, working = (each.view(np.recarray) for each in (self._tree.nodes, self._tree.working))
        below = children(nodes[test])
        if weights[below].any():
            nodes["share"][below] = weights[below]
        set_shares(nodes, working, nodes[test])

    def _set_counts(self, totals: Array) -> None:
        tree, weights, sums = self._tree, totals[:, _WEIGHT], totals[:, _FIRST_STAT:]
        tree.working["rows"], tree.nodes["weight"] = totals[:, _ROWS], weights
        if not self._regression:
            tree.stats[:] = sums
            for node in np.flatnonzero(weights):
                tree.nodes["label"][node] = heaviest_class(sums[node], weights[node], 0)
            return
        offsets = sums[:, MEAN] / np.where(weights > 0, weights, 1)
        tree.stats[:, MEAN] = self._centre + offsets
        tree.stats[:, SQUARES] = np.maximum(sums[:, SQUARES] - weights * offsets**2, 0)
