"""Counting a given tree on new rows.

A test's shares follow from the rows that it knows, and decide what reaches the tests below. So a
test *holds* its unknown rows until its shares are settled, and the rows are counted again for as
long as any are held. With no gaps that takes one count.
"""

import numpy as np

from ..assembly import parents
from ..estimates import from_parents_where_empty, levels_below_root
from ..jit import Array
from ..node_stats import STATS
from ..routing import NO_PARTS, Rows, route
from ..settings import MOMENTS, Settings
from ..tree import MEAN, UNKNOWN, UNLISTED, Tree, children_of, hashed, with_room
from .bins import Bins

_ROWS = -1  # A node's counts are its sums, around the stats that it had, and then its rows.


class Recount:
    """Of one finished tree. In a forest, the `path` of its root draws its bag."""

    def __init__(self, tree: Tree, settings: Settings, path: int = 0) -> None:
        self.tree, self._settings = with_room(tree, 0), settings
        self._stats = STATS[settings.stats_kind]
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
        return np.zeros((len(self.tree.nodes), self._stats.channels(self.tree.stats.shape[1]) + 1))

    def add(self, counts: Array, rows: Rows, bins: Bins | None) -> None:
        """Count the rows where they end, or are held. With `bins`, their values are cells."""
        tree = bins.on_bins(self.tree) if bins else self.tree._replace(nodes=self.tree.nodes.copy())
        tree.nodes["missing"][self._is_unsettled] = UNLISTED
        missing = bins.missing if bins else NO_PARTS
        for arrivals in route(
            tree, rows.values, rows.weights, self._settings, rows.keys, 0, missing
        ):
            nodes, targets = arrivals["node"].astype(np.intp), rows.targets[arrivals["row"]]
            self._stats.add(counts, nodes, targets, arrivals["weight"], tree.stats)
            counts[:, _ROWS] += np.bincount(nodes, minlength=len(counts))

    def settle(self, counts: Array) -> bool:
        """Take in the counts of all rows. Returns False if they must be counted again."""
        holds_rows = self._is_unsettled & (counts[:, _ROWS] > 0)
        is_complete = np.ones(len(counts), bool)  # No row is held above the node.
        for level in self._levels:
            above = self._parents[level]
            is_complete[level] = is_complete[above] & ~holds_rows[above]
        totals = counts.copy()
        self._stats.sum_upwards(self.tree, totals)
        sums = totals[:, :_ROWS]
        never_shares = self.tree.nodes["missing"] != UNKNOWN
        self._set_shares(
            is_complete & (self._is_unsettled | never_shares), self._stats.weights(sums)
        )
        holds_rows &= is_complete
        self._is_unsettled &= ~is_complete
        if holds_rows.any():
            return False
        self._set_counts(sums, totals[:, _ROWS])
        return True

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

    def _set_counts(self, sums: Array, rows: Array) -> None:
        tree = self.tree
        tree.working["rows"], tree.nodes["weight"] = rows, self._stats.weights(sums)
        tree.stats[:] = self._stats.as_stats(sums, tree.stats)
        if self._stats.kind == MOMENTS:
            tree.stats[:, MEAN] = from_parents_where_empty(tree, tree.stats[:, MEAN])
