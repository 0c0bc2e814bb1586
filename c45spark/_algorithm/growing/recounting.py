"""Counting a given tree on new rows.

A test's shares follow from the rows that it knows, and decide what reaches the tests below. So a
test *holds* its unknown rows until its shares are settled, and the rows are counted again for as
long as any are held. With no gaps that takes one count.
"""

import numpy as np

from ..assembly import parents
from ..estimates import from_parents_where_empty, levels_below_root
from ..jit import Array
from ..routing import NO_PARTS, Rows, route
from ..settings import SQUARED_ERROR, Settings
from ..tree import MEAN, SQUARES, UNKNOWN, UNLISTED, Tree, children_of, hashed, with_room
from .bins import Bins

# The columns of a node's counts. Then come the classes, or a regression's sums of d and d², where
# d is the target minus the mean that the node had.
_ROWS, _WEIGHT, _FIRST_STAT = range(3)
_SUM, _SUM_OF_SQUARES = _FIRST_STAT + MEAN, _FIRST_STAT + SQUARES


class Recount:
    """Of one finished tree. In a forest, the `path` of its root draws its bag."""

    def __init__(self, tree: Tree, settings: Settings, path: int = 0) -> None:
        self.tree, self._settings = with_room(tree, 0), settings
        self._regression = settings.criterion == SQUARED_ERROR
        self._parents, self._levels = parents(tree), list(levels_below_root(tree))
        self._is_unsettled = (tree.nodes["feature"] >= 0) & (tree.nodes["missing"] == UNKNOWN)
        paths = self.tree.working["path"]
        paths[0] = path
        for level in self._levels:
            above = self._parents[level]
            branches = (level - tree.nodes["first_child"][above]).astype(np.uint64)
            paths[level] = hashed(paths[above] + np.uint64(1) + branches)

    @property
    def may_share_rows(self) -> bool:
        return bool(self._is_unsettled.any())

    def no_counts(self) -> Array:
        return np.zeros((len(self.tree.nodes), _FIRST_STAT + self.tree.stats.shape[1]))

    def add(self, counts: Array, rows: Rows, bins: Bins | None) -> None:
        """Count the rows where they end, or are held. With `bins`, their values are cells."""
        tree = bins.on_bins(self.tree) if bins else self.tree._replace(nodes=self.tree.nodes.copy())
        tree.nodes["missing"][self._is_unsettled] = UNLISTED
        missing = bins.missing if bins else NO_PARTS
        for arrivals in route(
            tree, rows.values, rows.weights, self._settings, rows.keys, 0, missing
        ):
            self._add_arrivals(counts, arrivals, rows.targets[arrivals["row"]])

    def settle(self, counts: Array) -> bool:
        """Take in the counts of all rows. Returns False if they must be counted again."""
        holds_rows = self._is_unsettled & (counts[:, _ROWS] > 0)
        is_complete = np.ones(len(counts), bool)  # No row is held above the node.
        for level in self._levels:
            above = self._parents[level]
            is_complete[level] = is_complete[above] & ~holds_rows[above]
        totals = self._summed_upwards(counts)
        never_shares = self.tree.nodes["missing"] != UNKNOWN
        self._set_shares(is_complete & (self._is_unsettled | never_shares), totals[:, _WEIGHT])
        holds_rows &= is_complete
        self._is_unsettled &= ~is_complete
        if holds_rows.any():
            return False
        self._set_counts(totals)
        return True

    def _add_arrivals(self, counts: Array, arrivals: Array, targets: Array) -> None:
        nodes, weights, size = arrivals["node"].astype(np.intp), arrivals["weight"], len(counts)
        counts[:, _ROWS] += np.bincount(nodes, minlength=size)
        counts[:, _WEIGHT] += np.bincount(nodes, weights, size)
        if self._regression:
            offsets = targets - self.tree.stats[nodes, MEAN]
            counts[:, _SUM] += np.bincount(nodes, weights * offsets, size)
            counts[:, _SUM_OF_SQUARES] += np.bincount(nodes, weights * offsets**2, size)
        else:
            cells = nodes * counts.shape[1] + _FIRST_STAT + targets.astype(np.intp)
            np.add.at(counts.reshape(-1), cells, weights.copy())

    def _summed_upwards(self, counts: Array) -> Array:
        totals, means = counts.copy(), self.tree.stats[:, MEAN]
        for level in reversed(self._levels):
            own, above = totals[level], self._parents[level]
            if self._regression:
                shifts = means[level] - means[above]
                own[:, _SUM_OF_SQUARES] += shifts * (2 * own[:, _SUM] + shifts * own[:, _WEIGHT])
                own[:, _SUM] += shifts * own[:, _WEIGHT]
            np.add.at(totals, above, own)
        return totals

    def _set_shares(self, is_chosen: Array, weights: Array) -> None:
        """Of the chosen tests. One that knows no row keeps the shares that it had."""
        nodes, working = self.tree.nodes, self.tree.working
        known = np.bincount(self._parents[1:], weights[1:], len(nodes))
        for level in self._levels:
            tests = np.unique(self._parents[level])
            tests = tests[is_chosen[tests]]
            below, counts = children_of(self.tree, tests), nodes["child_count"][tests]
            own = np.where(known[self._parents[below]] > 0, weights[below], nodes["share"][below])
            so_far, lasts = np.cumsum(own), np.cumsum(counts) - 1
            before = np.repeat(np.append(0, so_far[lasts])[:-1], counts)
            totals = np.repeat(so_far[lasts], counts) - before
            nodes["share"][below] = own / totals
            working["share_end"][below] = (so_far - before) / totals

    def _set_counts(self, totals: Array) -> None:
        tree, weights = self.tree, totals[:, _WEIGHT]
        tree.working["rows"], tree.nodes["weight"] = totals[:, _ROWS], weights
        if self._regression:
            offsets = totals[:, _SUM] / np.where(weights > 0, weights, 1)
            tree.stats[:, MEAN] = from_parents_where_empty(tree, tree.stats[:, MEAN] + offsets)
            tree.stats[:, SQUARES] = (totals[:, _SUM_OF_SQUARES] - weights * offsets**2).clip(0)
        else:
            tree.stats[:] = totals[:, _FIRST_STAT:]
